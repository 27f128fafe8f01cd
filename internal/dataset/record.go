// Package dataset reads and writes the stored forms of datasets and results.
//
// Start with [Open] and [OpenResult]. Both owners use it, so it knows no secret:
// what only the data owner may read passes through as sealed bytes.
// docs/format.md describes every object.
package dataset

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"hedgerow/internal/format"
	"hedgerow/internal/problem"
	"hedgerow/storage"
)

// The limits on records, in bytes.
const (
	// maxSmallRecord bounds a commit, a claim and a manifest, and the fields of ids and scores.
	maxSmallRecord = 4 << 10
	// maxSecret holds an age header for 65 keys, a lattice secret and a sealed model's reading.
	maxSecret = 4 << 20
	// MaxIDs bounds a block's sealed ids and offsets.
	MaxIDs = 161 << 20
	// A record of up to readAtOnce is simply read. A longer one is scanned first, and
	// one beyond verifyFirst is not held in memory until its checksum has been seen to be right.
	readAtOnce  = 32 << 20
	verifyFirst = 96 << 20
)

// get reads a record. Only an absent one gives an error that matches [fs.ErrNotExist].
func get[T any](ctx context.Context, store storage.Store, name string, k format.Kind, limit int64, fields *T) ([][]byte, error) {
	record, err := store.Get(ctx, name, limit)
	if errors.Is(err, problem.TooLarge) && limit < readAtOnce {
		return nil, format.Damaged(path(store, name), "is too long to be a record of its kind")
	} else if err != nil {
		return nil, err
	}
	return format.Decode(k, path(store, name), record, fields)
}

// getLong is get for a record whose size depends on what it holds. If it is long, scan first
// sees its fields, checks its sections, and leaves the scanner at their end.
func getLong[T any](ctx context.Context, store storage.Store, name string, k format.Kind, fields *T, scan func(*format.Scanner) error) ([][]byte, error) {
	record, err := store.Get(ctx, name, readAtOnce)
	if errors.Is(err, problem.TooLarge) {
		record, err = scanThenGet(ctx, store, name, k, fields, scan)
	}
	if err != nil {
		return nil, err
	}
	return format.Decode(k, path(store, name), record, fields)
}

func scanThenGet[T any](ctx context.Context, store storage.Store, name string, k format.Kind, fields *T, scan func(*format.Scanner) error) ([]byte, error) {
	s := &format.Scanner{Where: path(store, name), ReadAt: func(into []byte, offset int64) error { return store.ReadAt(ctx, name, into, offset) }}
	if err := format.ScanFields(s, k, fields); err != nil {
		return nil, err
	}
	if err := scan(s); err != nil {
		return nil, err
	}
	if s.Offset > verifyFirst {
		if err := s.Verify(); err != nil {
			return nil, err
		}
	}
	record, err := store.Get(ctx, name, s.Offset+format.ChecksumSize)
	if errors.Is(err, problem.TooLarge) {
		return nil, format.Malformed(s.Where)
	}
	return record, err
}

// required turns the absence of an object into damage.
func required(store storage.Store, name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return format.Damaged(path(store, name), "is missing")
	}
	return err
}

func path(store storage.Store, name string) string {
	return strings.TrimSuffix(store.Location(), "/") + "/" + name
}
