package dataset

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"hedgerow/internal/ckks"
	"hedgerow/internal/format"
	"hedgerow/internal/layout"
)

// KeysSize is that of the keys that all blocks share.
func KeysSize(l *layout.Layout) int64 { return int64(l.Params.KeysSize() + liftKeysSize(l)) }

var rotationsPrefix = format.Rotations.FirstLine()

// rotationsSize is that of a block's object of rotation keys. Only a short block has one.
func rotationsSize(l *layout.Layout) int {
	if l.Rotations == nil {
		return 0
	}
	return len(rotationsPrefix) + l.Params.RotationKeysSize(l.Rotations, l.RotationLevel())
}

// RotationsTag is to a block's rotation keys what [Commit.Tag] is to a plane.
func (c *Commit) RotationsTag() []byte {
	return fmt.Appendf(nil, "hedgerow/%d/%s/%d/%s/rotations", format.Rotations.Version, c.Dataset, c.Block, c.Attempt)
}

// PutRotations stores a short block's rotation keys.
func (d *Dataset) PutRotations(ctx context.Context, c *Commit, keys []byte) error {
	return d.putPart(ctx, rotationsName(c.Block), append([]byte(rotationsPrefix), keys...))
}

// BlockKeys adds to the dataset's keys those that a block brings with it.
func (d *Dataset) BlockKeys(ctx context.Context, c *Commit, keys *ckks.Keys) (*ckks.Keys, error) {
	l, name := d.Layout.ForBlock(c.Rows), rotationsName(c.Block)
	if l.Rotations == nil {
		return keys, nil
	}
	object, err := d.Store.Get(ctx, name, int64(rotationsSize(l)))
	if err != nil {
		return nil, required(d.Store, name, err)
	}
	data, found := bytes.CutPrefix(object, []byte(rotationsPrefix))
	if keys, err = keys.WithRotations(data, l.Rotations, l.RotationLevel(), c.RotationsTag()); err != nil || !found {
		return nil, format.Damaged(path(d.Store, name), "is damaged, cut short or out of place")
	}
	return keys, nil
}

var liftKeysPrefix = format.LiftKeys.FirstLine()

const liftKeysChecksumSize = 8

// liftKeysSize is that of the object of lift keys. Only a thin dataset has one, and only lifts read it.
func liftKeysSize(l *layout.Layout) int {
	if l.Thin == nil {
		return 0
	}
	return len(liftKeysPrefix) + liftKeysChecksumSize + l.Thin.KeysSize()
}

// PutLiftKeys stores a thin dataset's keys. They must be there before its first commit.
func (d *Dataset) PutLiftKeys(ctx context.Context, keys []byte) error {
	return d.putPart(ctx, liftKeysName, slices.Concat([]byte(liftKeysPrefix), d.liftKeysChecksum(keys), keys))
}

// liftKeysChecksum also tells another dataset's keys, which would lift to noise.
func (d *Dataset) liftKeysChecksum(keys []byte) []byte {
	return binary.LittleEndian.AppendUint64(nil, xxh3.HashSeed(keys, xxh3.HashString(d.ID)))
}

// LiftKeys reads a thin dataset's keys.
func (d *Dataset) LiftKeys(ctx context.Context) ([]byte, error) {
	size := liftKeysSize(d.Layout)
	object := make([]byte, size)
	err := d.Store.ReadAt(ctx, liftKeysName, object, 0) // which a worker's cache serves
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, required(d.Store, liftKeysName, err)
	}
	start := size - d.Layout.Thin.KeysSize()
	if err != nil || string(object[:start]) != liftKeysPrefix+string(d.liftKeysChecksum(object[start:])) {
		return nil, format.Damaged(path(d.Store, liftKeysName), "is damaged, cut short or out of place")
	}
	return object[start:], nil
}
