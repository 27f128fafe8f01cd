package jobs

import (
	"encoding/json"
	"fmt"
	"time"

	"hedgerow/internal/problem"
)

// The subjects of core NATS. A request to the coordinator goes to APIPrefix and an [Op].
const (
	APIPrefix       = "hedgerow.api."
	ChangedPrefix   = "hedgerow.changed."
	ReportSubject   = "hedgerow.report"
	RollCallSubject = "hedgerow.rollcall"
)

// An Op is something that a client asks of the coordinator. Each may be repeated.
type Op string

const (
	OpSubmit Op = "submit"
	OpList   Op = "list"
	OpShow   Op = "show"
	OpCancel Op = "cancel"
	OpRetry  Op = "retry"
	OpPrune  Op = "prune"
	OpNudge  Op = "nudge"
	OpLedger Op = "ledger"

	OpClients      Op = "clients"
	OpAddClient    Op = "add-client"
	OpUpdateClient Op = "update-client"
	OpRemoveClient Op = "remove-client"
)

// requestVersion rises with each limit that a request can carry, which an older coordinator must refuse and not ignore.
const requestVersion = 3

// A Request carries the arguments of an [Op].
type Request struct {
	Version int `json:"version"`
	// Token stays the same when a client asks again, so that a lost reply starts nothing twice.
	Token string `json:"token"`
	// ID is a job's id or the start of one, or a client's name. A listing continues after it.
	ID        string        `json:"id,omitempty"`
	Model     string        `json:"model,omitempty"`
	Spec      Spec          `json:"spec,omitzero"`
	OlderThan time.Duration `json:"older_than,omitempty"`
	Standing  StandingJob   `json:"standing,omitzero"`
	Change    Change        `json:"change,omitzero"`
	Month     string        `json:"month,omitempty"`
	// Submitter is who sends the request, for the ledger.
	Submitter string `json:"submitter,omitempty"`
}

// Check refuses a request that no client of this release would send.
func (r Request) Check(op Op) error {
	if r.Version < 1 || r.Version > requestVersion {
		return otherRelease("the request", r.Version, requestVersion)
	}
	hasModel := op == OpSubmit || op == OpAddClient || r.Model != ""
	if r.Token == "" || len(r.Token) > digestLength || len(r.Submitter) > maxLocationBytes || hasModel && !isDigest(r.Model, digestLength) {
		return problem.New(problem.BadInput, "the request is malformed").Hint("send it with the hedgerow command")
	}
	return r.Spec.Check()
}

// A Reply answers a [Request].
type Reply struct {
	Jobs    []Status `json:"jobs,omitempty"`
	Failure *Failure `json:"failure,omitempty"`
	// Pending means that the coordinator is still at it, and the client should ask again.
	Pending bool `json:"pending,omitempty"`
	// UploadTo is the work location, if the model has to be put there first.
	UploadTo string `json:"upload_to,omitempty"`
	// More means that there are jobs beyond these.
	More    bool             `json:"more,omitempty"`
	Clients []StandingStatus `json:"clients,omitempty"`
	Entries []Entry          `json:"entries,omitempty"`
	// Next, if set, is the ID that asks for more clients or entries.
	Next string `json:"next,omitempty"`
}

// A TaskID names a task, and the partial sum that it yields.
type TaskID struct {
	Job   string `json:"job"`
	Block int    `json:"block"`
	Part  Part   `json:"part"`
	// Plan and Question are as in [Task].
	Plan     string `json:"plan,omitempty"`
	Question string `json:"question,omitempty"`
}

// key is the task's name in the queue and in storage, where those of different plans must never meet.
func (id TaskID) key() string {
	return id.String() + "_" + Digest([]byte(id.Plan + id.Question))[:idLength]
}

func (id TaskID) String() string {
	if IsLift(id.Part) {
		return fmt.Sprintf("%s/%d_lift%d-%d", id.Job, id.Block, id.Part.Terms.From, id.Part.Terms.To)
	}
	return fmt.Sprintf("%s/%d_%s", id.Job, id.Block, id.Part)
}

// A Task is a message in the queue: one part of one block of a job.
type Task struct {
	Version int  `json:"version"`
	Job     Job  `json:"job"`
	Block   int  `json:"block"`
	Part    Part `json:"part"`
	// Plan is the coordinator's [Scorer.Plan]. Only a worker with the same one may do the task.
	Plan  string    `json:"plan"`
	Work  string    `json:"work"`
	Allow AllowList `json:"allow"`
	// Question, if set, is the id of the block's answered question, which the task is to decide.
	Question string `json:"question,omitempty"`
	// Lease tells a worker that is never idle of a change.
	Lease time.Duration `json:"lease"`
}

// ID names the task.
func (t Task) ID() TaskID { return TaskID{t.Job.ID, t.Block, t.Part, t.Plan, t.Question} }

// An Event is what a worker has to say about its task.
type Event string

const (
	// Idle is the heartbeat of a worker with no task.
	Idle    Event = "idle"
	Started Event = "started"
	// Working is the heartbeat of a worker with a task.
	Working Event = "working"
	// Stored means that the partial sum is in storage.
	Stored Event = "stored"
	// Stopped means that the attempt ended without a sum: with a failure, or when told to.
	Stopped Event = "stopped"
)

// A Worker describes itself in each report.
type Worker struct {
	ID      string `json:"id"`
	Threads int    `json:"threads"`
	Memory  int64  `json:"memory"`
	// Leaving is true once it takes no more tasks.
	Leaving bool `json:"leaving,omitempty"`
}

// A Report goes from a worker to the coordinator, which answers with a [Directive].
type Report struct {
	Worker  Worker   `json:"worker"`
	Event   Event    `json:"event"`
	Task    TaskID   `json:"task,omitzero"`
	Share   float64  `json:"share,omitempty"`
	Failure *Failure `json:"failure,omitempty"`
	// OtherPlan means that the worker stopped because its plan is not the task's.
	OtherPlan bool `json:"other_plan,omitempty"`
	// Waiting is as in [Resources], and Answered is true if its namesake there was called since the last report.
	Waiting  string `json:"waiting,omitempty"`
	Answered bool   `json:"answered,omitempty"`
	// Spent holds, by job, the cost of the attempts that no earlier report brought to a coordinator.
	Spent map[string]Cost `json:"spent,omitempty"`
}

// A Directive answers a [Report].
type Directive struct {
	// Drop means that the task is no longer wanted: its job has ended, or another worker did it.
	Drop bool `json:"drop,omitempty"`
	// Yield means that the task, which only waits, should make way for other jobs and come back later.
	Yield bool `json:"yield,omitempty"`
	// Pass means that this worker cannot do the job's tasks, and should hand this one to a worker that can.
	Pass bool `json:"pass,omitempty"`
}

// Encode serialises a message. None holds a value that JSON cannot.
func Encode[T Request | Reply | Task | Report | Directive](message T) []byte {
	data, _ := json.Marshal(message)
	return data
}

// RetryDelay is the pause after so many failures in a row: a thirtieth of the lease, doubling up to half of it.
func RetryDelay(lease time.Duration, failures int) time.Duration {
	return min(lease/30<<min(max(failures-1, 0), 4), lease/2)
}
