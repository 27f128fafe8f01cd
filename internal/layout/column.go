package layout

import "math"

// A Column is a feature as it is uploaded.
type Column struct {
	Name  string
	Class Class
	// Planes lists the column's ciphertexts. A column that the schema shows to be unread has none. Like columns share the list.
	Planes   []Plane
	Encoding Encoding
}

// A Plane is one ciphertext of a block's column.
type Plane struct {
	Level int
	Scale float64
	// gain is by how many bits Scale passes the layout's.
	gain float64
}

// An Encoding is the data owner's half of a way to upload a column: it turns cells into the slots of planes.
// To add one, implement this and return it from a mode's columns. The server's half is in package conditions.
type Encoding interface {
	// Check refuses a cell that the column cannot hold. A missing one is NaN.
	Check(x float64) error
	// Encode takes a block's cells, which have passed Check. It keeps the slice.
	Encode(cells []float64) Encoded
	// Describe names what a plane holds.
	Describe(plane int) string
}

// Encoded writes the slots of one of a block's planes. Those beyond the last row hold a
// missing cell, so that every slot is a row that the model can score and none can overflow.
type Encoded func(plane int, into []float64)

// Real is the encoding of a cell as one real number. It returns the cell's slot, or why it cannot have one.
type Real func(x float64) (slot float64, err error)

// Check implements [Encoding].
func (r Real) Check(x float64) error {
	_, err := r(x)
	return err
}

// Encode implements [Encoding].
func (r Real) Encode(cells []float64) Encoded {
	return func(_ int, into []float64) {
		padding, _ := r(math.NaN())
		for slot := range into {
			if into[slot] = padding; slot < len(cells) {
				into[slot], _ = r(cells[slot])
			}
		}
	}
}

// Describe implements [Encoding].
func (Real) Describe(int) string { return "value" }
