package coordinator

import (
	"context"
	"maps"
	"time"

	"hedgerow/jobs"
)

// An ended job's record is stored before its entry, and fixes the entry's name and contents. So whoever
// finds a record that is not marked as booked may append the entry, and the ledger has it exactly once.

// day is how long the leader keeps entries in memory, for the status page.
const day = 24 * time.Hour

// book puts an ended job in the ledger. Nothing forgets or restarts a job until this has succeeded.
func (j *job) book(ctx context.Context) error {
	l := j.leader
	l.mu.Lock()
	entry, booked := j.record.Entry(), j.record.Booked
	l.mu.Unlock()
	if booked {
		return nil
	}
	if err := l.work.Append(ctx, entry); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	j.record.Booked = true
	l.remember(entry)
	return nil
}

// remember adds to the last day's entries. The caller holds mu.
func (l *leader) remember(entries ...jobs.Entry) {
	for _, entry := range entries {
		if entry.Rows > 0 {
			l.recent[entry.Name()] = entry
		}
	}
}

func (l *leader) forgetOldEntries() {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.recent, func(_ string, entry jobs.Entry) bool { return time.Since(entry.Ended) > day })
}

// recallLastDay reads what earlier leaders booked.
func (l *leader) recallLastDay() {
	now := time.Now()
	for _, on := range []time.Time{now.Add(-day), now} {
		entries, err := l.work.EntriesOn(l.ctx, on)
		if err != nil && l.ctx.Err() == nil {
			l.Log.Warn("the status page lacks earlier throughput", "error", err)
		}
		l.mu.Lock()
		l.remember(entries...)
		l.mu.Unlock()
	}
}

func (l *leader) readLedger(request jobs.Request) (reply jobs.Reply, err error) {
	if reply.Entries, err = l.work.Entries(l.ctx, request.Month, request.ID); len(reply.Entries) > 0 {
		reply.Next = reply.Entries[len(reply.Entries)-1].Name()
	}
	return reply, err
}

// charge adds what a worker has spent to its jobs. The caller holds mu.
func (l *leader) charge(spent map[string]jobs.Cost) {
	for id, cost := range spent {
		if j := l.jobs[id]; j != nil && j.record.State == jobs.Running && cost.Bytes >= 0 && cost.CPUSeconds >= 0 {
			j.record.Cost = j.record.Cost.Plus(cost)
			l.metrics.clientBytes.WithLabelValues(j.Client).Add(float64(cost.Bytes))
			l.metrics.clientCPU.WithLabelValues(j.Client).Add(cost.CPUSeconds)
			j.saveSoon()
		}
	}
}

// saveSoon stores the job's progress and cost, with whatever else comes in a thirtieth of a lease. The caller holds mu.
func (j *job) saveSoon() {
	if j.unsaved {
		return
	}
	j.unsaved = true
	j.spawn(func() error {
		if !jobs.Sleep(j.ctx, j.leader.Lease/30) {
			return nil // how it ended is about to be stored
		}
		j.leader.mu.Lock()
		j.unsaved = false
		j.leader.mu.Unlock()
		return j.save(j.ctx, false)
	})
}

// carryOver gives a job that starts what an earlier one with its id has used, so that no row is counted or granted twice.
func (l *leader) carryOver(record *jobs.Record) error {
	record.Cost, record.Started, record.Booked = jobs.Cost{}, time.Time{}, false
	record.Counted, record.Granted = record.RowsDone, record.RowsDone
	l.mu.Lock()
	earlier := l.jobs[record.ID]
	if earlier != nil {
		record.Counted, record.Granted = max(earlier.record.Counted, earlier.record.RowsDone), earlier.record.Granted
	}
	l.mu.Unlock()
	if earlier == nil {
		return nil
	}
	return earlier.book(l.ctx)
}
