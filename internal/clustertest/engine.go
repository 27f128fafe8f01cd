// Package clustertest tests the cluster as a whole.
//
// [Start] runs one inside a test, with a fake [Engine]. This package's own
// tests run the real command instead, as processes, and kill them.
package clustertest

import (
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"hash/fnv"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"hedgerow/internal/problem"

	"hedgerow/internal/partition"
	"hedgerow/jobs"
	"hedgerow/storage"
)

const (
	// terms is the number of terms in each of a fake model's two outputs.
	terms = 12
	// BlockRows is the number of rows in each fake block.
	BlockRows = 100
)

// Engine adds hashes where the real one adds ciphertexts, so a term that is lost,
// repeated, or taken from another model or dataset changes the result.
type Engine struct {
	// Before, if set, runs at the start of each evaluation. Its error fails the attempt.
	Before func(context.Context, Attempt) error
	// Plan stands for the release. Each plan encodes its sums differently, so adding those of two is wrong.
	Plan string
	// Thins is the number of thin ciphertexts in each block, and Lifted counts the times that one was lifted.
	Thins  int
	Lifted atomic.Int64
	// Opens, Polls and Attempts count the calls of open, Grown and Evaluate.
	Opens, Polls, Attempts atomic.Int64
	// Scorers counts those that the garbage collector has not freed.
	Scorers atomic.Int64
}

// An Attempt is one call of Evaluate.
type Attempt struct {
	Label string
	Block int
	Part  jobs.Part
	jobs.Resources
}

// InDataset implements [jobs.Engine].
func (e *Engine) InDataset(name string) bool { return e.KindOf(name) != jobs.OtherObject }

// Fingerprint implements [jobs.Engine].
func (*Engine) Fingerprint(model []byte) string { return jobs.ShortDigest(jobs.Digest(model)) }

// KindOf implements [jobs.Engine].
func (e *Engine) KindOf(name string) jobs.ObjectKind {
	switch {
	case name == "header":
		return jobs.HeaderObject
	case name == "manifest":
		return jobs.ManifestObject
	case strings.HasPrefix(name, "blocks/"):
		return jobs.BlockObject
	}
	return jobs.OtherObject
}

// Grown implements [jobs.Engine].
func (e *Engine) Grown(ctx context.Context, dataset storage.Store, datasetID string, blocks int) (bool, error) {
	e.Polls.Add(1)
	id, err := dataset.Get(ctx, "header", 100)
	if err != nil {
		return false, err
	}
	objects, err := dataset.List(ctx, "")
	isNew := func(o storage.Object) bool { return o.Name == "manifest" || o.Name == blockName(blocks) }
	return string(id) != datasetID || slices.ContainsFunc(objects, isNew), err
}

// OpenEvaluator implements [jobs.Engine].
func (e *Engine) OpenEvaluator(ctx context.Context, in jobs.Inputs, _ *jobs.Conn) (jobs.Evaluator, error) {
	return e.open(ctx, in, nil)
}

// OpenScorer implements [jobs.Engine].
func (e *Engine) OpenScorer(ctx context.Context, in jobs.Inputs, result storage.Store) (jobs.Scorer, error) {
	return e.open(ctx, in, result)
}

// open refuses an empty model.
func (e *Engine) open(ctx context.Context, in jobs.Inputs, result storage.Store) (*scorer, error) {
	e.Opens.Add(1)
	if len(in.Model) == 0 {
		return nil, problem.New(problem.BadInput, "the model is empty").Hint("train it")
	}
	id, err := in.Dataset.Get(ctx, "header", 100)
	opened := &scorer{e, in, result, string(id)}
	e.Scorers.Add(1)
	runtime.AddCleanup(opened, func(e *Engine) { e.Scorers.Add(-1) }, e)
	return opened, err
}

type scorer struct {
	engine *Engine
	jobs.Inputs
	result    storage.Store
	datasetID string
}

func blockName(block int) string { return fmt.Sprintf("blocks/%06d", block) }

func (s *scorer) DatasetID() string { return s.datasetID }

func (s *scorer) Plan() string { return s.engine.Plan }

func (s *scorer) AsEvaluator() jobs.Evaluator { return s }

func (s *scorer) Recall([]jobs.Block) {}

