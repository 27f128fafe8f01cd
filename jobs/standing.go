package jobs

import (
	"maps"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"hedgerow/internal/problem"
)

const (
	// MaxPriority bounds a priority on both sides of zero.
	MaxPriority  = 100
	maxNameBytes = 128
)

// A StandingJob has the coordinator score every dataset that one client of the service lands.
type StandingJob struct {
	// Client is the client's name.
	Client string `json:"client"`
	// The dataset at Datasets/NAME is scored into Results/NAME.
	Datasets string `json:"datasets"`
	Results  string `json:"results"`
	// Model and Fingerprint are as in a [Job].
	Model       string `json:"model"`
	Fingerprint string `json:"model_fingerprint"`
	Label       string `json:"label,omitempty"`
	// Priority is added to that of each of the client's jobs.
	Priority int `json:"priority"`
	// DailyRows, unless it is zero, is the quota: how many rows may start to be scored in one day, in UTC.
	DailyRows     int  `json:"daily_rows"`
	DeleteDataset bool `json:"delete_dataset"`
	// Paused lets the jobs that are under way finish, and starts no other.
	Paused bool `json:"paused"`
}

// Spec describes the job for the dataset of a name.
func (s StandingJob) Spec(dataset string) Spec {
	return Spec{Client: s.Client, Dataset: s.Datasets + "/" + dataset, Result: s.Results + "/" + dataset, Label: s.Label, DeleteDataset: s.DeleteDataset}
}

// Check refuses a name or a setting that is out of bounds.
func (s StandingJob) Check() error {
	if s.DailyRows < 0 {
		return problem.New(problem.Usage, "--daily-rows is negative").Hint("give a number of rows, or 0 for no quota")
	}
	if err := checkClientName(s.Client); err != nil {
		return err
	}
	return Spec{Dataset: s.Datasets, Result: s.Results, Label: s.Label, Priority: s.Priority}.Check()
}

func checkClientName(name string) error {
	hidden := func(r rune) bool { return !unicode.IsGraphic(r) }
	if name == "" || len(name) > maxNameBytes || !utf8.ValidString(name) || strings.TrimSpace(name) != name || strings.ContainsFunc(name, hidden) {
		return problem.New(problem.Usage, "%.40q cannot be a client's name", name).
			Hint("use 1 to %d bytes of printable text, with no space at either end", maxNameBytes)
	}
	return nil
}

// A Change holds the settings of a [StandingJob] that are to change. The rest are nil.
type Change struct {
	Label         *string `json:"label,omitempty"`
	Priority      *int    `json:"priority,omitempty"`
	DailyRows     *int    `json:"daily_rows,omitempty"`
	DeleteDataset *bool   `json:"delete_dataset,omitempty"`
	Paused        *bool   `json:"paused,omitempty"`
}

// Apply makes the change.
func (c Change) Apply(s *StandingJob) {
	assign(&s.Label, c.Label)
	assign(&s.Priority, c.Priority)
	assign(&s.DailyRows, c.DailyRows)
	assign(&s.DeleteDataset, c.DeleteDataset)
	assign(&s.Paused, c.Paused)
}

func assign[T any](setting, value *T) {
	if value != nil {
		*setting = *value
	}
}

// StandingStatus is a standing job with what it is doing.
type StandingStatus struct {
	StandingJob
	// RowsToday counts against the quota.
	RowsToday int `json:"rows_today"`
	// Running counts the client's unfinished jobs, and Waiting the datasets that have landed and have no job yet.
	Running int `json:"running"`
	Waiting int `json:"waiting"`
	// Trouble is why its datasets cannot be found or started.
	Trouble string `json:"trouble,omitempty"`
}

// A Registration is a standing job as storage keeps it.
type Registration struct {
	StandingJob
	// Submitter last gave it a model, and Token is that of the request which added it.
	Submitter string `json:"submitter"`
	Token     string `json:"token"`
	Quota     Quota  `json:"quota"`
}

// A Quota holds the rows that a client's jobs were granted on one day. A grant is stored before
// its rows are scored and is never given back, so no fault lets a client have more.
type Quota struct {
	Day    string           `json:"day"`
	Grants map[string]grant `json:"grants"`
}

// A grant covers a job's rows from one count up to another, so asking again after a crash costs nothing.
type grant struct {
	From int `json:"from"`
	To   int `json:"to"`
}

func dayOf(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// Used counts the rows granted on the day of now. A clock that is set back finds the later day's.
func (q Quota) Used(now time.Time) (rows int) {
	if q.Day >= dayOf(now) {
		for _, g := range q.Grants {
			rows += g.To - g.From
		}
	}
	return rows
}

// Grant returns the quota once a job's rows have risen from had to want, and whether that is within limit. Zero is no limit.
func (q Quota) Grant(job string, had, want, limit int, now time.Time) (_ Quota, fits bool) {
	next := Quota{Day: max(q.Day, dayOf(now)), Grants: map[string]grant{}}
	if next.Day == q.Day {
		maps.Copy(next.Grants, q.Grants)
	}
	g, again := next.Grants[job]
	if !again {
		g.From = had
	}
	next.Grants[job] = grant{g.From, max(g.To, want)}
	return next, limit == 0 || next.Used(now) <= limit
}

// A Sighting records that a client's dataset was given a job. It outlives the job, so that nothing is scored twice.
type Sighting struct {
	Dataset string `json:"dataset"`
	Job     string `json:"job"`
	Token   string `json:"token"`
	// Header and Files are digests of the sizes and times of the dataset's header, and of all its objects.
	Header string `json:"header"`
	Files  string `json:"files"`
	// Model and DailyRows are what the client had then.
	Model     string `json:"model"`
	DailyRows int    `json:"daily_rows"`
}
