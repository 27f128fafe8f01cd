package circuit

import (
	"hedgerow/internal/layout"
	"hedgerow/internal/reveal"
)

// Options chooses the kind of schema.
type Options struct {
	// DiscloseThresholds shows the data owner the model's cuts, in return for speed.
	DiscloseThresholds bool
	// Approximate uploads one ciphertext a column, and replaces each split by Step.
	Approximate bool
	Polynomial  layout.Polynomial
	// Reveal is what the data owner is to get for each row.
	Reveal reveal.Reveal
	// Sample holds the model owner's own rows, as [model.Model.Predict] takes them.
	Sample [][]float64
}
