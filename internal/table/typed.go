package table

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"hedgerow/internal/problem"
)

// A cursor iterates over the cells of one column of a typed table: Parquet or Arrow.
type cursor interface {
	// advance moves to the next cell, and reports false for a null.
	advance() (present bool, err error)
	// read interprets the present cell as a value of c, and text spells it.
	read(c *column) (number, *flaw)
	text() string
}

// A valueType interprets a column's stored values.
type valueType[T any] struct {
	Type
	spell func(T) string // nil for a type that is not read
	// number is nil when values are read through their text, which for a decimal rounds only once.
	number func(T) float64
	length func(T) int // nil unless values can be long
	clock  bool        // times of day or lengths of time, which are not read
}

// check refuses a column that cannot be an id or, if it is not one, a feature.
func (t *valueType[T]) check(table, name string, isID bool) error {
	switch {
	case (t.clock || t.isDated()) && !isID:
		return dateColumn(table, name)
	case t.spell == nil:
		return problem.New(problem.Unsupported, "%s: column %q holds nested values, times of day or another type that is not read", table, name).
			Hint("convert it to numbers or strings")
	}
	return nil
}

func (t *valueType[T]) interpret(c *column, v T) (number, *flaw) {
	if t.number == nil {
		return readText(c, t.spell(v))
	}
	x, single := t.number(v), t.Bits == 32 && t.Kind == floatKind
	switch {
	case single && slices.ContainsFunc(c.missing.values, func(m float64) bool { return float64(float32(m)) == x }):
		return number{value: math.NaN()}, nil
	case c.labels == nil:
		return number{value: c.missing.filter(x)}, nil
	case single && c.labels.numeric.has(x):
		// Training widened this float32 to a float64, so its label has the float64's digits.
		return readText(c, string(appendNumber(nil, x, 64)))
	}
	return readText(c, t.spell(v))
}

// readText interprets a cell that has no table around it to show its decimal mark.
func readText(c *column, text string) (number, *flaw) {
	n, bad := c.read(text)
	if bad == nil && n.mark == ',' && n.unclear {
		bad = unclearMark
	}
	return n, bad
}

// typedRows puts rows together from columns.
type typedRows struct {
	*binding
	name   string
	inputs []input // the binding's columns, then its ids
	rows   int
	id     []byte
}

type input struct {
	name string
	cursor
}

// bind chooses among a file's columns and those of its path. For each of the file's own, it calls open.
func (r *typedRows) bind(b binder, names []string, partitions []partition, open func(index int, isID bool) (cursor, Type, error)) (err error) {
	if len(names) > maxColumns {
		return tooWide(r.name)
	}
	stored := len(names)
	// Polars keeps a partition's column in the file too.
	partitions = slices.DeleteFunc(slices.Clone(partitions), func(p partition) bool { return slices.Contains(names, p.Name) })
	for _, p := range partitions {
		names = append(names, p.Name)
	}
	h := newHeader(r.name, 0, names)
	h.unordered = len(partitions)
	if r.binding, err = b.bind(h); err != nil {
		return err
	}
	var indexes []int
	for _, c := range r.columns {
		indexes = append(indexes, c.index)
	}
	for n, i := range append(indexes, r.idIndexes...) {
		in, id := input{name: names[i]}, n-len(r.columns)
		var holds Type
		if i >= stored {
			in.cursor, holds = partitions[i-stored], partitions[i-stored].Type
		} else if in.cursor, holds, err = open(i, id >= 0); err != nil {
			return err
		}
		if id >= 0 {
			r.ids[id].Type = holds
		}
		r.inputs = append(r.inputs, in)
	}
	return nil
}

// read takes the next cell of each column. An error other than a [*CellError] does not yet name the table.
func (r *typedRows) read(values []float64) (Row, error) {
	r.rows++
	r.id = r.id[:0]
	// Every column must advance, also after a bad cell.
	var first *flaw
	var firstName string
	for i := range r.inputs {
		in := &r.inputs[i]
		present, err := in.advance()
		if i > len(values) {
			r.id = append(r.id, idSeparator...)
		}
		var bad *flaw
		switch {
		case err != nil:
			return Row{}, fmt.Errorf("column %q: %w", in.name, err)
		case i < len(values) && present:
			var n number
			n, bad = in.read(&r.columns[i])
			values[i] = r.take(i, n)
		case i < len(values):
			var n number
			n, bad = r.columns[i].readNull()
			values[i] = n.value
		case present:
			r.id, bad = appendID(r.id, in.text())
		default:
			r.id = append(r.id, nullID...)
		}
		if first == nil && bad != nil {
			first, firstName = bad, in.name
		}
	}
	row := Row{Number: r.rows, ID: string(r.id)}
	if first != nil {
		return row, first.at(r.name, row, firstName)
	}
	return row, nil
}

// appendID adds a cell to an id. It mends one that is not UTF-8, which could pass for a separator.
func appendID(id []byte, cell string) ([]byte, *flaw) {
	if !utf8.ValidString(cell) {
		return append(id, strings.ToValidUTF8(cell, string(utf8.RuneError))...), notUTF8
	}
	return append(id, cell...), nil
}
