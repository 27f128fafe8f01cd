package model

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"hedgerow/internal/problem"
)

// covered expects 3 at its root, and 6 on its right. Its last split has no training rows, and reads both features.
func covered() *Model {
	both := &Combination{Axes: []Axis{{Feature: 0, Cuts: []float64{5}}, {Feature: 1, Cuts: []float64{5}}}, Members: [][]int32{{1, 1}}}
	return &Model{Features: []Feature{{Name: "a"}, {Name: "b"}}, Base: []float64{10}, Trees: []Tree{{
		Splits: []Split{
			{Feature: 0, Cuts: []float64{0}, Left: ^0, Right: 1},
			{Feature: 1, Cuts: []float64{0}, Left: ^1, Right: 2},
			{Feature: Combined, Combination: both, Left: ^2, Right: ^3},
		},
		Leaves: [][]float64{{2}, {6}, {4}, {0}}, Covers: []float64{3, 1, 0, 0},
	}, {Leaves: [][]float64{{1}}}}}
}

func TestEachStepOfAPathGoesToItsFeature(t *testing.T) {
	explained, err := covered().Explain([]int{0, 1}, 2)
	if err != nil {
		t.Fatal(err)
	}
	for row, want := range map[[2]float64][]float64{
		{0, 0}: {13, -1, 0},
		{1, 0}: {17, 3, 0},
		{1, 1}: {15, 3 + 1, -4 + 1},
		{9, 1}: {11, 3 - 1, -4 - 1},
	} {
		got := make([]float64, 3)
		if explained.Predict(row[:], got); !slices.Equal(got, want) {
			t.Errorf("%v gives %v, want %v", row, got, want)
		}
	}
}

func TestWhatCannotBeExplainedIsRefused(t *testing.T) {
	for name, spoil := range map[string]func(*Model){
		"no covers":        func(m *Model) { m.Trees[0].Covers = nil },
		"a negative cover": func(m *Model) { m.Trees[0].Covers[1] = -1 },
		"linear terms":     func(m *Model) { m.Slopes = []Slope{{}} },
		"a network":        func(m *Model) { m.Network = &Network{} },
	} {
		m := covered()
		spoil(m)
		if _, err := m.Explain([]int{0, 1}, 2); !errors.Is(err, problem.Unsupported) {
			t.Errorf("a model with %s gives %v", name, err)
		}
	}
	if _, err := covered().Explain([]int{0, 1}, MaxContributions+1); !errors.Is(err, problem.TooLarge) {
		t.Errorf("too many reasons give %v", err)
	}
}

func TestCoversTravelBesideTheFlatFile(t *testing.T) {
	m, bare := covered(), covered()
	if bare.Trees[0].Covers = nil; !slices.Equal(m.Encode(), bare.Encode()) {
		t.Error("covers change the flat file")
	}
	data := m.EncodeCovers()
	if bare.DecodeCovers(data[1:]) == nil || bare.DecodeCovers(append(slices.Clip(data), 0)) == nil {
		t.Error("covers of the wrong length are taken")
	}
	if err := bare.DecodeCovers(data); err != nil || !reflect.DeepEqual(bare, m) {
		t.Errorf("covers read back as %v, %v", bare.Trees[0].Covers, err)
	}
}
