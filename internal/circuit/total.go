package circuit

// A total gathers one output's weighted products, and refreshes them only once, at the end.
// It emits as it goes, so that their factors can be freed.
type total struct {
	out   *emitter
	scale float64
	open  *value
	sums  []*value
}

const (
	// termsPerSum keeps a sum's operands within the caches.
	termsPerSum = 48
	// sumsPerFold bounds the sums that wait to be added, and lets threads work on them side by side.
	sumsPerFold = 8
)

// newTotal takes the scale that the finished sum must have.
func newTotal(out *emitter, scale float64) *total {
	t := &total{out: out, scale: scale}
	t.open = t.at(sum, out.layout.Schema.Profile.SumLevel())
	return t
}

// at returns an empty value whose scale comes to the total's once divided down to level 0.
func (t *total) at(op opcode, level int) *value {
	v := &value{op: op, level: level, scale: t.scale}
	for l := 1; l <= level; l++ {
		v.scale *= float64(t.out.layout.Params.Prime(l))
	}
	return v
}

func (t *total) add(weight float64, a, b form) {
	if t.open.addProduct(weight, a, b); len(t.open.terms) >= termsPerSum {
		t.flush()
	}
}

func (t *total) flush() {
	if len(t.open.terms) == 0 {
		return
	}
	t.out.emit(t.open)
	t.sums, t.open = append(t.sums, t.open), t.at(sum, t.open.level)
	if len(t.sums) == sumsPerFold {
		t.sums = []*value{t.fold(t.at(sum, t.open.level))}
	}
}

func (t *total) fold(into *value) *value {
	for _, part := range t.sums {
		into.add(1, part, one)
	}
	t.out.emit(into)
	return into
}

// finish emits the output, at level 0.
func (t *total) finish() {
	t.flush()
	for level := t.open.level - 1; level >= 0; level-- {
		v := t.at(refresh, level)
		v.constant, t.open.constant = t.open.constant, 0
		t.sums = []*value{t.fold(v)}
	}
	t.out.outputs = append(t.out.outputs, t.out.emit(t.sums[0]))
}
