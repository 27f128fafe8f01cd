package nets

import (
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/compile/circuittest"
	"hedgerow/internal/model"
	"hedgerow/internal/problem"

	"hedgerow/internal/layout"
	"hedgerow/internal/model/load"
)

func fixtureNetwork(name string) *model.Model {
	return must(load.Read(must(os.ReadFile("../../model/load/testdata/network-"+name+".onnx")), load.Options{}))
}

func normalRows(seed uint64, count, width int) [][]float64 {
	random, rows := rand.New(rand.NewPCG(seed, 0)), make([][]float64, count)
	for i := range rows {
		for range width {
			rows[i] = append(rows[i], random.NormFloat64())
		}
	}
	return rows
}

// cornerRows have every cell at one end of its range.
func cornerRows(layout *layout.Layout, count int) [][]float64 {
	rows := normalRows(9, count, len(layout.Columns))
	for _, row := range rows {
		for j, f := range layout.Schema.Features {
			row[j] = float64(f.Ranges[0][min(1, int(max(0, math.Ceil(row[j]))))])
		}
	}
	return rows
}

// dense returns layers of random weights. An activation is named, or is "square".
func dense(activation string, widths ...int) *model.Model {
	m := &model.Model{Network: &model.Network{}, Base: make([]float64, widths[len(widths)-1])}
	random := rand.New(rand.NewPCG(5, 0))
	var values []int32
	for i := range widths[0] {
		m.Features, values = append(m.Features, model.Feature{Name: strings.Repeat("x", i+1)}), append(values, int32(i))
	}
	add := func(n model.Neuron) int32 {
		m.Network.Neurons = append(m.Network.Neurons, n)
		return int32(widths[0] + len(m.Network.Neurons) - 1)
	}
	for layer, width := range widths[1:] {
		var next []int32
		for range width {
			n := model.Neuron{Op: model.Sum, Inputs: values, Bias: random.NormFloat64() / 4}
			for range values {
				n.Weights = append(n.Weights, random.NormFloat64()/math.Sqrt(float64(len(values))))
			}
			switch z := add(n); {
			case layer == len(widths)-2:
			case activation == "square":
				next = append(next, add(model.Neuron{Op: model.Product, Inputs: []int32{z, z}, Weights: []float64{1, 0}}))
			default:
				next = append(next, add(model.Neuron{Op: activation, Inputs: []int32{z}}))
			}
		}
		values = next
	}
	return m
}

func bindToSample(m *model.Model, sample [][]float64) (*model.Model, *circuit.Plan) {
	m = must(Calibrate(m, sample))
	return m, must(Bind(m, must(must(SchemaFor(m, circuit.Options{Sample: sample})).WidestLayout())))
}

func TestEveryNetworkCompilesToItsScores(t *testing.T) {
	for _, path := range must(filepath.Glob("../../model/load/testdata/network-*.onnx")) {
		name := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(path), "network-"), ".onnx")
		t.Run(name, func(t *testing.T) {
			m := fixtureNetwork(name)
			rows := normalRows(1, 300, len(m.Features))
			m, plan := bindToSample(m, rows)
			if plan.Approximate == m.Network.Polynomial() {
				t.Errorf("Approximate = %v", plan.Approximate)
			}
			scores := circuittest.Simulate(m, plan, plan.Split(3), circuittest.Plenty, rows)
			circuittest.CheckScores(t, m, rows, scores, func(o int) float64 {
				if plan.Approximate {
					return 0.05 * largestOf(scores[o])
				}
				return plan.Outputs[o].Bound
			})
		})
	}
}

