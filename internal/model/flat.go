package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/problem"
)

const flatMagic = "hedgerow-model "

// Version 2 adds intercept and refuse_missing, and version 3 what needsVersion3 lists.
// A model is written in the first version that can hold it, because a result's id is a hash of these bytes.
const flatVersion1, flatVersion2, flatVersion3 = "1", "2", "3"

// maxHeaderValues leaves room for every label, and as many numbers again.
const maxHeaderValues = 2 * modelfile.MaxLabels

// flatHeader is the second line of a flat file.
type flatHeader struct {
	Source    string                       `json:"source,omitempty"`
	Features  modelfile.ShortList[Feature] `json:"features"`
	Named     bool                         `json:"named"`
	Float32   bool                         `json:"float32"`
	Base      modelfile.ShortList[float64] `json:"base"`
	Intercept modelfile.ShortList[float64] `json:"intercept,omitempty"`
	Link      Link                         `json:"link"`
	Trees     int                          `json:"trees"`

	Neurons     int          `json:"neurons,omitempty"`
	Calibration *Calibration `json:"calibration,omitempty"`
}

// impliedIntercept is the intercept of a version 1 file, which has no field for one.
func (h *flatHeader) impliedIntercept() []float64 {
	if strings.HasPrefix(h.Source, "XGBoost ") {
		return slices.Clone(h.Base)
	}
	return nil
}

func (h *flatHeader) refusesMissing() bool {
	return slices.ContainsFunc(h.Features, func(f Feature) bool { return f.RefuseMissing })
}

func (m *Model) needsVersion3() bool {
	listsOther := func(f Feature) bool { return slices.Contains(f.Labels, OtherLabel) }
	return m.hashesOrCombines() || len(m.Slopes) > 0 || m.Link.Name == LinkSteps || slices.ContainsFunc(m.Features, listsOther)
}

// Encode returns the flat model file that docs/flat-format.md describes.
// Equal models give equal bytes, and [Decode] returns the model without its covers and its EarlyStop.
func (m *Model) Encode() []byte {
	if m.Entrants != nil {
		return m.encodeJoined()
	}
	network := cmp.Or(m.Network, &Network{})
	h := flatHeader{
		m.Source, m.Features, m.Named, m.Float32, m.Base, m.Intercept, m.Link, len(m.Trees), len(network.Neurons), network.Calibration,
	}
	version := flatVersion2
	if m.needsVersion3() {
		version = flatVersion3
	} else if !h.refusesMissing() && slices.Equal(m.Intercept, h.impliedIntercept()) {
		version, h.Intercept = flatVersion1, nil
	}
	header, err := json.Marshal(h)
	if err != nil {
		panic(err) // only a base or link that is not finite, which Validate refuses
	}
	out := fmt.Appendf(nil, "%s%s\n%s\n", flatMagic, version, header)
	out, combinations := m.appendCombinations(out)
	for _, t := range m.Trees {
		out = fmt.Appendf(out, "tree %d\n", t.Output)
		for _, s := range t.Splits {
			if s.Combination != nil {
				out = fmt.Appendf(out, "%s %d %d %d\n", amongLine, combinations[s.Combination], s.Left, s.Right)
				continue
			}
			out = appendLine(fmt.Appendf(out, "split %d %s %d %d", s.Feature, sideName(s.MissingLeft), s.Left, s.Right), s.Cuts)
		}
		for _, leaf := range t.Leaves {
			out = appendLine(append(out, "leaf"...), leaf)
		}
	}
	for _, s := range m.Slopes {
		out = appendLine(fmt.Appendf(out, "slope %d", s.Feature), append([]float64{s.Above, s.UpTo}, s.Weights...))
	}
	for _, n := range network.Neurons {
		out = fmt.Appendf(out, "neuron %s", n.Op)
		for _, input := range n.Inputs {
			out = strconv.AppendInt(append(out, ' '), int64(input), 10)
		}
		out = appendLine(fmt.Appendf(out, " : %v", n.Bias), n.Weights)
	}
	return append(out, "end\n"...)
}

func appendLine(out []byte, numbers []float64) []byte {
	for _, v := range numbers {
		out = strconv.AppendFloat(append(out, ' '), v, 'g', -1, 64)
	}
	return append(out, '\n')
}

// IsFlat reports whether text opens as the flat format does.
func IsFlat(text []byte) bool { return bytes.HasPrefix(text, []byte(flatMagic)) }

// Decode reads and validates a model in the flat format. Every error is a [problem.Error].
func Decode(data []byte) (*Model, error) {
	if err := modelfile.Within("bytes", len(data), MaxFileSize); err != nil {
		return nil, err
	}
	if !IsFlat(data) {
		return nil, problem.New(problem.Unsupported, "the model is not in Hedgerow's own format").
			Hint("convert it first, with hedgerow convert")
	}
	if isJoined(data) {
		return decodeJoined(data)
	}
	m, err := parseFlat(string(bytes.TrimSpace(data)))
	if err != nil {
		return nil, err
	}
	if err := m.Validate(len(data)); err != nil {
		return nil, err
	}
	return m, nil
}

// A flatReader adds a flat file's lines to a model, within the limits on its size.
type flatReader struct {
	Model
	size         modelfile.Size
	combinations combinationReader
}

