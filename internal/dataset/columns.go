package dataset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"hedgerow/internal/format"
	"hedgerow/internal/layout"
	"hedgerow/storage"
)

// ColumnPrefix opens a column's object, and its planes follow with nothing between.
var ColumnPrefix = format.Column.FirstLine()

// PlaneOffset returns where a plane starts in its column's object, or the object's size for one past the last.
func PlaneOffset(l *layout.Layout, column, plane int) int {
	offset := len(ColumnPrefix)
	for _, p := range l.Columns[column].Planes[:plane] {
		offset += l.StoredSize(p)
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

// BlockSize is the size of the columns and keys of a block of so many rows.
func BlockSize(l *layout.Layout, rows int) (size int64) {
	l = l.Stored(rows)
	for column := range l.Columns {
		size += int64(ColumnSize(l, column))
	}
	return size + int64(rotationsSize(l))
}

// PutColumn stores one column of a block.
func (d *Dataset) PutColumn(ctx context.Context, block, column int, object []byte) error {
	return d.putPart(ctx, columnName(block, column), object)
}

// ReadPlane reads the start of a ciphertext, which is the same ciphertext at a lower level.
func (d *Dataset) ReadPlane(ctx context.Context, c *Commit, column, plane int, into []byte) error {
	name := columnName(c.Block, column)
	err := d.Store.ReadAt(ctx, name, into, int64(PlaneOffset(d.Layout.Stored(c.Rows), column, plane)))
	// A cut download is an unexpected end too, but that one passes: the listing tells them apart.
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, fs.ErrNotExist) {
		if damage := d.CheckColumns(ctx, c); damage != nil {
			return damage
		}
	}
	return err
}

// CheckColumns finds a block's missing and truncated objects without reading them.
func (d *Dataset) CheckColumns(ctx context.Context, c *Commit) error {
	sizes, err := listSizes(ctx, d.Store, blockName(columnsFolder, c.Block))
	if err != nil {
		return err
	}
	if sizes[idsName(c.Block)] == 0 {
		return format.Damaged(path(d.Store, idsName(c.Block)), "is missing")
	}
	check := func(name string, want int) error {
		switch size, found := sizes[name]; {
		case size == int64(want):
			return nil
		case !found:
			return format.Damaged(path(d.Store, name), "is missing")
		default:
			return format.Damaged(path(d.Store, name), fmt.Sprintf("is damaged or cut short: it has %d bytes of %d", size, want))
		}
	}
	l := d.Layout.Stored(c.Rows)
	for column := range l.Columns {
		if err := check(columnName(c.Block, column), ColumnSize(l, column)); err != nil {
			return err
		}
	}
	return check(rotationsName(c.Block), rotationsSize(l))
}

// DeleteColumns removes a block's columns and ids.
func (d *Dataset) DeleteColumns(ctx context.Context, block int) error {
	return storage.RemoveAll(ctx, d.Store, blockName(columnsFolder, block))
}

// Size is that of the columns and keys of a table of so many rows, all of whose blocks but the last are full.
func Size(l *layout.Layout, rows int) int64 {
	size := KeysSize(l) + int64(rows/l.BlockRows())*BlockSize(l, l.BlockRows())
	if rest := rows % l.BlockRows(); rest > 0 {
		size += BlockSize(l, rest)
	}
	return size
}
