package compile

import (
	"context"
	"math"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/compile/nets"
	"hedgerow/internal/ir"
	"hedgerow/internal/model"

	"hedgerow/internal/layout"
)

// An Assessment is what an approximate schema costs on some rows, encryption's noise aside.
type Assessment struct {
	// Rows were scored; Skipped are those that the schema refuses.
	Rows, Skipped int
	// Changed counts the rows whose class differs from the model's own.
	Changed int
	// LargestError and MeanError are of the raw scores, beside the LargestScore among them.
	LargestError, MeanError, LargestScore float64
	// FirstOrder is the largest, over rows, of the sum over splits of |dG/da| times the
	// error of the indicator a, where G is the raw score. It is zero but for trees.
	FirstOrder float64
	// Scores holds the circuit's raw scores for each row, or nil for one that was skipped.
	Scores [][]float64
}

// assessedRows is how many rows are simulated at once: few enough to stay in cache.
const assessedRows = 128

// Assess runs the circuit of an approximate schema on plain rows, which are as
// [model.Model.Predict] takes them, and compares its scores with the model's.
func Assess(ctx context.Context, m *model.Model, s *layout.Schema, rows [][]float64) (Assessment, error) {
	l, err := s.WidestLayout()
	if err != nil {
		return Assessment{}, err
	}
	plan, err := Bind(m, l)
	if err != nil {
		return Assessment{}, err
	}
	program, err := plan.Compile(plan.Whole(), math.MaxInt64)
	if err != nil {
		return Assessment{}, err
	}
	columns, err := circuit.MatchColumns(m, s)
	if err != nil {
		return Assessment{}, err
	}
	a := assessor{model: m, plan: plan, program: program, columns: columns}
	a.recodings = make([]layout.Recoding, len(columns))
	for feature, column := range columns {
		if column >= 0 {
			a.recodings[feature] = layout.NewRecoding(m.Features[feature].Labels, s.Features[column].Labels)
		}
	}
	a.Scores = make([][]float64, len(rows))
	group, _ := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for from := 0; from < len(rows); from += assessedRows {
		group.Go(func() error {
			if ctx.Err() == nil {
				a.add(rows[from:min(from+assessedRows, len(rows))], a.Scores[from:])
			}
			return ctx.Err()
		})
	}
	err = group.Wait()
	a.Skipped = len(rows) - a.Rows
	a.MeanError /= float64(max(a.Rows*m.Outputs(), 1))
	return a.Assessment, err
}

// A firstOrderBounder is a plan's source that can bound what its polynomials cost one row, given the row's slots.
type firstOrderBounder interface {
	FirstOrder(row, slots []float64) float64
}

type assessor struct {
	model     *model.Model
	plan      *circuit.Plan
	program   *ir.Program
	columns   []int
	recodings []layout.Recoding

	mutex sync.Mutex
	Assessment
}

func (a *assessor) add(rows, scores [][]float64) {
	var kept []int
	var slots [][]float64
	for i, row := range rows {
		if encoded, ok := a.slotsOf(row); ok {
			kept, slots = append(kept, i), append(slots, encoded)
		}
	}
	outputs := a.program.Simulate(func(column, _ int) []float64 {
		values := make([]float64, len(slots))
		for i, encoded := range slots {
			values[i] = encoded[column]
		}
		return values
	}, nil)
	want := make([]float64, a.model.Outputs())
	for i, at := range kept {
		row, got := rows[at], make([]float64, len(outputs))
		scores[at] = got
		a.model.Predict(row, want)
		for o := range got {
			got[o] = outputs[o][i] + a.plan.Outputs[o].Centre
		}
		firstOrder := 0.0
		if source, bounds := a.plan.Source.(firstOrderBounder); bounds {
			firstOrder = source.FirstOrder(row, slots[i])
		}
		a.record(got[:len(want)], want, firstOrder)
	}
}

func (a *assessor) slotsOf(row []float64) (slots []float64, ok bool) {
	l := a.plan.Layout
	slots = make([]float64, len(l.Columns))
	for feature, column := range a.columns {
		if column < 0 {
			continue
		}
		var err error
		if slots[column], err = l.Columns[column].Encoding.(layout.Real)(a.recodings[feature].Apply(row[feature])); err != nil {
			return nil, false
		}
	}
	return slots, true
}

func (a *assessor) record(got, want []float64, firstOrder float64) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.Rows++
	if nets.LabelOf(a.model, got) != nets.LabelOf(a.model, want) {
		a.Changed++
	}
	for o := range got {
		a.LargestError, a.LargestScore = max(a.LargestError, math.Abs(got[o]-want[o])), max(a.LargestScore, math.Abs(want[o]))
		a.MeanError += math.Abs(got[o] - want[o])
	}
	a.FirstOrder = max(a.FirstOrder, firstOrder)
}
