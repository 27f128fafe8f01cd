package dataset

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"hedgerow/internal/problem"
	"hedgerow/internal/schema"
	"hedgerow/storage"
)

// An Origin is what a dataset hands on to its results.
type Origin struct {
	ID      string    `json:"dataset_id"`
	Created time.Time `json:"dataset_created"`
	// Keys are the fingerprints of the keys that open Secret, the data owner's first.
	Keys []string `json:"keys"`

	Layout *schema.Layout `json:"-"`
	// Secret is sealed with age.
	Secret []byte `json:"-"`
}

func (o *Origin) parse(where string, layout, secret []byte) (err error) {
	if o.ID == "" || len(o.Keys) == 0 {
		return Damaged(where, "is malformed")
	}
	o.Secret = secret
	if o.Layout, err = schema.ParseLayout(layout); err != nil {
		return fmt.Errorf("%s: %w", where, err)
	}
	return nil
}

// A Dataset is an encrypted table in a store. Its methods may run concurrently.
type Dataset struct {
	Origin
	// PublicKeys let others compute on the ciphertexts.
	PublicKeys []byte
	Store      storage.Store
}

// Create writes the header of a new dataset.
func Create(ctx context.Context, store storage.Store, origin Origin, publicKeys []byte) (*Dataset, error) {
	header := encode(datasetHeader, origin, origin.Layout.Encode(), origin.Secret, publicKeys)
	return &Dataset{origin, publicKeys, store}, store.Put(ctx, headerName, header)
}

// Open reads a dataset's header. If there is none, the error matches [fs.ErrNotExist].
func Open(ctx context.Context, store storage.Store) (*Dataset, error) {
	d := &Dataset{Store: store}
	sections, err := get(ctx, store, headerName, datasetHeader, &d.Origin)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, noHeader(store, "dataset", "encrypt")
	case err != nil:
		return nil, err
	case len(sections) != 3:
		return nil, Damaged(path(store, headerName), "is malformed")
	}
	d.PublicKeys = sections[2]
	return d, d.parse(path(store, headerName), sections[0], sections[1])
}

// A Commit says that all of a block's columns are stored.
type Commit struct {
	Dataset string `json:"dataset_id"`
	Block   int    `json:"block"`
	Rows    int    `json:"rows"`
	// Attempt is random, and new each time that the block is encrypted.
	Attempt string `json:"attempt"`
	// Digest is keyed, so only the data owner can test rows against it.
	Digest []byte `json:"digest"`
	// Released means that the block was scored, and its columns and ids deleted.
	Released bool `json:"released,omitempty"`
}

// Tag is what a ciphertext's checksums are bound to, so that none can stand in for another.
func (c *Commit) Tag(column, plane int) []byte {
	return fmt.Appendf(nil, "hedgerow/%d/%s/%d/%s/%d/%d", Version, c.Dataset, c.Block, c.Attempt, column, plane)
}

// PutCommit completes a block, whose columns and ids must be stored already.
func (d *Dataset) PutCommit(ctx context.Context, c *Commit) error {
	return d.Store.Put(ctx, blockName(commitsFolder, c.Block), encode(commitRecord, c))
}

type idsFields struct {
	Attempt string `json:"attempt"`
}

// PutIDs stores a block's row ids, which the data owner has sealed.
func (d *Dataset) PutIDs(ctx context.Context, c *Commit, sealed []byte) error {
	return d.Store.Put(ctx, idsName(c.Block), encode(idsRecord, idsFields{c.Attempt}, sealed))
}

// IDs reads a block's sealed row ids.
func (d *Dataset) IDs(ctx context.Context, c *Commit) ([]byte, error) {
	var fields idsFields
	sections, err := get(ctx, d.Store, idsName(c.Block), idsRecord, &fields)
	switch {
	case err != nil:
		return nil, required(d.Store, idsName(c.Block), err)
	case len(sections) != 1 || fields.Attempt != c.Attempt:
		return nil, misplaced(d.Store, idsName(c.Block))
	}
	return sections[0], nil
}

// Commit reads a block's record.
func (d *Dataset) Commit(ctx context.Context, block int) (*Commit, error) {
	c, name := &Commit{}, blockName(commitsFolder, block)
	switch _, err := get(ctx, d.Store, name, commitRecord, c); {
	case err != nil:
		return nil, required(d.Store, name, err)
	case c.Dataset != d.ID || c.Block != block || c.Rows < 1 || c.Rows > d.Layout.Params.Slots():
		return nil, misplaced(d.Store, name)
	}
	return c, nil
}

// Blocks lists the committed blocks.
func (d *Dataset) Blocks(ctx context.Context) ([]int, error) {
	return listBlocks(ctx, d.Store, commitsFolder)
}

// Manifest returns nil while more blocks may come.
func (d *Dataset) Manifest(ctx context.Context) (*Manifest, error) {
	return readManifest(ctx, d.Store, d.ID)
}

// Close says that no more blocks will come.
func (d *Dataset) Close(ctx context.Context, blocks, rows int) error {
	if err := d.CheckPresent(ctx); err != nil {
		return err
	}
	return d.Store.Put(ctx, manifestName, encode(manifest, Manifest{d.ID, blocks, rows}))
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
var ColumnPrefix = firstLine("column")

// PlaneOffset returns where a plane starts in its column's object, or the object's size for one past the last.
func PlaneOffset(l *schema.Layout, column, plane int) int {
	offset := len(ColumnPrefix)
	for _, p := range l.Columns[column].Planes[:plane] {
		offset += l.Params.FreshSize(p.Level)
	}
	return offset
}

// ColumnSize is the size of a column's object. A column without planes has none.
func ColumnSize(l *schema.Layout, column int) int {
	if planes := len(l.Columns[column].Planes); planes > 0 {
		return PlaneOffset(l, column, planes)
	}
	return 0
}

// BlockSize is the size of all of a block's columns.
func BlockSize(l *schema.Layout) (size int64) {
	for column := range l.Columns {
		size += int64(ColumnSize(l, column))
	}
	return size
}

// PutColumn stores one column of a block.
func (d *Dataset) PutColumn(ctx context.Context, block, column int, object []byte) error {
	return d.Store.Put(ctx, columnName(block, column), object)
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
	if err := d.PutCommit(ctx, c); err != nil {
		return err
	}
	return d.DeleteColumns(ctx, block)
}

// Discard removes an unfinished dataset, and nothing else that its location holds.
func (d *Dataset) Discard(ctx context.Context) error {
	for _, folder := range []string{commitsFolder, columnsFolder} {
		if err := storage.RemoveAll(ctx, d.Store, folder); err != nil {
			return err
		}
	}
	if err := d.Store.Delete(ctx, headerName); err != nil {
		return err
	}
	if left, err := d.Store.List(ctx, ""); err != nil || len(left) > 0 {
		return err
	}
	return storage.RemoveAll(ctx, d.Store, "") // the empty folder itself
}
