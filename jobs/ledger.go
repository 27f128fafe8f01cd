package jobs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"hedgerow/internal/problem"
	"hedgerow/storage"
)

const (
	// LedgerVersion is that of an [Entry].
	LedgerVersion = 1
	// MonthLayout spells a month, which like a day is in UTC.
	MonthLayout = "2006-01"
	// A page of entries stays well under NATS's megabyte.
	pageEntries, pageBytes = 500, 512 << 10
)

// Cost is what workers spent on a job, in attempts that failed too.
type Cost struct {
	// Bytes counts what they read of the dataset.
	Bytes      int64   `json:"bytes"`
	CPUSeconds float64 `json:"cpu_seconds"`
}

// Plus adds two costs.
func (c Cost) Plus(other Cost) Cost {
	return Cost{c.Bytes + other.Bytes, c.CPUSeconds + other.CPUSeconds}
}

// An Entry is the ledger's account of a job, from when it was submitted or retried until it ended.
type Entry struct {
	Version   int    `json:"version"`
	Job       string `json:"job"`
	Client    string `json:"client"`
	Submitter string `json:"submitter"`
	Dataset   string `json:"dataset"`
	DatasetID string `json:"dataset_id"`
	Result    string `json:"result"`
	// Model is the model's fingerprint.
	Model string `json:"model"`
	Label string `json:"label"`
	// Rows counts those that reached the result, less any that an earlier entry has.
	Rows int `json:"rows"`
	Cost
	Outcome State `json:"outcome"`
	// Cause is why the job failed.
	Cause     string    `json:"cause,omitempty"`
	Submitted time.Time `json:"submitted"`
	// Started is when a worker first took it up, if any did.
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended"`
}

// Entry describes an ended job. The same record always gives the same entry.
func (r Record) Entry() Entry {
	e := Entry{
		Version: LedgerVersion, Job: r.ID, Client: r.Client, Submitter: r.Submitter, Dataset: r.Dataset, DatasetID: r.DatasetID,
		Result: r.Result, Model: r.ModelName(), Label: r.Label, Rows: r.Uncounted(), Cost: r.Cost,
		Outcome: r.State, Submitted: r.Submitted, Started: r.Started, Ended: r.Ended,
	}
	if r.State == Failed && r.Failure != nil {
		e.Cause = r.Failure.Message
	}
	return e
}

// Uncounted is how many of the result's rows no earlier entry has.
func (r Record) Uncounted() int { return max(r.RowsDone-r.Counted, 0) }

func ledgerDay(t time.Time) string { return ledgerFolder + "/" + t.UTC().Format(MonthLayout+"/02") }

// Name is the entry's place in the work location. Names sort by when their jobs ended.
func (e Entry) Name() string {
	return fmt.Sprintf("%s/%s-%s", ledgerDay(e.Ended), e.Ended.UTC().Format("150405.000000000"), e.Job)
}

// Append adds an entry to the ledger, unless it is there. Nothing changes or removes one.
func (w Work) Append(ctx context.Context, e Entry) error {
	contents, err := json.Marshal(e)
	if err == nil {
		err = w.store.Create(ctx, e.Name(), encodeWorkFile(e.Name(), contents))
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// EntriesOn reads the entries of one day.
func (w Work) EntriesOn(ctx context.Context, day time.Time) ([]Entry, error) {
	objects, err := w.store.List(ctx, ledgerDay(day))
	if err != nil {
		return nil, err
	}
	return w.readEntries(ctx, objects)
}

// Entries reads a page of the ledger, or of one month of it: the entries whose names follow after. The last page is empty.
func (w Work) Entries(ctx context.Context, month, after string) ([]Entry, error) {
	months, err := storage.Browse(ctx, w.store, ledgerFolder)
	if err != nil {
		return nil, err
	}
	for _, name := range months.Folders {
		folder := ledgerFolder + "/" + name
		if month != "" && name != month || folder < path.Dir(path.Dir(after)) {
			continue
		}
		days, err := storage.Browse(ctx, w.store, folder)
		if err != nil {
			return nil, err
		}
		for _, day := range slices.DeleteFunc(days.Folders, func(day string) bool { return folder+"/"+day < path.Dir(after) }) {
			objects, err := w.store.List(ctx, folder+"/"+day)
			if err != nil {
				return nil, err
			}
			objects = slices.DeleteFunc(objects, func(o storage.Object) bool { return o.Name <= after || path.Base(o.Name)[0] == '.' })
			if len(objects) > 0 {
				return w.readEntries(ctx, firstPage(objects))
			}
		}
	}
	return nil, nil
}

func firstPage(objects []storage.Object) []storage.Object {
	count := 1
	for size := objects[0].Size; count < min(len(objects), pageEntries) && size < pageBytes; count++ {
		size += objects[count].Size
	}
	return objects[:count]
}

// readEntries fails on an entry that it cannot read, since a sum without it would be wrong.
func (w Work) readEntries(ctx context.Context, objects []storage.Object) ([]Entry, error) {
	files, unreadable, err := readObjects[Entry](ctx, w, objects)
	if err != nil {
		return nil, err
	}
	if len(unreadable) > 0 {
		return nil, problem.New(problem.KindOf(unreadable[0]), "the ledger cannot be read: %w", unreadable[0]).
			Hint("restore that file from a backup, or read it with the release that wrote it; --month reads other months")
	}
	entries := slices.SortedFunc(maps.Values(files), func(a, b Entry) int { return strings.Compare(a.Name(), b.Name()) })
	for _, e := range entries {
		if e.Version != LedgerVersion {
			return nil, otherRelease("the ledger's entry "+e.Name(), e.Version, LedgerVersion)
		}
	}
	return entries, nil
}

// Ledger returns the entries of a month such as 2027-01, or of all if it is "", in the order that their jobs ended.
func (c *Client) Ledger(ctx context.Context, month string) ([]Entry, error) {
	if _, err := time.Parse(MonthLayout, month); err != nil && month != "" {
		return nil, problem.New(problem.Usage, "%.40q is not a month", month).Hint("write it as 2027-01")
	}
	all := []Entry{}
	err := c.eachPage(ctx, OpLedger, Request{Month: month}, func(reply Reply) { all = append(all, reply.Entries...) })
	return all, err
}
