package describe

import (
	"cmp"
	"context"
	"errors"
	"time"

	"hedgerow/internal/dataset"
	"hedgerow/internal/problem"

	"hedgerow/internal/layout"
	"hedgerow/internal/sealed"
	"hedgerow/storage"
)

// These are what a location may hold.
const (
	DatasetKind = "dataset"
	ResultKind  = "result"
	SealedKind  = "sealed model"
)

// Stored describes a dataset, a result or a sealed model.
type Stored struct {
	Kind           string    `json:"kind"`
	DatasetID      string    `json:"dataset_id,omitempty"`
	DatasetCreated time.Time `json:"dataset_created,omitzero"`
	// Keys are the fingerprints of those that can decrypt.
	Keys     []string `json:"keys"`
	Complete bool     `json:"complete"`
	// Damage is why something that was once complete is no longer.
	Damage error `json:"-"`
	// Rows is known once it is complete.
	Rows      int    `json:"rows"`
	Blocks    int    `json:"blocks"`
	BlockRows int    `json:"block_rows"`
	Bytes     int64  `json:"bytes"`
	Schema    Schema `json:"schema"`
	// Only a result has these three.
	Label   string `json:"label,omitempty"`
	Link    string `json:"link,omitempty"`
	Outputs int    `json:"outputs,omitempty"`
	// Model is the fingerprint of a sealed model or of a result's, and Models holds those of several by name.
	Model  string            `json:"model,omitempty"`
	Models map[string]string `json:"models,omitempty"`
	// A sealed model has Outputs too, and Trees of TreeSize nodes each, dummies included.
	Trees    int `json:"trees,omitempty"`
	TreeSize int `json:"tree_size,omitempty"`
}

// blockStore is what a dataset and a result have in common.
type blockStore interface {
	Manifest(context.Context) (*dataset.Manifest, error)
	Blocks(context.Context) ([]int, error)
}

// OfLocation describes the dataset, result or sealed model at a location, and looks for files that are missing or cut short.
func OfLocation(ctx context.Context, location string) (Stored, error) {
	store, err := storage.Open(location)
	if err != nil {
		return Stored{}, err
	}
	info, check, err := open(ctx, store)
	if err != nil || !info.Complete {
		return info, err
	}
	if err = check(); errors.Is(err, problem.Damaged) {
		info.Complete, info.Damage, err = false, err, nil
	}
	return info, err
}

// open describes what the records say. If they say that it is complete, check tells whether it is.
func open(ctx context.Context, store storage.Store) (info Stored, check func() error, err error) {
	if m, err := sealed.Open(ctx, store); err == nil {
		return ofSealed(m), func() error { return m.Check(ctx, store) }, nil
	}
	d, err := dataset.Open(ctx, store)
	if err == nil {
		info, err = Stored{Kind: DatasetKind}.count(ctx, store, d.Origin, d)
		return info, func() error { return checkBlocks(ctx, d, info.Blocks) }, err
	} else if !errors.Is(err, problem.Mismatch) {
		return info, nil, err
	}
	r, err := dataset.OpenResult(ctx, store)
	if err != nil {
		return info, nil, err
	}
	link := cmp.Or(r.Link.Name, "identity")
	if r.Origin.Layout.Schema.Mode == layout.Sealed {
		link = "sealed"
	} else if r.Hidden > 0 {
		link = "hidden"
	}
	info, err = Stored{Kind: ResultKind, Label: r.Label, Model: r.Model, Models: r.Models, Link: link, Outputs: r.Form().Outputs}.count(ctx, store, r.Origin, r)
	return info, func() error {
		_, err := r.Check(ctx)
		return err
	}, err
}

func checkBlocks(ctx context.Context, d *dataset.Dataset, blocks int) error {
	var commits []*dataset.Commit
	for block := range blocks {
		commit, err := d.Commit(ctx, block)
		if err == nil {
			_, err = d.IDs(ctx, commit)
		}
		if err == nil {
			err = d.CheckColumns(ctx, commit)
		}
		if err != nil {
			return err
		}
		commits = append(commits, commit)
	}
	manifest, err := d.Manifest(ctx)
	if err != nil {
		return err
	}
	return d.CheckChain(commits, manifest)
}

func (info Stored) count(ctx context.Context, store storage.Store, origin dataset.Origin, stored blockStore) (Stored, error) {
	info.DatasetID, info.DatasetCreated, info.Keys = origin.ID, origin.Created, origin.Keys
	info.BlockRows, info.Schema = origin.Layout.BlockRows(), OfLayout(origin.Layout)
	manifest, err := stored.Manifest(ctx)
	if err != nil {
		return info, err
	}
	blocks, err := stored.Blocks(ctx)
	if err != nil {
		return info, err
	}
	if info.Blocks = len(blocks); manifest != nil {
		info.Complete, info.Rows, info.Blocks = true, manifest.Rows, manifest.Blocks
	}
	objects, err := store.List(ctx, "")
	for _, object := range objects {
		info.Bytes += object.Size
	}
	return info, err
}

func ofSealed(m *sealed.Model) Stored {
	s := m.Schema
	return Stored{
		Kind: SealedKind, Keys: []string{s.Key}, Complete: true, Bytes: m.Bytes(), BlockRows: s.Layout.BlockRows(),
		Schema: OfLayout(s.Layout), Outputs: len(m.Header.Outputs), Trees: len(m.Shapes.Trees), TreeSize: m.TreeSize(),
	}
}
