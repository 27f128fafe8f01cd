package owner

import (
	"context"
	"errors"
	"slices"
	"strings"

	"hedgerow/internal/dataset"
	"hedgerow/internal/layout"
	"hedgerow/internal/problem"
	"hedgerow/storage"
)

// A KeyChange moves datasets and results from one key to another.
type KeyChange struct {
	Old, New *Key
	// Recipients are further public keys that may decrypt. Unless DropOthers is set, they must include those that can now.
	Recipients []string
	DropOthers bool
}

// A lockedStore is a dataset or a result.
type lockedStore interface {
	Manifest(context.Context) (*dataset.Manifest, error)
	ReplaceHeader(context.Context) error
}

func openLocked(ctx context.Context, store storage.Store) (lockedStore, *dataset.Origin, error) {
	d, err := dataset.Open(ctx, store)
	if err == nil {
		return d, &d.Origin, nil
	} else if !errors.Is(err, problem.Mismatch) {
		return nil, nil, err
	}
	r, err := dataset.OpenResult(ctx, store)
	if err != nil {
		return nil, nil, err
	}
	return r, &r.Origin, nil
}

// Apply encrypts the secret of a complete dataset or result for the new key. Only its header changes.
// It reports false if that had been done already.
func (c KeyChange) Apply(ctx context.Context, store storage.Store) (changed bool, _ error) {
	recipients, fingerprints, err := c.New.recipients(c.Recipients)
	if err != nil {
		return false, err
	}
	stored, origin, err := openLocked(ctx, store)
	if err != nil {
		return false, err
	}
	s, err := openSecret(store.Location(), origin, c.New)
	if err == nil && slices.Equal(origin.Keys, fingerprints) {
		return false, nil
	} else if err != nil {
		if s, err = openSecret(store.Location(), origin, c.Old); err != nil {
			return false, err
		}
	}
	if err := c.check(ctx, store.Location(), stored, origin, fingerprints); err != nil {
		return false, err
	}
	if origin.Secret, err = s.encryptTo(recipients); err != nil {
		return false, err
	}
	origin.Keys = fingerprints
	// The header is the only copy of the secret, so it is replaced only by one that opens.
	if _, err := openSecret(store.Location(), origin, c.New); err != nil {
		return false, err
	}
	return true, stored.ReplaceHeader(ctx)
}

func (c KeyChange) check(ctx context.Context, location string, stored lockedStore, origin *dataset.Origin, fingerprints []string) error {
	manifest, err := stored.Manifest(ctx)
	dropped := slices.DeleteFunc(slices.Clone(origin.Keys), func(key string) bool { return key == c.Old.Fingerprint() || slices.Contains(fingerprints, key) })
	switch {
	case err != nil:
		return err
	case manifest == nil:
		return problem.New(problem.Damaged, "%s is not complete, and only the key that began it can go on with it", location).Hint("finish it first, or remove it")
	case origin.Layout.Schema.Mode == layout.Sealed && len(c.Recipients) > 0:
		return errSealedRecipient
	case len(dropped) > 0 && !c.DropOthers:
		return problem.New(problem.Usage, "%s also opens with key %.200s, and would no longer", location, strings.Join(dropped, " and ")).
			Hint("give that key's public half as --recipient, or add --drop-others")
	}
	return nil
}
