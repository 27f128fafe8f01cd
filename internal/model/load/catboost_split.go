package load

import (
	"cmp"
	"math"
	"slices"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/model/load/internal/assemble"
)

// The types of split. Each is a test, and a row goes right where it holds.
const borderSplit, oneHotSplit, counterSplit = "FloatFeature", "OneHotFeature", "OnlineCtr"

// nansAbove is the treatment under which a missing cell is above every border.
const nansAbove = "AsTrue"

// A catboostTest asks whether a number is above a border, or whether a category has a hash.
// Features are given by their index among those of their kind.
type catboostTest struct {
	Numeric     int     `json:"float_feature_index"`
	Border      float32 `json:"border"`
	Categorical int     `json:"cat_feature_index"`
	Hash        int     `json:"value"`
}

type catboostSplit struct {
	Type string `json:"split_type"`
	catboostTest
	// Number is its place among all the model's tests. It is all that a .cbm file has of a split, and how JSON names a counter.
	Number  *int `json:"split_index"`
	counter *catboostCounter
}

// A testRun is the tests of one feature, which have the numbers before end.
type testRun struct {
	end, count int
	at         func(i int) catboostSplit
}

// numberTests follows CatBoost's order: each numeric feature's borders, the one-hot categories, and each counter's borders.
func numberTests(f *catboostFeatures) (runs []testRun) {
	end := 0
	add := func(count int, at func(int) catboostSplit) {
		if end += count; count > 0 {
			runs = append(runs, testRun{end, count, at})
		}
	}
	for _, feature := range f.Numeric {
		add(len(feature.Borders), func(i int) catboostSplit {
			return catboostSplit{Type: borderSplit, catboostTest: catboostTest{Numeric: feature.Index, Border: feature.Borders[i]}}
		})
	}
	for _, feature := range f.Categorical {
		add(len(feature.OneHot), func(i int) catboostSplit {
			return catboostSplit{Type: oneHotSplit, catboostTest: catboostTest{Categorical: feature.Index, Hash: feature.OneHot[i]}}
		})
	}
	for _, counter := range f.Counters {
		add(len(counter.Borders), func(i int) catboostSplit {
			return catboostSplit{Type: counterSplit, catboostTest: catboostTest{Border: counter.Borders[i]}, counter: &counter}
		})
	}
	return runs
}

// spelledOut fills in a split that is known by its number.
func (c *catboostImport) spelledOut(s catboostSplit) (catboostSplit, error) {
	number := s.Number
	if s.Number = nil; s.Type != "" && s.Type != counterSplit {
		return s, nil
	}
	if number != nil && *number >= 0 {
		at, _ := slices.BinarySearchFunc(c.tests, *number, func(run testRun, number int) int { return cmp.Compare(run.end-1, number) })
		if at < len(c.tests) {
			run := c.tests[at]
			if found := run.at(*number - run.end + run.count); s.Type == "" || found.Type == s.Type {
				return found, nil
			}
		}
	}
	return s, modelfile.Damaged("tree %d has a split that its features lack", len(c.Trees))
}

// A madeSplit is a node without its children, and whether it goes left where CatBoost's test holds.
type madeSplit struct {
	node      assemble.Node
	holdsLeft bool
}

// split returns the node that goes to one child where a test fails, and to another where it holds.
func (c *catboostImport) split(s catboostSplit, fails, holds int) (assemble.Node, error) {
	s, err := c.spelledOut(s)
	if err != nil {
		return assemble.Node{}, err
	}
	made, known := c.made[s]
	if !known {
		if made, err = c.makeSplit(s); err != nil {
			return assemble.Node{}, err
		}
		c.made[s] = made
	}
	if made.node.Left, made.node.Right = fails, holds; made.holdsLeft {
		made.node.Left, made.node.Right = holds, fails
	}
	return made.node, nil
}

func (c *catboostImport) makeSplit(s catboostSplit) (made madeSplit, err error) {
	var test *model.Split
	switch s.Type {
	case borderSplit:
		test, err = c.atOrBelow(s.catboostTest)
	case oneHotSplit:
		test, err = c.equal(s.catboostTest)
	case counterSplit:
		made.node, made.holdsLeft, err = c.counterNode(s.counter, s.Border)
		return made, err
	default:
		err = modelfile.Unsupported("CatBoost's split type %.40q", s.Type).Hint("train on numeric and categorical columns only")
	}
	if err != nil {
		return made, err
	}
	return madeSplit{nodeOf(test), s.Type == oneHotSplit}, nil
}

// atOrBelow returns the split that goes left where a border's test fails.
func (c *catboostImport) atOrBelow(test catboostTest) (*model.Split, error) {
	feature, ok := c.numeric[test.Numeric]
	if !ok {
		return nil, modelfile.Damaged("it splits on feature %d of %d", test.Numeric, len(c.Features))
	}
	if math.IsNaN(float64(test.Border)) {
		return nil, modelfile.Damaged("a border is not a number")
	}
	return &model.Split{
		Feature: feature.Column, Cuts: []float64{modelfile.LastRoundingTo(test.Border)}, MissingLeft: !feature.HasNaNs || feature.NaNs != nansAbove,
	}, nil
}

func nodeOf(s *model.Split) assemble.Node {
	return assemble.Node{Feature: s.Feature, Rule: assemble.Rule{Edges: s.Cuts, Left: s.GoesLeft}}
}
