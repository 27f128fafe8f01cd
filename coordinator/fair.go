package coordinator

import (
	"cmp"

	"golang.org/x/sync/semaphore"
)

// turnsPerFairTurn: of so many tasks, one is given out without regard to priority, so that no backlog stops another job.
const turnsPerFairTurn = 8

// An account is what workers are shared among: all of one client's jobs, or a single job that has no client.
type account struct {
	// outstanding adds up its jobs', and lastTurn is the leader's count of turns when it last had a task queued.
	outstanding, lastTurn int
	// resuming lets it have only one of the leader's places for opening stored jobs, however slow its datasets are to read.
	resuming *semaphore.Weighted
}

// accountOf returns a client's account, or a new one for "". The caller holds mu.
func (l *leader) accountOf(client string) *account {
	a := l.accounts[client]
	if a == nil {
		a = &account{resuming: semaphore.NewWeighted(1)}
	}
	if client != "" {
		l.accounts[client] = a
	}
	return a
}

// nextJob returns the job that should get the next worker, or nil if none wants one. It is the one of
// the highest priority; then of the account with the fewest tasks; then the job with the fewest.
func (l *leader) nextJob(window int) (next *job) {
	for _, j := range l.active {
		j.account.outstanding = 0
	}
	for _, j := range l.active {
		j.account.outstanding += j.outstanding()
	}
	byPriority := (l.turns+1)%turnsPerFairTurn != 0
	for _, j := range l.active {
		if j.wantsWorker(window) && (next == nil || j.comesBefore(next, byPriority)) {
			next = j
		}
	}
	return next
}

func (j *job) comesBefore(other *job, byPriority bool) bool {
	if mine, theirs := j.priority(), other.priority(); byPriority && mine != theirs {
		return mine > theirs
	}
	return cmp.Or(
		cmp.Compare(j.account.outstanding, other.account.outstanding),
		cmp.Compare(j.account.lastTurn, other.account.lastTurn),
		cmp.Compare(j.outstanding(), other.outstanding()),
	) < 0
}

// priority takes the client's as it is now, so that a change applies to running jobs.
func (j *job) priority() int {
	if c := j.leader.clients[j.Client]; c != nil {
		return j.Priority + c.record.Priority
	}
	return j.Priority
}
