package circuit

import (
	"cmp"
	"maps"
	"slices"
)

// A plannedTree has the paths that have yet to join the totals, and the visits that must come before its turn.
type plannedTree struct {
	*tree
	paths  []plannedPath
	visits []*visit
}

// A plannedPath has the factors of a path's last product, and the visit that makes each of its conditions.
type plannedPath struct {
	weights []float64
	factors []form
	visits  []*visit
}

// An agenda orders visits and paths so that few values are alive at once. A path can join its totals as
// soon as its columns have been visited, and does so ahead of its tree if that takes no more memory.
type agenda struct {
	// turns numbers the visits, and wakes lists the trees with a path for which a visit is the last.
	turns map[*visit]int
	wakes map[*visit][]*plannedTree

	// readers counts the products and paths that have yet to read a value.
	readers map[*value]int
	made    map[*value]bool
}

// newAgenda gives each tree the visits that it is the first to need.
func newAgenda(trees []plannedTree) *agenda {
	a := &agenda{turns: map[*visit]int{}, wakes: map[*visit][]*plannedTree{}, readers: map[*value]int{}, made: map[*value]bool{}}
	for i := range trees {
		t := &trees[i]
		if i == 0 {
			a.schedule(t, openingVisits(trees))
		}
		for _, p := range t.paths {
			a.schedule(t, p.visits)
			a.count(valuesOf(p.factors...))
			last := slices.MaxFunc(p.visits, func(v, w *visit) int { return cmp.Compare(a.turns[v], a.turns[w]) })
			if woken := a.wakes[last]; len(woken) == 0 || woken[len(woken)-1] != t {
				a.wakes[last] = append(woken, t)
			}
		}
	}
	return a
}

const (
	// A column opens the program if one tree in so many reads it.
	openingRarity = 8
	// openOutputs bounds those that paths may join early, since each then holds unfinished sums.
	openOutputs = 16
)

// openingVisits returns the first visits to columns that many trees read, and so would soon be made anyway. Those
// whose conditions are on the most paths come first, so that the later ones' can be used up as they are made.
func openingVisits(trees []plannedTree) []*visit {
	paths, readers := map[*visit]int{}, map[*visit]int{}
	for _, t := range trees {
		read := map[*visit]bool{}
		for _, p := range t.paths {
			for _, v := range p.visits {
				if paths[v]++; !read[v] {
					read[v], readers[v] = true, readers[v]+1
				}
			}
		}
	}
	maps.DeleteFunc(paths, func(v *visit, _ int) bool { return v.stretch > 0 || openingRarity*readers[v] < len(trees) })
	return slices.SortedFunc(maps.Keys(paths), func(v, w *visit) int {
		return cmp.Or(cmp.Compare(len(v.copies)*paths[w], len(w.copies)*paths[v]), cmp.Compare(v.column, w.column))
	})
}

func (a *agenda) schedule(t *plannedTree, visits []*visit) {
	for _, v := range visits {
		if _, scheduled := a.turns[v]; !scheduled {
			a.turns[v], t.visits = len(a.turns), append(t.visits, v)
		}
	}
}

func (a *agenda) count(read []*value) {
	for _, v := range read {
		if a.readers[v]++; a.readers[v] == 1 {
			a.count(valuesOf(v.terms))
		}
	}
}

func valuesOf(forms ...form) (values []*value) {
	for _, x := range slices.Concat(forms...) {
		for _, v := range []*value{x.a, x.b} {
			if v != nil && v != one && !slices.Contains(values, v) {
				values = append(values, v)
			}
		}
	}
	return values
}

// early takes from a tree the paths that should follow a visit, which is made in the turn of an output.
func (a *agenda) early(t *plannedTree, after *visit, output int) []plannedPath {
	if t.output >= output+openOutputs {
		return nil
	}
	var ready, waiting []plannedPath
	for _, p := range t.paths {
		if slices.ContainsFunc(p.visits, func(v *visit) bool { return a.turns[v] > a.turns[after] }) {
			waiting = append(waiting, p)
		} else {
			ready = append(ready, p)
		}
	}
	if limbs, undo := a.book(ready); limbs > 0 {
		undo()
		return nil
	}
	t.paths = waiting
	return ready
}

// rest takes all that are left.
func (a *agenda) rest(t *plannedTree) (paths []plannedPath) {
	paths, t.paths = t.paths, nil
	a.book(paths)
	return paths
}

// book records paths as done, and returns how many more limbs that leaves alive.
func (a *agenda) book(paths []plannedPath) (limbs int, undo func()) {
	var read, made []*value
	var use func(values []*value)
	use = func(values []*value) {
		for _, v := range values {
			if !a.made[v] && v.resolved().emitted == 0 {
				a.made[v], made, limbs = true, append(made, v), limbs+v.level+1
				use(valuesOf(v.terms))
			}
			read = append(read, v)
			if a.readers[v]--; a.readers[v] == 0 {
				limbs -= v.level + 1
			}
		}
	}
	for _, p := range paths {
		use(valuesOf(p.factors...))
	}
	return limbs, func() {
		for _, v := range read {
			a.readers[v]++
		}
		for _, v := range made {
			a.made[v] = false
		}
	}
}
