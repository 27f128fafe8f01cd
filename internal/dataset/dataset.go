package dataset

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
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
	err := store.Create(ctx, headerName, format.Encode(format.Dataset, origin, layout, origin.Secret, publicKeys))
	if errors.Is(err, fs.ErrExist) {
		return nil, Occupied(store, "a dataset that another encrypt has just begun")
	}
	return &Dataset{Origin: origin, PublicKeys: publicKeys, Store: store}, err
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
		return nil, Damaged(where, "has keys that are not those of its layout")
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

// ColumnPrefix opens a column's object, and its planes follow with nothing between.
var ColumnPrefix = format.Column.FirstLine()

// PlaneOffset returns where a plane starts in its column's object, or the object's size for one past the last.
func PlaneOffset(l *layout.Layout, column, plane int) int {
	offset := len(ColumnPrefix)
	for _, p := range l.Columns[column].Planes[:plane] {
		offset += l.Params.FreshSize(p.Level)
	}
	return offset
}

// ColumnSize is the size of a column's object. A column without planes has none.
func ColumnSize(l *layout.Layout, column int) int {
	if planes := len(l.Columns[column].Planes); planes > 0 {
		return PlaneOffset(l, column, planes)
	}
	return 0
}

// BlockSize is the size of all of a block's columns.
func BlockSize(l *layout.Layout) (size int64) {
	for column := range l.Columns {
		size += int64(ColumnSize(l, column))
	}
	return size
}

// PutColumn stores one column of a block.
func (d *Dataset) PutColumn(ctx context.Context, block, column int, object []byte) error {
	return d.putPart(ctx, columnName(block, column), object)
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

// ReadPlane reads the start of a ciphertext, which is the same ciphertext at a lower level.
func (d *Dataset) ReadPlane(ctx context.Context, block, column, plane int, into []byte) error {
	name := columnName(block, column)
	err := d.Store.ReadAt(ctx, name, into, int64(PlaneOffset(d.Layout, column, plane)))
	// A cut download is an unexpected end too, but that one passes: the listing tells them apart.
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, fs.ErrNotExist) {
		if damage := d.CheckColumns(ctx, block); damage != nil {
			return damage
		}
	}
	return err
}

// CheckColumns finds a block's missing and truncated columns without reading them.
func (d *Dataset) CheckColumns(ctx context.Context, block int) error {
	sizes, err := listSizes(ctx, d.Store, blockName(columnsFolder, block))
	if err != nil {
		return err
	}
	if sizes[idsName(block)] == 0 {
		return Damaged(path(d.Store, idsName(block)), "is missing")
	}
	for column := range d.Layout.Columns {
		name := columnName(block, column)
		size, found := sizes[name]
		switch want := int64(ColumnSize(d.Layout, column)); {
		case size == want:
		case !found:
			return Damaged(path(d.Store, name), "is missing")
		default:
			return Damaged(path(d.Store, name), fmt.Sprintf("is damaged or cut short: it has %d bytes of %d", size, want))
		}
	}
	return nil
}

// DeleteColumns removes a block's columns and ids.
func (d *Dataset) DeleteColumns(ctx context.Context, block int) error {
	return storage.RemoveAll(ctx, d.Store, blockName(columnsFolder, block))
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
