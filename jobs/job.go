// Package jobs holds what a submitter, the coordinator and the workers share:
// the records in storage, the messages on NATS and the queue.
//
// Start with [Endpoint.Connect] and [NewClient]. Storage holds the truth, so
// any message may be lost or repeated, and the queue can be built again.
package jobs

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"hedgerow/internal/problem"
)

// Version is that of the work files and of tasks.
const Version = 1

// Limits on what a submitter may send.
const (
	maxModelBytes    = 1 << 30
	maxLabelBytes    = 256
	maxLocationBytes = 1024
	maxFailureBytes  = 1024
)

var (
	// ErrCancelled is the outcome of a job that someone cancelled.
	ErrCancelled = errors.New("the job was cancelled")
	// ErrUnreachable means that NATS or the coordinator did not answer in time.
	ErrUnreachable = errors.New("the cluster does not answer")
)

// A Spec says what to score and where the result goes.
type Spec struct {
	// Dataset and Result are absolute paths or s3:// URLs.
	Dataset string `json:"dataset"`
	Result  string `json:"result"`
	Label   string `json:"label,omitempty"`
	Backend string `json:"backend,omitempty"`
	// Follow starts on a dataset that is still being written.
	Follow bool `json:"follow,omitempty"`
	// DeleteDataset removes the dataset once the result is complete.
	DeleteDataset bool `json:"delete_dataset,omitempty"`
	// MaxRows, unless it is zero, refuses a dataset that declares more rows.
	MaxRows int `json:"max_rows,omitempty"`
	// Client, if set, names the registered client whose quota, share of workers and account the job uses.
	Client string `json:"client,omitempty"`
	// Priority puts the job before those that have a lower one.
	Priority int `json:"priority,omitempty"`
}

// Check refuses a number that is out of bounds, and text that is too long to travel in a small message.
func (s Spec) Check() error {
	switch {
	case s.Priority < -MaxPriority || s.Priority > MaxPriority:
		return problem.New(problem.Usage, "--priority is %d", s.Priority).Hint("give a number from %d to %d", -MaxPriority, MaxPriority)
	case s.MaxRows < 0:
		return problem.New(problem.Usage, "--max-rows is negative").Hint("give a number of rows, or 0 for no limit")
	case max(len(s.Label), len(s.Backend)) > maxLabelBytes:
		return problem.New(problem.TooLarge, "the label is over %d bytes long", maxLabelBytes).Hint("shorten it")
	case max(len(s.Dataset), len(s.Result)) > maxLocationBytes:
		return problem.New(problem.TooLarge, "a location is over %d bytes long", maxLocationBytes).Hint("choose a shorter one")
	case s.Client != "":
		return checkClientName(s.Client)
	}
	return nil
}

// A Job is a spec bound to one model and one dataset.
type Job struct {
	ID string `json:"id"`
	// Model is the SHA-256 of the model as it was submitted, which may be with terms.
	Model string `json:"model"`
	// Fingerprint is the model's own, which people see. A job of the first version has none.
	Fingerprint string `json:"model_fingerprint,omitempty"`
	// DatasetID is empty until an [Unbound] job has opened its dataset.
	DatasetID string `json:"dataset_id"`
	Spec
}

const (
	digestLength      = 2 * sha256.Size
	idLength          = 20
	fingerprintLength = 16
)

func isDigest(text string, length int) bool {
	return len(text) == length && strings.Trim(text, "0123456789abcdef") == ""
}

// Identify derives the job's id. The same scoring always gets the same id, so
// it resumes, and any other gets its own, so their work never mixes.
func Identify(model, datasetID string, spec Spec) Job {
	id := Digest(fmt.Appendf(nil, "%q %q %q %q", model, datasetID, spec.Result, spec.Label))[:idLength]
	return Job{ID: id, Model: model, DatasetID: datasetID, Spec: spec}
}

// Unbound describes a job whose dataset has yet to be read, so that its id comes from the request's token.
func Unbound(model, token string, spec Spec) Job {
	job := Identify(model, "awaited by "+token, spec)
	job.DatasetID = ""
	return job
}

// ModelName is the model's fingerprint.
func (j Job) ModelName() string { return cmp.Or(j.Fingerprint, ShortDigest(j.Model)) }

// ShortDigest shortens a model's SHA-256 to the fingerprint that people see.
func ShortDigest(digest string) string { return digest[:min(len(digest), fingerprintLength)] }

// Digest is the SHA-256 of data, in hexadecimal.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// CheckDataset refuses a dataset that has replaced the job's own.
func (j Job) CheckDataset(id string) error {
	if id != j.DatasetID {
		return problem.New(problem.Mismatch, "%s held dataset %s when the job began, and now holds %s", j.Dataset, j.DatasetID, id).
			Hint("give each upload its own location, and score the new dataset into a new result")
	}
	return nil
}

