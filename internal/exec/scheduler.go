package exec

import (
	"sync"

	"hedgerow/internal/ir"
	"hedgerow/internal/partition"
)

// A scheduler hands threads the earliest instruction whose operands are ready. It
// looks only a short way ahead, so that memory stays near what the order was planned for.
type scheduler struct {
	program  *ir.Program
	progress func(share float64)
	prices   []float64
	total    float64
	window   int
	// matrixRows is how many of a matrix's rows a thread takes. Fewer read the same inputs more often.
	matrixRows int

	mutex   sync.Mutex
	changed sync.Cond
	states  []state
	readers []int
	// oldest is the first unfinished instruction.
	oldest          int
	spent, reported float64
	stopped         bool
}

type state uint8

const (
	waiting state = iota
	running
	finished
)

// lookaheadPerThread spans a few comparisons or paths, whose own steps run one after another.
const lookaheadPerThread = 24

// sparePerThread spans a few matrix products, or a few activations' approximations.
const sparePerThread = 96

func newScheduler(p *ir.Program, threads int, progress func(float64)) *scheduler {
	s := &scheduler{
		program: p, progress: progress, prices: p.Prices(),
		window:     lookaheadPerThread*threads + min(p.Spare, sparePerThread*threads),
		matrixRows: max(16, 256/threads&^3), states: make([]state, len(p.Instructions)), readers: p.Readers(),
	}
	s.changed.L = &s.mutex
	for _, price := range s.prices {
		s.total += price
	}
	return s
}

// next waits for an instruction, or a matrix of them, to run. It returns false when there will be no more.
func (s *scheduler) next() (batch partition.Span, ok bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for !s.stopped && s.oldest < len(s.states) {
		for batch.From = s.oldest; batch.From < min(s.oldest+s.window, len(s.states)); batch.From = batch.To {
			if batch.To = s.program.MatrixEnd(batch.From, s.matrixRows); s.states[batch.From] == waiting && s.ready(batch) {
				s.states[batch.From] = running
				return batch, true
			}
		}
		s.changed.Wait()
	}
	return partition.Span{}, false
}

func (s *scheduler) ready(batch partition.Span) bool {
	for index := batch.To - 1; index >= batch.From; index-- {
		for operand := range s.program.Instructions[index].Operands() {
			if s.states[operand] != finished {
				return false
			}
		}
	}
	return true
}

// finish records instructions as done, and appends the values that nothing will read again.
func (s *scheduler) finish(batch partition.Span, dead []int) []int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for index := batch.From; index < batch.To; index++ {
		s.states[index], s.spent = finished, s.spent+s.prices[index]
		for operand := range s.program.Instructions[index].Operands() {
			if s.readers[operand]--; s.readers[operand] == 0 {
				dead = append(dead, operand)
			}
		}
	}
	for s.oldest < len(s.states) && s.states[s.oldest] == finished {
		s.oldest++
	}
	if s.progress != nil && s.spent-s.reported > s.total/200 {
		s.reported = s.spent
		s.progress(min(s.spent/s.total, 1))
	}
	s.changed.Broadcast()
	return dead
}

func (s *scheduler) stop() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.stopped = true
	s.changed.Broadcast()
}
