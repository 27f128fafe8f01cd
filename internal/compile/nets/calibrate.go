package nets

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/compile/poly"
	"hedgerow/internal/model"
	"hedgerow/internal/problem"
)

const (
	// calibrationWork bounds the multiplications of one pass over the sample, and so the rows that it takes.
	calibrationWork = 250_000_000
	// trialRows are kept for trying a circuit's precision. A polynomial network needs few more.
	trialRows, polynomialRows = 24, 100

	// changedShare is the share of the sample's labels that approximations may change: rows on the very border always can.
	changedShare = 0.002
	// errorShare bounds the scores' root-mean-square error, beside their standard deviation.
	errorShare = 0.02
)

// Calibrate returns a network with what a sample shows of it.
func Calibrate(m *model.Model, sample [][]float64) (*model.Model, error) {
	sample, err := usableRows(sample)
	if err != nil {
		return nil, err
	}
	g, count := newGraph(m), polynomialRows
	if !m.Network.Polynomial() {
		count = max(calibrationWork/max(m.Network.Weights(), 1), 2000)
	}
	t := newTrial(g, spaced(sample, count))
	calibration := &model.Calibration{Rows: slices.Concat(t.extremes(), spaced(t.rows, trialRows))}
	if !m.Network.Polynomial() {
		if calibration.Errors, err = t.allowedErrors(sample); err != nil {
			return nil, err
		}
	}
	return calibrated(m, calibration), nil
}

func calibrated(m *model.Model, calibration *model.Calibration) *model.Model {
	copied := *m
	copied.Network = &model.Network{Neurons: m.Network.Neurons, Calibration: calibration}
	return &copied
}

func needsSample() error {
	return problem.New(problem.Usage, "a network or a linear model needs a sample of rows, to tell the size of its columns").
		Hint("add --sample TABLE, with at least %d rows like those to be scored; give `schema` and `score` the same one", circuit.LeastSample)
}

// usableRows leaves out those with a missing or infinite cell.
func usableRows(sample [][]float64) ([][]float64, error) {
	if sample == nil {
		return nil, needsSample()
	}
	rows := slices.DeleteFunc(slices.Clone(sample), func(row []float64) bool {
		return slices.ContainsFunc(row, func(x float64) bool { return !(math.Abs(x) < circuit.Endless) })
	})
	distinct := map[float64]bool{}
	for i := 0; i < len(rows) && len(distinct) < 2; i++ {
		distinct[floats.Distance(rows[i], rows[0], 1)] = true
	}
	if len(rows) < circuit.LeastSample || len(distinct) < 2 {
		return nil, problem.New(problem.BadInput, "the sample has %d complete rows, and calibrating the model takes at least %d that vary", len(rows), circuit.LeastSample).
			Hint("give --sample more rows like those to be scored: a few thousand are best")
	}
	return rows, nil
}

// spaced returns at most count rows, from all over.
func spaced(rows [][]float64, count int) [][]float64 {
	picked := make([][]float64, min(count, len(rows)))
	for i := range picked {
		picked[i] = rows[i*len(rows)/len(picked)]
	}
	return picked
}

// A trial holds what a network itself gives for some rows.
type trial struct {
	graph
	rows, scores [][]float64
	// spreads holds the typical standard deviation of each layer's activations.
	spreads []float64
}

func newTrial(g graph, rows [][]float64) *trial {
	t := &trial{graph: g, rows: rows, spreads: make([]float64, slices.Max(g.layers))}
	sums, squares := make([]float64, g.size()), make([]float64, g.size())
	for _, row := range rows {
		values := g.model.Network.Values(row)
		for v, x := range values {
			sums[v], squares[v] = sums[v]+x, squares[v]+x*x
		}
		t.scores = append(t.scores, floats.AddTo(make([]float64, len(g.model.Base)), g.model.Base, values[g.firstOutput():]))
	}
	counts, n := make([]float64, len(t.spreads)), float64(len(rows))
	for v := g.features; v < g.size(); v++ {
		if layer := g.layers[v] - 1; !g.neuron(v).Polynomial() {
			t.spreads[layer] += max(squares[v]/n-sums[v]*sums[v]/n/n, 0)
			counts[layer]++
		}
	}
	for layer, count := range counts {
		t.spreads[layer] = math.Sqrt(t.spreads[layer] / count)
	}
	return t
}

// extremes returns the row with the largest score, for each of the first outputs.
func (t *trial) extremes() (rows [][]float64) {
	for o := range min(t.model.Outputs(), trialRows) {
		sizes := t.column(o)
		for i, score := range sizes {
			sizes[i] = math.Abs(score)
		}
		rows = append(rows, t.rows[floats.MaxIdx(sizes)])
	}
	return rows
}

func (t *trial) column(o int) []float64 {
	scores := make([]float64, len(t.rows))
	for i := range scores {
		scores[i] = t.scores[i][o]
	}
	return scores
}

// allowedErrors tightens all layers' errors together, until the approximations keep the rows' labels and scores.
func (t *trial) allowedErrors(sample [][]float64) ([]float64, error) {
	ranges, cache, allowed := inputRanges(sample), poly.Cache{}, make([]float64, len(t.spreads))
	var tried []*poly.Approximation
	for share := 0.5; share > 1e-4; share /= math.Sqrt2 {
		floats.ScaleTo(allowed, share, t.spreads)
		f := t.fitActivations(ranges, allowed, cache)
		if !slices.EqualFunc(f.approximations, tried, func(a, b *poly.Approximation) bool { return a == nil || a.Depth == b.Depth }) && t.keptBy(f) {
			return allowed, nil
		}
		tried = f.approximations
	}
	return nil, problem.New(problem.Unsupported, "no polynomials that cover this network's activations keep the sample's labels and scores").
		Hint(shallowerNetwork)
}

const shallowerNetwork = "train with fewer layers, or with squares or learned quadratics for activations; or clip or take logarithms of columns with long tails"

func (t *trial) keptBy(f *fitted) bool {
	changes, room := int(changedShare*float64(len(t.rows))), make([]float64, t.model.Outputs())
	for o := range room {
		scores := t.column(o)
		// An output that hardly varies is held to its size.
		deviation := max(stat.StdDev(scores, nil), errorShare*floats.Norm(scores, math.Inf(1)))
		room[o] = errorShare * errorShare * deviation * deviation * float64(len(t.rows))
	}
	values, raw := make([]float64, t.size()), make([]float64, len(room))
	for i, row := range t.rows {
		if f.predict(row, values, raw); LabelOf(t.model, raw) != LabelOf(t.model, t.scores[i]) {
			changes--
		}
		for o, score := range raw {
			if room[o] -= (score - t.scores[i][o]) * (score - t.scores[i][o]); !(room[o] >= 0) || changes < 0 {
				return false
			}
		}
	}
	return true
}

// LabelOf returns a row's class, if it has one. A network's several outputs are taken for classes' scores.
func LabelOf(m *model.Model, raw []float64) string {
	if m.Network != nil && m.Link.Task == "" && len(raw) > 1 {
		return model.Link{Task: model.MultiClass}.Class(raw)
	}
	return m.Link.Class(raw)
}
