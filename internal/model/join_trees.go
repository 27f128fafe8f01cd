package model

import (
	"math"
	"slices"
)

// A translator rewrites an entrant's trees over the joined model's features and labels.
type translator struct {
	Entrant
	// codes holds, for each of the entrant's features, its own value for each joined label. It is nil where nothing changes.
	codes        [][]float64
	combinations map[*Combination]*Combination
}

func newTranslator(joined *Model, entrant Entrant) *translator {
	t := &translator{entrant, make([][]float64, len(entrant.features)), map[*Combination]*Combination{}}
	for i, at := range entrant.features {
		if own, all := entrant.Model.Features[i].Labels, joined.Features[at].Labels; !slices.Equal(own, all) {
			t.codes[i] = Recode(all, own)
		}
	}
	return t
}

// trees returns the entrant's trees, with their outputs numbered from first.
func (t *translator) trees(first int) []Tree {
	trees := slices.Clone(t.Model.Trees)
	for i := range trees {
		tree := &trees[i]
		tree.Output, tree.Splits = tree.Output+first, slices.Clone(tree.Splits)
		for j := range tree.Splits {
			if s := &tree.Splits[j]; s.Combination != nil {
				s.Combination = t.combination(s.Combination)
			} else {
				s.Feature, s.Cuts = t.features[s.Feature], t.cuts(s)
			}
		}
	}
	return trees
}

// cuts returns those that send each joined label where the entrant's split sends it.
func (t *translator) cuts(s *Split) []float64 {
	if t.codes[s.Feature] == nil {
		return s.Cuts
	}
	var left []int32
	for place, code := range t.codes[s.Feature] {
		if s.GoesLeft(code) {
			left = append(left, int32(place))
		}
	}
	if len(left) == 0 {
		return []float64{-1} // below every label
	}
	return new(Axis).Among(left).Cuts
}

func (t *translator) combination(c *Combination) *Combination {
	if done := t.combinations[c]; done != nil {
		return done
	}
	moved := &Combination{Axes: slices.Clone(c.Axes), Members: slices.Clone(c.Members)}
	for i, a := range c.Axes {
		if moved.Axes[i].Feature = t.features[a.Feature]; a.IsTest() {
			moved.Axes[i].Cuts = t.cuts(a.Test())
		} else if codes := t.codes[a.Feature]; codes != nil {
			moved.Members = movePlaces(moved.Members, i, codes)
		}
	}
	slices.SortFunc(moved.Members, slices.Compare)
	t.combinations[c] = moved
	return moved
}

// movePlaces replaces each of a combination's members by one for every joined label that has its place on an axis.
// It stops once there are more than a model may have, which [Model.Validate] then refuses.
func movePlaces(members [][]int32, axis int, codes []float64) (moved [][]int32) {
	places := map[int32][]int32{}
	for place, code := range codes {
		if !math.IsNaN(code) {
			places[int32(code)] = append(places[int32(code)], int32(place))
		}
	}
	for _, member := range members {
		for _, place := range places[member[axis]] {
			member = slices.Clone(member)
			member[axis] = place
			if moved = append(moved, member); len(moved) > MaxMembers {
				return moved
			}
		}
	}
	return moved
}
