package local

import (
	"strings"
	"testing"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/engine"
	"hedgerow/internal/model"

	"hedgerow/internal/layout"
)

func TestATraceNamesTheFirstInstructionThatStrays(t *testing.T) {
	m := &engine.Model{Model: &model.Model{Named: true, Features: []model.Feature{{Name: "age"}}, Base: []float64{1}, Trees: []model.Tree{{
		Splits: []model.Split{{Cuts: []float64{79.5}, MissingLeft: true, Left: ^0, Right: ^1}}, Leaves: [][]float64{{0.5}, {2}},
	}}}}
	s, err := m.Schema(circuit.Options{})
	if err != nil {
		t.Fatal(err)
	}
	l, err := layout.NewClassifier(s, nil, false).Layout(layout.Wide)
	if err != nil {
		t.Fatal(err)
	}
	job, rows := Job{Model: m, Threads: 1, Progress: func(string, int, int) {}}, [][]float64{{70}, {90}}
	if sound, err := Follow(t.Context(), job, l, rows); err != nil || sound.Stray != "" || sound.CircuitError > 1e-6 {
		t.Fatalf("a sound circuit gives %+v, %v", sound, err)
	}
	plan, _ := m.Bind(l)
	program, _ := plan.Compile(plan.Whole(), job.ciphertextMemory())
	tracer := newTracer(l, program, rows)
	tracer.simulate()
	// From the fourth value on, the two runs disagree, as they would after a faulty product.
	for _, values := range tracer.want[3:] {
		values[1] += 0.5
	}
	if err := tracer.run(t.Context(), job); err != nil || !strings.HasPrefix(tracer.Stray, "v3@") || tracer.Drift < 0.4 {
		t.Errorf("a faulty one gives %+v, %v", tracer.Trace, err)
	}
}
