package load

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"hedgerow/internal/model/internal/modelfile"
)

// A table of counters does not list its combinations, only their keys. CatBoost makes a key from zero by
//
//	key = m·(key + m·value)  (mod 2⁶⁴)
//
// for each element's value: a category's 32-bit hash with its sign, or a test's bit. So a key is a weighted sum of the
// values, and as m is odd, any one value follows from the key and the others. A wrong guess at those others almost
// never leaves a number of 32 bits, and where it does, CatBoost would give that combination the same row.
const (
	keyMultiplier = 0x4906ba494954cb65
	keyInverse    = 0x9770bfd341806e6d // of keyMultiplier
)

// maxGuesses bounds the combinations that are tried in solving one table's keys.
const maxGuesses = 1 << 22

// A memberFinder recovers the combinations of a model's tables, and with them the categories of its columns.
type memberFinder struct {
	// hashes holds each categorical feature's, as far as they are known.
	hashes map[int]map[int32]bool
	// seenTogether holds, by a list of categorical features, the members of a table of those.
	seenTogether map[string][]counterMember
	// listed are the hashes of the table that a JSON file was saved with, whichever column each is from.
	listed []int32
	spend  func(steps int) error
}

// find works from the tables of fewest columns. Training makes each combination by adding one element to
// another that the tree has used, so all of a table's columns but one are nearly always known by its turn.
func (f *memberFinder) find(tables []*counterTable) error {
	waiting := slices.SortedStableFunc(slices.Values(tables), func(a, b *counterTable) int { return cmp.Compare(len(a.columns()), len(b.columns())) })
	for len(waiting) > 0 {
		var unsolved []*counterTable
		for _, t := range waiting {
			if solved, err := f.solve(t); err != nil {
				return err
			} else if !solved {
				unsolved = append(unsolved, t)
			}
		}
		if len(unsolved) == len(waiting) {
			return modelfile.Unsupported("a CatBoost counter of combined columns whose categories the file shows nowhere else").
				Hint(`save the model with model.save_model("model.json", format="json", pool=training_pool), or train with max_ctr_complexity=1`)
		}
		waiting = unsolved
	}
	return nil
}

// columns lists the features whose whole value is an element.
func (b *counterBase) columns() (features []int) {
	for _, e := range b.Elements {
		if e.Kind != wholeColumn {
			break
		}
		features = append(features, e.Categorical)
	}
	return features
}

// solve tries each column as the one whose value is left open, with guesses at the others from ever wider sources.
func (f *memberFinder) solve(t *counterTable) (solved bool, err error) {
	columns := t.columns()
	for _, guess := range []func([]int) []counterMember{f.together, f.anyKnown, f.anyListed} {
		for open := range columns {
			guesses := guess(slices.Delete(slices.Clone(columns), open, open+1))
			count := len(guesses) << (len(t.Elements) - len(columns))
			if count == 0 || count > maxGuesses {
				continue
			}
			const stepsToSort = 16
			if err := f.spend(stepsToSort * (count + len(t.entries))); err != nil {
				return false, err
			}
			if t.members, solved = f.match(t, open, guesses); solved {
				f.learn(t)
				return true, nil
			}
		}
	}
	return false, nil
}

func (f *memberFinder) together(columns []int) []counterMember {
	if len(columns) == 0 {
		return []counterMember{{}}
	}
	return f.seenTogether[fmt.Sprint(columns)]
}

func (f *memberFinder) anyKnown(columns []int) []counterMember {
	return f.crossed(columns, func(column int) []int32 { return slices.Collect(maps.Keys(f.hashes[column])) })
}

func (f *memberFinder) anyListed(columns []int) []counterMember {
	return f.crossed(columns, func(int) []int32 { return f.listed })
}

// crossed returns every way to take one hash for each column, or none if they are too many.
func (f *memberFinder) crossed(columns []int, hashesOf func(column int) []int32) []counterMember {
	ways := []counterMember{{}}
	for _, column := range columns {
		hashes := hashesOf(column)
		count := len(ways) * len(hashes)
		if f.spend(len(hashes)) != nil || count > maxGuesses || f.spend(count*len(columns)) != nil {
			return nil
		}
		longer := make([]counterMember, 0, count)
		for _, way := range ways {
			for _, hash := range hashes {
				longer = append(longer, counterMember{values: append(slices.Clip(way.values), hash)})
			}
		}
		ways = longer
	}
	return ways
}

