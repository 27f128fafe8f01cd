package hedgerow

import (
	"io"

	"hedgerow/internal/owner"
)

// A Key is the data owner's secret. One key serves any number of datasets.
type Key struct{ key *owner.Key }

// GenerateKey returns a new key.
func GenerateKey() (*Key, error) {
	key, err := owner.GenerateKey()
	if err != nil {
		return nil, err
	}
	return &Key{key}, nil
}

// ReadKey reads what [Key.WriteTo] wrote.
func ReadKey(r io.Reader) (*Key, error) {
	data, err := readAll(r, "a key", owner.MaxKeySize)
	if err != nil {
		return nil, err
	}
	key, err := owner.ParseKey(data)
	if err != nil {
		return nil, err
	}
	return &Key{key}, nil
}

// WriteTo writes the key, secret and all.
func (k *Key) WriteTo(w io.Writer) (int64, error) { return writeAll(w, k.key.Encode()) }

// Recipient is the key's public half, for [EncryptOptions].Recipients.
func (k *Key) Recipient() string { return k.key.Recipient() }

// Fingerprint is the key's short public name.
func (k *Key) Fingerprint() string { return k.key.Fingerprint() }
