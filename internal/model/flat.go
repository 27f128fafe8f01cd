package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"hedgerow/internal/problem"
)

const (
	flatMagic   = "hedgerow-model "
	flatVersion = "1"
)

// flatHeader is the second line of a flat file.
type flatHeader struct {
	Source   string    `json:"source,omitempty"`
	Features []Feature `json:"features"`
	Named    bool      `json:"named"`
	Float32  bool      `json:"float32"`
	Base     []float64 `json:"base"`
	Link     Link      `json:"link"`
	Trees    int       `json:"trees"`

	Neurons     int          `json:"neurons,omitempty"`
	Calibration *Calibration `json:"calibration,omitempty"`
}

// Encode returns the flat model file that docs/models.md describes.
// Equal models give equal bytes, and [Read] returns the model unchanged.
func (m *Model) Encode() []byte {
	network := cmp.Or(m.Network, &Network{})
	header, err := json.Marshal(flatHeader{
		m.Source, m.Features, m.Named, m.Float32, m.Base, m.Link, len(m.Trees), len(network.Neurons), network.Calibration,
	})
	if err != nil {
		panic(err) // only a base or link that is not finite, which Read never returns
	}
	out := fmt.Appendf(nil, "%s%s\n%s\n", flatMagic, flatVersion, header)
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
	if version := strings.TrimSpace(strings.TrimPrefix(first, flatMagic)); version != flatVersion {
		return nil, problem.New(problem.Unsupported, "the model file has format version %.20q, and this Hedgerow reads version %s", version, flatVersion).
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
	var h flatHeader
	if err := json.Unmarshal([]byte(second), &h); err != nil {
		return nil, damaged("line 2: %w", err)
	}
	b := builder{Model: Model{Source: h.Source, Features: h.Features, Named: h.Named, Float32: h.Float32, Base: h.Base, Link: h.Link}}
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
