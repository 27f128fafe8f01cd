package circuit

import (
	"hedgerow/internal/layout"
	"hedgerow/internal/reveal"
)

// LeastSample is the fewest rows that a sample may have.
const LeastSample = 100

// Headrooms are how many times as far as its sample a linear term's column may reach. The first that the precision allows is taken.
var Headrooms = []float64{1 << 10, 1 << 6, 1 << 2}

// Options chooses the kind of schema.
type Options struct {
	// DiscloseThresholds shows the data owner the model's cuts, in return for speed.
	DiscloseThresholds bool
	// Approximate uploads one ciphertext a column, and replaces each split by Step.
	Approximate bool
	Polynomial  layout.Polynomial
	// Reveal is what the data owner is to get for each row.
	Reveal reveal.Reveal
	// Reasons group the features, if that is contributions.
	Reasons reveal.Reasons
	// Sample holds the model owner's own rows, as [model.Model.Predict] takes them.
	Sample [][]float64
}
