package layout

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"slices"

	"hedgerow/internal/format"
	"hedgerow/internal/problem"
)

// MaxOffsets is the most offset columns in a layout, which is the most outputs of a model.
const MaxOffsets = 10_000

type layoutFile struct {
	format.Envelope
	// Version 1 has no Encoding, Keys or Offsets, and is always wide.
	Encoding Upload   `json:"encoding"`
	Keys     []string `json:"keys"`
	Offsets  int      `json:"offsets,omitempty"`
	Schema   *Schema  `json:"schema"`
	Classes  []Class  `json:"classes"`
	Rounded  bool     `json:"rounded_to_float32"`
}

// Encode returns the layout as JSON: for one that was parsed, the very bytes that were stored.
func (l *Layout) Encode() []byte {
	if l.stored != nil {
		return l.stored
	}
	return l.encode()
}

// Digest is a hash of [Layout.Encode]'s bytes, so no change to the encoder alters that of a stored layout.
func (l *Layout) Digest() []byte {
	sum := sha256.Sum256(l.Encode())
	return sum[:]
}

func (l *Layout) encode() []byte {
	file := layoutFile{Envelope: format.Layout.Envelope(), Encoding: l.Upload, Keys: uploads[l.Upload].keys, Offsets: l.Offsets, Schema: l.Schema, Rounded: l.rounded}
	for _, c := range l.Columns {
		file.Classes = append(file.Classes, c.Class)
	}
	return format.Indent(file)
}

// ParseLayout reads and checks what [Layout.Encode] wrote. It keeps data.
func ParseLayout(data []byte) (*Layout, error) {
	var file layoutFile
	if err := decode(data, format.Layout, &file); err != nil {
		return nil, err
	}
	if err := file.checkNames(); err != nil {
		return nil, err
	}
	if file.Schema == nil || len(file.Classes) != len(file.Schema.Features) {
		return nil, invalid("its classes do not match its features")
	}
	if file.Offsets < 0 || file.Offsets > MaxOffsets {
		return nil, invalid("it has %d offset columns, and may have up to %d", file.Offsets, MaxOffsets)
	}
	file.Schema.migrate()
	if err := file.Schema.Validate(); err != nil {
		return nil, err
	}
	upload := cmp.Or(file.Encoding, Wide)
	if file.Schema.CheckUpload(upload) != nil {
		return nil, invalid("its encoding does not suit its mode")
	}
	l, err := newLayout(file.Schema, upload, file.Classes, file.Rounded)
	if err != nil {
		return nil, err
	}
	l.Offsets, l.stored = file.Offsets, data
	return l, nil
}

// checkNames refuses an encoding or a key that only a later release knows.
func (f *layoutFile) checkNames() error {
	if f.Version == 1 && f.Encoding == "" && f.Keys == nil {
		return nil
	}
	unknown := func(what, name string) error {
		return problem.New(problem.Unsupported, "the layout names the %s %.80q, which this Hedgerow does not know", what, name).
			Hint("use the latest Hedgerow on both sides")
	}
	rules, known := uploads[f.Encoding]
	if !known {
		return unknown("encoding", string(f.Encoding))
	}
	for _, key := range f.Keys {
		if !slices.Contains(rules.keys, key) {
			return unknown("key", key)
		}
	}
	if !slices.Equal(f.Keys, rules.keys) {
		return invalid("its keys are not those of its encoding")
	}
	return nil
}

// SealedDigest is the hash by which a sealed model's secret vouches for its public schema, given as the JSON
// that was stored. It is that of a layout of version 1 around this JSON, whose spacing therefore does not count.
func SealedDigest(schema json.RawMessage, features int) []byte {
	sum := sha256.Sum256(format.Indent(struct {
		format.Envelope
		Schema  json.RawMessage `json:"schema"`
		Classes []Class         `json:"classes"`
		Rounded bool            `json:"rounded_to_float32"`
	}{format.Envelope{Kind: format.Layout.Name, Version: 1}, schema, make([]Class, features), false}))
	return sum[:]
}
