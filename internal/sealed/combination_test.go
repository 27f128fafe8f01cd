package sealed_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"
	"hedgerow/internal/sealed"
)

func TestOnlyCombinationsOfOneColumnAreSealed(t *testing.T) {
	c := &model.Combination{Axes: []model.Axis{{Feature: 0}}, Members: [][]int32{{0}, {2}}}
	m := &model.Model{Features: []model.Feature{{Name: "x", Labels: []string{"a", "b", "c"}}}, Base: []float64{0}, Trees: []model.Tree{{
		Splits: []model.Split{{Feature: model.Combined, Combination: c, Left: ^0, Right: ^1}}, Leaves: [][]float64{{1}, {2}},
	}}}
	checkDisguise(t, m, [][]float64{{0}, {1}, {2}, {math.NaN()}})

	c.Axes, c.Members = append(c.Axes, model.Axis{Cuts: []float64{1}}), [][]int32{{0, 1}}
	if _, err := sealed.NewDisguise(m, nil, hash); !errors.Is(err, problem.Unsupported) || !strings.Contains(err.Error(), "combined columns") {
		t.Errorf("got %v", err)
	}
}
