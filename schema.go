package hedgerow

import (
	"context"
	"io"

	"hedgerow/internal/layout"
	"hedgerow/internal/owner"
	"hedgerow/internal/sealed"
)

// A Schema is all that a model's owner publishes: what a data owner needs in order to encrypt.
type Schema struct{ schema anySchema }

// anySchema is what the schemas of plain and sealed models each do in their own way.
type anySchema interface {
	// public is the part that anyone may read.
	public() *layout.Schema
	Encode() []byte
	// types returns the classes that the options pin.
	types(EncryptOptions) (layout.Types, error)
	prepare(context.Context, *Key, owner.Source) (*owner.Input, error)
}

// SchemaOptions adjust [Model.Schema].
type SchemaOptions struct {
	// DiscloseThresholds shows the model's cut points to the data owner, in return for speed.
	DiscloseThresholds bool
	// Approximate uploads far less, and replaces each split by a polynomial. See [Model.Assess].
	Approximate bool
	// Degree is the polynomial's, and a Steepness makes it a fit of a sigmoid. Zero is the default for each.
	Degree    int
	Steepness float64
	// Reveal is what the data owner gets for each row: "score", which is the default, "class", "bands" or "top:K".
	// The last three are decisions, which hide the scores and need the data owner to [Assist].
	// Or it is "contributions": the score, and each feature's share of it.
	Reveal string
	// Reasons group those features.
	Reasons *Reasons
}

// Schema describes the model's inputs. A retrained model usually has the same one.
// A sealed model's opens only with the shared key.
func (m *Model) Schema(o SchemaOptions) (*Schema, error) {
	s, err := m.model.schema(o)
	if err != nil {
		return nil, err
	}
	return &Schema{s}, nil
}

// Check returns nil if the model can score every dataset that was encrypted for a schema.
func (m *Model) Check(s *Schema) error { return m.model.fits(s.schema.public()) }

const maxSchemaSize = 256 << 20

// ReadSchema reads what [Schema.WriteTo] wrote.
func ReadSchema(r io.Reader) (*Schema, error) {
	data, err := readAll(r, "a schema", maxSchemaSize)
	if err != nil {
		return nil, err
	}
	if s, err := sealed.ParseSchema(data); err != nil {
		return nil, err
	} else if s != nil {
		return &Schema{sealedSchema{s}}, nil
	}
	s, err := layout.Parse(data)
	if err != nil {
		return nil, err
	}
	return &Schema{plainSchema{s}}, nil
}

// WriteTo writes the schema as JSON. Equal schemas give equal bytes.
func (s *Schema) WriteTo(w io.Writer) (int64, error) {
	return writeAll(w, s.schema.Encode())
}