// A partialKey is what a guess and some bits add to a key, in units of the open column's weight.
type partialKey struct {
	sum         uint64
	guess, bits int32
}

// partialKeys returns those of every guess with every setting of the tests, in order, and the unit that they are in.
func partialKeys(t *counterTable, open int, guesses []counterMember) (partials []partialKey, unit uint64) {
	weights, weight, inverse := make([]uint64, len(t.Elements)), uint64(keyMultiplier), uint64(keyInverse)
	for i := len(weights) - 1; i >= 0; i-- {
		weight, inverse = weight*keyMultiplier, inverse*keyInverse
		if weights[i] = weight; i == open {
			unit = inverse
		}
	}
	weights = slices.Delete(weights, open, open+1)
	guessed := len(t.columns()) - 1
	for g, guess := range guesses {
		for bits := range int32(1) << (len(weights) - guessed) {
			var sum uint64
			for i, w := range weights {
				if i < guessed {
					sum += w * uint64(guess.values[i])
				} else {
					sum += w * uint64(bits>>(i-guessed)&1)
				}
			}
			partials = append(partials, partialKey{sum * unit, int32(g), bits})
		}
	}
	slices.SortFunc(partials, func(a, b partialKey) int { return cmp.Compare(a.sum, b.sum) })
	return partials, unit
}

// match finds the members that have each of a table's keys, and reports whether every key has one.
func (f *memberFinder) match(t *counterTable, open int, guesses []counterMember) (members []counterMember, whole bool) {
	partials, unit := partialKeys(t, open, guesses)
	columns := t.columns()
	known := f.hashes[columns[open]]
	for _, e := range t.entries {
		// The open value is the key less a partial key. Those that leave 32 bits are neighbours, which may wrap round.
		key, first := e.key*unit, len(members)
		at, _ := slices.BinarySearchFunc(partials, key-math.MaxInt32, func(p partialKey, least uint64) int { return cmp.Compare(p.sum, least) })
		for i := range partials {
			p := partials[(at+i)%len(partials)]
			hash := int32(key - p.sum)
			if uint64(hash) != key-p.sum {
				break
			}
			values := make([]int32, 0, len(t.Elements))
			values = slices.Insert(append(values, guesses[p.guess].values[:len(columns)-1]...), open, hash)
			for bit := range len(t.Elements) - len(columns) {
				values = append(values, p.bits>>bit&1)
			}
			if members = append(members, counterMember{values, e.row}); len(members)-first > maxCollisions {
				return nil, false
			}
		}
		// Beside a member of known categories, one with a new hash is a chance collision, and would add a false category.
		isNew := func(m counterMember) bool { return !known[m.values[open]] }
		if found := members[first:]; slices.ContainsFunc(found, func(m counterMember) bool { return !isNew(m) }) {
			members = members[:first+len(slices.DeleteFunc(found, isNew))]
		}
		if len(members) == first {
			return nil, false
		}
	}
	return members, true
}

// maxCollisions is far more members than chance gives one key.
const maxCollisions = 8

// learn records the categories of a solved table, alone and together.
func (f *memberFinder) learn(t *counterTable) {
	columns := t.columns()
	for _, m := range t.members {
		for i, column := range columns {
			f.hashes[column][m.values[i]] = true
		}
	}
	together := make([]counterMember, len(t.members))
	for i, m := range t.members {
		together[i].values = m.values[:len(columns)]
	}
	slices.SortFunc(together, compareMembers)
	together = slices.CompactFunc(together, func(a, b counterMember) bool { return compareMembers(a, b) == 0 })
	if key := fmt.Sprint(columns); len(together) > len(f.seenTogether[key]) {
		f.seenTogether[key] = together
	}
}

func compareMembers(a, b counterMember) int { return slices.Compare(a.values, b.values) }
