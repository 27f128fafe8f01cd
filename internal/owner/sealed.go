package owner

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/bits"
	"slices"

	"filippo.io/age"

	"hedgerow/internal/dataset"
	"hedgerow/internal/format"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"

	"hedgerow/internal/ckks"
	"hedgerow/internal/layout"
	"hedgerow/internal/sealed"
)

// A seal is what the two owners know of a sealed model and the cloud does not. Stored, it is encrypted with age.
type seal struct {
	ID string `json:"id"`
	// Layout is the digest of the public schema.
	Layout  []byte `json:"layout"`
	Lattice []byte `json:"lattice"`
	// Features, Named, Float32 and Types say how to read a table, and Columns what to upload of it.
	Features []model.Feature `json:"features"`
	Named    bool            `json:"named"`
	Float32  bool            `json:"float32"`
	Types    layout.Types    `json:"types"`
	Columns  []sealed.Column `json:"columns"`
	Reading  reading         `json:"reading"`

	// layout is the public one, with each column able to rank its feature's cells.
	layout *layout.Layout
}

// A reading stands in for what a sealed model's result cannot say in the clear.
type reading struct {
	Link    model.Link       `json:"link"`
	Outputs []dataset.Output `json:"outputs"`
	// Intercept is the model's, which a row's offsets replace.
	Intercept []float64 `json:"intercept,omitempty"`
}

// hasher returns the keyed hash that names a sealing's columns.
func (k *Key) hasher(id string, features []model.Feature) func(sealed.Column) string {
	return func(c sealed.Column) string {
		return hex.EncodeToString(k.mac(fmt.Appendf(nil, "hedgerow column %s %q %v", id, features[c.Feature].Name, c))[:16])
	}
}

// table is the schema by which a table is read and checked. Nothing is encrypted with it.
func (s *seal) table() *layout.Schema {
	table := &layout.Schema{Mode: layout.Exact, Named: s.Named, Float32: s.Float32}
	table.Profile = layout.Profile{Depth: layout.MinDepth, Precision: table.Precisions()[0]}
	for _, f := range s.Features {
		table.Features = append(table.Features, layout.Feature{Feature: f})
	}
	return table
}

// pin sets the classes that a table's values must have. Any float64 will do where types has none.
func (s *seal) pin(types []byte) (err error) {
	if s.Types, err = layout.ParseTypes([]byte(`{"*": "float64"}`), s.table()); err != nil || types == nil {
		return err
	}
	pinned, err := layout.ParseTypes(types, s.table())
	maps.Copy(s.Types, pinned)
	return err
}

// lock pads the seal to a power of two, so that its size says little of the names and cuts.
func (s *seal) lock(key *Key) ([]byte, error) {
	text, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	if err := format.CheckJSON("the sealed model's secret", text); err != nil {
		return nil, err
	}
	return lock(append(text, bytes.Repeat([]byte(" "), 1<<bits.Len(uint(len(text)))-len(text))...), key.identity.Recipient())
}

func lock(text []byte, recipients ...age.Recipient) ([]byte, error) {
	locked, err := age.EncryptReader(bytes.NewReader(text), recipients...)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(locked)
}

// unlock decrypts JSON into value. With another key, the error is [age.NoIdentityMatchError].
func unlock[T secret | seal](locked []byte, key *Key, value *T) error {
	plain, err := age.Decrypt(bytes.NewReader(locked), key.identity)
	if err != nil {
		return err
	}
	text, err := io.ReadAll(plain)
	if err != nil {
		return err
	}
	return format.Unmarshal("the sealed secret", text, value)
}

func openSeal(public *sealed.Schema, key *Key) (*seal, error) {
	s := &seal{}
	err := unlock(public.Secret, key, s)
	if _, wrong := errors.AsType[*age.NoIdentityMatchError](err); wrong {
		return nil, problem.New(problem.WrongKey, "wrong key: the model was sealed with key %.200s, but this key is %s", public.Key, key.Fingerprint()).
			Hint("pass the key that the two owners share with --key")
	}
	damaged := format.Damaged("the sealed schema", "is damaged, or pieced together from two sealings")
	if err != nil || s.ID != public.ID || !bytes.Equal(s.Layout, public.Digest()) || len(s.Columns) != len(public.Layout.Columns) {
		return nil, damaged
	}
	if _, err := ckks.ParseSecret(public.Layout.Params, s.Lattice); err != nil {
		return nil, damaged
	}
	l, hash := *public.Layout, key.hasher(s.ID, s.Features)
	s.layout, l.Columns = &l, slices.Clone(l.Columns)
	for i, c := range s.Columns {
		// Anyone with the public half of the key could have locked a seal. Only the key gives these names.
		if c.Feature < 0 || c.Feature >= len(s.Features) || hash(c) != l.Columns[i].Name {
			return nil, damaged
		}
		l.Columns[i].Encoding = layout.Real(func(x float64) (float64, error) { return c.Rank(x), nil })
	}
	return s, nil
}

// PrepareSealed is [Prepare] for a sealed model, whose grids were fixed when it was sealed.
func PrepareSealed(ctx context.Context, public *sealed.Schema, key *Key, source Source) (*Input, error) {
	s, err := openSeal(public, key)
	if err != nil {
		return nil, err
	}
	if offsets := len(source.Options.Offsets); offsets > 0 {
		if !public.TakesOffsets() {
			return nil, problem.New(problem.Unsupported, "the model was sealed by a release that had no offsets").Hint("have it sealed again, or drop --offset")
		}
		s.layout = s.layout.WithOffsets(offsets)
		if err := s.layout.CheckOffsets(len(s.Reading.Outputs)); err != nil {
			return nil, err
		}
	}
	if err := public.Public.CheckUpload(cmp.Or(source.Upload, layout.Wide)); err != nil {
		return nil, err
	}
	source.Types, source.Upload = s.Types, layout.Wide
	in, err := Prepare(ctx, s.table(), source)
	if err == nil {
		in.seal = s
	}
	return in, err
}

// stored is the layout of the dataset that the input makes.
func (in *Input) stored() *layout.Layout {
	if in.seal != nil {
		return in.seal.layout
	}
	return in.Layout
}

// cells returns, for each of the stored layout's columns, the cells that it is made from.
func (in *Input) cells(b *Batch) [][]float64 {
	if in.seal == nil {
		return b.Columns
	}
	cells := make([][]float64, len(in.seal.Columns))
	for i, c := range in.seal.Columns {
		cells[i] = b.Columns[c.Feature]
	}
	return cells
}
