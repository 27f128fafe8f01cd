package coordinator

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"time"

	"hedgerow/internal/problem"
	"hedgerow/jobs"
	"hedgerow/storage"
)

const (
	// jobsPerClient keeps a backlog in storage, where it costs the others nothing, yet lets a small dataset pass a large one.
	jobsPerClient = 4
	// A dataset may lie so deep below its client's prefix, and a scan lists at most so many folders.
	maxDepth, maxListings = 4, 10_000
	// A dataset that has a job is looked at again after so many leases: sooner if the job failed, since it may be mended.
	leasesPerRecheck, leasesPerFailedRecheck = 20, 2
	scansPerLease                            = 6
)

// A watcher starts a job for each dataset that lands under one client's prefix.
// Each client has its own, so slow or refused storage holds up no other.
type watcher struct {
	*client
	seen map[string]jobs.Sighting
	// landed holds the complete datasets that wait for a job.
	landed map[string]upload
	// checked is when each dataset in seen was last looked at.
	checked map[string]time.Time

	// These describe the present scan.
	terms    jobs.Registration
	store    storage.Store
	present  map[string]bool
	listings int
}

// An upload is how far a folder has come as a dataset. An object that has yet to land has no name.
type upload struct{ header, manifest storage.Object }

func (l *leader) uploadIn(listing storage.Listing) (u upload) {
	for _, object := range listing.Objects {
		switch l.Engine.KindOf(object.Name) {
		case jobs.HeaderObject:
			u.header = object
		case jobs.ManifestObject:
			u.manifest = object
		}
	}
	return u
}

// stamp changes whenever one of the objects does.
func stamp(objects ...storage.Object) string {
	var text []byte
	for _, object := range objects {
		text = fmt.Appendln(text, object.Name, object.Size, object.Modified.UnixNano())
	}
	return jobs.Digest(text)
}

func (c *client) watch() {
	defer close(c.watching)
	l, w := c.leader, &watcher{client: c, landed: map[string]upload{}, checked: map[string]time.Time{}}
	for c.ctx.Err() == nil {
		trouble := ""
		if err := jobs.Contain(w.scan); err != nil && c.ctx.Err() == nil {
			trouble = jobs.FailureOf(err).Message
		}
		l.mu.Lock()
		if trouble != "" && trouble != c.trouble {
			l.Log.Warn("cannot start a client's datasets", "client", c.name, "error", trouble)
		}
		c.trouble, c.waiting = trouble, len(w.landed)
		// A client with many folders waits longer for its own next scan.
		fair := time.Duration(len(l.clients)+w.listings) * time.Second / pollsPerSecond
		l.mu.Unlock()
		select {
		case <-c.wake:
		case <-c.ctx.Done():
		case <-time.After(max(l.Lease/scansPerLease, fair)):
		}
	}
}

// scan finds what has landed, and starts as much as it may. A fault in one folder does not keep it from the rest.
func (w *watcher) scan() (err error) {
	l := w.leader
	w.terms, w.present, w.listings = w.registration(), map[string]bool{}, 0
	if err := l.Allow.Check(w.terms.Datasets); err != nil {
		return err
	}
	if w.store, err = l.openPolled(w.terms.Datasets); err != nil {
		return err
	}
	if w.seen == nil {
		seen, err := l.work.Sightings(w.ctx, w.terms.StandingJob)
		if err != nil {
			return err
		}
		w.seen = seen
		for name := range seen { // at random, or a new leader would look at them all at once
			w.checked[name] = time.Now().Add(-rand.N(leasesPerRecheck * l.Lease))
		}
	}
	if err = w.visit("", 0); err == nil {
		err = w.forgetAbsent()
	}
	return cmp.Or(w.startLanded(), err)
}

// visit takes a folder for a dataset if it has a header, and otherwise looks in the folders that it holds.
func (w *watcher) visit(folder string, depth int) error {
	if _, waits := w.landed[folder]; waits || !w.due(folder) {
		w.present[folder] = true
		return nil
	}
	if w.listings++; w.listings > maxListings {
		return problem.New(problem.TooLarge, "%s has over %d folders that are not complete datasets", w.terms.Datasets, maxListings).Hint("remove them")
	}
	listing, err := storage.Browse(w.ctx, w.store, folder)
	if err != nil {
		return err
	}
	switch u := w.leader.uploadIn(listing); {
	case u.header.Name != "" && depth == 0:
		err = problem.New(problem.Usage, "%s is itself a dataset, which is not scored: upload each to a folder below it", w.terms.Datasets)
	case u.header.Name != "":
		w.present[folder] = true
		return w.consider(folder, u)
	case depth == maxDepth:
		return nil
	}
	for _, name := range listing.Folders {
		failure := w.visit(path.Join(folder, name), depth+1)
		if errors.Is(failure, problem.TooLarge) || jobs.IsOutage(failure) {
			return failure
		}
		err = cmp.Or(err, failure)
	}
	return err
}

// jobOf returns the job of a dataset that was seen, with its status, or nil if it has been pruned.
func (w *watcher) jobOf(seen jobs.Sighting) (*job, jobs.Status) {
	w.leader.mu.Lock()
	defer w.leader.mu.Unlock()
	if j := w.leader.jobs[seen.Job]; j != nil {
		return j, j.status()
	}
	return nil, jobs.Status{}
}

