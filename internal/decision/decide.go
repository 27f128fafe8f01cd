package decision

import (
	"context"
	"crypto/rand"

	"github.com/dustin/go-humanize"

	"hedgerow/internal/ckks"
	"hedgerow/internal/dataset"
	"hedgerow/internal/exchange"
	"hedgerow/internal/exec"
	"hedgerow/internal/format"
	"hedgerow/internal/problem"
)

// A Pending is a question with its masks, which would unmask every score: the data owner must never read one.
type Pending struct {
	// Digest is that of the block's commit.
	Digest   []byte      `json:"digest"`
	Masks    []ckks.Mask `json:"masks"`
	Question *Question   `json:"-"`
	round    *Round
}

// Ask masks a block's partial sums, which go by score, with masks that it draws.
func (r *Rule) Ask(keys *ckks.Keys, commit *dataset.Commit, attempt exchange.Attempt, sums [][][]byte) (*Pending, error) {
	q := &Question{Dataset: commit.Dataset, Block: commit.Block, Attempt: attempt.ID, Rows: commit.Rows, Digits: r.digits, Shifts: r.shifts}
	p := &Pending{Digest: commit.Digest, Masks: make([]ckks.Mask, len(sums)), Question: q}
	for i, parts := range sums {
		rand.Read(p.Masks[i][:])
		masked, err := keys.Masked(parts, p.Masks[i])
		if err != nil {
			return nil, err
		}
		q.Sums = append(q.Sums, masked)
	}
	return p, nil
}

// Encode returns the record that the model's owner keeps.
func (p *Pending) Encode() []byte { return format.Encode(format.Masks, p, p.Question.encode()) }

// ParsePending undoes [Pending.Encode].
func (r *Rule) ParsePending(record []byte, origin *dataset.Origin) (*Pending, error) {
	const where = "a block's masks"
	p := &Pending{}
	sections, err := format.Decode(format.Masks, where, record, p)
	if err != nil {
		return nil, err
	}
	if len(sections) != 1 || len(p.Masks) != r.form.Outputs {
		return nil, format.Malformed(where)
	}
	p.Question, p.round, err = parseQuestion(sections[0], origin, r.form)
	return p, err
}

// Publish puts the question, without its masks, where the data owner looks for it.
func (p *Pending) Publish(ctx context.Context, e *exchange.Exchange) error {
	q := p.Question
	return e.Questions.Put(ctx, exchange.Batch{Attempt: e.Attempt(q.Block, q.Attempt)}.Question(), q.encode())
}

// Resources are what deciding may use.
type Resources struct {
	Backend string
	Threads int
	Memory  int64
	// Progress is told the finished share of the work.
	Progress func(share float64)
}

// floodDeviation is the most noise that a whole number can carry: it rounds to another once in 10¹⁵ times.
const floodDeviation = 1.0 / 16

// Decide compares the answer to a parsed question with its masks, and returns the outcomes, ready for the data owner.
func (r *Rule) Decide(ctx context.Context, p *Pending, origin *dataset.Origin, e *exchange.Exchange, use Resources) (outcomes [][]byte, err error) {
	round, answer := p.round, AnswerTo(p.Question, p.round, e)
	program, err := round.compile(len(r.thresholds))
	if err != nil {
		return nil, err
	}
	if need := program.PeakMemory(); need > use.Memory {
		return nil, problem.New(problem.TooLarge, "deciding needs %s of memory, and has %s", humanize.IBytes(uint64(need)), humanize.IBytes(uint64(use.Memory))).Hint("give a larger --memory")
	}
	stored, err := answer.keys(ctx)
	if err != nil {
		return nil, err
	}
	keys, err := ckks.ParseKeys(round.Params, stored)
	if err != nil {
		return nil, err
	}
	backend, err := keys.NewBackend(use.Backend)
	if err != nil {
		return nil, err
	}
	defer backend.Close()
	masks := r.maskNumbers(p, origin)
	for group := range round.groups() {
		sums, err := exec.Run(ctx, program, backend, exec.RunOptions{
			Threads: use.Threads,
			Fetch: func(ctx context.Context, input, plane int, into []byte) ([]byte, error) {
				return answer.Planes.Read(ctx, (group*round.inputs()+input)*round.planesPerInput()+plane, into)
			},
			Damaged: func(int) error {
				return format.Damaged(e.Answers.Location()+"/"+answer.Planes.Folder, "holds a damaged answer")
			},
			Vector:   func(column, plane int) []float64 { return r.boundPlane(round, masks, group, column, plane) },
			Progress: func(share float64) { use.Progress((float64(group) + share) / float64(round.groups())) },
		})
		if err != nil {
			return nil, err
		}
		for _, sum := range sums {
			outcome, err := keys.Finish([][]byte{sum}, floodDeviation*round.Scale(), round.Slots(len(outcomes)))
			if err != nil {
				return nil, err
			}
			outcomes = append(outcomes, outcome)
		}
	}
	return outcomes, nil
}

// maskNumbers returns what to take from each masked score in order to leave the score, less a constant that all share.
func (r *Rule) maskNumbers(p *Pending, origin *dataset.Origin) (masks []Numbers) {
	l, q := origin.Layout, p.Question
	for i, mask := range p.Masks {
		numbers := NumbersOf(l.Params.MaskRows(mask, l.Rows(q.Rows), q.Shifts[i]))
		for row, n := range numbers {
			numbers[row] = n.minus(r.centres[i])
		}
		masks = append(masks, numbers)
	}
	return masks
}

// boundPlane returns the slots of a plaintext that the circuit encodes. Those that have no row get nothing of any mask.
func (r *Rule) boundPlane(round *Round, masks []Numbers, group, column, plane int) []float64 {
	slots, comparison := make([]float64, round.used(group)), column-round.inputs()
	for slot := range slots {
		slots[slot] = indicator(r.bound(round, masks, group, comparison, slot).digit(plane/planesPerDigit) == plane%planesPerDigit+1)
	}
	return slots
}
