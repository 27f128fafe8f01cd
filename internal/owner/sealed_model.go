package owner

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"hedgerow/internal/compile/trees"
	"hedgerow/internal/dataset"

	"hedgerow/internal/model"

	"hedgerow/internal/ckks"
	"hedgerow/internal/layout"
	"hedgerow/internal/sealed"
	"hedgerow/storage"
)

// A Sealer holds a model that is disguised and ready to be encrypted.
type Sealer struct {
	Model      *sealed.Model
	lattice    *ckks.Secret
	thresholds []float64
	leaves     []float64
}

// NewSealer draws the sealing's id, disguise and lattice secret. The sample and the types may be nil.
func NewSealer(m *model.Model, sample [][]float64, types []byte, key *Key) (*Sealer, error) {
	s := &seal{ID: randomID(), Features: m.Features, Named: m.Named, Float32: m.Float32, Reading: reading{Link: m.Link, Intercept: m.Intercept}}
	if err := s.pin(types); err != nil {
		return nil, err
	}
	disguise, err := sealed.NewDisguise(m, sample, key.hasher(s.ID, m.Features))
	if err != nil {
		return nil, err
	}
	public := &sealed.Schema{ID: s.ID, Key: key.Fingerprint(), Public: &layout.Schema{Mode: layout.Sealed, Named: true}}
	for _, f := range disguise.Model.Features {
		public.Public.Features = append(public.Public.Features, layout.Feature{Feature: f})
	}
	sealing, err := trees.Seal(m, disguise.Model, public.Public)
	if err != nil {
		return nil, err
	}
	lattice := ckks.NewSecret(sealing.Layout.Params)
	public.Layout, s.Layout, s.Lattice, s.Columns = sealing.Layout, public.Digest(), lattice.Bytes(), disguise.Columns
	for _, o := range sealing.Outputs {
		s.Reading.Outputs = append(s.Reading.Outputs, dataset.Output{Scale: o.Scale, Step: o.Step, Centre: o.Centre})
	}
	if public.Secret, err = s.lock(key); err != nil {
		return nil, err
	}
	disguised := sealed.NewModel(public, disguise, sealing.Public)
	if _, err := sealed.Parse(disguised.Header.Encode()); err != nil { // it is over a limit that its readers keep
		return nil, err
	}
	return &Sealer{disguised, lattice, disguise.Thresholds(), sealing.Leaves}, nil
}

// Write stores the model in a location that is empty, or holds only what a killed sealing left.
// If it fails, it removes its work.
func (s *Sealer) Write(ctx context.Context, store storage.Store, threads int, progress func(share float64)) error {
	objects, err := store.List(ctx, "")
	if err != nil {
		return err
	}
	if slices.ContainsFunc(objects, func(o storage.Object) bool { return !sealed.InModel(o.Name) && !strings.HasPrefix(o.Name, ".") }) {
		return dataset.Occupied(store, "a sealed model or other files")
	}
	if err := s.clear(ctx, store); err != nil {
		return err
	}
	if err = s.write(ctx, store, threads, progress); err != nil {
		cleanup, cancel := dataset.CleanupContext(ctx)
		defer cancel()
		_ = s.clear(cleanup, store) // the first error is the one to tell
	}
	return err
}

func (s *Sealer) clear(ctx context.Context, store storage.Store) error {
	return errors.Join(storage.RemoveAll(ctx, store, s.Model.Thresholds(store).Folder), storage.RemoveAll(ctx, store, s.Model.Leaves(store).Folder))
}

func (s *Sealer) write(ctx context.Context, store storage.Store, threads int, progress func(share float64)) error {
	l, done := s.Model.Schema.Layout, 0.0
	var mu sync.Mutex
	encrypt := func(array dataset.Array, values []float64, level int, scale float64) error {
		weight := float64(len(values)) * float64(array.Size) / float64(s.Model.Bytes())
		defer func() { done += weight }()
		return array.Fill(ctx, len(values), threads, func() (dataset.Filler, error) {
			encryptor, err := s.lattice.NewEncryptor("")
			slots := make([]float64, l.Params.Slots())
			return func(index int, into []byte) error {
				for i := range slots {
					slots[i] = values[index]
				}
				encryptor.Encrypt(into, slots, level, scale, array.Tag(index))
				return nil
			}, err
		}, func(share float64) {
			mu.Lock()
			defer mu.Unlock()
			progress(done + share*weight)
		})
	}
	if err := encrypt(s.Model.Thresholds(store), s.thresholds, 0, layout.RankScale); err != nil {
		return err
	}
	if err := encrypt(s.Model.Leaves(store), s.leaves, l.Schema.Profile.LeafLevel(), l.Scale); err != nil {
		return err
	}
	return s.Model.Header.Put(ctx, store)
}
