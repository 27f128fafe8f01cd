package coordinator

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/singleflight"

	"hedgerow/internal/problem"
	"hedgerow/jobs"
)

const (
	// pendingAfter is how long a request may go without any reply.
	pendingAfter = time.Second
	// pageSize keeps a reply under NATS's megabyte, even if every byte of text needs escaping.
	pageSize = 25
)

func (l *leader) onRequest(message *nats.Msg) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.spawn(func() {
		op := jobs.Op(strings.TrimPrefix(message.Subject, jobs.APIPrefix))
		var request jobs.Request
		_ = json.Unmarshal(message.Data, &request) // Check refuses what is left of a malformed one
		reply := jobs.Reply{Pending: true}
		select {
		case result := <-l.begin(op, request):
			if reply, _ = result.Val.(jobs.Reply); result.Err != nil {
				reply = jobs.Reply{Failure: jobs.FailureOf(result.Err)}
			}
		case <-time.After(pendingAfter):
		case <-l.ctx.Done():
		}
		if l.leads() {
			_ = message.Respond(jobs.Encode(reply)) // the client asks again
		}
	})
}

// begin starts on a request, or joins the work on an earlier copy of it.
func (l *leader) begin(op jobs.Op, request jobs.Request) <-chan singleflight.Result {
	return l.requests.DoChan(string(op)+" "+request.Token, func() (any, error) {
		var reply jobs.Reply
		done := make(chan error, 1)
		l.mu.Lock()
		if l.closed {
			done <- errLapsed
		}
		l.spawn(func() {
			done <- jobs.Contain(func() (err error) {
				reply, err = l.answer(op, request)
				return err
			})
		})
		l.mu.Unlock()
		err := <-done
		return reply, err
	})
}

func (l *leader) answer(op jobs.Op, request jobs.Request) (jobs.Reply, error) {
	if err := request.Check(op); err != nil {
		return jobs.Reply{}, err
	}
	if !l.leads() {
		return jobs.Reply{}, errLapsed
	}
	switch op {
	case jobs.OpSubmit:
		return l.submit(request)
	case jobs.OpList:
		return l.list(request.ID), nil
	case jobs.OpPrune:
		return l.prune(request.OlderThan)
	case jobs.OpLedger:
		return l.readLedger(request)
	case jobs.OpClients:
		return l.listClients(request.ID), nil
	case jobs.OpAddClient:
		return l.addClient(request)
	case jobs.OpUpdateClient:
		return l.updateClient(request)
	case jobs.OpRemoveClient:
		return l.removeClient(request)
	}
	j, err := l.find(request.ID)
	if err != nil {
		return jobs.Reply{}, err
	}
	switch op {
	case jobs.OpShow:
		return j.reply(), nil
	case jobs.OpNudge:
		jobs.Signal(j.nudged)
		return jobs.Reply{}, nil
	case jobs.OpCancel:
		return j.cancel()
	case jobs.OpRetry:
		return l.retry(j, request)
	}
	return jobs.Reply{}, problem.New(problem.Unsupported, "the coordinator does not know the request %.40q", op).
		Hint("use the same release of hedgerow throughout the cluster")
}

func (j *job) reply() jobs.Reply {
	j.leader.mu.Lock()
	defer j.leader.mu.Unlock()
	return jobs.Reply{Jobs: []jobs.Status{j.status()}}
}

// find takes an id, or the start of exactly one.
func (l *leader) find(id string) (*job, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if j := l.jobs[id]; j != nil {
		return j, nil
	}
	var matches []*job
	for _, j := range l.jobs {
		if id != "" && strings.HasPrefix(j.ID, id) {
			matches = append(matches, j)
		}
	}
	switch len(matches) {
	case 0:
		return nil, problem.New(problem.BadInput, "there is no job %.40q", id).Hint("see `hedgerow jobs list`")
	case 1:
		return matches[0], nil
	}
	return nil, problem.New(problem.BadInput, "%d jobs begin with %q", len(matches), id).Hint("give more of the id")
}

func (l *leader) list(after string) (reply jobs.Reply) {
	l.mu.Lock()
	defer l.mu.Unlock()
	ids := slices.DeleteFunc(slices.Collect(maps.Keys(l.jobs)), func(id string) bool { return id <= after })
	slices.Sort(ids)
	for _, id := range ids[:min(len(ids), pageSize)] {
		reply.Jobs = append(reply.Jobs, l.jobs[id].status())
	}
	reply.More = len(ids) > pageSize
	return reply
}

// awaitSettled returns once the job has ended and been cleaned up.
func (j *job) awaitSettled() error {
	select {
	case <-j.settled:
		return nil
	case <-j.leader.ctx.Done():
		return errLapsed
	}
}

// cancel answers only when the outcome is stored, so that no later leader resumes the job.
func (j *job) cancel() (jobs.Reply, error) {
	if !j.isSettled() {
		j.stop(jobs.ErrCancelled)
	}
	if err := j.awaitSettled(); err != nil {
		return jobs.Reply{}, err
	}
	reply := j.reply()
	if state := reply.Jobs[0].State; state != jobs.Cancelled {
		return reply, problem.New(problem.BadInput, "job %s has already ended: it is %s", j.ID, state).Hint("there is nothing to cancel")
	}
	return reply, nil
}

// prune forgets a page of ended jobs. With the last page, it sweeps up after killed processes.
func (l *leader) prune(olderThan time.Duration) (reply jobs.Reply, err error) {
	l.admission.Lock()
	defer l.admission.Unlock()
	var ended []*job
	l.mu.Lock()
	for _, j := range l.jobs {
		if j.isSettled() && time.Since(j.record.Ended) >= olderThan && len(reply.Jobs) < pageSize {
			ended, reply.Jobs = append(ended, j), append(reply.Jobs, j.status())
		}
	}
	l.mu.Unlock()
	for _, j := range ended {
		if err := j.book(l.ctx); err != nil {
			return jobs.Reply{}, err
		}
		if err := l.work.DeleteRecord(l.ctx, j.ID); err != nil {
			return jobs.Reply{}, err
		}
		l.mu.Lock()
		delete(l.jobs, j.ID)
		l.mu.Unlock()
	}
	if reply.More = len(reply.Jobs) == pageSize; reply.More {
		return reply, nil
	}
	if err := l.sweepLifts(); err != nil {
		return reply, err
	}
	return reply, l.work.Sweep(l.ctx, func(id string) bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		j := l.jobs[id]
		return !l.leads() || j != nil && (!j.isSettled() || j.record.State != jobs.Done)
	})
}
