package dataset

import (
	"context"
	"errors"
	"io/fs"

	"hedgerow/internal/format"
	"hedgerow/storage"
)

// maxSealedHeader holds a sealed schema and the shapes of the largest sealing.
const maxSealedHeader = 64 << 20

// A SealedHeader opens a sealed model, and is written last. With a Location, it is a job's model.
type SealedHeader struct {
	Outputs []SealedOutput `json:"outputs"`
	// Location is where the model's ciphertexts are.
	Location string `json:"location,omitempty"`
	// Schema is the data owner's file, and Shapes a flat model file with no cut or leaf value.
	Schema []byte `json:"-"`
	Shapes []byte `json:"-"`
}

// A SealedOutput is counted in a unit that only the key's holders know.
type SealedOutput struct {
	Output
	// Noise is the standard deviation to add to a finished score.
	Noise float64 `json:"noise"`
}

// Encode returns the header's record.
func (h *SealedHeader) Encode() []byte { return format.Encode(format.Sealed, h, h.Schema, h.Shapes) }

// Put completes a sealed model, whose ciphertexts must be stored already.
func (h *SealedHeader) Put(ctx context.Context, store storage.Store) error {
	return store.Put(ctx, headerName, h.Encode())
}

// IsSealed reports whether data starts as a sealed model's header does.
func IsSealed(data []byte) bool { return format.Sealed.Opens(data) }

// ParseSealedHeader undoes [SealedHeader.Encode].
func ParseSealedHeader(where string, record []byte) (*SealedHeader, error) {
	if err := format.Within(where, "bytes", len(record), maxSealedHeader); err != nil {
		return nil, err
	}
	h := &SealedHeader{}
	sections, err := format.Decode(format.Sealed, where, record, h)
	if err != nil {
		return nil, err
	}
	if len(sections) != 2 {
		return nil, format.Malformed(where)
	}
	h.Schema, h.Shapes = sections[0], sections[1]
	return h, nil
}

// OpenSealed reads a sealed model's header. If there is none, the error matches [fs.ErrNotExist].
func OpenSealed(ctx context.Context, store storage.Store) (*SealedHeader, error) {
	record, err := store.Get(ctx, headerName, maxSealedHeader)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, noHeader(store, "sealed model", "seal")
	} else if err != nil {
		return nil, err
	}
	h, err := ParseSealedHeader(path(store, headerName), record)
	if err == nil {
		h.Location = store.Location()
	}
	return h, err
}
