package hedgerow

import (
	"bytes"
	"io"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/format"
	"hedgerow/internal/problem"

	"hedgerow/internal/layout"
	"hedgerow/internal/sealed"
)

// A Schema is all that a model's owner publishes: what a data owner needs in order to encrypt.
type Schema struct {
	schema *layout.Schema
	// sealed is set for a sealed model, and schema is then its public part.
	sealed *sealed.Schema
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
}

// Schema describes the model's inputs. A retrained model usually has the same one.
// A sealed model's opens only with the shared key.
func (m *Model) Schema(o SchemaOptions) (*Schema, error) {
	if m.sealed != nil {
		if o != (SchemaOptions{DiscloseThresholds: o.DiscloseThresholds}) {
			return nil, problem.New(problem.Usage, "a sealed model is exact, and its schema was fixed when it was sealed").Hint("drop --approximate, --degree and --steepness")
		}
		return &Schema{m.sealed.Schema.Public, m.sealed.Schema}, nil
	}
	if !o.Approximate && (o.Degree != 0 || o.Steepness != 0) {
		return nil, problem.New(problem.Usage, "--degree and --steepness shape only an approximate schema").Hint("add --approximate, or drop them")
	}
	s, err := m.model.Schema(circuit.Options{
		DiscloseThresholds: o.DiscloseThresholds,
		Approximate:        o.Approximate,
		Polynomial:         layout.Polynomial{Degree: o.Degree, Steepness: layout.Number(o.Steepness)},
	})
	if err != nil {
		return nil, err
	}
	return &Schema{schema: s}, format.CheckJSON("the schema", s.Encode())
}

// Check returns nil if the model can score every dataset that was encrypted for a schema.
func (m *Model) Check(s *Schema) error {
	if m.sealed == nil {
		return m.model.Fits(s.schema)
	}
	if !bytes.Equal(s.schema.Encode(), m.sealed.Schema.Public.Encode()) {
		return problem.New(problem.Mismatch, "each sealing has a schema of its own").Hint("run `hedgerow schema` on the sealed model, and hand that to the data owner")
	}
	return nil
}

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
		return &Schema{s.Public, s}, nil
	}
	s, err := layout.Parse(data)
	if err != nil {
		return nil, err
	}
	return &Schema{schema: s}, nil
}

// WriteTo writes the schema as JSON. Equal schemas give equal bytes.
func (s *Schema) WriteTo(w io.Writer) (int64, error) {
	if s.sealed != nil {
		return writeAll(w, s.sealed.Encode())
	}
	return writeAll(w, s.schema.Encode())
}
