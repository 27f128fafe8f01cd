package circuit

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math"
	"slices"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"
	"hedgerow/internal/schema"
	"hedgerow/internal/tile"
)

// A Plan is a model bound to a dataset's layout.
type Plan struct {
	Outputs []Output
	// Approximate means that scores may differ from the library's by more than rounding.
	Approximate bool
	layout      *schema.Layout
	source      source
}

// A source is one kind of model's way into the IR.
type source interface {
	// terms counts the things that add up to the outputs.
	terms() int
	split(want int) []Part
	compile(part Part, memory int64) (*Program, error)
}

// An Output says how one raw score is stored and how far it can be trusted.
type Output struct {
	// Scale is that of the stored sums: a power of two that leaves room for any score.
	Scale float64
	// Centre is taken from a score before it is stored, so that a large offset costs no precision.
	Centre float64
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
	Part = tile.Part
	Span = tile.Span
)

// Options chooses the kind of schema.
type Options struct {
	// DiscloseThresholds shows the data owner the model's cuts, in return for speed.
	DiscloseThresholds bool
	// Approximate uploads one ciphertext a column, and replaces each split by Step.
	Approximate bool
	Step        schema.Step
	// Sample holds the model owner's own rows, as [model.Model.Predict] takes them.
	Sample [][]float64
}

// SchemaFor returns the schema with the smallest profile that carries the model on any table.
func SchemaFor(m *model.Model, options Options) (*schema.Schema, error) {
	s := &schema.Schema{Mode: schema.Exact, Named: m.Named, Float32: m.Float32}
	for _, f := range m.Features {
		f.Labels = slices.Sorted(slices.Values(f.Labels))
		s.Features = append(s.Features, schema.Feature{Feature: f})
	}
	switch {
	case m.Network != nil && (options.DiscloseThresholds || options.Approximate):
		return nil, problem.New(problem.Usage, "--disclose-thresholds and --approximate are for trees, and this model is a network").Hint("leave them out")
	case m.Network != nil:
		return s, describeNetwork(m, s, options.Sample)
	case options.DiscloseThresholds && options.Approximate:
		return nil, problem.New(problem.Usage, "a schema cannot both disclose thresholds and be approximate").Hint("choose one of the two")
	case options.DiscloseThresholds:
		disclose(m, s)
	case options.Approximate:
		if err := approximate(m, s, options.Step, options.Sample); err != nil {
			return nil, err
		}
	}
	return s, chooseProfile(m, s)
}

// Fits refuses a model that some dataset made with the schema could not serve.
func Fits(m *model.Model, s *schema.Schema) error {
	layout, err := s.WidestLayout()
	if err != nil {
		return err
	}
	_, err = Bind(m, layout)
	return err
}

// Bind refuses a dataset that lacks a column, a label, a cut, the depth or the precision that the model needs.
func Bind(m *model.Model, layout *schema.Layout) (*Plan, error) {
	if layout.Schema.Mode == schema.Sealed {
		return nil, misfit("the dataset is for a sealed model, and this model is not sealed")
	}
	if (m.Network != nil) != (layout.Schema.Mode == schema.Network) {
		return nil, misfit("of the model and the dataset, one is for a network and the other for trees")
	}
	if m.Network != nil {
		return bindNetwork(m, layout)
	}
	e, err := newEnsemble(m, magnitudes(m), layout)
	if err != nil {
		return nil, err
	}
	if depth := e.depth(); depth >= layout.Schema.Profile.Depth {
		return nil, misfit("the model has paths of %d conditions, and the dataset allows %d", depth, layout.Schema.Profile.Depth-1)
	}
	if !e.precise(1) {
		// A coarse grid merges conditions, so that more trees share products, and their noise.
		e.quiet = true
		e.boundErrors()
	}
	if !e.precise(1) && !e.preciseWithoutOutliers(1) {
		return nil, misfit("the model needs more than the dataset's %d bits of precision", layout.Schema.Profile.Precision)
	}
	return &Plan{Outputs: e.outputs, Approximate: layout.Schema.Approximate(), layout: layout, source: e}, nil
}

func misfit(format string, args ...any) error {
	return problem.New(problem.Mismatch, format, args...).
		Hint("run `hedgerow schema` on this model, and have the table encrypted again with that schema")
}

// Whole is the part that covers the model.
func (p *Plan) Whole() Part {
	return Part{Outputs: Span{From: 0, To: len(p.Outputs)}, Terms: Span{From: 0, To: p.source.terms()}}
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

// Split tiles Whole into about want parts of like cost.
func (p *Plan) Split(want int) []Part {
	if want <= 1 {
		return []Part{p.Whole()}
	}
	return p.source.split(want)
}

// Compile returns the program for a part, which keeps at most memory bytes of ciphertext alive.
func (p *Plan) Compile(part Part, memory int64) (*Program, error) {
	if !p.Whole().Holds(part) {
		return nil, problem.New(problem.Mismatch, "a task asks for outputs or trees that the model does not have").
			Hint("cancel the job and submit it again")
	}
	return p.source.compile(part, memory)
}
