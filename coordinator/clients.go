package coordinator

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"hedgerow/internal/problem"
	"hedgerow/jobs"
	"hedgerow/storage"
)

// maxClients bounds the standing jobs, each of which polls storage.
const maxClients = 1000

// A client is a customer of the service, known by its standing job.
type client struct {
	leader *leader
	name   string
	// ctx ends when the client is removed, and watching is closed once its watcher has stopped.
	ctx      context.Context
	stop     context.CancelFunc
	watching chan struct{}
	// wake has the watcher look at once.
	wake chan struct{}
	// saving is held from reading the registration until its change is stored.
	saving sync.Mutex

	// The leader's mu guards the rest.
	record  jobs.Registration
	waiting int
	trouble string
}

// enrol takes up a stored registration. The caller holds mu.
func (l *leader) enrol(record jobs.Registration) *client {
	c := &client{leader: l, name: record.Client, record: record, wake: make(chan struct{}, 1), watching: make(chan struct{})}
	c.ctx, c.stop = context.WithCancel(l.ctx)
	l.clients[c.name] = c
	l.metrics.expect(c.name)
	l.spawn(c.watch)
	return c
}

func (l *leader) findClient(name string) (*client, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if c := l.clients[name]; c != nil {
		return c, nil
	}
	return nil, noClient(name)
}

func noClient(name string) error {
	return problem.New(problem.BadInput, "there is no client %.140q", name).Hint("see `hedgerow clients list`, or register it with `hedgerow clients add`")
}

func (c *client) registration() jobs.Registration {
	c.leader.mu.Lock()
	defer c.leader.mu.Unlock()
	return c.record
}

// change stores an edit of the registration, unless edit declines or fails.
func (c *client) change(edit func(*jobs.Registration) (keep bool, err error)) error {
	c.saving.Lock()
	defer c.saving.Unlock()
	l, record := c.leader, c.registration()
	if !l.leads() {
		return errLapsed
	}
	if c.ctx.Err() != nil {
		return noClient(c.name)
	}
	if keep, err := edit(&record); !keep || err != nil {
		return err
	}
	if err := l.work.PutRegistration(l.ctx, record); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	c.record = record
	return nil
}

// unfinished lists the client's jobs that want workers. The caller holds mu.
func (c *client) unfinished() []*job {
	return slices.DeleteFunc(slices.Clone(c.leader.active), func(j *job) bool { return j.Client != c.name })
}

// status is called with mu held.
func (c *client) status() jobs.StandingStatus {
	return jobs.StandingStatus{
		StandingJob: c.record.StandingJob, RowsToday: c.record.Quota.Used(time.Now()),
		Running: len(c.unfinished()), Waiting: c.waiting, Trouble: c.trouble,
	}
}

func (c *client) reply() jobs.Reply {
	c.leader.mu.Lock()
	defer c.leader.mu.Unlock()
	return jobs.Reply{Clients: []jobs.StandingStatus{c.status()}}
}

// clientStatuses gives up to limit clients, in order, whose names follow after. The caller holds mu.
func (l *leader) clientStatuses(after string, limit int) (all []jobs.StandingStatus) {
	for _, name := range slices.Sorted(maps.Keys(l.clients)) {
		if name > after && len(all) < limit {
			all = append(all, l.clients[name].status())
		}
	}
	return all
}

func (l *leader) listClients(after string) (reply jobs.Reply) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if reply.Clients = l.clientStatuses(after, pageSize); len(reply.Clients) == pageSize {
		reply.Next = reply.Clients[pageSize-1].Client
	}
	return reply
}

func (l *leader) addClient(request jobs.Request) (jobs.Reply, error) {
	l.registering.Lock()
	defer l.registering.Unlock()
	record := jobs.Registration{StandingJob: request.Standing, Submitter: request.Submitter, Token: request.Token}
	if c, _ := l.findClient(record.Client); c != nil && c.registration().Token == request.Token {
		return c.reply(), nil
	}
	locations, err := jobs.AllowList{record.Datasets, record.Results}.Absolute()
	if err != nil {
		return jobs.Reply{}, err
	}
	record.Datasets, record.Results, record.Model = locations[0], locations[1], request.Model
	if err := l.admitClient(record.StandingJob); err != nil {
		return jobs.Reply{}, err
	}
	return l.withUpload(request, func(model []byte) (jobs.Reply, error) {
		record.Fingerprint = l.Engine.Fingerprint(model)
		if err := l.work.PutClientModel(l.ctx, record.StandingJob, model); err != nil {
			return jobs.Reply{}, err
		}
		if !l.leads() {
			return jobs.Reply{}, errLapsed
		}
		if err := l.work.PutRegistration(l.ctx, record); err != nil {
			return jobs.Reply{}, err
		}
		l.logClient("client added", record.StandingJob, request)
		l.mu.Lock()
		defer l.mu.Unlock()
		return jobs.Reply{Clients: []jobs.StandingStatus{l.enrol(record).status()}}, nil
	})
}

