package engine

import (
	"context"

	"hedgerow/internal/dataset"
	"hedgerow/internal/ir"
	"hedgerow/internal/layout"
	"hedgerow/internal/reveal"
	"hedgerow/jobs"
)

// A binding is a job's model bound to its dataset. It implements [jobs.Evaluator].
type binding struct {
	*Evaluator
	model *Model
	terms Terms
	// plan is the fingerprint of the evaluator's plan.
	plan string
}

func openBinding(ctx context.Context, in jobs.Inputs) (*binding, error) {
	terms, file, err := unwrap(in.Model)
	if err != nil {
		return nil, err
	}
	m, err := Decode(file)
	if err != nil {
		return nil, err
	}
	if err := m.DecodeCovers(terms.Covers); err != nil {
		return nil, err
	}
	return bind(ctx, m, in, terms)
}

// bind checks the terms and the model against the dataset's layout before it reads the keys, which are large.
func bind(ctx context.Context, m *Model, in jobs.Inputs, terms Terms) (*binding, error) {
	d, err := dataset.OpenIf(ctx, in.Dataset, func(l *layout.Layout) error {
		if err := terms.admit(l); err != nil {
			return err
		}
		_, err := m.bindAt(in.Dataset.Location(), l)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := terms.admit(d.Layout); err != nil { // a short header is read whole, with no such check
		return nil, err
	}
	evaluator, err := NewEvaluator(m, d, in.Backend)
	if err != nil {
		return nil, err
	}
	return &binding{Evaluator: evaluator, model: m, terms: terms, plan: evaluator.Plan.Fingerprint()}, nil
}

func (b *binding) form() reveal.Form { return b.dataset.Layout.Schema.Reveal.Form(b.model.Model) }

func (b *binding) DatasetID() string { return b.dataset.ID }

func (b *binding) Plan() string { return b.plan }

func (b *binding) Evaluate(ctx context.Context, block int, part jobs.Part, use jobs.Resources) ([]byte, error) {
	return b.partialSum(ctx, block, part, use.Memory, func(program *ir.Program, commit *dataset.Commit) ([][]byte, error) {
		return b.run(ctx, program, commit, use)
	})
}

// partialSum compiles a part, has run evaluate it on a block, and encodes the outputs for [scorer.Merge].
func (b *binding) partialSum(ctx context.Context, block int, part jobs.Part, memory int64, run func(*ir.Program, *dataset.Commit) ([][]byte, error)) ([]byte, error) {
	commit, err := b.dataset.Commit(ctx, block)
	if err != nil {
		return nil, err
	}
	program, err := b.Compile(part, commit.Rows, memory)
	if err != nil {
		return nil, err
	}
	sums, err := run(program, commit)
	if err != nil {
		return nil, err
	}
	return dataset.EncodeSums(b.plan, commit, sums), nil
}
