package jobs

import (
	"context"
	"path"
	"strconv"

	"hedgerow/internal/partition"
)

// A Span is a run of a block's thin ciphertexts.
type Span = partition.Span

// LiftPart is the part of a task that lifts some thin ciphertexts. It has no outputs, and so its sum is empty.
func LiftPart(thin Span) Part { return Part{Terms: thin} }

// IsLift reports whether a part came from [LiftPart]. Its Terms are then the thin ciphertexts.
func IsLift(part Part) bool { return part.Outputs == Span{} }

const liftsFolder = "lifts"

// Lifts holds what workers have lifted from one thin dataset, for every job that reads it.
// Anything in it may go at any time, and whoever misses it lifts it again.
type Lifts struct {
	work   Work
	folder string
}

// LiftsKey is the same for jobs that share their lifts. It covers the location,
// since whoever writes a dataset chooses its id, and could take another's.
func (j Job) LiftsKey() string {
	return Digest([]byte(j.DatasetID + " " + j.Dataset))[:idLength]
}

// Lifts returns those of a job's dataset.
func (w Work) Lifts(job Job) Lifts { return Lifts{w, liftsFolder + "/" + job.LiftsKey()} }

func (l Lifts) block(block int) string { return l.folder + "/" + strconv.Itoa(block) }

// Put stores a lifted plane.
func (l Lifts) Put(ctx context.Context, block int, name string, plane []byte) error {
	return l.work.put(ctx, l.block(block)+"/"+name, plane)
}

// Get reads a lifted plane.
func (l Lifts) Get(ctx context.Context, block int, name string) ([]byte, error) {
	return l.work.get(ctx, l.block(block)+"/"+name)
}

// Names returns those of a block's lifted planes.
func (l Lifts) Names(ctx context.Context, block int) (map[string]bool, error) {
	objects, err := l.work.store.List(ctx, l.block(block))
	names := make(map[string]bool, len(objects))
	for _, object := range objects {
		names[path.Base(object.Name)] = true
	}
	return names, err
}

// DeleteBlock removes a block's lifted planes.
func (l Lifts) DeleteBlock(ctx context.Context, block int) error {
	return RemoveAll(ctx, l.work.store, l.block(block))
}

// Delete removes them all.
func (l Lifts) Delete(ctx context.Context) error { return RemoveAll(ctx, l.work.store, l.folder) }

// A LiftPlan says what a job must lift of each block before it can score it. For most datasets that is nothing.
type LiftPlan struct {
	Runs []Span
	// Share is about how much of a block's work the lifts are.
	Share float64
}

// Count is the number of thin ciphertexts.
func (p LiftPlan) Count() (count int) {
	for _, run := range p.Runs {
		count += run.Len()
	}
	return count
}

// Parts cuts the plan into tasks, of at most so many thin ciphertexts.
func (p LiftPlan) Parts(most int) (parts []Part) {
	for _, run := range p.Runs {
		for from := run.From; from < run.To; from += most {
			parts = append(parts, LiftPart(Span{From: from, To: min(from+most, run.To)}))
		}
	}
	return parts
}

// SweepLifts removes those for whose [Job.LiftsKey] keep is false.
func (w Work) SweepLifts(ctx context.Context, keep func(key string) bool) error {
	return w.sweepUnowned(ctx, keep, liftsFolder)
}
