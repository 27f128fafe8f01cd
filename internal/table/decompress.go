package table

import (
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"hedgerow/internal/problem"
)

// decompress returns the text in r, which starts with magic, and a function that frees the decoder.
func decompress(name string, magic []byte, r io.Reader) (io.Reader, func(), error) {
	e := &expander{name: name, packed: meter{r: r}}
	var frame zstd.Header
	switch {
	case bytes.HasPrefix(magic, []byte{0x1f, 0x8b}):
		decoder, err := gzip.NewReader(&e.packed)
		if err != nil {
			return nil, nil, e.explain(err)
		}
		e.decoder = decoder
		return e, func() {}, nil
	case len(magic) == 4 && !errors.Is(frame.Decode(magic), zstd.ErrMagicMismatch):
		// One goroutine, so that the decoder never reads ahead of a live pipe.
		decoder, err := zstd.NewReader(&e.packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxZstdWindow))
		if err != nil {
			return nil, nil, err
		}
		e.decoder = decoder
		return e, decoder.Close, nil
	}
	return r, func() {}, nil
}

// A meter counts bytes, and remembers a failure of the device so that the data is not blamed for it.
type meter struct {
	r      io.Reader
	count  int64
	failed error
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.r.Read(p)
	m.count += int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		m.failed = err
	}
	return n, err
}

// An expander decompresses a stream until it proves to be a bomb.
type expander struct {
	name    string
	packed  meter
	decoder io.Reader
	count   int64
}

func (e *expander) Read(p []byte) (int, error) {
	n, err := e.decoder.Read(p)
	e.count += int64(n)
	if e.count > max(freeExpansion, maxExpansion*e.packed.count) {
		return 0, problem.New(problem.TooLarge, "%s expands to more than %d times its size", e.name, maxExpansion).
			Hint("if that is intended, decompress it first")
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = e.explain(err)
	}
	return n, err
}

func (e *expander) explain(err error) error {
	switch {
	case e.packed.failed != nil:
		return e.packed.failed
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return problem.New(problem.TooLarge, "%s needs a zstd window of more than %d MiB", e.name, maxZstdWindow>>20).
			Hint("decompress it first, or compress it without --long and --ultra")
	}
	return damaged(e.name, err)
}

func damaged(name string, err error) error {
	return problem.New(problem.Damaged, "%s is damaged or cut short: %s", name, err.Error()).Hint("copy or export it again")
}
