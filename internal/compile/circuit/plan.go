// Package circuit holds what every kind of model compiles to, and the precision that it must keep.
//
// Start with [Plan]. A kind of model supplies its [Source], and an [Output] for each raw score.
package circuit

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math"

	"hedgerow/internal/problem"

	"hedgerow/internal/ir"
	"hedgerow/internal/layout"
	"hedgerow/internal/partition"
)

// A Plan is a model bound to a dataset's layout.
type Plan struct {
	Outputs []Output
	// Approximate means that scores may differ from the library's by more than rounding.
	Approximate bool
	Layout      *layout.Layout
	Source      Source
}

// A Source is one kind of model's way into the IR.
type Source interface {
	// Terms counts the things that add up to the outputs.
	Terms() int
	Split(want int) []Part
	Compile(part Part, memory int64) (*ir.Program, error)
}

// An Output says how one raw score is stored and how far it can be trusted.
type Output struct {
	// Scale is that of the stored sums: a power of two that leaves room for any score.
	Scale float64
	// Centre is taken from a score before it is stored, so that a large offset costs no precision.
	Centre float64
	// Reach bounds the distance of any row's score from Centre.
	Reach float64
	// Noise is the standard deviation to add to a finished score, and Step what decryption rounds to.
	Noise, Step float64
	// Encryption moves a score by at most Bound, plus Relative times its distance from Middle.
	// These tell of the trees, so they stay with their owner.
	Bound, Relative, Middle float64
}

// BoundAt is the most that encryption moves this raw score.
func (o Output) BoundAt(score float64) float64 { return o.Bound + o.Relative*math.Abs(score-o.Middle) }

// The cluster hands out the parts that a plan is split into.
type (
	Part = partition.Part
	Span = partition.Span
)

// Whole is the part that covers the model.
func (p *Plan) Whole() Part {
	return Part{Outputs: Span{From: 0, To: len(p.Outputs)}, Terms: Span{From: 0, To: p.Source.Terms()}}
}

// revision changes whenever a part's sum comes to mean something else, as when a constant moves to another part.
const revision = 2

// Fingerprint is equal for two plans of one model and dataset only if their partial sums can be added together.
// It is made of what a result shows anyway, and so tells a data owner nothing more.
func (p *Plan) Fingerprint() string {
	hash := sha256.New()
	fmt.Fprintln(hash, revision)
	for _, o := range p.Outputs {
		fmt.Fprintln(hash, o.Scale, o.Centre, o.Step)
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// Split tiles Whole into about want parts of like cost. A very large model has several even if one is wanted.
func (p *Plan) Split(want int) []Part { return p.Source.Split(max(want, 1)) }

// Compile returns the program for a part, which keeps at most memory bytes of ciphertext alive.
func (p *Plan) Compile(part Part, memory int64) (*ir.Program, error) {
	if !p.Whole().Holds(part) {
		return nil, problem.New(problem.Mismatch, "a task asks for outputs or trees that the model does not have").
			Hint("cancel the job and submit it again")
	}
	return p.Source.Compile(part, memory)
}

// A Packer is a source that can also be compiled for short blocks. Only its modes have an upload that makes them.
type Packer interface {
	ForBlock(short *layout.Layout) Source
}

// ForBlock returns the plan for a block of so many rows. Its outputs and its parts are the same.
func (p *Plan) ForBlock(rows int) *Plan {
	block := *p
	if block.Layout = p.Layout.ForBlock(rows); block.Layout != p.Layout {
		block.Source = p.Source.(Packer).ForBlock(block.Layout)
	}
	return &block
}
