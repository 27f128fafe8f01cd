package hedgerow

import (
	"cmp"
	"context"

	"hedgerow/internal/owner"
	"hedgerow/internal/reveal"

	"hedgerow/internal/layout"

	"hedgerow/internal/local"
)

// Predict scores a table in plaintext, and writes what [Run] would.
func Predict(ctx context.Context, m *Model, t Table, out Output) (Summary, error) {
	return PredictWith(ctx, m, t, out, PredictOptions{})
}

// PredictOptions adjust [PredictWith].
type PredictOptions struct {
	// Reveal and Reasons are as in [SchemaOptions], and Bands as in [ScoreOptions].
	Reveal  string
	Reasons *Reasons
	Bands   []float64
}

// PredictWith is [Predict] for any reveal.
func PredictWith(ctx context.Context, m *Model, t Table, out Output, o PredictOptions) (Summary, error) {
	plain, err := m.model.plain()
	if err != nil {
		return Summary{}, err
	}
	r, err := reveal.Parse(o.Reveal)
	if err := cmp.Or(err, r.Check(plain.Model), r.CheckCuts(o.Bands), r.CheckOffsets(len(t.Offsets))); err != nil {
		return Summary{}, err
	}
	form := r.Form(plain.Model)
	if form.Grouping, err = r.Group(o.Reasons.listed(), plain.Features); err != nil {
		return Summary{}, err
	}
	reader, release, err := t.openFor(ctx, plain)
	if err != nil {
		return Summary{}, err
	}
	defer release()
	if err := (&layout.Layout{Offsets: len(t.Offsets)}).CheckOffsets(plain.Link.Offsets(plain.Outputs())); err != nil {
		return Summary{}, err
	}
	reject, endRejects, err := t.rejects()
	if err != nil {
		return Summary{}, err
	}
	to := out.destination()
	to.Provenance = plain.Provenance()
	w, err := local.NewScoreWriter(to, reader.IDs(), form)
	if err != nil {
		return Summary{}, err
	}
	done := Summary{Reveal: string(r)}.by(to.Provenance)
	rows := owner.RowFilter{Table: reader, Offsets: len(t.Offsets), Reject: reject}
	if done.Rows, done.Rejected, err = local.Predict(ctx, plain, o.Bands, rows, w); err != nil {
		return done, err
	}
	done.Unseen = reader.Unseen()
	return done, cmp.Or(endRejects(), w.Close())
}
