package dataset

import (
	"bytes"

	"hedgerow/internal/format"
	"hedgerow/internal/problem"
)

// sumsFields say what a task's partial sums were computed by, and from. Version 1 has neither.
type sumsFields struct {
	Plan string `json:"plan"`
	// Digest is that of the block's commit.
	Digest []byte `json:"digest"`
}

// EncodeSums packs a task's partial sums, one for each of its outputs.
func EncodeSums(plan string, c *Commit, sums [][]byte) []byte {
	return format.Encode(format.Sums, sumsFields{plan, c.Digest}, sums...)
}

// DecodeSums undoes [EncodeSums]. Sums of another plan or other rows count as damaged, so that they are computed again.
func DecodeSums(plan string, c *Commit, record []byte, outputs int) ([][]byte, error) {
	const where = "a partial sum"
	var fields sumsFields
	switch sums, err := format.Decode(format.Sums, where, record, &fields); {
	case err != nil:
		return nil, err
	case fields.Plan != plan:
		return nil, problem.New(problem.Damaged, "%s comes from another release of Hedgerow, with another plan for this model, and cannot be added to the rest", where).
			Hint("run one release on the coordinator and all workers")
	case !bytes.Equal(fields.Digest, c.Digest):
		return nil, format.Damaged(where, "is of other rows than its block now holds")
	case len(sums) != outputs:
		return nil, format.Malformed(where)
	default:
		return sums, nil
	}
}
