package local

import (
	"hedgerow/internal/engine"

	"hedgerow/internal/layout"

	"hedgerow/worker"
)

// A Job is a model, and the limits under which it scores.
type Job struct {
	Model   *engine.Model
	Backend string
	Threads int
	// Memory is the process's, or zero for the default.
	Memory int64
	// Progress is told how many rows' worth of a stage are done.
	Progress func(stage string, done, total int)

	prices *pricer
}

// taskMemory is what a worker with these limits gives to one task.
func (j Job) taskMemory() int64 { return worker.TaskMemory(WorkerMemory(j.Memory)) }

func (j Job) ciphertextMemory() int64 { return j.Model.CiphertextMemory(j.taskMemory()) }

// A Recoder renumbers a row's categories, from the order of labels in the model's schema to the model's own.
type Recoder []layout.Recoding

// NewRecoder takes a layout of the model's own schema.
func NewRecoder(m *engine.Model, l *layout.Layout) (r Recoder) {
	for i, f := range l.Schema.Features {
		r = append(r, layout.NewRecoding(f.Labels, m.Features[i].Labels))
	}
	return r
}

// Row returns a recoded copy.
func (r Recoder) Row(row []float64) []float64 {
	recoded := make([]float64, len(row))
	for i, x := range row {
		recoded[i] = r[i].Apply(x)
	}
	return recoded
}
