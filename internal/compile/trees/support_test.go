package trees

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/compile/circuittest"
	"hedgerow/internal/model"

	"hedgerow/internal/layout"
)

// pools lists the values of each kind of column. Cuts are drawn from them and their neighbours.
var pools = map[string]func(*rand.Rand) float64{
	"uint8": func(r *rand.Rand) float64 { return float64([]int{0, 255, r.IntN(256), r.IntN(8)}[r.IntN(4)]) },
	"int24": func(r *rand.Rand) float64 {
		return float64([]int{-1 << 23, 1<<23 - 1, r.IntN(1<<20) - 99, r.IntN(9) << 12}[r.IntN(4)])
	},
	"dec16.2": func(r *rand.Rand) float64 { return float64(r.IntN(2000)-1000) / 100 },
	"dec40.3": func(r *rand.Rand) float64 { return float64(r.Int64N(1<<38)-1<<37) / 1000 },
	"float32": func(r *rand.Rand) float64 { return float64(float32(edgeFloat(r))) },
	"float64": edgeFloat,
}

func edgeFloat(r *rand.Rand) float64 {
	x := []float64{0, 1e-35, 5e-324, 1, math.Nextafter(1, 2), math.MaxFloat64, math.Inf(1), r.Float64(), r.ExpFloat64() * 1e9}[r.IntN(9)]
	return math.Copysign(x, r.NormFloat64())
}

// A world is a random model with a table that sits on and beside its cuts.
type world struct {
	*model.Model
	random  *rand.Rand
	classes []string
	values  [][]float64
	// precision is the least class for its layouts.
	precision int
	upload    layout.Upload
}

// newWorld takes each column's class, or "labels".
func newWorld(seed uint64, outputs int, classes ...string) *world {
	w := &world{Model: &model.Model{Named: true, Base: make([]float64, outputs)}, random: rand.New(rand.NewPCG(seed, 7)), classes: classes}
	for o := range w.Base {
		w.Base[o] = w.random.NormFloat64()
	}
	for i, class := range classes {
		feature, values := model.Feature{Name: fmt.Sprint("x", i)}, make([]float64, 20)
		if class == "labels" {
			for _, label := range w.random.Perm(1 + w.random.IntN(20)) {
				feature.Labels = append(feature.Labels, fmt.Sprint(label))
			}
		}
		for j := range values {
			if values[j] = float64(j % max(len(feature.Labels), 1)); class != "labels" {
				values[j] = pools[class](w.random)
			}
		}
		w.Features, w.values = append(w.Features, feature), append(w.values, values)
	}
	return w
}

func (w *world) value(feature int) float64 { return w.values[feature][w.random.IntN(20)] }

func (w *world) split() model.Split {
	split := model.Split{Feature: w.random.IntN(len(w.Features)), MissingLeft: w.random.IntN(2) == 0}
	for range []int{1, 1, 1, 2, 5}[w.random.IntN(5)] {
		x := w.value(split.Feature)
		split.Cuts = append(split.Cuts, []float64{x, math.Nextafter(x, math.Inf(-1)), math.Nextafter(x, math.Inf(1))}[w.random.IntN(3)])
	}
	slices.Sort(split.Cuts)
	split.Cuts = slices.Compact(split.Cuts)
	return split
}

// grow adds a tree. branches tells, for a node's depth and side, whether it is a split.
func (w *world) grow(output, width int, split func(depth int) model.Split, branches func(depth, side int) bool) {
	t := model.Tree{Output: output}
	var add func(depth, side int) int
	add = func(depth, side int) int {
		if !branches(depth, side) {
			leaf := make([]float64, width)
			for j := range leaf {
				// Leaves lie far apart beside the tolerance, so a wrong branch shows.
				leaf[j] = float64(w.random.IntN(2001)-1000) / 1000
			}
			t.Leaves = append(t.Leaves, leaf)
			return ^(len(t.Leaves) - 1)
		}
		at := len(t.Splits)
		t.Splits = append(t.Splits, split(depth))
		left, right := add(depth+1, 0), add(depth+1, 1)
		t.Splits[at].Left, t.Splits[at].Right = left, right
		return at
	}
	add(0, 0)
	w.Trees = append(w.Trees, t)
}

func (w *world) anySplit(int) model.Split { return w.split() }

func (w *world) growBushy(trees, depth int) *world {
	for i := range trees {
		w.grow(i%w.Outputs(), 1, w.anySplit, func(d, _ int) bool { return d < depth && w.random.IntN(10) < 9-d })
	}
	return w
}

func (w *world) growChain(depth int) *world {
	sides := make([]int, depth+1)
	for i := range sides[1:] {
		sides[i+1] = w.random.IntN(2)
	}
	w.grow(0, 1, w.anySplit, func(d, side int) bool { return d < depth && side == sides[d] })
	return w
}

func (w *world) growOblivious(depth int) *world {
	levels := make([]model.Split, depth)
	for i := range levels {
		levels[i] = w.split()
	}
	w.grow(0, w.Outputs(), func(d int) model.Split { return levels[d] }, func(d, _ int) bool { return d < depth })
	return w
}

func (w *world) atPrecision(class int) *world {
	w.precision = class
	return w
}

func (w *world) compact() *world {
	w.upload = layout.Compact
	return w
}

func (w *world) rows(count int) [][]float64 {
	rows := make([][]float64, count)
	for i := range rows {
		for feature := range w.Features {
			x := w.value(feature)
			if w.random.IntN(12) == 0 {
				x = math.NaN()
			}
			rows[i] = append(rows[i], x)
		}
	}
	return rows
}

func (w *world) layout(options circuit.Options) *layout.Layout {
	s, types := must(SchemaFor(w.Model, options)), layout.Types{}
	s.Profile.Precision = max(s.Profile.Precision, w.precision)
	for i, name := range w.classes {
		var class layout.Class
		if class.UnmarshalText([]byte(name)) == nil {
			types[w.Features[i].Name] = class
		}
	}
	return must(layout.NewClassifier(s, types, false).Layout(cmp.Or(w.upload, layout.Wide)))
}

func fits(m *model.Model, s *layout.Schema) error {
	_, err := Bind(m, must(s.WidestLayout()))
	return err
}

func must[T any](value T, err error) T { return circuittest.Must(value, err) }
