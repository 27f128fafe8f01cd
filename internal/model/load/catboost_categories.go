package load

import (
	"cmp"
	"slices"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/model/load/internal/assemble"
)

// maxInlineCuts is the most that a set of one column's categories has as an ordinary split. A larger
// set is a combination of one axis, which all the splits on a level of an oblivious tree can share.
const maxInlineCuts = 32

// catboostCategories turn the splits on categorical features into sets and combinations.
type catboostCategories struct {
	// hashes holds, by the index of a categorical feature, those of its labels.
	hashes map[int][]uint32
	tables map[string]*counterTable
	// values holds each counter's, for the members of its table.
	values map[*catboostCounter][]float32
	// combinations finds one by its table and the members that it takes.
	combinations   map[memberChoice]*model.Combination
	members, steps int
}

func newCatboostCategories() catboostCategories {
	return catboostCategories{
		hashes: map[int][]uint32{}, tables: map[string]*counterTable{},
		values: map[*catboostCounter][]float32{}, combinations: map[memberChoice]*model.Combination{},
	}
}

type memberChoice struct {
	table *counterTable
	taken string
}

// spend holds the work on counters, which no one list of the file bounds, to the file's size.
func (c *catboostImport) spend(steps int) error {
	const freeSteps, stepsPerByte = 100_000_000, 256
	c.steps += steps
	return c.Size.InProportion("steps of work on its counters", c.steps, freeSteps, stepsPerByte)
}

// readCategories gives each categorical feature its labels, and each table its members.
func (c *catboostImport) readCategories(f *catboostFile) error {
	finder := memberFinder{hashes: map[int]map[int32]bool{}, seenTogether: map[string][]counterMember{}, spend: c.spend}
	for _, entry := range f.Features.Listed {
		finder.listed = append(finder.listed, int32(entry.Hash))
	}
	for index, feature := range c.categorical {
		finder.hashes[index], c.Features[feature.Column].Abridged = map[int32]bool{}, true
		for _, hash := range feature.OneHot {
			finder.hashes[index][int32(hash)] = true
		}
	}
	for _, t := range f.tables {
		if err := c.checkTable(t); err != nil {
			return err
		}
		for _, index := range t.columns() {
			c.Features[c.categorical[index].Column].Abridged = false
		}
		c.tables[t.key()] = t
	}
	if err := finder.find(f.tables); err != nil {
		return cmp.Or(c.spend(0), err)
	}
	labels := 0
	for index, feature := range c.categorical {
		var hashes []uint32
		for hash := range finder.hashes[index] {
			hashes = append(hashes, uint32(hash))
		}
		if labels += len(hashes); labels > modelfile.MaxLabels {
			return modelfile.Within("category labels", labels, modelfile.MaxLabels)
		}
		if len(hashes) == 0 { // no split reads it, but its cells are still text
			hashes = []uint32{0}
		}
		slices.Sort(hashes)
		column := &c.Features[feature.Column]
		c.hashes[index], column.Hashed = hashes, true
		for _, hash := range hashes {
			column.Labels = append(column.Labels, model.HashLabel(hash))
		}
	}
	for _, t := range f.tables {
		if err := c.placeMembers(t); err != nil {
			return err
		}
	}
	return nil
}

func (c *catboostImport) checkTable(t *counterTable) error {
	columns := t.columns()
	unknown := func(index int) bool {
		_, known := c.categorical[index]
		return !known
	}
	isTest := func(e catboostElement) bool { return e.Kind == borderTest || e.Kind == oneHotTest }
	if len(columns) == 0 || slices.ContainsFunc(columns, unknown) || slices.ContainsFunc(t.Elements[len(columns):], func(e catboostElement) bool { return !isTest(e) }) {
		return modelfile.Damaged("a table of counters combines features that the model does not have")
	}
	return t.check()
}

// placeMembers gives a table its axes, and turns its members' hashes and bits into places on them.
func (c *catboostImport) placeMembers(t *counterTable) error {
	for i, e := range t.Elements {
		var test *model.Split
		var err error
		place := func(bit int32) int32 { return bit }
		switch e.Kind {
		case wholeColumn:
			test = &model.Split{Feature: c.categorical[e.Categorical].Column}
			place = func(hash int32) int32 {
				at, _ := slices.BinarySearch(c.hashes[e.Categorical], uint32(hash))
				return int32(at)
			}
		case borderTest:
			test, err = c.atOrBelow(e.catboostTest)
			place = func(above int32) int32 { return 1 - above }
		default:
			test, err = c.equal(e.catboostTest)
		}
		if err != nil {
			return err
		}
		t.axes = append(t.axes, model.Axis{Feature: test.Feature, Cuts: test.Cuts, MissingLeft: test.MissingLeft})
		for _, m := range t.members {
			m.values[i] = place(m.values[i])
		}
	}
	slices.SortFunc(t.members, compareMembers)
	return nil
}

// equal returns the split that goes left for a one-hot test's category.
func (c *catboostImport) equal(test catboostTest) (*model.Split, error) {
	at, known := slices.BinarySearch(c.hashes[test.Categorical], uint32(test.Hash))
	if !known {
		return nil, modelfile.Damaged("it tests for a category that it does not list")
	}
	axis := model.Axis{Feature: c.categorical[test.Categorical].Column}
	return axis.Among([]int32{int32(at)}), nil
}

// counterNode returns the split on a counter. Its members, which go left, are those that take the
// other side from an unseen combination. It reports whether their counter is above the border.
func (c *catboostImport) counterNode(counter *catboostCounter, border float32) (n assemble.Node, above bool, err error) {
	t := c.tables[counter.key()]
	if t == nil {
		return n, false, modelfile.Damaged("it lacks the table of one of its counters")
	}
	if c.values[counter] == nil {
		if err := c.spend(len(t.members) * (t.width + 8)); err != nil {
			return n, false, err
		}
		for _, m := range t.members {
			c.values[counter] = append(c.values[counter], counter.value(t, t.counts[m.row*t.width:][:t.width]))
		}
	}
	if err := c.spend(len(t.members)); err != nil {
		return n, false, err
	}
	unseenAbove := counter.value(t, nil) > border
	combination, taken := &model.Combination{Axes: t.axes}, make([]byte, len(t.members)/8+1)
	for i, value := range c.values[counter] {
		if value > border != unseenAbove {
			combination.Members = append(combination.Members, t.members[i].values)
			taken[i/8] |= 1 << (i % 8)
		}
	}
	if set := combination.AsSet(); set != nil && len(set.Cuts) <= maxInlineCuts {
		return nodeOf(set), !unseenAbove, nil
	}
	choice := memberChoice{t, string(taken)}
	if c.combinations[choice] == nil {
		c.combinations[choice], c.members = combination, c.members+len(combination.Members)
	}
	return assemble.Node{Combination: c.combinations[choice]}, !unseenAbove, model.CheckMembers(c.members)
}