func (s *scorer) Inventory(ctx context.Context) (jobs.Inventory, error) {
	inventory, merged := jobs.Inventory{DatasetID: s.datasetID}, map[string]bool{}
	results, err := s.result.List(ctx, "")
	if err != nil {
		return inventory, err
	}
	for _, object := range results {
		merged[object.Name] = true
	}
	objects, err := s.Dataset.List(ctx, "")
	for _, object := range objects {
		inventory.Closed = inventory.Closed || object.Name == "manifest"
		if index, err := strconv.Atoi(path.Base(object.Name)); err == nil {
			inventory.Blocks = append(inventory.Blocks, jobs.Block{Index: index, Rows: BlockRows, Merged: merged[object.Name]})
		}
	}
	return inventory, err
}

var whole = jobs.Part{Outputs: partition.Span{To: 2}, Terms: partition.Span{To: terms}}

func (s *scorer) Whole() jobs.Part { return whole }

func (s *scorer) Split(want int) []jobs.Part {
	parts := make([]jobs.Part, min(want, terms))
	for i := range parts {
		parts[i] = jobs.Part{Outputs: whole.Outputs, Terms: partition.Span{From: i * terms / len(parts), To: (i + 1) * terms / len(parts)}}
	}
	return parts
}

func (s *scorer) Evaluate(ctx context.Context, block int, part jobs.Part, use jobs.Resources) ([]byte, error) {
	s.engine.Attempts.Add(1)
	if s.engine.Before != nil {
		if err := s.engine.Before(ctx, Attempt{s.Label, block, part, use}); err != nil {
			return nil, err
		}
	}
	return binary.BigEndian.AppendUint64(nil, sumOf(s.Model, s.datasetID, block, part)^s.planMask()), nil
}

func (s *scorer) LiftPlan() jobs.LiftPlan {
	if s.engine.Thins == 0 {
		return jobs.LiftPlan{}
	}
	return jobs.LiftPlan{Runs: []jobs.Span{{To: s.engine.Thins}}, Share: 0.5}
}

func (s *scorer) Lift(ctx context.Context, block int, thins jobs.Span, use jobs.Resources) error {
	if s.engine.Before != nil {
		if err := s.engine.Before(ctx, Attempt{s.Label, block, jobs.LiftPart(thins), use}); err != nil {
			return err
		}
	}
	stored, err := use.Lifts.Names(ctx, block)
	for thin := thins.From; thin < thins.To && err == nil; thin++ {
		if !stored[strconv.Itoa(thin)] {
			s.engine.Lifted.Add(1)
			err = use.Lifts.Put(ctx, block, strconv.Itoa(thin), nil)
		}
	}
	return err
}

func (s *scorer) planMask() uint64 { return uint64(crc32.ChecksumIEEE([]byte(s.engine.Plan))) }

func sumOf(model []byte, datasetID string, block int, part jobs.Part) (sum uint64) {
	for output := part.Outputs.From; output < part.Outputs.To; output++ {
		for term := part.Terms.From; term < part.Terms.To; term++ {
			hash := fnv.New64()
			fmt.Fprintln(hash, term, output, block, datasetID, string(model))
			sum += hash.Sum64()
		}
	}
	return sum
}

func (s *scorer) Merge(ctx context.Context, block jobs.Block, _ []jobs.Part, sums [][]byte) error {
	var total uint64
	for _, sum := range sums {
		total += binary.BigEndian.Uint64(sum) ^ s.planMask()
	}
	return s.result.Put(ctx, blockName(block.Index), fmt.Append(nil, total))
}

func (s *scorer) Finish(ctx context.Context) error {
	return s.result.Put(ctx, "manifest", []byte("complete"))
}

// checkResult compares a finished result with sums that were never split.
func checkResult(ctx context.Context, result storage.Store, model []byte, datasetID string, blocks int) error {
	for block := range blocks {
		got, err := result.Get(ctx, blockName(block), 100)
		if err != nil {
			return err
		}
		if want := fmt.Sprint(sumOf(model, datasetID, block, whole)); string(got) != want {
			return fmt.Errorf("block %d adds up to %s, want %s", block, got, want)
		}
	}
	_, err := result.Get(ctx, "manifest", 100)
	return err
}
