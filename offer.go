package hedgerow

import (
	"context"
	"errors"
	"time"

	"hedgerow/internal/dataset"
	"hedgerow/internal/layout"
	"hedgerow/internal/local"
	"hedgerow/internal/problem"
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

// withinOffers returns the options with the reveal that the model was offered with, if they name none.
// Asked is the dataset's schema, or nil.
func (o ScoreOptions) withinOffers(m *Model, asked func() *layout.Schema) (ScoreOptions, error) {
	if o.Reveal != "" || o.Reasons != nil || len(o.Bands) > 0 {
		return o, nil
	}
	offers, err := local.ReadOffers(m.Fingerprint())
	if err != nil {
		return o, problem.New(problem.Denied, "cannot read what this model was offered with: %v", err).Hint("say what to give with --reveal")
	}
	o.Reveal = string(offers.Reveal(asked()))
	return o, nil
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