// due reports whether it is time to look at a folder.
func (w *watcher) due(folder string) bool {
	seen, ok := w.seen[folder]
	if !ok {
		return true
	}
	since := time.Since(w.checked[folder])
	switch _, status := w.jobOf(seen); status.State {
	case jobs.Running:
		return false
	case jobs.Failed:
		return since > leasesPerFailedRecheck*w.leader.Lease || w.termsChanged(seen)
	default:
		return since > leasesPerRecheck*w.leader.Lease
	}
}

func (w *watcher) termsChanged(seen jobs.Sighting) bool {
	return seen.Model != w.terms.Model || seen.DailyRows != w.terms.DailyRows
}

// consider has a complete dataset wait for a job if it is new, or if its job failed and something has changed since.
func (w *watcher) consider(name string, u upload) error {
	if u.manifest.Name == "" {
		return nil
	}
	if seen, ok := w.seen[name]; ok && seen.Header == stamp(u.header) {
		w.checked[name] = time.Now()
		if _, status := w.jobOf(seen); status.State != jobs.Failed {
			return nil
		}
		if files, err := w.stampFiles(name); err != nil || files == seen.Files && !w.termsChanged(seen) {
			return err
		}
	}
	w.landed[name] = u
	return nil
}

func (w *watcher) stampFiles(name string) (string, error) {
	objects, err := storage.Sub(w.store, name).List(w.ctx, "")
	return stamp(slices.DeleteFunc(objects, func(o storage.Object) bool { return w.leader.Engine.KindOf(o.Name) == jobs.OtherObject })...), err
}

func (w *watcher) forgetAbsent() error {
	maps.DeleteFunc(w.landed, func(name string, _ upload) bool { return !w.present[name] })
	for name := range w.seen {
		if w.present[name] {
			continue
		}
		if err := w.leader.work.DeleteSighting(w.ctx, w.terms.StandingJob, name); err != nil {
			return err
		}
		delete(w.seen, name)
		delete(w.checked, name)
	}
	return nil
}

// startLanded starts the datasets that landed first, while the client has room for jobs.
func (w *watcher) startLanded() (err error) {
	names := slices.SortedFunc(maps.Keys(w.landed), func(a, b string) int {
		return cmp.Or(w.landed[a].manifest.Modified.Compare(w.landed[b].manifest.Modified), cmp.Compare(a, b))
	})
	for _, name := range names {
		if !w.hasRoom() {
			break
		}
		failure := w.start(name)
		delete(w.landed, name) // if it did not start, the next scan finds it again
		if err = cmp.Or(err, failure); jobs.IsOutage(failure) {
			break
		}
	}
	return err
}

// hasRoom does not count jobs that follow a dataset, which may wait for ever.
func (w *watcher) hasRoom() bool {
	w.leader.mu.Lock()
	defer w.leader.mu.Unlock()
	w.terms = w.record
	standing := slices.DeleteFunc(w.unfinished(), func(j *job) bool { return j.Follow })
	return w.ctx.Err() == nil && !w.terms.Paused && len(standing) < jobsPerClient
}

// start gives a dataset its job, and then stores the sighting. A leader that dies between
// the two leaves the next one to derive the same token, and so to find the same job.
func (w *watcher) start(name string) error {
	listing, err := storage.Browse(w.ctx, w.store, name)
	u := w.leader.uploadIn(listing)
	if err != nil || u.header.Name == "" || u.manifest.Name == "" { // it was withdrawn while it waited
		return err
	}
	earlier := w.seen[name]
	seen := jobs.Sighting{Dataset: name, Header: stamp(u.header), Model: w.terms.Model, DailyRows: w.terms.DailyRows}
	if seen.Files, err = w.stampFiles(name); err != nil {
		return err
	}
	spec := w.terms.Spec(name)
	seen.Token = jobs.Digest(fmt.Appendf(nil, "%q %q %q %s %s", w.name, spec.Dataset, spec.Result, seen.Files, earlier.Token))
	if seen.Job, err = w.jobFor(spec, seen, earlier); err != nil {
		return fmt.Errorf("%s: %w", spec.Dataset, err)
	}
	if err := w.leader.work.PutSighting(w.ctx, w.terms.StandingJob, seen); err != nil {
		return err
	}
	w.seen[name], w.checked[name] = seen, time.Now()
	return nil
}

// jobFor returns the id of the job that a sighting starts or retries. The job itself opens
// the dataset, so a damaged one fails there and has its entry in the ledger.
func (w *watcher) jobFor(spec jobs.Spec, seen, earlier jobs.Sighting) (id string, err error) {
	l := w.leader
	if j := l.startedBy(seen.Token); j != nil {
		return j.ID, nil
	}
	// A result that has begun must be finished by the model that began it.
	if j, status := w.jobOf(earlier); j != nil && earlier.Header == seen.Header && (status.Model == seen.Model || status.RowsDone > 0 || status.Asked) {
		if status.State == jobs.Failed {
			_, err = l.retry(j, jobs.Request{Token: seen.Token, Submitter: w.terms.Submitter})
		}
		return j.ID, err
	}
	if err := spec.Check(); err != nil {
		return "", err
	}
	record := jobs.Record{Status: jobs.Status{Job: jobs.Unbound(seen.Model, seen.Token, spec), Submitter: w.terms.Submitter}, Token: seen.Token}
	record.Fingerprint = w.terms.Fingerprint
	_, err = l.start(record, nil, func() error {
		model, err := l.work.ClientModel(w.ctx, w.terms.StandingJob)
		if err != nil {
			return err
		}
		return l.work.PutModel(w.ctx, record.ID, model)
	})
	return record.ID, err
}
