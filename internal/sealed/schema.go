package sealed

import (
	"encoding/json"

	"hedgerow/internal/dataset"
	"hedgerow/internal/problem"
	"hedgerow/internal/schema"
)

// A Schema is the data owner's part of a sealed model. It holds no tree, and no ciphertext of the model.
type Schema struct {
	// ID is random, and new for each sealing.
	ID string `json:"id"`
	// Key is the shared key's fingerprint.
	Key    string         `json:"key"`
	Public *schema.Schema `json:"schema"`
	// Secret is sealed with age. It holds the features, their cuts, the link and the lattice secret.
	Secret []byte `json:"secret"`

	Layout *schema.Layout `json:"-"`
}

const schemaKind = "sealed schema"

type envelope struct {
	Kind    string `json:"hedgerow"`
	Version int    `json:"version"`
}

type schemaFile struct {
	envelope
	*Schema
}

// Encode returns the schema's file.
func (s *Schema) Encode() []byte {
	data, err := json.MarshalIndent(schemaFile{envelope{schemaKind, dataset.Version}, s}, "", "  ")
	if err != nil {
		panic(err) // every field is text, bytes or an integer
	}
	return append(data, '\n')
}

// ParseSchema undoes [Schema.Encode]. For any other kind of file it returns nil and no error.
func ParseSchema(data []byte) (*Schema, error) {
	var head envelope
	if data = schema.PlainText(data); json.Unmarshal(data, &head) != nil || head.Kind != schemaKind {
		return nil, nil
	}
	if err := dataset.CheckVersion("the sealed schema", head.Version); err != nil {
		return nil, err
	}
	s := &Schema{}
	if json.Unmarshal(data, s) != nil || s.ID == "" || s.Public == nil || s.Public.Mode != schema.Sealed {
		return nil, problem.New(problem.BadInput, "the sealed schema is malformed").Hint("use the file that `hedgerow schema` wrote, unedited")
	}
	err := s.Public.Validate()
	if err == nil {
		s.Layout, err = s.Public.WidestLayout()
	}
	return s, err
}
