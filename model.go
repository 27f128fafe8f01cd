package hedgerow

import (
	"io"

	"hedgerow/internal/circuit"
	"hedgerow/internal/dataset"
	"hedgerow/internal/engine"
	"hedgerow/internal/model"
	"hedgerow/internal/problem"
	"hedgerow/internal/schema"
	"hedgerow/internal/sealed"
)

// A Model is a trained model. It stays with its owner.
type Model struct{ model *engine.Model }

// ModelOptions adjust [ReadModel].
type ModelOptions struct {
	// Trees is the number of boosting rounds to use, or -1 for all.
	// Zero stops at the best iteration if the file records one.
	Trees int
}

// ReadModel reads a file from LightGBM, XGBoost, CatBoost, ONNX or [Model.WriteTo], recognised by its content.
func ReadModel(r io.Reader, o ModelOptions) (*Model, error) {
	data, err := readAll(r, "a model", model.MaxFileSize)
	if err != nil {
		return nil, err
	}
	if dataset.IsSealed(data) {
		return nil, problem.New(problem.Usage, "this is only the header of a sealed model").Hint("give the folder that holds it")
	}
	m, err := engine.Load(data, model.Options{Trees: o.Trees})
	if err != nil {
		return nil, err
	}
	return &Model{m}, nil
}

// WriteTo writes the model as Hedgerow's own library-neutral file.
func (m *Model) WriteTo(w io.Writer) (int64, error) { return writeAll(w, m.model.Encode()) }

// A Schema is all that a model's owner publishes: what a data owner needs in order to encrypt.
type Schema struct {
	schema *schema.Schema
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
func (m *Model) Schema(o SchemaOptions) (*Schema, error) {
	if !o.Approximate && (o.Degree != 0 || o.Steepness != 0) {
		return nil, problem.New(problem.Usage, "--degree and --steepness shape only an approximate schema").Hint("add --approximate, or drop them")
	}
	s, err := m.model.Schema(circuit.Options{
		DiscloseThresholds: o.DiscloseThresholds,
		Approximate:        o.Approximate,
		Step:               schema.Step{Degree: o.Degree, Steepness: schema.Number(o.Steepness)},
	})
	if err != nil {
		return nil, err
	}
	return &Schema{schema: s}, nil
}

// Check returns nil if the model can score every dataset that was encrypted for a schema.
func (m *Model) Check(s *Schema) error { return m.model.Fits(s.schema) }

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
	s, err := schema.Parse(data)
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
