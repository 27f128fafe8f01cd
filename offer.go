package hedgerow

import (
	"context"
	"errors"
	"time"

	"hedgerow/internal/dataset"
	"hedgerow/internal/engine"
	"hedgerow/internal/layout"
	"hedgerow/internal/local"
	"hedgerow/internal/problem"
	"hedgerow/internal/reveal"
	"hedgerow/storage"
)

// Offer records, in the user's configuration folder, that a schema is being published for the model.
// A job that is given no Reveal then keeps to what was offered, however a data owner edits its schema.
func (m *Model) Offer(s *Schema) error {
	public := s.schema.public()
	// With nothing on record a job gives scores anyway.
	if err := local.RecordOffer(m.Fingerprint(), public); err != nil && public.Reveal != "" {
		return problem.New(problem.Denied, "cannot record that this model reveals %s: %v", public.Reveal, err).
			Hint("set XDG_CONFIG_HOME, or HOME, to a folder that you can write in")
	}
	return nil
}

// Inherit is [Model.Offer] for a retrained model and a schema of its forerunner's. Such a schema may
// have come from a data owner, so it counts only if it hides the scores and the model has no offer yet.
func (m *Model) Inherit(s *Schema) error {
	offers, err := m.offers()
	if err != nil || len(offers) > 0 || !s.schema.public().Reveal.Decides() {
		return err
	}
	return m.Offer(s)
}

func (m *Model) offers() (local.Offers, error) {
	offers, err := local.ReadOffers(m.Fingerprint())
	if err != nil {
		return nil, problem.New(problem.Denied, "cannot read what this model was offered with: %v", err).Hint("mend that folder, or say what to give with --reveal")
	}
	return offers, nil
}

// terms returns those that the options name or, if they name none, those that the model was offered with.
// Asked is the dataset's schema, or nil. Its header may change after that, so the terms repeat all that it was judged by.
func (o ScoreOptions) terms(m *Model, asked func() *layout.Schema) (engine.Terms, error) {
	t := engine.Terms{Reveal: o.Reveal, Cuts: o.Bands, Reasons: o.Reasons.listed()}
	if o.Reveal != "" || o.Reasons != nil || len(o.Bands) > 0 {
		return t, nil
	}
	offers, err := m.offers()
	if err != nil {
		return t, err
	}
	s := asked()
	offered := offers.Reveal(s)
	if s != nil && offered.Decides() && offered != s.Reveal {
		return t, problem.New(problem.Mismatch, "the dataset was encrypted for a schema that reveals %s, and you have written none such for this model", s.Reveal).
			Hint("have the table encrypted again, with your schema unedited; or, if you mean to give that, use --reveal %s", s.Reveal)
	}
	if t.Reveal = string(offered); offered == reveal.Contributions {
		t.Grouping = s.Grouping().Digest()
	}
	return t, nil
}

// peekTimeout bounds the wait for a store that only the cluster can reach.
const peekTimeout = 15 * time.Second

var errSkipKeys = errors.New("the keys are not needed")

// peekSchema returns nil if a dataset's header cannot be read here. The job will say why.
func peekSchema(ctx context.Context, store storage.Store) (s *layout.Schema) {
	ctx, cancel := context.WithTimeout(ctx, peekTimeout)
	defer cancel()
	note := func(l *layout.Layout) error {
		s = l.Schema
		return errSkipKeys
	}
	if d, err := dataset.OpenIf(ctx, store, note); err == nil { // a short header is read whole
		return d.Layout.Schema
	}
	return s
}
