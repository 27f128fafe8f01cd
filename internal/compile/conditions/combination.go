package conditions

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"hedgerow/internal/layout"
	"hedgerow/internal/model"
	"hedgerow/internal/problem"
)

// A combination of columns is a condition made from other conditions. Cut its axes into two halves. The places on
// one half that have the same members on the other form a class, so that
//
//	[member] = Σ [one half is in a class] · [the other half is among that class's members]
//
// and at most one product is 1. The sum costs one multiplication however long it is. Each factor is the same
// kind of sum on fewer axes or, on a single axis, an ordinary condition: a set of labels, or a test.

// MaxProducts is the most that a model's combinations may have between them, once equal sums are shared.
const MaxProducts = 1_000_000

// An axisGroup is one axis, or two groups. It fixes how all combinations on those axes are cut.
type axisGroup struct {
	halves [2]*axisGroup
	// feature is a single axis's, and test is the literal under which a test's place is 1.
	feature int
	labels  bool
	test    Literal
	// size counts the axes. height is the most levels from the group's sums up to the conditions that they read.
	size, height int
}

// A subset holds for some of the places of a group. It is a literal if the group is one axis or the subset is constant.
type subset struct {
	group    *axisGroup
	literal  Literal
	products [][2]*subset
	// classes is the half whose factors never hold together.
	classes int
	number  int
}

func (p *subset) constant() bool { return p.products == nil && p.literal < 0 }

// A factoriser makes each group and each subset once.
type factoriser struct {
	*Set
	features []model.Feature
	groups   map[axisGroup]*axisGroup
	subsets  map[subsetKey]*subset
	roots    map[*subset]Literal
	products int
}

type subsetKey struct {
	group   *axisGroup
	content string
}

// addCombinations finds the literal of each of a model's combinations.
func (s *Set) addCombinations(m *model.Model, l *layout.Layout) error {
	f := factoriser{Set: s, features: m.Features, groups: map[axisGroup]*axisGroup{}, subsets: map[subsetKey]*subset{}, roots: map[*subset]Literal{}}
	s.combinations = map[*model.Combination]Literal{}
	for _, c := range m.Combinations() {
		if len(c.Axes) > 1 && l.Schema.Approximate() {
			return problem.New(problem.Unsupported, "the approximate mode cannot score splits on combined columns, such as CatBoost's counters of several features").
				Hint("use the exact mode, or train with max_ctr_complexity=1")
		}
		if s.combinations[c] = f.literalOf(c); f.products > MaxProducts {
			return problem.New(problem.TooLarge, "the model's splits on combined columns come to more than %d products of sets of categories", MaxProducts).
				Hint("%s", model.FewerCombinations)
		}
	}
	return nil
}

func (f *factoriser) literalOf(c *model.Combination) Literal {
	arranged := f.arrange(c.Axes)
	members := make([][]int32, len(c.Members))
	for i, member := range c.Members {
		members[i] = make([]int32, len(member))
		for to, from := range arranged.order {
			members[i][to] = member[from]
		}
	}
	root := f.subset(arranged.axisGroup, members)
	// A sum that only repeats one factor is that factor.
	for len(root.products) == 1 && slices.ContainsFunc(root.products[0][:], (*subset).constant) {
		root = root.products[0][1-slices.IndexFunc(root.products[0][:], (*subset).constant)]
	}
	if root.products == nil {
		return root.literal
	}
	if _, made := f.roots[root]; !made {
		f.roots[root] = Holds(len(f.List))
		f.List = append(f.List, Condition{Column: f.columnOf(root.group), combined: f.newCombined(root)})
	}
	return f.roots[root]
}

// columnOf returns the column of a group's first axis.
func (s *Set) columnOf(g *axisGroup) int {
	for g.size > 1 {
		g = g.halves[0]
	}
	return s.bindings[g.feature].column
}

// An arrangement is a group of a combination's axes, and their numbers in the group's order.
type arrangement struct {
	*axisGroup
	order []int
}

// arrange keeps the tests apart from the labels, since tests have few classes and so need few inner sums,
// unless mixing them saves a level. For the same reason the columns with the most labels go innermost.
func (f *factoriser) arrange(axes []model.Axis) arrangement {
	var tests, labelled []arrangement
	for i, a := range axes {
		if a.IsTest() {
			tests = append(tests, arrangement{f.group(axisGroup{feature: a.Feature, test: f.Left(a.Test()), size: 1}), []int{i}})
		} else {
			// A set of labels may take a level to get its scale.
			labelled = append(labelled, arrangement{f.group(axisGroup{feature: a.Feature, labels: true, size: 1, height: 1}), []int{i}})
		}
	}
	slices.SortStableFunc(labelled, func(a, b arrangement) int {
		return cmp.Compare(len(f.features[b.feature].Labels), len(f.features[a.feature].Labels))
	})
	mixed := f.join(slices.Concat(tests, labelled)...)
	if len(tests) > 0 && len(labelled) > 0 {
		if apart := f.join(f.join(tests...), f.join(labelled...)); apart.height == mixed.height {
			return apart
		}
	}
	return mixed
}