func TestRowsFarFromTheSampleKeepTheirScores(t *testing.T) {
	for _, activation := range []string{"relu", "gelu", "tanh", "square"} {
		t.Run(activation, func(t *testing.T) {
			sample := normalRows(2, 500, 6)
			for j := range 6 {
				sample[j][j] *= 20 // long tails
			}
			m, plan := bindToSample(dense(activation, 6, 8, 4, 1), sample)
			rows := cornerRows(plan.Layout, 200)
			scores := circuittest.Simulate(m, plan, plan.Split(1), circuittest.Plenty, rows)
			circuittest.CheckScores(t, m, rows, scores, circuittest.Within(0.03*largestOf(scores[0])))
			n := plan.Source.(*network)
			if bound := n.fit.bounds[n.size()-1]; slices.Min(scores[0]) < bound.low || slices.Max(scores[0]) > bound.high {
				t.Errorf("scores leave their bound %v", bound)
			}
		})
	}
}

func TestEncryptedNetworks(t *testing.T) {
	for name, m := range map[string]*model.Model{
		"convolutions": fixtureNetwork("convolutions-dynamo"),
		"residual":     fixtureNetwork("residual-script"),
		"wide":         dense("square", 3, 200, 2),
		"relu":         dense("relu", 3, 3, 1),
	} {
		t.Run(name, func(t *testing.T) {
			rows := normalRows(3, 1000, len(m.Features))
			m, plan := bindToSample(m, rows)
			// The block's other rows are the worst that the schema allows.
			block := slices.Concat(rows, cornerRows(plan.Layout, 1000))
			got, want := circuittest.Encrypt(m, plan, block).Score(t.Context(), "", 2), circuittest.Simulate(m, plan, plan.Split(1), circuittest.Plenty, block)
			for o, output := range plan.Outputs {
				for i, score := range want[o] {
					allowed := output.Bound
					if i >= len(rows) {
						allowed = plan.Source.(*network).fit.tolerance() * largestOf(want[o])
					}
					if !(math.Abs(got[o][i]-score) <= allowed) {
						t.Fatalf("row %d, output %d = %v, want %v within %v", i, o, got[o][i], score, allowed)
					}
				}
			}
		})
	}
}

func TestNetworksSaveLevelsAndMultiplications(t *testing.T) {
	for _, tt := range []struct {
		name                   string
		m                      *model.Model
		depth, multiplications int
	}{
		{"a linear model needs no level", fixtureNetwork("logistic-binary"), 0, 0},
		// 64 and 12 squares make 16 and 3 pools, and the 16 are relinearised only as the next layer's 12 sums.
		{"batch norm, pooling and coefficients are free", fixtureNetwork("convolutions-script"), 4, 15},
		{"products are summed before they are relinearised", dense("square", 3, 40, 2), 2, 2},
	} {
		_, plan := bindToSample(tt.m, normalRows(4, 200, len(tt.m.Features)))
		depth, multiplications := plan.Source.(*network).placed.depth(), must(plan.Compile(plan.Whole(), circuittest.Plenty)).Estimate().Multiplications
		if depth != tt.depth || multiplications != tt.multiplications {
			t.Errorf("%s: %d levels and %d multiplications, want %d and %d", tt.name, depth, multiplications, tt.depth, tt.multiplications)
		}
	}
}

func TestZeroWeightsCostNothing(t *testing.T) {
	m := dense("square", 3, 4, 1)
	m.Network.Neurons[len(m.Network.Neurons)-1].Weights = []float64{0, 1, 0, 0}
	_, plan := bindToSample(m, normalRows(4, 200, 3))
	if text := must(plan.Compile(plan.Whole(), circuittest.Plenty)).String(); strings.Count(text, "*v") != 3+2+1+2 {
		t.Errorf("want one sum of three, its square, the output and two rescales, but got\n%s", text)
	}
}

