// Package hedgerow scores encrypted tables: the model's owner sees no row, and the table's owner no model.
//
// Start with [Run], which plays every role on one machine. Two parties take the steps
// one by one: [Model.Schema], [Encrypt], [Score] and [Decrypt]. A dataset or a result
// lives at a location, which is a folder or s3://bucket/prefix.
package hedgerow

import (
	"io"
	"time"

	"hedgerow/internal/problem"
)

// Progress is how far a step has come. A step makes one report at a time.
type Progress struct {
	// Stage says what is going on, such as "encrypting" or "scoring".
	Stage string
	// Done counts rows, with their share of any block in hand. Total is zero while unknown.
	Done, Total int
	// Left is zero while unknown.
	Left time.Duration
	// Trouble is a fault that the step is waiting out.
	Trouble string
}

// A reporter is a progress callback that may be nil.
type reporter func(Progress)

func (r reporter) report(p Progress) {
	if r != nil {
		r(p)
	}
}

// timeFor returns how long rows take at a rate, or zero if that is unknown.
func timeFor(rows int, perSecond float64) time.Duration {
	if rows <= 0 || perSecond <= 0 {
		return 0
	}
	return time.Duration(float64(rows) / perSecond * float64(time.Second))
}

// A Summary says what a step did. Fields that do not concern the step are zero.
type Summary struct {
	Rows int `json:"rows"`
	// Rejected counts the rows that keep their place without a score.
	Rejected int `json:"rejected"`
	Blocks   int `json:"blocks"`
	// Unseen counts, by feature, the cells whose label the model does not know, which were taken as missing.
	Unseen map[string]int `json:"unseen_labels,omitempty"`
	// Resumed counts the blocks that an earlier attempt had finished.
	Resumed int `json:"resumed_blocks"`
	// Bytes is the size of the encrypted columns and their evaluation keys.
	Bytes          int64     `json:"bytes,omitempty"`
	Upload         string    `json:"upload,omitempty"`
	DatasetID      string    `json:"dataset_id,omitempty"`
	DatasetCreated time.Time `json:"dataset_created,omitzero"`
	Label          string    `json:"label,omitempty"`
	// Model is the fingerprint of the model that scored. If that was made by [Join], Models holds each one's by name.
	Model  string            `json:"model,omitempty"`
	Models map[string]string `json:"models,omitempty"`
	// Approximate means that scores may differ from the library's by more than rounding. [Score] does not know.
	Approximate bool   `json:"approximate,omitempty"`
	Job         string `json:"job,omitempty"`
	// Reveal is set unless the data owner gets the scores.
	Reveal string `json:"reveal,omitempty"`
	// Unfinished means that the result now waits for the other party: after [Score] for [Assist], and after that for [Score].
	Unfinished bool `json:"unfinished,omitempty"`
}

// readAll reads a file of at most limit bytes.
func readAll(r io.Reader, what string, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(data)) > limit {
		return nil, problem.New(problem.TooLarge, "it has over %d bytes, which is too many for %s", limit, what).Hint("check that this is the right file")
	}
	return data, err
}

func writeAll(w io.Writer, data []byte) (int64, error) {
	n, err := w.Write(data)
	return int64(n), err
}
