package conditions

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// combined is a combination's sum, with what it takes to make it.
type combined struct {
	root *subset
	// reads lists the subsets that are single conditions.
	reads []read
	cost  float64
	noise []Noise
}

// A read is a subset of one axis, so many sums above the root.
type read struct {
	*subset
	depth int
}

// Noise is the deviation, in rescales, of what a condition takes from the rescales of one column.
type Noise struct {
	Column    int
	Deviation float64
}

// setCost is about what a set of labels adds to a combination's multiplications. Most are shared, or only sums.
const setCost = 0.25

func (s *Set) newCombined(root *subset) *combined {
	c := &combined{root: root}
	c.survey(s, root.group, []*subset{root}, 0, 1)
	return c
}

// survey visits all the subsets that the combination has of one group.
//
// A subset's noise reaches the result where the factors that multiply it hold, and then in full. Products never overlap,
// so the subsets of a group that are exposed on one row do not either. exposed bounds their number.
func (c *combined) survey(s *Set, g *axisGroup, subsets []*subset, depth, exposed int) {
	if exposed = min(exposed, len(subsets)); exposed == 0 {
		return
	}
	if g.size == 1 {
		for _, p := range subsets {
			c.reads = append(c.reads, read{p, depth})
		}
		if g.labels {
			c.cost += setCost * float64(len(subsets))
			c.addNoise(s.columnOf(g), s.deviationOfSets(subsets, exposed))
		} else {
			c.addNoise(s.columnOf(g), s.Deviation(g.test.Condition()))
		}
		return
	}
	c.cost += float64(len(subsets))
	// Any other use of these sums is counted under the same column, and so added in full.
	c.addNoise(s.columnOf(g), math.Sqrt(float64(exposed)))
	for half, inner := range g.halves {
		var factors []*subset
		seen, most := map[*subset]bool{}, 1
		for _, p := range subsets {
			if p.classes == half { // any of the other half's factors may hold
				most = max(most, len(p.products))
			}
			for _, product := range p.products {
				if factor := product[half]; !seen[factor] && !factor.constant() {
					seen[factor], factors = true, append(factors, factor)
				}
			}
		}
		c.survey(s, inner, factors, depth+1, exposed*most)
	}
}

func (c *combined) addNoise(column int, deviation float64) {
	if at := slices.IndexFunc(c.noise, func(n Noise) bool { return n.Column == column }); at >= 0 {
		c.noise[at].Deviation += deviation
	} else {
		c.noise = append(c.noise, Noise{column, deviation})
	}
}

// deviationOfSets bounds that of a sum of so many of a column's sets, which do not overlap.
// What they share adds up to no more than in one set with all their bounds. The rest is independent.
func (s *Set) deviationOfSets(sets []*subset, count int) float64 {
	variances := make([]float64, len(sets))
	union := Condition{Column: s.columnOf(sets[0].group)}
	for i, p := range sets {
		deviation := s.Deviation(p.literal.Condition())
		variances[i] = deviation*deviation + 1 // the rescale that gives it its scale
		union.bounds = append(union.bounds, s.List[p.literal.Condition()].bounds...)
	}
	slices.Sort(variances)
	deviation := math.Sqrt(floats.Sum(variances[len(sets)-count:]))
	if count == 1 {
		return deviation
	}
	slices.Sort(union.bounds)
	union.bounds = slices.Compact(union.bounds)
	return math.Hypot(deviation, s.encoding.deviation(union))
}

// Width is how many of a profile's factors a condition counts for on a path, in any block. It is a power of two.
func (s *Set) Width(number int) int {
	if c := s.List[number].combined; c != nil {
		return 1 << c.root.group.height
	}
	return 1
}
