package nets

import (
	"math"
	"slices"

	"hedgerow/internal/ir"
)

// sums emits some sums, along with their siblings: the others that have the same inputs.
func (l *lowering) sums(wanted []int32) {
	for len(wanted) > 0 {
		var rows []int32
		for groups := 0; groups < siblingGroupsAtOnce && len(wanted) > 0 && len(rows) < l.pace.rows; wanted = wanted[1:] {
			if v := wanted[0]; l.values[v] == nil && !slices.Contains(rows, v) {
				rows, groups = l.withSiblings(rows, v), groups+1
			}
		}
		if len(rows) > 0 {
			l.multiply(rows)
		}
		// What alone reads a sum follows at once, while the sum is still in the caches.
		for _, v := range rows {
			next := l.placed.follower(v)
			if next > unread && !l.placed.wide(next) && !slices.ContainsFunc(l.operands(next), func(x int32) bool { return l.values[x] == nil }) {
				l.value(next)
			}
		}
	}
}

func (l *lowering) withSiblings(rows []int32, v int32) []int32 {
	siblings, before := l.net.siblings[v], len(rows)
	at, _ := slices.BinarySearch(siblings, v)
	for i := 0; i < len(siblings) && len(rows) < l.pace.rows; i++ {
		if member := siblings[(at+i)%len(siblings)]; l.needed[member] && l.values[member] == nil && !slices.Contains(rows[:before], member) {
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
	totals := make([]*ir.Value, len(rows))
	for totals[0] == nil || len(waiting) > 0 {
		some := map[int32]bool{}
		for ; len(inputs) > 0 && len(some) < most; inputs = inputs[1:] {
			l.collect(inputs, waiting, some)
		}
		l.matrices++
		for i, v := range rows {
			onto := totals[i] != nil
			totals[i] = l.partialSum(v, totals[i], func(input int32) bool { return some[input] && l.takes(v, input) })
			index := l.out.Emit(totals[i])
			l.out.Instructions[index].Matrix, l.out.Instructions[index].Onto = l.matrices, onto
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
			l.out.Emit(l.values[v])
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
	l.sums(l.sumsBehind(inputs[:min(len(inputs), siblingGroupsAtOnce)]))
	l.value(inputs[0])
	for _, input := range append(slices.Clone(l.made[before:]), inputs[0]) {
		if waiting[input] {
			delete(waiting, input)
			some[input] = true
			l.out.Emit(l.narrow(input))
		}
	}
}

// sumsBehind returns the first few sums, all of one level, that some values still need.
func (l *lowering) sumsBehind(values []int32) (sums []int32) {
	for _, v := range values {
		if v < l.features || l.values[v] != nil || l.placed.wide(v) {
			break
		}
		for _, x := range l.operands(v) {
			if l.placed.wide(x) && len(sums) < siblingGroupsAtOnce && !slices.Contains(sums, x) && (len(sums) == 0 || l.placed.heights[x] == l.placed.heights[sums[0]]) {
				sums = append(sums, x)
			}
		}
	}
	return sums
}

func (l *lowering) partialSum(v int32, before *ir.Value, includes func(input int32) bool) *ir.Value {
	n, total := l.neuron(v), &ir.Value{Op: ir.Sum, Level: l.level(v), Scale: l.net.layout.Schema.Profile.SumScale() * l.placed.squareGain(v)}
	total.Constant = n.Bias
	if o := v - l.firstOutput(); o >= 0 {
		total.Scale, total.Constant = l.net.outputs[o].Scale, n.Bias+l.model.Base[o]
		if l.part.Terms.From > 0 {
			total.Constant = 0
		}
	}
	for range productLevels {
		if l.deferred[v] {
			total.Level++
			total.Scale *= l.prime(total.Level)
		}
	}
	if before != nil {
		total.Constant = 0
		total.Add(1, before, ir.One)
	}
	for i, input := range n.Inputs {
		if w := n.Weights[i]; w != 0 && includes(input) {
			x := l.narrow(input)
			if input < l.features {
				gain, offset := l.unslot(input)
				// The slot's zero is mid-range. Moving it with the rounded weight keeps the rounding's error off the bias.
				rounded := math.Round(w*gain*total.Scale/x.Scale) * x.Scale / total.Scale
				nearest := min(max(0, l.fit.bounds[input].low), l.fit.bounds[input].high)
				total.Constant += w*nearest + rounded*(offset-nearest)/gain
				w = rounded
			}
			total.Add(w, x, ir.One)
		}
	}
	return total
}
