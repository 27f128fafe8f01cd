package circuit

import (
	"math"
	"slices"
)

// sums emits some sums, along with their families: the others that have the same inputs.
func (l *lowering) sums(wanted []int32) {
	for len(wanted) > 0 {
		var rows []int32
		for families := 0; families < familiesAtOnce && len(wanted) > 0 && len(rows) < l.pace.rows; wanted = wanted[1:] {
			if v := wanted[0]; l.values[v] == nil && !slices.Contains(rows, v) {
				rows, families = l.withFamily(rows, v), families+1
			}
		}
		if len(rows) > 0 {
			l.multiply(rows)
		}
		// What alone reads a sum follows at once, while the sum is still in the caches.
		for _, v := range rows {
			next := l.follower(v)
			if next > unread && !l.wide(next) && !slices.ContainsFunc(l.operands(next), func(x int32) bool { return l.values[x] == nil }) {
				l.value(next)
			}
		}
	}
}

func (l *lowering) withFamily(rows []int32, v int32) []int32 {
	family, before := l.families[v], len(rows)
	at, _ := slices.BinarySearch(family, v)
	for i := 0; i < len(family) && len(rows) < l.pace.rows; i++ {
		if member := family[(at+i)%len(family)]; l.needed[member] && l.values[member] == nil && !slices.Contains(rows[:before], member) {
			rows = append(rows, member)
		}
	}
	return rows
}

// multiply emits sums of one level as matrix products, each adding some of the inputs to the totals so far.
func (l *lowering) multiply(rows []int32) {
	var inputs []int32
	waiting := map[int32]bool{}
	for _, v := range rows {
		for _, input := range l.reads(v) {
			if !waiting[input] && l.takes(v, input) {
				waiting[input], inputs = true, append(inputs, input)
			}
		}
	}
	// A convolution's window is worth keeping whole.
	most := l.pace.inputs
	if len(inputs) <= 4*most && !l.deferred[rows[0]] {
		most = len(inputs)
	}
	totals := make([]*value, len(rows))
	for totals[0] == nil || len(waiting) > 0 {
		some := map[int32]bool{}
		for ; len(inputs) > 0 && len(some) < most; inputs = inputs[1:] {
			l.collect(inputs, waiting, some)
		}
		l.matrices++
		for i, v := range rows {
			onto := totals[i] != nil
			totals[i] = l.partialSum(v, totals[i], func(input int32) bool { return some[input] && l.takes(v, input) })
			index := l.out.emit(totals[i])
			l.out.instructions[index].matrix, l.out.instructions[index].onto = l.matrices, onto
		}
		for input := range some {
			if l.pace.reload && input < l.features {
				l.values[input] = nil
			}
		}
	}
	for i, v := range rows {
		if l.values[v] = totals[i]; l.deferred[v] {
			l.values[v] = l.dropped(l.dropped(totals[i]))
			l.out.emit(l.values[v])
		}
	}
}

// collect emits the first input, and moves it from waiting to some. The others that are
// made along with it move too, so that they can be freed soon.
func (l *lowering) collect(inputs []int32, waiting, some map[int32]bool) {
	if !waiting[inputs[0]] {
		return
	}
	before := len(l.made)
	l.sums(l.sumsBehind(inputs[:min(len(inputs), familiesAtOnce)]))
	l.value(inputs[0])
	for _, input := range append(slices.Clone(l.made[before:]), inputs[0]) {
		if waiting[input] {
			delete(waiting, input)
			some[input] = true
			l.out.emit(l.narrow(input))
		}
	}
}

// sumsBehind returns the first few sums, all of one level, that some values still need.
func (l *lowering) sumsBehind(values []int32) (sums []int32) {
	for _, v := range values {
		if v < l.features || l.values[v] != nil || l.wide(v) {
			break
		}
		for _, x := range l.operands(v) {
			if l.wide(x) && len(sums) < familiesAtOnce && !slices.Contains(sums, x) && (len(sums) == 0 || l.heights[x] == l.heights[sums[0]]) {
				sums = append(sums, x)
			}
		}
	}
	return sums
}

func (l *lowering) partialSum(v int32, before *value, includes func(input int32) bool) *value {
	n, total := l.neuron(v), &value{op: sum, level: l.level(v), scale: l.layout.Schema.Profile.SumScale() * l.squareGain(v)}
	total.constant = n.Bias
	if o := v - l.firstOutput(); o >= 0 {
		total.scale, total.constant = l.outputs[o].Scale, n.Bias+l.model.Base[o]
		if l.part.Terms.From > 0 {
			total.constant = 0
		}
	}
	for range productLevels {
		if l.deferred[v] {
			total.level++
			total.scale *= l.prime(total.level)
		}
	}
	if before != nil {
		total.constant = 0
		total.add(1, before, one)
	}
	for i, input := range n.Inputs {
		if w := n.Weights[i]; w != 0 && includes(input) {
			x := l.narrow(input)
			if input < l.features {
				gain, offset := l.unslot(input)
				// The slot's zero is mid-range. Moving it with the rounded weight keeps the rounding's error off the bias.
				rounded := math.Round(w*gain*total.scale/x.scale) * x.scale / total.scale
				nearest := min(max(0, l.bounds[input].low), l.bounds[input].high)
				total.constant += w*nearest + rounded*(offset-nearest)/gain
				w = rounded
			}
			total.add(w, x, one)
		}
	}
	return total
}