// CountRows adds up the rows of some blocks.
func CountRows(blocks []Block) (rows int) {
	for _, block := range blocks {
		rows += block.Rows
	}
	return rows
}

// CheckRows refuses more rows than the job may score.
func (j Job) CheckRows(blocks []Block) error {
	if rows := CountRows(blocks); j.MaxRows > 0 && rows > j.MaxRows {
		return problem.New(problem.TooLarge, "the dataset %s declares %d rows, and --max-rows allows %d", j.Dataset, rows, j.MaxRows).
			Hint("ask the data owner for fewer rows, or raise --max-rows")
	}
	return nil
}

// Rewritten refuses a block whose rows have changed since they were counted.
func Rewritten(dataset string, block int) error {
	return problem.New(problem.Mismatch, "block %d of the dataset %s was rewritten with other rows after it had landed", block, dataset).
		Hint("leave a dataset as it is once it is uploaded, and give other rows a location of their own")
}

// A State is a stage of a job's life.
type State string

const (
	Running   State = "running"
	Done      State = "done"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)

// Status is a job with its progress.
type Status struct {
	Job
	// Submitter is who last started the job, in their own words.
	Submitter string    `json:"submitter,omitempty"`
	State     State     `json:"state"`
	Submitted time.Time `json:"submitted"`
	Ended     time.Time `json:"ended,omitzero"`
	// Failure is why the job failed or, if it is done, why its dataset was not deleted.
	Failure *Failure `json:"failure,omitempty"`
	// Trouble is what a running job is riding out, or what an ended one left behind.
	Trouble string `json:"trouble,omitempty"`
	// Closed is true once Rows and Blocks are final.
	Closed     bool `json:"closed"`
	Rows       int  `json:"rows"`
	RowsDone   int  `json:"rows_done"`
	Blocks     int  `json:"blocks"`
	BlocksDone int  `json:"blocks_done"`
	// BlocksWaiting counts those whose question the data owner has yet to answer.
	BlocksWaiting int `json:"blocks_waiting,omitempty"`
	// Asked is true once the result holds a question.
	Asked bool `json:"asked,omitempty"`
	// Tasks counts one for each block that has not been split yet.
	Tasks     int `json:"tasks"`
	TasksDone int `json:"tasks_done"`
	// Lifts counts the thin ciphertexts that the job reads, if its dataset is thin. Their tasks are among Tasks.
	Lifts     int `json:"lifts,omitempty"`
	LiftsDone int `json:"lifts_done,omitempty"`
	// Workers counts those in the cluster, while the job runs.
	Workers int `json:"workers"`
	// Share runs from 0 to 1, and includes unfinished tasks.
	Share         float64 `json:"share"`
	RowsPerSecond float64 `json:"rows_per_second"`
}

// TimeLeft estimates the time to finish the rows that have landed. It is zero if unknown.
func (s Status) TimeLeft() time.Duration {
	if s.State != Running || s.RowsPerSecond <= 0 {
		return 0
	}
	const year = 365 * 24 * 60 * 60
	return time.Duration(min((1-s.Share)*float64(s.Rows)/s.RowsPerSecond, year) * float64(time.Second))
}

// Err is why the job ended without doing all that it was asked to, or nil.
func (s Status) Err() error {
	switch {
	case s.State == Cancelled:
		return ErrCancelled
	case s.Failure != nil:
		return s.Failure.Err()
	}
	return nil
}

// A Failure is an error in a form that can be sent and stored.
type Failure struct {
	Message string `json:"message"`
	// Kind is set if a person must act.
	Kind problem.Kind `json:"kind,omitempty"`
	Hint string       `json:"hint,omitempty"`
	// Outage is true if storage failed, rather than the work.
	Outage bool `json:"outage,omitempty"`
}

// FailureOf describes err, which is not nil.
func FailureOf(err error) *Failure {
	_, down := errors.AsType[outage](err)
	kind := problem.KindOf(err)
	return &Failure{Message: clip(err.Error()), Kind: kind, Hint: clip(problem.HintOf(err)), Outage: down && kind == ""}
}

func clip(text string) string {
	if len(text) <= maxFailureBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxFailureBytes], "") + "…"
}

// Err turns the failure back into an error, with its kind and hint.
func (f *Failure) Err() error {
	if f.Kind == "" {
		return errors.New(f.Message)
	}
	return problem.New(f.Kind, "%s", f.Message).Hint("%s", f.Hint)
}

// CheckVersion refuses a record or message from another release.
func CheckVersion(what string, version int) error {
	if version != Version {
		return otherRelease(what, version, Version)
	}
	return nil
}

func otherRelease(what string, version, known int) error {
	return problem.New(problem.Unsupported, "%s has format version %d, and this hedgerow knows version %d", what, version, known).
		Hint("use the same release of hedgerow throughout the cluster")
}
