package hedgerow

import (
	"context"
	"errors"
	"io"
	"time"

	"hedgerow/internal/dataset"
	"hedgerow/internal/layout"
	"hedgerow/internal/reveal"
	"hedgerow/storage"
)

// Reasons group features, so that "contributions" gives one column for each group. Nil leaves every feature by itself.
type Reasons struct{ byFeature reveal.Reasons }

// ReadReasons reads a CSV file with the columns feature and reason. A feature that it omits is its own reason.
func ReadReasons(r io.Reader) (*Reasons, error) {
	data, err := readAll(r, "a file of reasons", reveal.MaxReasonsFileSize)
	if err != nil {
		return nil, err
	}
	byFeature, err := reveal.ParseReasons(data)
	if err != nil {
		return nil, err
	}
	return &Reasons{byFeature}, nil
}

func (r *Reasons) listed() reveal.Reasons {
	if r == nil {
		return nil
	}
	return r.byFeature
}

// peekTimeout bounds the wait for a store that only the cluster can reach.
const peekTimeout = 15 * time.Second

var errSkipKeys = errors.New("the keys are not needed")

// asksForContributions reports whether a dataset's schema does. If its header cannot be read here, the job will say why.
func asksForContributions(ctx context.Context, store storage.Store) (asks bool) {
	ctx, cancel := context.WithTimeout(ctx, peekTimeout)
	defer cancel()
	note := func(l *layout.Layout) error {
		asks = l.Schema.Reveal == reveal.Contributions
		return errSkipKeys
	}
	if d, err := dataset.OpenIf(ctx, store, note); err == nil { // a short header is read whole
		return d.Layout.Schema.Reveal == reveal.Contributions
	}
	return asks
}
