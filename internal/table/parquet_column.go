package table

import (
	"cmp"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
)

// batchRows is how many cells of a column are decoded at once.
const batchRows = 512

var errShortPage = errors.New("a page does not hold what its header says")

// A parquetColumn iterates over the cells of one flat column.
type parquetColumn interface {
	cursor
	check(table, name string, isID bool) error
	holds() Type
	// start takes the column's chunk of a row group, which has so many pages. stop frees it.
	start(chunk file.ColumnChunkReader, pages int)
	stop()
}

// A batchReader is the library's reader for one physical type.
type batchReader[T parquet.ColumnTypes] interface {
	file.ColumnChunkReader
	ReadBatchInPage(size int64, values []T, definitions, repetitions []int16) (cells int64, present int, err error)
}

// A typedColumn is a parquetColumn whose values are stored as T.
type typedColumn[T parquet.ColumnTypes] struct {
	valueType[T]
	optional bool
	chunk    batchReader[T]
	pages    int // each of which may cost a call that yields no cell

	levels []int16 // of the batch's cells: 0 for a null
	values []T     // of its other cells
	cell   int     // the next in levels
	value  int     // the present one in values
}

func (t *typedColumn[T]) start(chunk file.ColumnChunkReader, pages int) {
	t.chunk, t.pages = chunk.(batchReader[T]), pages
	t.levels, t.cell = slices.Grow(t.levels[:0], batchRows), 0
	t.values = slices.Grow(t.values[:0], batchRows)
}

func (t *typedColumn[T]) stop() {
	if t.chunk != nil {
		t.chunk.Close()
		t.chunk = nil
	}
}

func (t *typedColumn[T]) advance() (bool, error) {
	if t.cell == len(t.levels) {
		if err := recovered(t.readBatch); err != nil {
			return false, err
		}
	}
	t.cell++
	if t.optional && t.levels[t.cell-1] == 0 {
		return false, nil
	}
	t.value++
	return true, nil
}

func (t *typedColumn[T]) readBatch() error {
	for ; t.pages >= 0; t.pages-- {
		cells, present, err := t.chunk.ReadBatchInPage(batchRows, t.values[:batchRows], t.levels[:batchRows], nil)
		if err = cmp.Or(err, t.chunk.Err()); err != nil {
			return err
		}
		if cells > 0 {
			t.levels, t.values, t.cell, t.value = t.levels[:cells], t.values[:present], 0, -1
			return t.checkBatch()
		}
	}
	return errShortPage
}

func (t *typedColumn[T]) checkBatch() error {
	nulls := 0
	for _, level := range t.levels {
		if t.optional && level == 0 {
			nulls++
		}
	}
	if nulls+len(t.values) != len(t.levels) {
		return errShortPage
	}
	if t.length != nil && slices.ContainsFunc(t.values, func(v T) bool { return t.length(v) > maxRowBytes }) {
		return errLongCell
	}
	return nil
}

func (t *typedColumn[T]) text() string { return t.spell(t.values[t.value]) }

func (t *typedColumn[T]) read(c *column) (number, *flaw) { return t.interpret(c, t.values[t.value]) }

func (t *typedColumn[T]) holds() Type { return t.Type }
