package dataset

import (
	"context"

	"hedgerow/internal/format"
	"hedgerow/internal/reveal"
)

// Form says how the result's values are written.
func (r *Result) Form() reveal.Form {
	schema := r.Origin.Layout.Schema
	grouping := schema.Grouping()
	return reveal.Form{Reveal: schema.Reveal, Link: r.Link, Outputs: grouping.Scores(len(r.Outputs)) + r.Hidden, Grouping: grouping}
}

// A Decision names the masked round whose outcomes a block holds in place of scores. They are under that round's own secret.
type Decision struct {
	Attempt  string `json:"attempt"`
	Digits   int    `json:"digits"`
	Outcomes int    `json:"outcomes"`
}

// A block of the largest ring takes four groups of the smallest, and an outcome is a sum of one prime.
const maxOutcomes, maxOutcomeSize = 4 * reveal.MaxClasses, 1 << 20

func (d *Decision) skip(s *format.Scanner) (err error) {
	for i := 0; i < min(d.Outcomes, maxOutcomes) && err == nil; i++ {
		_, err = s.Skip("bytes of a decision", maxOutcomeSize)
	}
	return err
}

// PutDecision stores a block of a result that holds no scores.
func (r *Result) PutDecision(ctx context.Context, c *Commit, ids []byte, attempt string, digits int, outcomes [][]byte) error {
	return r.put(ctx, c, &Decision{attempt, digits, len(outcomes)}, ids, outcomes)
}
