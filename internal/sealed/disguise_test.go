package sealed_test

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"testing"

	"hedgerow"
	"hedgerow/internal/model"
	"hedgerow/internal/sealed"
)

func hash(c sealed.Column) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, c))) }

func checkDisguise(t *testing.T, m *model.Model, rows [][]float64) *sealed.Disguise {
	t.Helper()
	d := must(sealed.NewDisguise(m, rows[:len(rows)/2], hash))
	want, got, ranks := make([]float64, m.Outputs()), make([]float64, m.Outputs()), make([]float64, len(d.Columns))
	for _, row := range rows {
		for i, c := range d.Columns {
			if ranks[i] = c.Rank(row[c.Feature]); ranks[i] < 0 || ranks[i] >= 1<<12 {
				t.Fatalf("a rank of %v is more than blinding has room for", ranks[i])
			}
		}
		m.Predict(row, want)
		d.Model.Predict(ranks, got)
		if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }) {
			t.Fatalf("%v scores %v, want %v", row, got, want)
		}
	}
	for _, tree := range d.Model.Trees {
		if len(tree.Splits) != len(d.Model.Trees[0].Splits) || slices.ContainsFunc(m.Trees, func(real model.Tree) bool { return len(real.Splits) >= len(tree.Splits) }) {
			t.Fatalf("a tree has %d nodes, and all should have one size with at least one dummy", len(tree.Splits))
		}
	}
	return d
}

func TestDisguiseKeepsEveryScore(t *testing.T) {
	for seed := range uint64(60) {
		w := newWorld(seed, 3, 2)
		for range seed % 6 {
			width := 1 + w.random.IntN(2)
			w.grow(w.random.IntN(3-width), width, w.random.IntN(40), w.random.IntN)
		}
		checkDisguise(t, w.Model, w.rows(300))
	}
}

func TestAFeatureMayHaveAnyNumberOfCuts(t *testing.T) {
	m, rows := &model.Model{Features: []model.Feature{{Name: "x"}}, Base: []float64{0}}, [][]float64{{math.NaN()}}
	for i := range 9000 {
		split := model.Split{Cuts: []float64{float64(i)}, MissingLeft: i%3 == 0, Left: ^0, Right: ^1}
		if m.Trees = append(m.Trees, model.Tree{Splits: []model.Split{split}, Leaves: [][]float64{{0}, {1}}}); i%4095 < 3 || i%4095 > 4092 {
			rows = append(rows, []float64{float64(i)}, []float64{float64(i) + 0.5})
		}
	}
	checkDisguise(t, m, rows)
}

func TestSplitsWithoutCutsKeepTheirFeatures(t *testing.T) {
	m := &model.Model{Features: []model.Feature{{Name: "x"}, {Name: "y"}}, Base: []float64{0}}
	for i := range 40 {
		onlyMissing := model.Split{Feature: i % 2, MissingLeft: true, Left: ^0, Right: ^1}
		m.Trees = append(m.Trees, model.Tree{Splits: []model.Split{onlyMissing}, Leaves: [][]float64{{0}, {float64(i)}}})
	}
	checkDisguise(t, m, [][]float64{{math.NaN(), 1}, {1, math.NaN()}})
}

func TestTreesAreShuffledAndChildrenSwapped(t *testing.T) {
	const trees = 200
	m := &model.Model{Features: []model.Feature{{Name: "x"}}, Base: []float64{0}}
	for i := range trees {
		split := model.Split{Cuts: []float64{0}, Left: ^0, Right: ^1}
		m.Trees = append(m.Trees, model.Tree{Splits: []model.Split{split}, Leaves: [][]float64{{float64(i)}, {float64(i) + 0.5}}})
	}
	d := checkDisguise(t, m, [][]float64{{0}, {1}})
	inPlace, reversed, dummyRoots := 0, 0, 0
	for i, tree := range d.Model.Trees {
		if int(tree.Leaves[0][0]) == i {
			inPlace++
		}
		if d.Columns[tree.Splits[0].Feature].Reversed {
			reversed++
		}
		if tree.Splits[0].Cuts[0] != 0.5 {
			dummyRoots++
		}
	}
	if inPlace > trees/10 || reversed < trees/4 || reversed > trees*3/4 || dummyRoots == 0 {
		t.Errorf("of %d trees, %d kept their place, %d have a swapped root and %d a dummy one", trees, inPlace, reversed, dummyRoots)
	}
}

func TestLimits(t *testing.T) {
	last := func(leaves int) int { return leaves - 1 }
	first := func(int) int { return 0 }
	for says, w := range map[string]*world{
		"conditions on one path": newWorld(1, 1, 1).grow(0, 1, 129, last),
		"leaves in a tree":       newWorld(1, 1, 1).grow(0, 1, 4096, first),
		"leaf values":            newWorld(1, 1, 1).grow(0, 1, 4000, first).growTrees(300, 1),
	} {
		refused(t, second(sealed.NewDisguise(w.Model, nil, hash)), hedgerow.ErrTooLarge, says)
	}
	refused(t, second(sealed.NewDisguise(&model.Model{Network: &model.Network{}}, nil, hash)), hedgerow.ErrUnsupported, "network")
}