// join pairs the two lowest groups until one is left, which is then as low as can be.
func (f *factoriser) join(groups ...arrangement) arrangement {
	for len(groups) > 1 {
		slices.SortStableFunc(groups, func(a, b arrangement) int { return cmp.Compare(a.height, b.height) })
		a, b := groups[0], groups[1]
		pair := f.group(axisGroup{halves: [2]*axisGroup{a.axisGroup, b.axisGroup}, size: a.size + b.size, height: b.height + 1})
		groups = append(groups[2:], arrangement{pair, slices.Concat(a.order, b.order)})
	}
	return groups[0]
}

func (f *factoriser) group(g axisGroup) *axisGroup {
	if f.groups[g] == nil {
		f.groups[g] = &g
	}
	return f.groups[g]
}

// subset takes distinct members, each with a place for every axis of the group.
func (f *factoriser) subset(g *axisGroup, members [][]int32) *subset {
	if g.size == 1 {
		return f.onAxis(g, slices.Sorted(slices.Values(slices.Concat(members...))))
	}
	made := &subset{group: g, literal: Never}
	classes := classesOf(members, g.halves[0].size, 0)
	if other := classesOf(members, g.halves[0].size, 1); len(other) < len(classes) {
		classes, made.classes = other, 1
	}
	var factors []int32
	for _, class := range classes {
		product := [2]*subset{f.subset(g.halves[0], class[0]), f.subset(g.halves[1], class[1])}
		switch {
		case product[0].constant() && product[0].literal == Never, product[1].constant() && product[1].literal == Never:
		case product[0].constant() && product[1].constant():
			made.literal = Always
		default:
			made.products, factors = append(made.products, product), append(factors, int32(product[0].number), int32(product[1].number))
		}
	}
	return f.share(subsetKey{g, fmt.Sprint(made.literal) + ":" + string(appendPlaces(nil, factors))}, func() *subset { return made })
}

func (f *factoriser) onAxis(g *axisGroup, places []int32) *subset {
	return f.share(subsetKey{g, string(appendPlaces(nil, places))}, func() *subset {
		made := &subset{group: g, literal: Never}
		switch axis := (model.Axis{Feature: g.feature}); {
		case len(places) == 0:
		case g.labels:
			made.literal = f.Left(axis.Among(places))
		case len(places) == 2:
			made.literal = Always
		case places[0] == 1:
			made.literal = g.test
		default:
			made.literal = g.test.Not()
		}
		return made
	})
}

func (f *factoriser) share(key subsetKey, create func() *subset) *subset {
	if f.subsets[key] == nil {
		made := create()
		made.number, f.products = len(f.subsets), f.products+len(made.products)
		f.subsets[key] = made
	}
	return f.subsets[key]
}

func appendPlaces(key []byte, places []int32) []byte {
	for _, place := range places {
		key = binary.AppendUvarint(key, uint64(place))
	}
	return key
}

// classesOf cuts each member in two at an axis, and gathers the places on one half that have the same members on the other.
// It returns each class's places on both halves.
func classesOf(members [][]int32, cut, half int) (classes [][2][][]int32) {
	pairs := make([][2][]int32, len(members))
	for i, member := range members {
		pairs[i] = [2][]int32{member[:cut], member[cut:]}
	}
	other, numbers := 1-half, map[string]int{}
	slices.SortFunc(pairs, func(a, b [2][]int32) int {
		return cmp.Or(slices.Compare(a[half], b[half]), slices.Compare(a[other], b[other]))
	})
	for len(pairs) > 0 {
		var class [2][][]int32
		var key []byte
		place := pairs[0][half]
		for ; len(pairs) > 0 && slices.Equal(pairs[0][half], place); pairs = pairs[1:] {
			class[other], key = append(class[other], pairs[0][other]), appendPlaces(key, pairs[0][other])
		}
		number, seen := numbers[string(key)]
		if !seen {
			number, numbers[string(key)], classes = len(classes), len(classes), append(classes, class)
		}
		classes[number][half] = append(classes[number][half], place)
	}
	return classes
}
