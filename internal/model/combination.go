package model

import (
	"math"
	"slices"

	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/problem"
)

// The limits on combinations.
const (
	// MaxAxes is the most that one may have. CatBoost's defaults make up to 8.
	MaxAxes = 20
	// MaxMembers is the most that a model's combinations may have between them.
	MaxMembers = 5_000_000
)

// Combined is the Feature of a [Split] that reads a [Combination].
const Combined = -1

// A Combination is a set of rows that several columns define together, such as "plan is pro and region is
// north, or plan is basic and region is south". Each axis gives a row a place, and the row is in the set
// if its places are those of a member. Splits may share a combination.
type Combination struct {
	Axes []Axis
	// Members ascend strictly. Each has a place for every axis.
	Members [][]int32
}

// An Axis without cuts places a row by its label's position, and a missing cell nowhere.
// With cuts it is a test: the place is 1 where a split with those cuts goes left, and 0 where it goes right.
type Axis struct {
	Feature     int
	Cuts        []float64
	MissingLeft bool
}

// IsTest reports whether the axis has only the places 0 and 1, by its cuts.
func (a *Axis) IsTest() bool { return len(a.Cuts) > 0 }

// Test returns the split that goes left where a test's place is 1.
func (a *Axis) Test() *Split {
	return &Split{Feature: a.Feature, Cuts: a.Cuts, MissingLeft: a.MissingLeft}
}

// Among returns the split that goes left for the labels at some places, which ascend, and for no other cell.
func (a *Axis) Among(places []int32) *Split {
	s := &Split{Feature: a.Feature}
	for _, place := range places {
		if before, last := float64(place-1), len(s.Cuts)-1; last >= 0 && s.Cuts[last] == before {
			s.Cuts[last]++
		} else {
			s.Cuts = append(s.Cuts, before, float64(place))
		}
	}
	return s
}

// Place returns a cell's place, or -1 if it has none.
func (a *Axis) Place(x float64) int32 {
	switch {
	case a.IsTest():
		return int32(modelfile.Bit(a.Test().GoesLeft(x)))
	case math.IsNaN(x):
		return -1
	}
	return int32(x)
}

// Holds reports whether a row is in the set.
func (c *Combination) Holds(row []float64) bool {
	places := make([]int32, 0, MaxAxes)
	for i := range c.Axes {
		places = append(places, c.Axes[i].Place(row[c.Axes[i].Feature]))
	}
	_, found := slices.BinarySearchFunc(c.Members, places, slices.Compare)
	return found
}

// AsSet returns the ordinary split that goes left for the members, or nil unless the only axis is one of labels.
func (c *Combination) AsSet() *Split {
	if len(c.Axes) != 1 || c.Axes[0].IsTest() {
		return nil
	}
	return c.Axes[0].Among(slices.Concat(c.Members...))
}

// SendsLeft decides a split of either kind for a row.
func (s *Split) SendsLeft(row []float64) bool {
	if s.Combination != nil {
		return s.Combination.Holds(row)
	}
	return s.GoesLeft(row[s.Feature])
}

// Combinations lists those that the splits read, each once, in the order of their first use.
func (m *Model) Combinations() []*Combination {
	var list []*Combination
	seen := map[*Combination]bool{nil: true}
	for _, t := range m.Trees {
		for i := range t.Splits {
			if c := t.Splits[i].Combination; !seen[c] {
				seen[c], list = true, append(list, c)
			}
		}
	}
	return list
}

// WithoutCombinations returns a model that has an ordinary split for each combination, if all are sets of one column's labels.
func (m *Model) WithoutCombinations() (plain *Model, ok bool) {
	sets := map[*Combination]*Split{}
	for _, c := range m.Combinations() {
		if sets[c] = c.AsSet(); sets[c] == nil {
			return nil, false
		}
	}
	copied := *m
	copied.Trees = slices.Clone(m.Trees)
	for i := range copied.Trees {
		t := &copied.Trees[i]
		t.Splits = slices.Clone(t.Splits)
		for j, s := range t.Splits {
			if set := sets[s.Combination]; set != nil {
				t.Splits[j] = Split{Feature: set.Feature, Cuts: set.Cuts, Left: s.Left, Right: s.Right}
			}
		}
	}
	return &copied, true
}

// CheckMembers refuses a model whose combinations have so many members between them.
func CheckMembers(count int) error {
	if count <= MaxMembers {
		return nil
	}
	return problem.New(problem.TooLarge, "the model's splits on combined columns list more than %d combinations of categories", MaxMembers).
		Hint("%s", FewerCombinations)
}

// FewerCombinations is the remedy for a model whose combinations are too large.
const FewerCombinations = "train with max_ctr_complexity=1, or with fewer trees, or group the rare categories of the largest columns"

func (m *Model) validateCombinations() error {
	members := 0
	for number, c := range m.Combinations() {
		if members += len(c.Members); members > MaxMembers {
			return CheckMembers(members)
		}
		if err := modelfile.Within("columns and tests in one combination", len(c.Axes), MaxAxes); err != nil {
			return err
		}
		sizes := make([]int, len(c.Axes))
		for i := range c.Axes {
			if sizes[i] = m.places(&c.Axes[i]); sizes[i] == 0 {
				return modelfile.Damaged("axis %d of combination %d is neither a column of labels nor a sound test", i, number)
			}
		}
		inRange := func(place int32, size int) bool { return place >= 0 && int(place) < size }
		for i, member := range c.Members {
			if !slices.EqualFunc(member, sizes, inRange) || i > 0 && slices.Compare(c.Members[i-1], member) >= 0 {
				return modelfile.Damaged("member %d of combination %d does not fit its axes, or is out of order", i, number)
			}
		}
		if len(c.Axes) == 0 {
			return modelfile.Damaged("combination %d has no axis", number)
		}
	}
	return nil
}

// places counts those of an axis. One that is unsound has none.
func (m *Model) places(a *Axis) int {
	if a.Feature < 0 || a.Feature >= len(m.Features) {
		return 0
	}
	labels := len(m.Features[a.Feature].Labels)
	switch {
	case !a.IsTest():
		return labels
	case !ascending(a.Cuts) || m.Float32 && labels == 0 && !FitsFloat32(a.Cuts):
		return 0
	}
	return 2
}
