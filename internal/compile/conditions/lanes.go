package conditions

import (
	"cmp"
	"math"
	"slices"

	"hedgerow/internal/ir"
	"hedgerow/internal/layout"
)

// lanes is the encoding of a short block, whose columns lie side by side in packs.
//
// A round makes one condition in every lane of a pack at once. It is an ordinary comparison, but its planes are
// sums of the powers with a weight for each lane. A rotation then brings each condition to the first lane, where
// the rows' scores are read. The other lanes of that value hold other conditions, which are 0 or 1 too, so no
// path can overflow there; the result masks them.
type lanes struct {
	expansions
	short *layout.Layout
	// members gives each column's place in its pack.
	members []int
	// everywhere makes one condition in all the lanes of a pack.
	everywhere encoding
}

// ForBlock returns the same conditions for a block's own layout.
func (s *Set) ForBlock(short *layout.Layout) *Set {
	choice, selects := s.encoding.(cheaperWay)
	whole := s.encoding
	if selects {
		whole = choice.selector
	}
	full, compact := whole.(expansions)
	if !compact || short == full.layout {
		return s
	}
	everywhere := full
	everywhere.layout = short
	encoding, packs := lanes{full, short, make([]int, len(full.layout.Columns)), everywhere}, make([]int, len(full.layout.Columns))
	if selects {
		encoding.everywhere = cheaperWay{selector: everywhere, withSelections: everywhere.selecting()}
	}
	for i, column := range short.Columns {
		for place, member := range column.Encoding.(*layout.Pack).Members {
			packs[member], encoding.members[member] = i, place
		}
	}
	packed := &Set{List: slices.Clone(s.List), encoding: encoding, bindings: s.bindings}
	for i := range packed.List {
		packed.List[i].Source = packs[packed.List[i].Column]
	}
	return packed
}

// cost counts the rotation, and the lane's share of its round.
func (e lanes) cost(c Condition) float64 {
	pack := e.short.Columns[c.Source].Encoding.(*layout.Pack)
	return 1 + 4*float64(pack.Digits)/float64(pack.Lanes)
}

func (lanes) even(int) bool { return false }

// firstOnly returns a weight for the first lane, and zero for the others.
func (e lanes) firstOnly(weight float64) laneWeights {
	weights := make(laneWeights, e.short.Columns[0].Encoding.(*layout.Pack).Lanes)
	weights[0] = weight
	return weights
}

// build takes rounds where there are lanes enough to repay what they cannot share.
func (e lanes) build(out *ir.Builder, source int, demands []Demand) {
	ways := []way{e.buildRounds}
	// A weight for each lane needs a rescale, which a single digit's condition lacks.
	if pack := e.short.Columns[source].Encoding.(*layout.Pack); pack.Digits > 1 || pack.MissingAlike() {
		ways = append(ways, e.buildApart)
	}
	buildCheapest(out, source, demands, ways...)
}

func (e lanes) buildRounds(out *ir.Builder, source int, demands []Demand) {
	pack := e.short.Columns[source].Encoding.(*layout.Pack)
	large, demands := e.takeLargeSets(pack, demands)
	e.buildApart(out, source, large)
	// A round costs by its most bounds and its highest level, so like conditions should share one.
	slices.SortStableFunc(demands, func(a, b Demand) int {
		return cmp.Or(cmp.Compare(len(b.Condition.bounds), len(a.Condition.bounds)), cmp.Compare(b.Placeholder.Level, a.Placeholder.Level))
	})
	var rounds [][]Demand
	dealt, level := make([]int, len(pack.Members)), 0
	for _, d := range demands {
		member := e.members[d.Condition.Column]
		copies := copiesOf(pack, member)
		round, lane := dealt[member]/copies, member+dealt[member]%copies*len(pack.Members)
		if dealt[member]++; round == len(rounds) {
			rounds = append(rounds, make([]Demand, pack.Lanes))
		}
		rounds[round][lane], level = d, max(level, d.Placeholder.Level)
	}
	c := &laneComparer{out: out, source: source, pack: pack}
	for digit := range pack.Digits {
		c.powers = append(c.powers, powersOf(e.short, source, digit, layout.MaxNodes, level+layout.Halvings(pack.Digits)))
	}
	for _, round := range rounds {
		made := c.round(round)
		out.Emit(made)
		bringToFront(made, round)
	}
}

