// Package storage keeps named objects in a folder or under an S3 prefix.
//
// Start with [Open]. An object appears whole or not at all.
package storage

import (
	"context"
	"time"
)

// A Store holds objects under slash-separated names. Reading one that is
// absent fails with an error that matches [io/fs.ErrNotExist].
type Store interface {
	// Put stores data durably, replacing any object of that name.
	Put(ctx context.Context, name string, data []byte) error
	// Get reads a whole object, and refuses one of more than limit bytes.
	Get(ctx context.Context, name string, limit int64) ([]byte, error)
	// ReadAt fills into from offset, and fails with [io.ErrUnexpectedEOF] if the object is too short.
	ReadAt(ctx context.Context, name string, into []byte, offset int64) error
	// List returns every object below a folder ("" for all), sorted by name.
	List(ctx context.Context, folder string) ([]Object, error)
	// Delete removes an object. Removing an absent one is not an error.
	Delete(ctx context.Context, name string) error
	// Location is an absolute path or an s3:// URL that [Open] accepts.
	Location() string
}

// An Object is one entry of a listing. Its name is relative to the store.
type Object struct {
	Name     string
	Size     int64
	Modified time.Time
}
