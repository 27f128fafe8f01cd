package model

import (
	"math"
	"slices"
	"unicode/utf8"

	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/problem"
)

// MaxFileSize is the largest model file that Hedgerow reads, in bytes.
const MaxFileSize = 1 << 30

// checkLabelSizes bounds the labels, one list of which may serve many features.
func (m *Model) checkLabelSizes(file modelfile.Size) error {
	count, size := 0, 0
	for _, f := range m.Features {
		count += len(f.Labels)
		if err := modelfile.Within("category labels", count, modelfile.MaxLabels); err != nil {
			return err
		}
		for _, label := range f.Labels {
			size += len(label)
		}
	}
	return file.InProportion("bytes of category labels", size, modelfile.FreeLabelBytes, 1)
}

// Validate checks every promise that the types of this package make, for a model
// read from a file of so many bytes.
func (m *Model) Validate(fileSize int) error {
	if err := m.checkLabelSizes(modelfile.Size{FileSize: fileSize}); err != nil {
		return err
	}
	if err := modelfile.CheckShape(len(m.Features), m.Outputs()); err != nil {
		return err
	}
	if !modelfile.Finite(m.Base...) {
		return modelfile.Damaged("its base score is not a finite number")
	}
	if m.Intercept != nil && len(m.Intercept) != m.Outputs() || !modelfile.Finite(m.Intercept...) {
		return modelfile.Damaged("its intercept is not one finite number for each output")
	}
	names := make([]string, len(m.Features))
	for i, f := range m.Features {
		names[i] = f.Name
		if err := checkDistinct("label", f.Labels); err != nil {
			return err
		}
	}
	if err := checkDistinct("feature name", names); err != nil {
		return err
	}
	if err := checkDistinct("class", m.Link.Classes); err != nil {
		return err
	}
	for i := range m.Trees {
		if err := m.validateTree(i); err != nil {
			return err
		}
	}
	if err := m.validateCombinations(); err != nil {
		return err
	}
	if err := m.validateSlopes(); err != nil {
		return err
	}
	if m.Network != nil {
		if err := m.validateNetwork(); err != nil {
			return err
		}
	}
	if len(m.Link.Groups) != len(m.Entrants) {
		return modelfile.Damaged("its link has groups, and it is no list of joined models")
	}
	return m.Link.Validate(m.Outputs())
}

func checkDistinct(what string, texts []string) error {
	seen := map[string]bool{}
	for _, text := range texts {
		if !utf8.ValidString(text) {
			return modelfile.Damaged("the %s %.80q is not UTF-8", what, text)
		}
		if seen[text] {
			return problem.New(problem.BadInput, "the model has the %s %.80q twice", what, text).
				Hint("train again with a distinct %s for each", what)
		}
		seen[text] = true
	}
	return nil
}

func (m *Model) validateTree(index int) error {
	t := &m.Trees[index]
	if len(t.Leaves) != len(t.Splits)+1 {
		return modelfile.Damaged("tree %d has %d splits and %d leaves", index, len(t.Splits), len(t.Leaves))
	}
	for _, leaf := range t.Leaves {
		if len(leaf) == 0 || len(leaf) != len(t.Leaves[0]) || t.Output < 0 || t.Output > m.Outputs()-len(leaf) {
			return modelfile.Damaged("the leaves of tree %d do not fit %d outputs", index, m.Outputs())
		}
		if !modelfile.Finite(leaf...) {
			return modelfile.Damaged("a leaf of tree %d is not a finite number", index)
		}
	}
	// With one more leaf than splits, distinct children that follow their parents make a tree.
	depth := make([]int32, len(t.Splits)+len(t.Leaves))
	for i, s := range t.Splits {
		if s.Combination == nil && (s.Feature < 0 || s.Feature >= len(m.Features)) {
			return modelfile.Damaged("tree %d splits on feature %d of %d", index, s.Feature, len(m.Features))
		}
		if !ascending(s.Cuts) {
			return modelfile.Damaged("the cuts of a split in tree %d do not ascend", index)
		}
		if m.Float32 && s.Combination == nil && len(m.Features[s.Feature].Labels) == 0 && !FitsFloat32(s.Cuts) {
			return modelfile.Damaged("it claims float32, but a cut in tree %d parts values that round to one float32", index)
		}
		for _, child := range [...]int{s.Left, s.Right} {
			if child >= len(t.Splits) || child >= 0 && child <= i || ^child >= len(t.Leaves) {
				return modelfile.Damaged("a child in tree %d is absent or does not follow its parent", index)
			}
			if child < 0 {
				child += len(depth)
			}
			if depth[child] != 0 {
				return modelfile.Damaged("two splits in tree %d share a child", index)
			}
			depth[child] = depth[i] + 1
		}
	}
	return modelfile.Within("levels in a tree", int(slices.Max(depth)), modelfile.MaxDepth)
}

// FitsFloat32 reports whether no cut parts two numbers that round to one float32.
func FitsFloat32(cuts []float64) bool { return !slices.ContainsFunc(cuts, partsFloat32) }

func partsFloat32(cut float64) bool { return cut != modelfile.LastRoundingTo(float32(cut)) }

func ascending(cuts []float64) bool {
	for i, cut := range cuts {
		if math.IsNaN(cut) || i > 0 && cut <= cuts[i-1] {
			return false
		}
	}
	return true
}

func (m *Model) validateNetwork() error {
	neurons, features := m.Network.Neurons, len(m.Features)
	hidden := len(neurons) - m.Outputs()
	if hidden < 0 || len(m.Trees) > 0 || m.Float32 || slices.ContainsFunc(m.Features, func(f Feature) bool { return len(f.Labels) > 0 }) {
		return modelfile.Damaged("its network lacks outputs, or comes with trees or categories")
	}
	for i, n := range neurons {
		formed := len(n.Inputs) == len(n.Weights)
		switch n.Op {
		case Sum:
		case Product:
			formed = formed && len(n.Inputs) == 2 && n.Weights[0] != 0
		default:
			formed = Activations[n.Op] != nil && len(n.Inputs) == 1 && len(n.Weights) == 0 && n.Bias == 0
		}
		readable := int32(features + min(i, hidden))
		if !formed || i >= hidden && n.Op != Sum || slices.ContainsFunc(n.Inputs, func(v int32) bool { return v < 0 || v >= readable }) {
			return modelfile.Damaged("neuron %d is malformed, or reads a value that does not precede it", i)
		}
		if !modelfile.Finite(n.Bias) || !modelfile.Finite(n.Weights...) {
			return modelfile.Damaged("a weight of its network is not a finite number")
		}
	}
	if c := m.Network.Calibration; c != nil {
		if len(c.Rows) == 0 || slices.ContainsFunc(c.Rows, func(row []float64) bool { return len(row) != features }) {
			return modelfile.Damaged("its calibration does not fit its features")
		}
	}
	return nil
}