// bringToFront gives each lane's placeholder a rotation of the round. Each is one step from another lane's.
func bringToFront(round *ir.Value, demands []Demand) {
	rotations := make([]*ir.Value, len(demands))
	var rotated func(lane, level int) *ir.Value
	rotated = func(lane, level int) *ir.Value {
		if lane == 0 {
			return round
		}
		step := 1
		for lane%(step*layout.RotationRadix) == 0 {
			step *= layout.RotationRadix
		}
		from := rotated(lane-step, level)
		if rotations[lane] == nil {
			rotations[lane] = &ir.Value{Op: ir.Rotate, Step: step}
			rotations[lane].Add(1, from, ir.One)
		}
		rotations[lane].Level = max(rotations[lane].Level, level)
		return rotations[lane]
	}
	for lane, d := range demands {
		if d.Placeholder != nil {
			d.Placeholder.Alias = rotated(lane, d.Placeholder.Level)
		}
	}
}

// A laneComparer makes the rounds of one pack.
type laneComparer struct {
	out    *ir.Builder
	source int
	pack   *layout.Pack
	// powers holds the Chebyshev polynomials of each digit's nodes.
	powers [][]*ir.Value
	flag   *ir.Value
}

// laneWeights hold a number for each lane.
type laneWeights []float64

func (w laneWeights) Count() int          { return len(w) }
func (w laneWeights) At(lane int) float64 { return w[lane] }

// stepWeights are the weights of one power in the planes [digit < bound], for a bound in each lane.
type stepWeights struct {
	bounds []uint8
	power  int
}

func (w stepWeights) Count() int          { return len(w.bounds) }
func (w stepWeights) At(lane int) float64 { return steps()[layout.MaxNodes][w.bounds[lane]][w.power] }

// round returns the value that holds each demand's condition in its lane, and zero in a lane that has none.
func (c *laneComparer) round(demands []Demand) *ir.Value {
	v, missing, most := &ir.Value{Op: ir.Rescale}, make(laneWeights, len(demands)), 0
	for lane, d := range demands {
		if d.Placeholder != nil {
			v.Level, missing[lane], most = max(v.Level, d.Placeholder.Level), d.Condition.missing, max(most, len(d.Condition.bounds))
		}
	}
	// A condition is its highest bound's comparison, less the next one's, and so on. A bound of zero adds nothing.
	layers := make([][]uint64, most)
	for i := range layers {
		layers[i] = make([]uint64, len(demands))
		for lane, d := range demands {
			if bounds := d.Condition.bounds; i < len(bounds) {
				layers[i][lane] = bounds[len(bounds)-1-i]
			}
		}
	}
	if c.pack.Digits == 1 {
		c.addSteps(v, layers)
	} else {
		for i, bounds := range layers {
			c.addBelow(v, float64(1-i%2*2), digits{0, c.pack.Digits}, bounds)
		}
	}
	if slices.ContainsFunc(missing, func(m float64) bool { return m != 0 }) {
		if c.flag == nil {
			c.flag = &ir.Value{Op: ir.Load, Column: c.source, Plane: layout.MissingPlane, Scale: c.out.Layout.Scale}
		}
		v.AddLanes(missing, c.flag)
	}
	return v
}

// addSteps adds the conditions of a single digit, each of which is one polynomial in its node however many bounds it has.
func (c *laneComparer) addSteps(v *ir.Value, layers [][]uint64) {
	for k, power := range c.powers[0] {
		weights := make(laneWeights, c.pack.Lanes)
		for i, bounds := range layers {
			for lane, bound := range bounds {
				weights[lane] += float64(1-i%2*2) * steps()[layout.MaxNodes][bound][k]
			}
		}
		v.AddLanes(weights, power)
	}
}

// addBelow adds sign·[the digits < bound] to v, as a [comparer] does.
func (c *laneComparer) addBelow(v *ir.Value, sign float64, run digits, bounds []uint64) {
	splitPoint := (run.from + run.to) / 2
	high := c.compare(digits{run.from, splitPoint}, bounds, v.Level+1, true)
	low := c.compare(digits{splitPoint, run.to}, bounds, v.Level+1, false)
	join(v, sign, high, low[0])
}

// compare returns [the digits < bound] and, with orEqual, also [the digits ≤ bound], at one scale.
func (c *laneComparer) compare(run digits, bounds []uint64, level int, orEqual bool) []*ir.Value {
	return joinDigits(c.out.Layout, run, level, orEqual, func(digit int, values []*ir.Value) {
		place := uint64(math.Pow(layout.MaxNodes, float64(c.pack.Digits-1-digit)))
		for i, v := range values {
			steps := make([]uint8, len(bounds))
			for lane, bound := range bounds {
				steps[lane] = uint8(bound/place%layout.MaxNodes) + uint8(i)
			}
			v.Scale = c.out.Layout.Scale
			for k, power := range c.powers[digit] {
				v.AddLanes(stepWeights{steps, k}, power)
			}
		}
		c.out.EmitMatrix(values)
	})
}
