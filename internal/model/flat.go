package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"hedgerow/internal/problem"
)

const flatMagic = "hedgerow-model "

// Version 2 adds intercept and refuse_missing. A model is written in the first version that can
// hold it, because a result's id is a hash of these bytes.
const flatVersion1, flatVersion2 = "1", "2"

// maxHeaderValues leaves room for every label, and as many numbers again.
const maxHeaderValues = 2 * maxLabels

// flatHeader is the second line of a flat file.
type flatHeader struct {
	Source    string             `json:"source,omitempty"`
	Features  shortList[Feature] `json:"features"`
	Named     bool               `json:"named"`
	Float32   bool               `json:"float32"`
	Base      shortList[float64] `json:"base"`
	Intercept shortList[float64] `json:"intercept,omitempty"`
	Link      Link               `json:"link"`
	Trees     int                `json:"trees"`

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

// Encode returns the flat model file that docs/models.md describes.
// Equal models give equal bytes, and [Read] returns the model unchanged.
func (m *Model) Encode() []byte {
	network := cmp.Or(m.Network, &Network{})
	h := flatHeader{
		m.Source, m.Features, m.Named, m.Float32, m.Base, m.Intercept, m.Link, len(m.Trees), len(network.Neurons), network.Calibration,
	}
	version := flatVersion2
	if !h.refusesMissing() && slices.Equal(m.Intercept, h.impliedIntercept()) {
		version, h.Intercept = flatVersion1, nil
	}
	header, err := json.Marshal(h)
	if err != nil {
		panic(err) // only a base or link that is not finite, which Read never returns
	}
	out := fmt.Appendf(nil, "%s%s\n%s\n", flatMagic, version, header)
	for _, t := range m.Trees {
		out = fmt.Appendf(out, "tree %d\n", t.Output)
		for _, s := range t.Splits {
			missing := "right"
			if s.MissingLeft {
				missing = "left"
			}
			out = appendLine(fmt.Appendf(out, "split %d %s %d %d", s.Feature, missing, s.Left, s.Right), s.Cuts)
		}
		for _, leaf := range t.Leaves {
			out = appendLine(append(out, "leaf"...), leaf)
		}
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

func readFlat(text string, opts Options) (*Model, error) {
	first, text, _ := strings.Cut(text, "\n")
	version := strings.TrimSpace(strings.TrimPrefix(first, flatMagic))
	if version != flatVersion1 && version != flatVersion2 {
		return nil, problem.New(problem.Unsupported, "the model file has format version %.20q, and this Hedgerow reads up to version %s", version, flatVersion2).
			Hint("upgrade Hedgerow, or convert the original model again with this one")
	}
	if err := opts.withoutRounds("a Hedgerow model file"); err != nil {
		return nil, err
	}
	text, complete := strings.CutSuffix(text, "\nend")
	if !complete {
		return nil, damaged("its last line is not \"end\"")
	}
	second, text, _ := strings.Cut(text, "\n")
	h, err := readFlatHeader([]byte(second), version)
	if err != nil {
		return nil, err
	}
	b := builder{size: opts.tally(), Model: Model{
		Source: h.Source, Features: h.Features, Named: h.Named, Float32: h.Float32, Base: h.Base, Intercept: h.Intercept, Link: h.Link,
	}}
	if h.Neurons != 0 {
		b.Network = &Network{Calibration: h.Calibration}
	}
	number := 2
	for line := range strings.Lines(text) {
		number++
		if err := b.addFlatLine(strings.TrimSpace(line), number); err != nil {
			return nil, err
		}
	}
	if len(b.Trees) != h.Trees {
		return nil, damaged("it holds %d of %d trees", len(b.Trees), h.Trees)
	}
	if b.Network != nil && len(b.Network.Neurons) != h.Neurons {
		return nil, damaged("it holds %d of %d neurons", len(b.Network.Neurons), h.Neurons)
	}
	return &b.Model, nil
}

func readFlatHeader(line []byte, version string) (*flatHeader, error) {
	if err := within("values in its header", countValues(line, maxNesting), maxHeaderValues); err != nil {
		return nil, err
	}
	var h flatHeader
	if err := decodeStrictly(line, &h); err != nil {
		return nil, jsonProblem("line 2: ", err)
	}
	if version == flatVersion1 {
		if h.Intercept != nil || h.refusesMissing() {
			return nil, damaged("it claims version 1, which has neither intercept nor refuse_missing")
		}
		h.Intercept = h.impliedIntercept()
	}
	return &h, nil
}

func (b *builder) addFlatLine(line string, number int) error {
	kind, rest, _ := strings.Cut(line, " ")
	var p parser
	var err error
	switch {
	case line == "":
	case kind == "neuron" && b.Network != nil:
		head, numbers, _ := strings.Cut(rest, " : ")
		op, inputs, _ := strings.Cut(head, " ")
		bias, weights, _ := strings.Cut(numbers, " ")
		n := Neuron{op, list(inputs, p.int32), list(weights, p.float), p.float(bias)}
		b.Network.Neurons = append(b.Network.Neurons, n)
		err = b.size.addNeuron(len(n.Weights))
	case kind == "tree":
		b.Trees = append(b.Trees, Tree{Output: p.int(rest)})
		err = b.size.addTree()
	case kind == "leaf" && len(b.Trees) > 0:
		t, leaf := &b.Trees[len(b.Trees)-1], list(rest, p.float)
		t.Leaves = append(t.Leaves, leaf)
		err = b.size.addNode(len(leaf))
	case kind == "split" && len(b.Trees) > 0:
		var words [4]string
		for i := range words {
			words[i], rest, _ = strings.Cut(rest, " ")
		}
		if words[1] != "left" && words[1] != "right" {
			return damaged("line %d sends missing cells neither left nor right", number)
		}
		t, cuts := &b.Trees[len(b.Trees)-1], list(rest, p.float)
		t.Splits = append(t.Splits, Split{p.int(words[0]), cuts, words[1] == "left", p.int(words[2]), p.int(words[3])})
		err = b.size.addNode(len(cuts))
	default:
		return damaged("line %d is not a neuron, a tree, or a split or leaf of one", number)
	}
	if p.err != nil {
		return damaged("line %d: %w", number, p.err)
	}
	return err
}
