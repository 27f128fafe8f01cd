package dataset

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"hedgerow/internal/format"
	"hedgerow/internal/problem"

	"hedgerow/internal/layout"
	"hedgerow/storage"
)

// An Origin is what a dataset hands on to its results.
type Origin struct {
	ID      string    `json:"dataset_id"`
	Created time.Time `json:"dataset_created"`
	// Keys are the fingerprints of the keys that open Secret, the data owner's first.
	Keys []string `json:"keys"`

	Layout *layout.Layout `json:"-"`
	// Secret is encrypted with age.
	Secret []byte `json:"-"`
}

// MaxKeys is the most keys that can open one dataset.
const MaxKeys = 65

func (o *Origin) parse(where string, l, secret []byte) (err error) {
	if !format.IsID(o.ID) || len(o.Keys) == 0 || len(o.Keys) > MaxKeys || len(secret) > maxSecret ||
		slices.ContainsFunc(o.Keys, func(key string) bool { return !format.IsID(key) }) {
		return format.Malformed(where)
	}
	o.Secret = secret
	if o.Layout != nil && bytes.Equal(o.Layout.Encode(), l) { // a scan has parsed it
		return nil
	}
	if o.Layout, err = layout.ParseLayout(l); err != nil {
		return fmt.Errorf("%s: %w", where, err)
	}
	return nil
}

// scan is parse for the sections that come next in a long header.
func (o *Origin) scan(s *format.Scanner) error {
	layout, err := s.Section("bytes of layout", format.MaxJSONBytes)
	if err != nil {
		return err
	}
	if _, err := s.Skip("bytes of sealed secret", maxSecret); err != nil {
		return err
	}
	return o.parse(s.Where, layout, nil)
}

// A Dataset is an encrypted table in a store. Its methods may run concurrently.
type Dataset struct {
	Origin
	// PublicKeys let others compute on the ciphertexts.
	PublicKeys []byte
	Store      storage.Store
	// Chain covers the blocks that this process has committed or confirmed as its own, for [Dataset.Close].
	Chain []byte
}

// Create writes the header of a new dataset. Of two writers that find a location empty, it refuses one.
func Create(ctx context.Context, store storage.Store, origin Origin, publicKeys []byte) (*Dataset, error) {
	layout := origin.Layout.Encode()
	if err := cmp.Or(format.CheckJSON("the layout", layout), format.Within("the dataset's secret", "bytes", len(origin.Secret), maxSecret)); err != nil {
		return nil, err
	}
	d := &Dataset{Origin: origin, PublicKeys: publicKeys, Store: store}
	err := store.Create(ctx, headerName, d.header())
	if errors.Is(err, fs.ErrExist) {
		return nil, Occupied(store, "a dataset that another encrypt has just begun")
	}
	return d, err
}

// Open reads a dataset's header. If there is none, the error matches [fs.ErrNotExist].
func Open(ctx context.Context, store storage.Store) (*Dataset, error) {
	return OpenIf(ctx, store, func(*layout.Layout) error { return nil })
}

// OpenIf is [Open], but lets fits refuse the layout of a long header before its keys are read.
func OpenIf(ctx context.Context, store storage.Store, fits func(*layout.Layout) error) (*Dataset, error) {
	d, where := &Dataset{Store: store}, path(store, headerName)
	sections, err := getLong(ctx, store, headerName, format.Dataset, &d.Origin, func(s *format.Scanner) error {
		if err := d.scan(s); err != nil {
			return err
		}
		if _, err := s.Skip("bytes of keys", d.Layout.Params.KeysSize()); err != nil {
			return err
		}
		return fits(d.Layout)
	})
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, noHeader(store, "dataset", "encrypt")
	case err != nil:
		return nil, err
	case len(sections) != 3:
		return nil, format.Malformed(where)
	}
	if err := d.parse(where, sections[0], sections[1]); err != nil {
		return nil, err
	}
	if d.PublicKeys = sections[2]; len(d.PublicKeys) != d.Layout.Params.KeysSize() {
		return nil, format.Damaged(where, "has keys that are not those of its layout")
	}
	return d, nil
}

type idsFields struct {
	Attempt string `json:"attempt"`
}

// PutIDs stores a block's row ids, which the data owner has sealed.
func (d *Dataset) PutIDs(ctx context.Context, c *Commit, sealed []byte) error {
	if len(sealed) > MaxIDs {
		return problem.New(problem.TooLarge, "the ids and offsets of block %d take more than %d bytes", c.Block, MaxIDs).
			Hint("choose a shorter column as --id, or score the table in smaller parts")
	}
	return d.putPart(ctx, idsName(c.Block), format.Encode(format.IDs, idsFields{c.Attempt}, sealed))
}

// IDs reads a block's sealed row ids.
func (d *Dataset) IDs(ctx context.Context, c *Commit) ([]byte, error) {
	sealed, attempt, err := d.AnyIDs(ctx, c.Block)
	if err == nil && attempt != c.Attempt {
		return nil, misplaced(d.Store, idsName(c.Block))
	}
	return sealed, err
}

// AnyIDs reads a block's sealed row ids, whichever attempt wrote them.
func (d *Dataset) AnyIDs(ctx context.Context, block int) (sealed []byte, attempt string, err error) {
	var fields idsFields
	sections, err := getLong(ctx, d.Store, idsName(block), format.IDs, &fields, skipIDs)
	switch {
	case err != nil:
		return nil, "", required(d.Store, idsName(block), err)
	case len(sections) != 1:
		return nil, "", misplaced(d.Store, idsName(block))
	}
	return sections[0], fields.Attempt, nil
}

func skipIDs(s *format.Scanner) error {
	_, err := s.Skip("bytes of ids", MaxIDs)
	if errors.Is(err, problem.TooLarge) {
		return format.Malformed(s.Where)
	}
	return err
}

// Blocks lists the committed blocks.
func (d *Dataset) Blocks(ctx context.Context) ([]int, error) {
	return listBlocks(ctx, d.Store, commitsFolder)
}

// Manifest returns nil while more blocks may come.
func (d *Dataset) Manifest(ctx context.Context) (*Manifest, error) {
	return readManifest(ctx, d.Store, d.ID, commitsFolder)
}

// CheckPresent notices that the dataset was removed or replaced. It reads only as far as the header's id.
func (d *Dataset) CheckPresent(ctx context.Context) error {
	start := make([]byte, 256)
	err := d.Store.ReadAt(ctx, headerName, start, 0)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !bytes.Contains(start, []byte(d.ID)) {
		return problem.New(problem.Mismatch, "the dataset at %s was removed or replaced meanwhile", d.Store.Location()).
			Hint("let one encrypt command write there at a time, and start again")
	}
	return err
}

// putPart stores a column or ids. Within one dataset it can only meet a part with the same rows,
// but it must not replace one of a dataset that has taken this one's place.
func (d *Dataset) putPart(ctx context.Context, name string, object []byte) error {
	if err := d.Store.Create(ctx, name, object); !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := d.CheckPresent(ctx); err != nil {
		return err
	}
	return d.Store.Put(ctx, name, object)
}

// Release frees a scored block's space, and keeps only what resuming needs.
func (d *Dataset) Release(ctx context.Context, block int) error {
	c, err := d.Commit(ctx, block)
	if err != nil {
		return err
	}
	c.Released = true
	if err := d.ReplaceCommit(ctx, c); err != nil {
		return err
	}
	return d.DeleteColumns(ctx, block)
}
