package sealed

import (
	"encoding/json"

	"hedgerow/internal/format"
	"hedgerow/internal/problem"

	"hedgerow/internal/layout"
)

// A Schema is the data owner's part of a sealed model. It holds no tree, and no ciphertext of the model.
type Schema struct {
	// ID is random, and new for each sealing.
	ID string
	// Key is the shared key's fingerprint.
	Key    string
	Public *layout.Schema
	// Secret is encrypted with age. It holds the features, their cuts, the link and the lattice secret.
	Secret []byte

	Layout *layout.Layout
	// stored is the file that the schema was parsed from, if it was.
	stored *schemaFile
}

type schemaFile struct {
	format.Envelope
	ID     string          `json:"id"`
	Key    string          `json:"key"`
	Public json.RawMessage `json:"schema"`
	Secret []byte          `json:"secret"`
}

// file keeps a parsed schema's version, which is that of its secret, and the public part as it was stored.
func (s *Schema) file() schemaFile {
	if s.stored == nil {
		return schemaFile{format.SealedSchema.Envelope(), s.ID, s.Key, format.Indent(s.Public), s.Secret}
	}
	return schemaFile{s.stored.Envelope, s.ID, s.Key, s.stored.Public, s.Secret}
}

// Encode returns the schema's file.
func (s *Schema) Encode() []byte { return format.Indent(s.file()) }

// Digest is a hash of the public part, as stored.
func (s *Schema) Digest() []byte { return layout.SealedDigest(s.file().Public, len(s.Public.Features)) }

// TakesOffsets is false for version 1, whose secret lacks the intercept that an offset replaces.
func (s *Schema) TakesOffsets() bool { return s.stored == nil || s.stored.Version > 1 }

// ParseSchema undoes [Schema.Encode]. For any other kind of file it returns nil and no error.
func ParseSchema(data []byte) (*Schema, error) {
	const where = "the sealed schema"
	data = layout.PlainText(data)
	head, err := format.ReadEnvelope("the schema", data)
	if err != nil || head.Kind != format.SealedSchema.Name {
		return nil, err
	}
	if err := format.SealedSchema.Check(where, head.Version); err != nil {
		return nil, err
	}
	file, public := &schemaFile{}, &layout.Schema{}
	if format.Unmarshal(where, data, file) != nil || !format.IsID(file.ID) || !format.IsID(file.Key) ||
		format.Unmarshal(where, file.Public, public) != nil || public.Mode != layout.Sealed {
		return nil, problem.New(problem.BadInput, "%s is malformed", where).Hint("use the file that `hedgerow schema` wrote, unedited")
	}
	s := &Schema{ID: file.ID, Key: file.Key, Public: public, Secret: file.Secret, stored: file}
	if err = public.Validate(); err == nil {
		s.Layout, err = public.WidestLayout()
	}
	return s, err
}
