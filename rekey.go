package hedgerow

import (
	"context"

	"hedgerow/internal/owner"
	"hedgerow/storage"
)

// RekeyOptions adjust [Rekey].
type RekeyOptions struct {
	// Recipients are further public keys that may decrypt, as in [EncryptOptions].
	Recipients []string
	// DropOthers lets earlier recipients that are not among them lose access. Otherwise that is an error.
	DropOthers bool
}

// Rekey makes the complete dataset or result at a location open with a new key, and no longer with the old.
// It rewrites only the header, so copies made earlier still open with the old key. It reports false if nothing was left to do.
func Rekey(ctx context.Context, oldKey, newKey *Key, location string, o RekeyOptions) (changed bool, _ error) {
	store, err := storage.Open(location)
	if err != nil {
		return false, err
	}
	return owner.KeyChange{Old: oldKey.key, New: newKey.key, Recipients: o.Recipients, DropOthers: o.DropOthers}.Apply(ctx, store)
}
