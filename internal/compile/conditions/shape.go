package conditions

import (
	"math"
	"slices"

	"hedgerow/internal/ir"

	"hedgerow/internal/layout"
)

// shapes decides where to cut each run of digits, for the demands of one level.
// A chain needs the fewest values and a balanced tree the fewest levels; which
// costs less depends on the levels to spare, and on the digits that bounds share.
type shapes struct {
	*comparer
	// bounds are those of this level and all below it, and share is this level's part of them.
	bounds []uint64
	share  float64
	parts  map[request][]uint64
	chosen map[request]*shape
}

type request struct {
	digits
	level   int
	aligned bool
}

type shape struct {
	cost       float64
	splitPoint int
	scaleGroup *scaleGroup
}

func newShapes(c *comparer, now, remaining []Demand) *shapes {
	s := &shapes{comparer: c, share: float64(len(now)) / float64(len(remaining)), parts: map[request][]uint64{}, chosen: map[request]*shape{}}
	for _, d := range remaining {
		s.bounds = append(s.bounds, d.Condition.bounds...)
	}
	return s
}

// free prices comparisons on a run whose scales may differ.
func (s *shapes) free(run digits, level int) *shape { return s.choose(request{run, level, false}) }

// aligned prices comparisons with each bound and its successor, from one scale group.
func (s *shapes) aligned(run digits, level int) *shape { return s.choose(request{run, level, true}) }

func (s *shapes) choose(r request) *shape {
	if best := s.chosen[r]; best != nil {
		return best
	}
	best := &shape{cost: math.Inf(1)}
	s.chosen[r] = best
	if r.level+layout.Halvings(r.to-r.from) > s.planeLevel {
		return best
	}
	if r.to-r.from == 1 {
		best.cost = s.loadCost(r)
		return best
	}
	own := s.ownCost(r, func(bound uint64) bool {
		v := s.made[comparison{r.digits, bound}]
		return !r.aligned && v != nil && v.Level >= r.level
	})
	for splitPoint := r.from + 1; splitPoint < r.to; splitPoint++ {
		cost := own + s.aligned(digits{r.from, splitPoint}, r.level+1).cost + s.choose(request{digits{splitPoint, r.to}, r.level + 1, r.aligned}).cost
		if cost < best.cost {
			best.cost, best.splitPoint = cost, splitPoint
		}
	}
	if own == 0 {
		best.cost = 0
	}
	for _, f := range s.scaleGroups[r.digits] {
		if r.aligned && f.level >= r.level {
			if cost := s.groupCost(f); cost <= best.cost {
				best.cost, best.scaleGroup = cost, f
			}
		}
	}
	return best
}

// groupCost prices what an existing scale group lacks.
func (s *shapes) groupCost(f *scaleGroup) float64 {
	if f.high == nil {
		return 0
	}
	own := s.ownCost(request{f.digits, f.level, true}, func(bound uint64) bool { return f.members[bound] != nil })
	return own + s.groupCost(f.high) + s.groupCost(f.low)
}

func (s *shapes) ownCost(r request, exists func(bound uint64) bool) float64 {
	lacking := 0
	for _, bound := range s.partsOf(r.digits, r.aligned) {
		if !exists(bound) {
			lacking++
		}
	}
	return float64(lacking) * s.share * s.costs.Multiplication(r.level)
}

func (s *shapes) loadCost(r request) float64 {
	limbs := 0
	for _, bound := range s.partsOf(r.digits, r.aligned) {
		if v := s.planes[s.list[r.from].Below(bound)]; v != nil {
			limbs += max(r.level-v.Level, 0)
		} else {
			limbs += r.level + 1
		}
	}
	return float64(limbs) * s.share * ir.LoadPrice
}

// partsOf lists the distinct values that the bounds have on a run, less those that compare to a constant.
func (s *shapes) partsOf(run digits, successors bool) []uint64 {
	key := request{digits: run, aligned: successors}
	if parts, known := s.parts[key]; known {
		return parts
	}
	var parts []uint64
	size := s.size(run)
	for _, bound := range s.bounds {
		part := bound / s.list[run.to-1].Place
		if run.from > 0 {
			part %= size
		}
		if parts = append(parts, part); successors {
			parts = append(parts, part+1)
		}
	}
	slices.Sort(parts)
	s.parts[key] = slices.DeleteFunc(slices.Compact(parts), func(part uint64) bool { return part == 0 || part == size })
	return s.parts[key]
}
