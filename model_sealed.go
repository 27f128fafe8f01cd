package hedgerow

import (
	"bytes"
	"cmp"
	"context"

	"hedgerow/internal/engine"
	"hedgerow/internal/layout"
	"hedgerow/internal/local"
	"hedgerow/internal/owner"
	"hedgerow/internal/problem"
	"hedgerow/internal/reveal"
	"hedgerow/internal/sealed"
)

// A sealedModel is the header of one that [Seal] has encrypted.
type sealedModel struct{ *sealed.Model }

func (m sealedModel) plain() (*engine.Model, error) {
	return nil, problem.New(problem.Usage, "%s is a sealed model, which only schema, score and run can use", m.Header.Location).
		Hint("give --model the original file")
}

func (m sealedModel) schema(o SchemaOptions) (anySchema, error) {
	if err := revealsScore(o.Reveal); err != nil {
		return nil, err
	}
	if o != (SchemaOptions{DiscloseThresholds: o.DiscloseThresholds, Reveal: o.Reveal}) {
		return nil, problem.New(problem.Usage, "a sealed model is exact, and its schema was fixed when it was sealed").Hint("drop --approximate, --degree, --steepness and --reasons")
	}
	return sealedSchema{m.Schema}, nil
}

func revealsScore(text string) error {
	r, err := reveal.Parse(text)
	if r != reveal.Score {
		return problem.New(problem.Usage, "a sealed model reveals its scores, and cannot reveal %s", r).Hint("score the unsealed model on a cluster of your own")
	}
	return err
}

func (m sealedModel) fits(s *layout.Schema) error {
	if !bytes.Equal(s.Encode(), m.Schema.Public.Encode()) {
		return problem.New(problem.Mismatch, "each sealing has a schema of its own").Hint("run `hedgerow schema` on the sealed model, and hand that to the data owner")
	}
	return nil
}

func (m sealedModel) submission(terms engine.Terms) (local.Submission, error) {
	return local.Submission{File: m.Header.Encode(), Locations: []string{m.Header.Location}}, cmp.Or(revealsScore(terms.Reveal), reveal.Score.CheckCuts(terms.Cuts))
}

type sealedSchema struct{ *sealed.Schema }

func (s sealedSchema) public() *layout.Schema { return s.Public }

func (sealedSchema) types(o EncryptOptions) (layout.Types, error) {
	if o.Types != nil || o.Float32 {
		return nil, problem.New(problem.Usage, "a sealed model's grids were fixed when it was sealed").Hint("drop --types and --float32")
	}
	return nil, nil
}

func (s sealedSchema) prepare(ctx context.Context, key *Key, source owner.Source) (*owner.Input, error) {
	if key == nil {
		return nil, problem.New(problem.Usage, "the model is sealed, and the data owner's steps need its key").Hint("add --key with the key that it was sealed with")
	}
	return owner.PrepareSealed(ctx, s.Schema, key.key, source)
}