func TestNetworksFitTheirMemoryAndSplit(t *testing.T) {
	rows := normalRows(5, 150, 150)
	m, plan := bindToSample(dense("tanh", 150, 40, 2), rows)
	want := circuittest.Simulate(m, plan, plan.Split(1), circuittest.Plenty, rows)
	third := must(plan.Compile(plan.Whole(), circuittest.Plenty)).Estimate().Memory / 3
	// The keys take whatever they need beyond an eighth of the budget.
	memory := (third + plan.Layout.Params.KeysMemory()) * 8 / 9
	if used := must(plan.Compile(plan.Whole(), memory)).Estimate().Memory; used > third || len(plan.Split(2)) != 2 {
		t.Errorf("%d bytes of %d, in %d parts", used, third, len(plan.Split(2)))
	}
	for o, got := range circuittest.Simulate(m, plan, plan.Split(2), memory, rows) {
		if !slices.EqualFunc(got, want[o], func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }) {
			t.Errorf("output %d changes", o)
		}
	}
	if _, err := plan.Compile(plan.Whole(), 1<<20); !errors.Is(err, problem.TooLarge) {
		t.Errorf("Compile in 1 MiB = %v", err)
	}
}

func TestCalibrationTravelsWithTheModel(t *testing.T) {
	m, plan := bindToSample(dense("relu", 3, 4, 1), normalRows(6, 200, 3))
	again := must(Bind(must(load.Read(m.Encode(), load.Options{})), must(layout.ParseLayout(plan.Layout.Encode()))))
	if !reflect.DeepEqual(again.Outputs, plan.Outputs) || must(again.Compile(again.Whole(), circuittest.Plenty)).String() != must(plan.Compile(plan.Whole(), circuittest.Plenty)).String() {
		t.Error("a worker would compile another program")
	}
}

func TestNetworkRefusals(t *testing.T) {
	sample := normalRows(7, 200, 3)
	_, squares := bindToSample(dense("square", 3, 4, 1), sample)
	bind := func(m *model.Model) error { _, err := Bind(m, squares.Layout); return err }
	describe := func(m *model.Model, options circuit.Options) error { _, err := SchemaFor(m, options); return err }
	column := squares.Layout.Columns[0]
	for _, tt := range []struct {
		err  error
		text string
	}{
		{describe(dense("square", 3, 1), circuit.Options{}), "needs a sample"},
		{describe(dense("relu", 3, 4, 1), circuit.Options{Sample: sample[:99]}), "99 complete rows"},
		{describe(dense("relu", 3, 4, 1), circuit.Options{Sample: slices.Repeat(sample[:1], 200)}), "that vary"},
		{describe(dense("relu", 3, 4, 1), circuit.Options{Sample: sample, Approximate: true}), "for trees"},
		{describe(dense("relu", 3, 8, 8, 8, 8, 8, 8, 8, 8, 1), circuit.Options{Sample: sample}), "levels"},
		{bind(dense("relu", 3, 4, 1)), "needs a sample"},
		{bind(dense("square", 3, 4, 4, 1)), "needs 4 levels, and the dataset has 2"},
		{bind(dense("square", 4, 4, 1)), "4 columns"},
		{column.Encoding.Check(100), "outside the schema's range"},
		{column.Encoding.Check(math.NaN()), "missing"},
	} {
		if tt.err == nil || !strings.Contains(tt.err.Error(), tt.text) || problem.HintOf(tt.err) == "" {
			t.Errorf("got %v, want %q with a hint", tt.err, tt.text)
		}
	}
	if err := bind(dense("square", 3, 4, 1)); err != nil {
		t.Errorf("a polynomial network without a sample: %v", err)
	}
}

func TestInputRanges(t *testing.T) {
	got := inputRanges([][]float64{{21, -3, 7, 0}, {79, 5, 7, 0}})
	if want := []layout.Range{{4, 96}, {-5, 7}, {5, 9}, {-1, 1}}; !slices.Equal(got, want) {
		t.Errorf("ranges %v, want %v", got, want)
	}
	pixels := inputRanges([][]float64{make([]float64, 10), append(slices.Repeat([]float64{255}, 8), 30, 0)})
	if !slices.Equal(pixels, slices.Repeat([]layout.Range{{0, 255}}, 10)) {
		t.Errorf("pixels have the ranges %v", pixels)
	}
}

func must[T any](value T, err error) T { return circuittest.Must(value, err) }
