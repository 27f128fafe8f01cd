package clustertest

import (
	"crypto/rand"
	"path/filepath"

	"hedgerow/jobs"
)

// A Standing is a registered client.
type Standing struct {
	jobs.StandingJob
	// File is the model.
	File []byte

	c *Cluster
}

// AddClient registers one, with prefixes of its own and its name as the label.
func (c *Cluster) AddClient(s jobs.StandingJob) *Standing {
	c.t.Helper()
	home := filepath.Join(c.Dir, rand.Text()[:6])
	s.Datasets, s.Results, s.Label = filepath.Join(home, "in"), filepath.Join(home, "out"), s.Client
	added := &Standing{s, []byte("model of " + s.Client), c}
	_, err := c.Client.AddClient(c.Context(), added.File, s)
	c.must(err)
	return added
}

// Open begins one of the client's datasets.
func (s *Standing) Open(name string) *Job {
	return (&Job{Spec: s.Spec(name), Model: s.File, c: s.c, DatasetID: rand.Text()}).Open()
}

// Land writes a complete dataset.
func (s *Standing) Land(name string, blocks int) *Job { return s.Open(name).Fill(blocks) }

// Update changes the client's settings and, unless it is nil, its model.
func (s *Standing) Update(model []byte, change jobs.Change) {
	s.c.t.Helper()
	_, err := s.c.Client.UpdateClient(s.c.Context(), s.Client, model, change)
	if s.c.must(err); model != nil {
		s.File = model
	}
}

// Until waits until the client's status passes a test.
func (s *Standing) Until(what string, test func(jobs.StandingStatus) bool) {
	s.c.t.Helper()
	ctx := s.c.Context()
	s.c.Eventually(what, func() bool {
		all, _ := s.c.Client.Clients(ctx)
		for _, status := range all {
			if status.Client == s.Client {
				return test(status)
			}
		}
		return false
	})
}

// Noticed waits until the coordinator has a job for the dataset, other than any that it had, and sets ID.
func (j *Job) Noticed() *Job {
	j.c.t.Helper()
	ctx, earlier := j.c.Context(), j.ID
	j.c.Eventually("a job for "+j.Dataset, func() bool {
		all, _ := j.c.Client.List(ctx)
		for _, status := range all {
			if status.Dataset == j.Dataset {
				j.ID = status.ID
				break
			}
		}
		return j.ID != earlier
	})
	return j
}

// Ledger returns every entry.
func (c *Cluster) Ledger() []jobs.Entry {
	c.t.Helper()
	entries, err := c.Client.Ledger(c.Context(), "")
	c.must(err)
	return entries
}
