package dataset

import (
	"bytes"
	"context"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"hedgerow/internal/format"
	"hedgerow/storage"
)

// An Array is a list of ciphertexts of one size, stored a few to an object in one folder.
// A sealed model's thresholds and leaves, and an exchange's questions and answers, each have one.
type Array struct {
	Store  storage.Store
	Folder string
	// Owner is the id of the sealed model or the dataset.
	Owner string
	// Size is that of one ciphertext.
	Size int
}

// perObject keeps the largest objects, which hold answers, to some tens of megabytes.
const perObject = 32

var arrayPrefix = format.Ciphertexts.FirstLine()

// ArrayObjects is the number of objects that hold so many ciphertexts.
func ArrayObjects(count int) int { return (count + perObject - 1) / perObject }

// Name is that of one of the array's objects.
func (s Array) Name(object int) string { return blockName(s.Folder, object) }

// Tag is what a ciphertext's checksums are bound to, so that none can stand in for another.
func (s Array) Tag(index int) []byte {
	return fmt.Appendf(nil, "hedgerow/%d/%s/%s/%d", format.Ciphertexts.Version, s.Owner, s.Folder, index)
}

// A Filler writes the ciphertext with an index.
type Filler func(index int, into []byte) error

// Fill stores count ciphertexts. Each thread calls start once, and stored follows each object.
func (s Array) Fill(ctx context.Context, count, threads int, start func() (Filler, error), stored func(share float64)) error {
	group, ctx := errgroup.WithContext(ctx)
	var taken, done atomic.Int64
	objects := ArrayObjects(count)
	for range min(max(threads, 1), objects) {
		group.Go(func() error {
			fill, err := start()
			var buffer []byte
			for object := int(taken.Add(1)) - 1; err == nil && object < objects; object = int(taken.Add(1)) - 1 {
				if err = s.Put(ctx, object, min(perObject, count-object*perObject), &buffer, fill); err == nil {
					stored(float64(done.Add(1)) / float64(objects))
				}
			}
			return err
		})
	}
	return group.Wait()
}

// Put stores one object of count ciphertexts. It builds it in a buffer that the caller may use again.
func (s Array) Put(ctx context.Context, object, count int, buffer *[]byte, fill Filler) error {
	size := s.offset(count)
	if len(*buffer) < size {
		*buffer = make([]byte, size)
	}
	copy(*buffer, arrayPrefix)
	for i := range count {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := fill(object*perObject+i, (*buffer)[s.offset(i):s.offset(i+1)]); err != nil {
			return err
		}
	}
	return s.Store.Put(ctx, s.Name(object), (*buffer)[:size])
}

func (s Array) offset(place int) int { return len(arrayPrefix) + place*s.Size }

// Get reads one object, and returns how many ciphertexts it holds and a way to each by its index.
func (s Array) Get(ctx context.Context, object int) (count int, at func(index int) []byte, err error) {
	data, err := s.Store.Get(ctx, s.Name(object), int64(s.offset(perObject)))
	if err != nil {
		return 0, nil, err
	}
	if count = (len(data) - len(arrayPrefix)) / s.Size; !bytes.HasPrefix(data, []byte(arrayPrefix)) || len(data) != s.offset(count) {
		return 0, nil, format.Damaged(path(s.Store, s.Name(object)), "is damaged, cut short or of another format version")
	}
	return count, func(index int) []byte { return data[s.offset(index%perObject):][:s.Size] }, nil
}

// Read reads the start of a ciphertext, which is the same ciphertext at a lower level, and returns its tag.
func (s Array) Read(ctx context.Context, index int, into []byte) (tag []byte, err error) {
	name := s.Name(index / perObject)
	return s.Tag(index), required(s.Store, name, s.Store.ReadAt(ctx, name, into, int64(s.offset(index%perObject))))
}

// Check finds the missing and truncated objects of an array of count ciphertexts, without reading them.
func (s Array) Check(ctx context.Context, count int) error {
	sizes, err := listSizes(ctx, s.Store, s.Folder)
	if err != nil {
		return err
	}
	for object := range ArrayObjects(count) {
		if sizes[s.Name(object)] != int64(s.offset(min(perObject, count-object*perObject))) {
			return format.Damaged(path(s.Store, s.Name(object)), "is missing or cut short")
		}
	}
	return nil
}
