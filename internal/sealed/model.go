// Package sealed lets a cloud score with a model that it cannot read.
//
// Start with [NewDisguise] to seal, [Open] to read a sealed model, and [Task.Run] to score
// with one. The package holds no key: the two owners' steps are in package owner.
package sealed

import (
	"bytes"
	"cmp"
	"context"
	"regexp"
	"slices"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/compile/trees"
	"hedgerow/internal/dataset"
	"hedgerow/internal/format"
	"hedgerow/internal/model"
	"hedgerow/internal/problem"

	"hedgerow/internal/layout"
	"hedgerow/storage"
)

// A Model is all that the cloud knows of a sealed model, short of its ciphertexts.
type Model struct {
	Schema *Schema
	// Shapes has the trees' shapes, and which column each node reads.
	Shapes *model.Model
	Header *dataset.SealedHeader
}

// NewModel describes a model that is being sealed.
func NewModel(s *Schema, d *Disguise, outputs []circuit.Output) *Model {
	m := &Model{Schema: s, Shapes: d.shapes()}
	m.Header = &dataset.SealedHeader{Schema: s.Encode(), Shapes: m.Shapes.Encode()}
	for _, o := range outputs {
		m.Header.Outputs = append(m.Header.Outputs, dataset.SealedOutput{Output: dataset.Output{Scale: o.Scale, Step: o.Step}, Noise: o.Noise})
	}
	return m
}

// Open reads a sealed model's header.
func Open(ctx context.Context, store storage.Store) (*Model, error) {
	header, err := dataset.OpenSealed(ctx, store)
	if err != nil {
		return nil, err
	}
	return fromHeader(header)
}

// Parse reads what a job carries: the bytes of an opened model's Header.
func Parse(data []byte) (*Model, error) {
	header, err := dataset.ParseSealedHeader("the sealed model's header", data)
	if err != nil {
		return nil, err
	}
	return fromHeader(header)
}

func fromHeader(header *dataset.SealedHeader) (m *Model, err error) {
	m = &Model{Header: header}
	if m.Schema, err = ParseSchema(header.Schema); err != nil {
		return nil, err
	}
	if err := checkShapes(header.Shapes); err != nil {
		return nil, err
	}
	if m.Shapes, err = model.Decode(header.Shapes); err != nil {
		return nil, err
	}
	if m.Schema == nil || len(m.Shapes.Features) != len(m.Schema.Layout.Columns) || len(header.Outputs) != m.Shapes.Outputs() ||
		slices.ContainsFunc(header.Outputs, func(o dataset.SealedOutput) bool { return min(o.Scale, o.Step, o.Noise) <= 0 }) ||
		slices.ContainsFunc(m.Shapes.Trees, func(t model.Tree) bool { return len(t.Splits) != m.TreeSize() }) {
		return nil, format.Damaged("the sealed model at "+header.Location, "has a malformed header")
	}
	return m, nil
}

// The limits on a header's shapes hold about maxLeafValues nodes: two lines and seven words for each.
const (
	maxShapesBytes = 32 << 20
	maxShapesLines = 2*maxLeafValues + maxLeafValues/4
	maxShapesWords = 8 * maxLeafValues
	// maxTreeLines bounds one tree and maxLineBytes one leaf, so that no single list grows long.
	maxTreeLines = 2*maxTreeSize + 3
	maxLineBytes = 64 << 10
)

// checkShapes refuses, before it is parsed, a model file that is larger than any sealing's.
func checkShapes(shapes []byte) error {
	const where = "the sealed model's list of trees"
	first, rest, _ := bytes.Cut(shapes, []byte("\n"))
	if !bytes.HasPrefix(first, []byte("hedgerow-model ")) {
		return format.Malformed(where)
	}
	fields, trees, _ := bytes.Cut(rest, []byte("\n"))
	err := cmp.Or(
		format.Within(where, "bytes", len(shapes), maxShapesBytes),
		format.CheckJSON(where, fields),
		format.Within(where, "lines", bytes.Count(trees, []byte("\n")), maxShapesLines),
		format.Within(where, "words", bytes.Count(trees, []byte(" ")), maxShapesWords),
	)
	if err != nil {
		return err
	}
	lines := 0
	for line := range bytes.Lines(trees) {
		if lines++; bytes.HasPrefix(line, []byte("tree ")) {
			lines = 0
		}
		if lines > maxTreeLines || len(line) > maxLineBytes {
			return format.Malformed(where)
		}
	}
	return nil
}

// TreeSize is the number of nodes in every tree.
func (m *Model) TreeSize() int {
	if len(m.Shapes.Trees) == 0 {
		return 0
	}
	return len(m.Shapes.Trees[0].Splits)
}

// Nodes counts real nodes and dummies.
func (m *Model) Nodes() int { return len(m.Shapes.Trees) * m.TreeSize() }

func (m *Model) leafValues() int {
	count := m.Shapes.Outputs()
	for _, t := range m.Shapes.Trees {
		count += len(t.Splits) * len(t.Leaves[0])
	}
	return count
}

// Thresholds holds a ciphertext for each node, at the level and scale of the columns.
func (m *Model) Thresholds(store storage.Store) dataset.Array {
	return dataset.Array{Store: store, Folder: "thresholds", Owner: m.Schema.ID, Size: m.Schema.Layout.Params.FreshSize(0)}
}

// Leaves holds [circuit.Sealing].Leaves, at the level of the last products.
func (m *Model) Leaves(store storage.Store) dataset.Array {
	return dataset.Array{Store: store, Folder: "leaves", Owner: m.Schema.ID, Size: m.Schema.Layout.Params.FreshSize(m.Schema.Public.Profile.LeafLevel())}
}

var arrayName = regexp.MustCompile(`^(thresholds|leaves)/\d{7}$`)

// InModel reports whether a sealed model can have ciphertexts under this name.
func InModel(name string) bool { return arrayName.MatchString(name) }

// Bytes is the size of the model's ciphertexts.
func (m *Model) Bytes() int64 {
	return int64(m.Nodes())*int64(m.Thresholds(nil).Size) + int64(m.leafValues())*int64(m.Leaves(nil).Size)
}

// Check finds missing and truncated ciphertexts without reading them.
func (m *Model) Check(ctx context.Context, store storage.Store) error {
	return cmp.Or(m.Thresholds(store).Check(ctx, m.Nodes()), m.Leaves(store).Check(ctx, m.leafValues()))
}

// Bind refuses a dataset that was not encrypted for this sealing. Another's columns have other names.
func (m *Model) Bind(layout *layout.Layout) (*circuit.Plan, error) {
	if !layout.WithOffsets(0).Equal(m.Schema.Layout) {
		return nil, problem.New(problem.Mismatch, "it was not encrypted for this sealed model").
			Hint("run `hedgerow schema` on the sealed model, and have the table encrypted again with that schema")
	}
	var outputs []circuit.Output
	for _, o := range m.Header.Outputs {
		outputs = append(outputs, circuit.Output{Scale: o.Scale, Step: o.Step, Noise: o.Noise})
	}
	return trees.BindSealed(m.Shapes, layout, outputs)
}
