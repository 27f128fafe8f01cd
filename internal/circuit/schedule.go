package circuit

import "sync"

// A schedule hands threads the earliest instruction whose operands are ready. It
// looks only a short way ahead, so that memory stays near what the order was planned for.
type schedule struct {
	program  *Program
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

// sparePerThread spans a few matrix products, or a few activations' curves.
const sparePerThread = 96

func newSchedule(p *Program, threads int, progress func(float64)) *schedule {
	s := &schedule{
		program: p, progress: progress, prices: p.prices(),
		window:     lookaheadPerThread*threads + min(p.spare, sparePerThread*threads),
		matrixRows: max(16, 256/threads&^3), states: make([]state, len(p.instructions)), readers: p.readers(),
	}
	s.changed.L = &s.mutex
	for _, price := range s.prices {
		s.total += price
	}
	return s
}

// next waits for an instruction, or a matrix of them, to run. It returns false when there will be no more.
func (s *schedule) next() (step Span, ok bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for !s.stopped && s.oldest < len(s.states) {
		for step.From = s.oldest; step.From < min(s.oldest+s.window, len(s.states)); step.From = step.To {
			if step.To = s.program.stepEnd(step.From, s.matrixRows); s.states[step.From] == waiting && s.ready(step) {
				s.states[step.From] = running
				return step, true
			}
		}
		s.changed.Wait()
	}
	return Span{}, false
}

func (s *schedule) ready(step Span) bool {
	for index := step.To - 1; index >= step.From; index-- {
		for operand := range s.program.instructions[index].operands() {
			if s.states[operand] != finished {
				return false
			}
		}
	}
	return true
}

// finish records instructions as done, and appends the values that nothing will read again.
func (s *schedule) finish(step Span, dead []int) []int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for index := step.From; index < step.To; index++ {
		s.states[index], s.spent = finished, s.spent+s.prices[index]
		for operand := range s.program.instructions[index].operands() {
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

func (s *schedule) stop() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.stopped = true
	s.changed.Broadcast()
}
