package trees

import (
	"cmp"
	"maps"
	"slices"

	"hedgerow/internal/ir"
)

// A plannedTree is a tree whose paths have been factored. It holds the paths that are not yet
// emitted, and the column passes that are emitted when its turn comes, because no earlier tree needed them.
type plannedTree struct {
	*tree
	paths  []plannedPath
	passes []*columnPass
}

// A plannedPath has the factors of a path's last product, and the pass that makes each of its conditions.
type plannedPath struct {
	weights []float64
	factors []ir.Form
	passes  []*columnPass
}

// A schedule orders column passes and paths so that few ciphertexts are alive at once.
//
// Trees take turns, in order. In its turn a tree emits the passes that it is the first to need, and then its paths.
// But a pass also makes conditions for later trees, which would wait in memory until those trees' turns. So after each
// pass, paths of later trees that now have all their conditions are emitted too, if that frees as much memory as it takes.
type schedule struct {
	// turns numbers the passes, and wakes lists the trees with a path for which a pass is the last.
	turns map[*columnPass]int
	wakes map[*columnPass][]*plannedTree

	// readers counts the products and paths that have yet to read a value.
	readers map[*ir.Value]int
	made    map[*ir.Value]bool
}

// newSchedule gives each tree the passes that it is the first to need.
func newSchedule(trees []plannedTree) *schedule {
	s := &schedule{turns: map[*columnPass]int{}, wakes: map[*columnPass][]*plannedTree{}, readers: map[*ir.Value]int{}, made: map[*ir.Value]bool{}}
	for i := range trees {
		t := &trees[i]
		if i == 0 {
			s.place(t, openingPasses(trees))
		}
		for _, p := range t.paths {
			s.place(t, p.passes)
			s.count(valuesOf(p.factors...))
			last := slices.MaxFunc(p.passes, func(v, w *columnPass) int { return cmp.Compare(s.turns[v], s.turns[w]) })
			if woken := s.wakes[last]; len(woken) == 0 || woken[len(woken)-1] != t {
				s.wakes[last] = append(woken, t)
			}
		}
	}
	return s
}

const (
	// A column opens the program if one tree in so many reads it.
	openingRarity = 8
	// openOutputs bounds those that paths may join early, since each then holds unfinished sums.
	openOutputs = 16
)

// openingPasses returns the passes to emit before any tree's turn: the first ones over columns that many trees read,
// which would come soon anyway. Those with the most paths for each condition come first. The others' conditions
// then complete paths as soon as they are made, and need not wait in memory.
func openingPasses(trees []plannedTree) []*columnPass {
	paths, readers := map[*columnPass]int{}, map[*columnPass]int{}
	for _, t := range trees {
		read := map[*columnPass]bool{}
		for _, p := range t.paths {
			for _, v := range p.passes {
				if paths[v]++; !read[v] {
					read[v], readers[v] = true, readers[v]+1
				}
			}
		}
	}
	maps.DeleteFunc(paths, func(v *columnPass, _ int) bool {
		return v.period > 0 || v.after != nil || openingRarity*readers[v] < len(trees)
	})
	return slices.SortedFunc(maps.Keys(paths), func(v, w *columnPass) int {
		return cmp.Or(cmp.Compare(len(v.copies)*paths[w], len(w.copies)*paths[v]), cmp.Compare(v.column, w.column))
	})
}

func (s *schedule) place(t *plannedTree, passes []*columnPass) {
	for _, v := range passes {
		if _, scheduled := s.turns[v]; !scheduled {
			s.place(t, v.after)
			s.turns[v], t.passes = len(s.turns), append(t.passes, v)
		}
	}
}

func (s *schedule) count(read []*ir.Value) {
	for _, v := range read {
		if s.readers[v]++; s.readers[v] == 1 {
			s.count(valuesOf(v.Terms))
		}
	}
}

func valuesOf(forms ...ir.Form) (values []*ir.Value) {
	for _, x := range slices.Concat(forms...) {
		for _, v := range []*ir.Value{x.A, x.B} {
			if v != nil && v != ir.One && !slices.Contains(values, v) {
				values = append(values, v)
			}
		}
	}
	return values
}

// takeReady removes and returns those of a tree's paths that need no pass later than the given one. It returns none
// if emitting them would leave more limbs alive, or if the tree's output is far beyond the one whose turn it is.
func (s *schedule) takeReady(t *plannedTree, after *columnPass, output int) []plannedPath {
	if t.output >= output+openOutputs {
		return nil
	}
	var ready, waiting []plannedPath
	for _, p := range t.paths {
		if slices.ContainsFunc(p.passes, func(v *columnPass) bool { return s.turns[v] > s.turns[after] }) {
			waiting = append(waiting, p)
		} else {
			ready = append(ready, p)
		}
	}
	if limbs, undo := s.markDone(ready); limbs > 0 {
		undo()
		return nil
	}
	t.paths = waiting
	return ready
}

// takeRest removes and returns all of a tree's paths that are left, at the end of its turn.
func (s *schedule) takeRest(t *plannedTree) (paths []plannedPath) {
	paths, t.paths = t.paths, nil
	s.markDone(paths)
	return paths
}

// markDone records paths as emitted. It returns the limbs of the products that they make,
// less those of the values that they are the last to read, and a function that takes the record back.
func (s *schedule) markDone(paths []plannedPath) (limbs int, undo func()) {
	var read, made []*ir.Value
	var use func(values []*ir.Value)
	use = func(values []*ir.Value) {
		for _, v := range values {
			if !s.made[v] && v.Resolved().Emitted == 0 {
				s.made[v], made, limbs = true, append(made, v), limbs+v.Level+1
				use(valuesOf(v.Terms))
			}
			read = append(read, v)
			if s.readers[v]--; s.readers[v] == 0 {
				limbs -= v.Level + 1
			}
		}
	}
	for _, p := range paths {
		use(valuesOf(p.factors...))
	}
	return limbs, func() {
		for _, v := range read {
			s.readers[v]++
		}
		for _, v := range made {
			s.made[v] = false
		}
	}
}
