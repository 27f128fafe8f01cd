package main

import (
	"bytes"
	"cmp"
	"context"
	"runtime"

	"hedgerow"
	"hedgerow/internal/describe"
	"hedgerow/internal/engine"

	"hedgerow/internal/owner"

	"hedgerow/internal/layout"
	"hedgerow/internal/local"
	"hedgerow/internal/sealed"
	"hedgerow/internal/table"
)

// Reports and timings are no part of the API. They see a model as a worker does, and a schema as a data owner does: by its file.

func unpackModel(m *hedgerow.Model) (*engine.Model, error) {
	var file bytes.Buffer
	if _, err := m.WriteTo(&file); err != nil {
		return nil, err
	}
	return engine.Decode(file.Bytes())
}

func unpackSchema(s *hedgerow.Schema) (*layout.Schema, error) {
	var file bytes.Buffer
	if _, err := s.WriteTo(&file); err != nil {
		return nil, err
	}
	if s, err := sealed.ParseSchema(file.Bytes()); s != nil {
		return s.Public, err
	}
	return layout.Parse(file.Bytes())
}

func describeModel(m *hedgerow.Model) (describe.Model, error) {
	inside, err := unpackModel(m)
	if err != nil {
		return describe.Model{}, err
	}
	return describe.OfModel(inside.Model), nil
}

func describeSchema(s *hedgerow.Schema) (describe.Schema, error) {
	inside, err := unpackSchema(s)
	if err != nil {
		return describe.Schema{}, err
	}
	return describe.OfSchema(inside), nil
}

// measured reads the inputs for an estimate or a benchmark. The caller closes the table.
func (f jobFlags) measured(ctx context.Context) (job local.Job, _ *owner.Input, _ error) {
	m, t, o, err := f.load()
	if err != nil {
		return job, nil, err
	}
	job = local.Job{Backend: o.Compute.Backend, Threads: cmp.Or(o.Compute.Threads, runtime.GOMAXPROCS(0)), Memory: o.Compute.Memory}
	job.Progress = func(stage string, done, total int) {
		o.Progress(hedgerow.Progress{Stage: stage, Done: done, Total: total})
	}
	if job.Model, err = unpackModel(m); err != nil {
		return job, nil, err
	}
	published, err := m.Schema(o.Schema)
	if err != nil {
		return job, nil, err
	}
	s, err := unpackSchema(published)
	source := owner.Source{Data: t.Data, Options: table.Options{Name: t.Name, ID: t.ID, Offsets: t.Offsets, Ignore: t.Ignore, Missing: t.Missing}, Float32: o.Encrypt.Float32}
	if err == nil && o.Encrypt.Types != nil {
		source.Types, err = layout.ParseTypes(o.Encrypt.Types, s)
	}
	if err != nil {
		return job, nil, err
	}
	in, err := owner.Prepare(ctx, s, source)
	return job, in, err
}