// admitClient refuses a standing job that would let one client's data meet another's, or the models.
func (l *leader) admitClient(s jobs.StandingJob) error {
	if err := s.Check(); err != nil {
		return err
	}
	if err := l.Allow.Admit(jobs.Spec{Dataset: s.Datasets, Result: s.Results}, l.work.Location()); err != nil {
		return err
	}
	l.mu.Lock()
	others, taken := l.clientStatuses("", maxClients), l.clients[s.Client] != nil
	l.mu.Unlock()
	if taken {
		return problem.New(problem.Exists, "there is already a client %q", s.Client).Hint("change it with `hedgerow clients update`, or remove it first")
	}
	if len(others) == maxClients {
		return problem.New(problem.TooLarge, "the cluster has %d clients, which is its limit", maxClients).Hint("remove one, or start another cluster")
	}
	for _, other := range others {
		for _, location := range []string{s.Datasets, s.Results} {
			if storage.Overlap(location, other.Datasets) || storage.Overlap(location, other.Results) {
				return problem.New(problem.Exists, "%s overlaps a location of the client %q", location, other.Client).Hint("give each client prefixes of its own")
			}
		}
	}
	return nil
}

func (l *leader) updateClient(request jobs.Request) (jobs.Reply, error) {
	l.registering.Lock()
	defer l.registering.Unlock()
	c, err := l.findClient(request.ID)
	if err != nil {
		return jobs.Reply{}, err
	}
	if request.Model == "" {
		return c.update(request, nil)
	}
	return l.withUpload(request, func(model []byte) (jobs.Reply, error) { return c.update(request, model) })
}

// update stores a new model before the registration that names it, and deletes the old one after.
func (c *client) update(request jobs.Request, model []byte) (jobs.Reply, error) {
	l := c.leader
	err := c.change(func(record *jobs.Registration) (bool, error) {
		request.Change.Apply(&record.StandingJob)
		if err := record.Check(); err != nil || request.Model == "" {
			return true, err
		}
		record.Model, record.Fingerprint, record.Submitter = request.Model, l.Engine.Fingerprint(model), request.Submitter
		return true, l.work.PutClientModel(l.ctx, record.StandingJob, model)
	})
	if err != nil {
		return jobs.Reply{}, err
	}
	updated := c.registration().StandingJob
	l.logClient("client updated", updated, request)
	jobs.Signal(c.wake)
	return c.reply(), l.work.DeleteOldClientModels(l.ctx, updated)
}

// removeClient answers once the client's jobs have been cancelled.
func (l *leader) removeClient(request jobs.Request) (jobs.Reply, error) {
	l.registering.Lock()
	defer l.registering.Unlock()
	c, err := l.findClient(request.ID)
	if err != nil {
		return jobs.Reply{}, err
	}
	err = c.change(func(*jobs.Registration) (bool, error) {
		if err := l.work.DeleteRegistration(l.ctx, c.name); err != nil {
			return false, err
		}
		c.stop()
		return false, nil
	})
	if err != nil {
		return jobs.Reply{}, err
	}
	select {
	case <-c.watching:
	case <-l.ctx.Done():
		return jobs.Reply{}, errLapsed
	}
	l.mu.Lock()
	unfinished := c.unfinished()
	for _, j := range unfinished {
		j.stop(jobs.ErrCancelled)
	}
	delete(l.clients, c.name)
	l.mu.Unlock()
	l.logClient("client removed", c.registration().StandingJob, request)
	for _, j := range unfinished {
		if err := j.awaitSettled(); err != nil {
			return jobs.Reply{}, err
		}
	}
	return c.reply(), nil
}

func (l *leader) logClient(event string, s jobs.StandingJob, request jobs.Request) {
	l.Log.Info(event, "client", s.Client, "submitter", request.Submitter, "model", s.Fingerprint,
		"priority", s.Priority, "daily_rows", s.DailyRows, "paused", s.Paused)
}