func parseFlat(text string) (*Model, error) {
	size := modelfile.Size{FileSize: len(text)}
	first, text, _ := strings.Cut(text, "\n")
	version := strings.TrimSpace(strings.TrimPrefix(first, flatMagic))
	if version != flatVersion1 && version != flatVersion2 && version != flatVersion3 {
		return nil, problem.New(problem.Unsupported, "the model file has format version %.20q, and this Hedgerow reads up to version %s", version, flatVersion3).
			Hint("upgrade Hedgerow, or convert the original model again with this one")
	}
	text, complete := strings.CutSuffix(text, "\nend")
	if !complete {
		return nil, modelfile.Damaged("its last line is not \"end\"")
	}
	second, text, _ := strings.Cut(text, "\n")
	h, err := readFlatHeader([]byte(second), version)
	if err != nil {
		return nil, err
	}
	r := flatReader{size: size, Model: Model{
		Source: h.Source, Features: h.Features, Named: h.Named, Float32: h.Float32, Base: h.Base, Intercept: h.Intercept, Link: h.Link,
	}}
	if h.Neurons != 0 {
		r.Network = &Network{Calibration: h.Calibration}
	}
	number := 2
	for line := range strings.Lines(text) {
		number++
		if err := r.addLine(strings.TrimSpace(line), number); err != nil {
			return nil, err
		}
	}
	if len(r.Trees) != h.Trees {
		return nil, modelfile.Damaged("it holds %d of %d trees", len(r.Trees), h.Trees)
	}
	if r.Network != nil && len(r.Network.Neurons) != h.Neurons {
		return nil, modelfile.Damaged("it holds %d of %d neurons", len(r.Network.Neurons), h.Neurons)
	}
	if version != flatVersion3 && r.needsVersion3() {
		return nil, modelfile.Damaged("it claims version %s, and holds what only version 3 has", version)
	}
	return &r.Model, nil
}

func readFlatHeader(line []byte, version string) (*flatHeader, error) {
	if err := modelfile.Within("values in its header", modelfile.CountValues(line, modelfile.MaxNesting), maxHeaderValues); err != nil {
		return nil, err
	}
	var h flatHeader
	if err := modelfile.DecodeStrictly(line, &h); err != nil {
		return nil, modelfile.JSONError("line 2: ", err)
	}
	if version == flatVersion1 {
		if h.Intercept != nil || h.refusesMissing() {
			return nil, modelfile.Damaged("it claims version 1, which has neither intercept nor refuse_missing")
		}
		h.Intercept = h.impliedIntercept()
	}
	return &h, nil
}

func (r *flatReader) addLine(line string, number int) error {
	kind, rest, _ := strings.Cut(line, " ")
	var p modelfile.NumberParser
	var err error
	switch {
	case line == "":
	case kind == "neuron" && r.Network != nil:
		head, numbers, _ := strings.Cut(rest, " : ")
		op, inputs, _ := strings.Cut(head, " ")
		bias, weights, _ := strings.Cut(numbers, " ")
		n := Neuron{op, modelfile.ParseList(inputs, p.Int32), modelfile.ParseList(weights, p.Float), p.Float(bias)}
		r.Network.Neurons = append(r.Network.Neurons, n)
		err = r.size.AddNeuron(len(n.Weights))
	case isCombinationLine(kind):
		err = r.addCombinationLine(kind, rest, number, &p)
	case kind == "slope":
		feature, rest, _ := strings.Cut(rest, " ")
		numbers := modelfile.ParseList(rest, p.Float)
		if len(numbers) < 3 {
			return modelfile.Damaged("line %d is a slope without two ends and a weight", number)
		}
		r.Slopes = append(r.Slopes, Slope{p.Int(feature), numbers[0], numbers[1], numbers[2:]})
		err = r.size.AddNode(len(numbers))
	case kind == "tree":
		r.Trees = append(r.Trees, Tree{Output: p.Int(rest)})
		err = r.size.AddTree()
	case kind == "leaf" && len(r.Trees) > 0:
		t, leaf := &r.Trees[len(r.Trees)-1], modelfile.ParseList(rest, p.Float)
		t.Leaves = append(t.Leaves, leaf)
		err = r.size.AddNode(len(leaf))
	case kind == "split" && len(r.Trees) > 0:
		var words [4]string
		for i := range words {
			words[i], rest, _ = strings.Cut(rest, " ")
		}
		if words[1] != "left" && words[1] != "right" {
			return modelfile.Damaged("line %d sends missing cells neither left nor right", number)
		}
		t, cuts := &r.Trees[len(r.Trees)-1], modelfile.ParseList(rest, p.Float)
		t.Splits = append(t.Splits, Split{Feature: p.Int(words[0]), Cuts: cuts, MissingLeft: words[1] == "left", Left: p.Int(words[2]), Right: p.Int(words[3])})
		err = r.size.AddNode(len(cuts))
	default:
		return modelfile.Damaged("line %d is not a neuron, a slope, a tree, or a split or leaf of one", number)
	}
	if p.Err != nil {
		return modelfile.Damaged("line %d: %w", number, p.Err)
	}
	return err
}
