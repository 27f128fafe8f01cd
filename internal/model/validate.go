package model

import (
	"math"
	"slices"
	"unicode/utf8"

	"hedgerow/internal/problem"
)

// MaxFileSize is the largest model file that [Read] takes, in bytes.
const MaxFileSize = 1 << 30

const (
	maxTrees    = 1_000_000
	maxNodes    = 20_000_000  // splits and leaves, over all trees
	maxNumbers  = 100_000_000 // cuts and leaf values, over all trees
	maxDepth    = 4096
	maxFeatures = 100_000
	maxOutputs  = 10_000
	maxNesting  = 200 // of JSON and UBJSON

	maxLabels     = 2_000_000 // of categories, over all features
	maxClassBytes = 1024      // a class's label is written in every row
)

// Some formats let one stored value stand for many. A file may expand to a fixed
// allowance, and beyond it only in step with its size.
const (
	freeNodes, nodesPerByte     = 500_000, 0.25
	freeNumbers, numbersPerByte = 4_000_000, 4
	freeLabelBytes              = 16 << 20
)

func damaged(format string, args ...any) error {
	return problem.New(problem.Damaged, "the model is damaged: "+format, args...).
		Hint("copy the file again, or save it again from the library that trained it")
}

func unsupported(format string, args ...any) *problem.Error {
	return problem.New(problem.Unsupported, format+" is not supported", args...)
}

func within(what string, n, limit int) error {
	if n <= limit {
		return nil
	}
	return problem.New(problem.TooLarge, "the model has more than %d %s", limit, what).
		Hint("check that this is the right file, or train a smaller model")
}

func finite(values ...float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) })
}

func allEqual(want int, counts ...int) bool {
	return !slices.ContainsFunc(counts, func(n int) bool { return n != want })
}

// validBounds reports whether bounds cut a list of that length into consecutive runs.
func validBounds(bounds []int, length int) bool {
	return len(bounds) == 0 || slices.IsSorted(bounds) && bounds[0] >= 0 && bounds[len(bounds)-1] <= length
}

// checkShape is called before anything is allocated from counts that a file declares.
func checkShape(features, outputs int) error {
	if features < 1 || outputs < 1 {
		return damaged("it has %d features and %d outputs", features, outputs)
	}
	if err := within("features", features, maxFeatures); err != nil {
		return err
	}
	return within("outputs", outputs, maxOutputs)
}

// A tally holds a growing model to the limits on its size.
type tally struct {
	trees, nodes, numbers int
	fileSize              int
}

// inProportion holds a count to what the size of the file allows.
func (t *tally) inProportion(what string, n, free int, perByte float64) error {
	limit := float64(free) + math.Floor(perByte*float64(t.fileSize))
	if float64(n) <= limit {
		return nil
	}
	return problem.New(problem.TooLarge, "the model file's %d bytes expand to more than %.0f %s", t.fileSize, limit, what).
		Hint("pass the file as the training library saved it, or train a smaller model")
}

func (t *tally) addTree() error {
	t.trees++
	return within("trees", t.trees, maxTrees)
}

func (t *tally) addNode(numbers int) error {
	t.nodes++
	if err := within("nodes", t.nodes, maxNodes); err != nil {
		return err
	}
	if err := t.inProportion("nodes", t.nodes, freeNodes, nodesPerByte); err != nil {
		return err
	}
	return t.addNumbers(numbers)
}

func (t *tally) addNumbers(numbers int) error {
	t.numbers += numbers
	if err := within("cuts and leaf values", t.numbers, maxNumbers); err != nil {
		return err
	}
	return t.inProportion("cuts and leaf values", t.numbers, freeNumbers, numbersPerByte)
}

// checkLabelSizes bounds the labels, one list of which may serve many features.
func (m *Model) checkLabelSizes(file tally) error {
	count, size := 0, 0
	for _, f := range m.Features {
		count += len(f.Labels)
		if err := within("category labels", count, maxLabels); err != nil {
			return err
		}
		for _, label := range f.Labels {
			size += len(label)
		}
	}
	return file.inProportion("bytes of category labels", size, freeLabelBytes, 1)
}

// validate checks every promise that the types in model.go make.
func (m *Model) validate() error {
	if err := checkShape(len(m.Features), m.Outputs()); err != nil {
		return err
	}
	if !finite(m.Base...) {
		return damaged("its base score is not a finite number")
	}
	if m.Intercept != nil && len(m.Intercept) != m.Outputs() || !finite(m.Intercept...) {
		return damaged("its intercept is not one finite number for each output")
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
	if m.Network != nil {
		if err := m.validateNetwork(); err != nil {
			return err
		}
	}
	return m.Link.Validate(m.Outputs())
}

func checkDistinct(what string, texts []string) error {
	seen := map[string]bool{}
	for _, text := range texts {
		if !utf8.ValidString(text) {
			return damaged("the %s %.80q is not UTF-8", what, text)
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
		return damaged("tree %d has %d splits and %d leaves", index, len(t.Splits), len(t.Leaves))
	}
	for _, leaf := range t.Leaves {
		if len(leaf) == 0 || len(leaf) != len(t.Leaves[0]) || t.Output < 0 || t.Output > m.Outputs()-len(leaf) {
			return damaged("the leaves of tree %d do not fit %d outputs", index, m.Outputs())
		}
		if !finite(leaf...) {
			return damaged("a leaf of tree %d is not a finite number", index)
		}
	}
	// With one more leaf than splits, distinct children that follow their parents make a tree.
	depth := make([]int32, len(t.Splits)+len(t.Leaves))
	for i, s := range t.Splits {
		if s.Feature < 0 || s.Feature >= len(m.Features) {
			return damaged("tree %d splits on feature %d of %d", index, s.Feature, len(m.Features))
		}
		if !ascending(s.Cuts) {
			return damaged("the cuts of a split in tree %d do not ascend", index)
		}
		if m.Float32 && len(m.Features[s.Feature].Labels) == 0 && slices.ContainsFunc(s.Cuts, partsFloat32) {
			return damaged("it claims float32, but a cut in tree %d parts values that round to one float32", index)
		}
		for _, child := range [...]int{s.Left, s.Right} {
			if child >= len(t.Splits) || child >= 0 && child <= i || ^child >= len(t.Leaves) {
				return damaged("a child in tree %d is absent or does not follow its parent", index)
			}
			if child < 0 {
				child += len(depth)
			}
			if depth[child] != 0 {
				return damaged("two splits in tree %d share a child", index)
			}
			depth[child] = depth[i] + 1
		}
	}
	return within("levels in a tree", int(slices.Max(depth)), maxDepth)
}

func partsFloat32(cut float64) bool { return cut != last32(float32(cut)) }

func ascending(cuts []float64) bool {
	for i, cut := range cuts {
		if math.IsNaN(cut) || i > 0 && cut <= cuts[i-1] {
			return false
		}
	}
	return true
}
