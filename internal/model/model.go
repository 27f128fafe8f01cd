// Package model holds trained models in one library-neutral type, and predicts with them in the clear.
//
// [Model.Encode] and [Decode] write and read the flat format, in which a job
// carries its model. Package load imports the libraries' own files.
package model

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A Model's raw score for an output is its base plus the leaves that a row reaches and its slopes,
// or plus its network's output.
type Model struct {
	// Source says, for people, which library and objective made the model.
	Source   string
	Features []Feature
	// Named is false when the file stores no real names, so columns bind by position.
	Named bool
	// Float32 promises that values which round to one float32 take the same branches.
	Float32 bool
	Base    []float64 // one per output
	// Intercept is the part of each Base that a row's own offset replaces, as XGBoost's
	// base_margin replaces base_score. It is nil where an offset is simply added.
	Intercept []float64
	Trees     []Tree
	Slopes    []Slope
	// Network is set in place of Trees and Slopes.
	Network *Network
	Link    Link
	// Entrants is set in a model that [Join] made.
	Entrants []Entrant
	// Explains is set in a model that [Model.Explain] made, and is the one whose scores it explains.
	Explains *Model
	// EarlyStop is set if the importer left out rounds past the file's best iteration. The flat format omits it.
	EarlyStop *EarlyStop
}

// An EarlyStop counts the boosting rounds that a model uses, and those that its file holds.
type EarlyStop struct{ Rounds, Stored int }

// A Feature is one input column.
type Feature struct {
	Name string `json:"name"`
	// Labels is set for a column of categories. A cell's value is its label's position here.
	// Labels that were numbers or booleans in training are spelled in their shortest
	// form: "1" (for 1 and 1.0), "1.5", "True", "False".
	Labels []string `json:"labels,omitempty"`
	// Hashed means that each label is the [HashLabel] of a category's text, since the file keeps only hashes.
	Hashed bool `json:"hashed,omitempty"`
	// Abridged means that Labels holds only those that the splits single out, so another is not reported as unseen.
	Abridged bool `json:"abridged,omitempty"`
	// RefuseUnseen makes a label outside Labels an error. Otherwise it counts as [OtherLabel], or without that as missing.
	RefuseUnseen bool `json:"refuse_unseen,omitempty"`
	// RefuseMissing makes a missing cell an error, where the model has no rule for one or its file has lost it.
	RefuseMissing bool `json:"refuse_missing,omitempty"`
	// Codes is set where the file leaves open whether training saw a column's labels or their
	// codes, and counts the codes that it knows. A table that shows the other reading is refused.
	Codes int `json:"codes,omitempty"`
}

// A Tree adds one leaf's values to the outputs from Output onwards.
type Tree struct {
	Output int
	// Splits[0] is the root, and children follow their parents. A single leaf has no splits.
	Splits []Split
	Leaves [][]float64
	// Covers holds the weight of the training rows that reached each leaf, if the file has it. The flat format omits it.
	Covers []float64
}

// A Split sends a row to a child: an index into Splits, or ^index into Leaves.
type Split struct {
	Feature int
	// Cuts ascend strictly. A value goes left when it is at or below an odd number
	// of them: one cut is a threshold, and two bound an interval or a run of categories.
	Cuts        []float64
	MissingLeft bool
	Left, Right int
	// Combination, if set, sends its members left. Feature is then [Combined], and there are no cuts.
	Combination *Combination
}

// GoesLeft decides a split on one feature for x, which is NaN for a missing cell.
func (s *Split) GoesLeft(x float64) bool {
	if math.IsNaN(x) {
		return s.MissingLeft
	}
	below, _ := slices.BinarySearch(s.Cuts, x)
	return (len(s.Cuts)-below)%2 == 1
}

// Outputs returns the number of raw scores in a row.
func (m *Model) Outputs() int { return len(m.Base) }

// Splits counts those of all trees.
func (m *Model) Splits() (splits int) {
	for _, tree := range m.Trees {
		splits += len(tree.Splits)
	}
	return splits
}

// Predict writes a row's raw scores to raw. The row has one value per feature:
// NaN for a missing cell, and its label's position for a category.
func (m *Model) Predict(row, raw []float64) {
	copy(raw, m.Base)
	if m.Network != nil {
		values := m.Network.Values(row)
		floats.Add(raw[:m.Outputs()], values[len(values)-m.Outputs():])
	}
	for i := range m.Slopes {
		m.Slopes[i].AddAt(raw, row[m.Slopes[i].Feature])
	}
	for i := range m.Trees {
		t := &m.Trees[i]
		for j, v := range t.Leaves[t.Leaf(row)] {
			raw[t.Output+j] += v
		}
	}
}

// ApplyOffsets adds a row's offsets to its raw scores, in place of any intercept. With none it does nothing.
func (m *Model) ApplyOffsets(raw, offsets []float64) {
	for o := 0; o < m.Outputs() && len(offsets) > 0; o++ {
		if raw[o] += offsets[o%len(offsets)]; m.Intercept != nil {
			raw[o] -= m.Intercept[o]
		}
	}
}

// Leaf returns the index of the leaf that a row reaches.
func (t *Tree) Leaf(row []float64) int {
	if len(t.Splits) == 0 {
		return 0
	}
	at := 0
	for at >= 0 {
		s := &t.Splits[at]
		at = s.Right
		if len(s.Cuts) == 1 && !math.IsNaN(row[s.Feature]) { // nearly every split: spare it the search
			if row[s.Feature] <= s.Cuts[0] {
				at = s.Left
			}
		} else if s.SendsLeft(row) {
			at = s.Left
		}
	}
	return ^at
}

// LabelsByName is Python for the labels of the training frame X, as both libraries' files may hold them.
const LabelsByName = `{c: X[c].cat.categories.tolist() for c in X.select_dtypes("category")}`
