package hedgerow

import (
	"io"

	"hedgerow/internal/dataset"
	"hedgerow/internal/engine"
	"hedgerow/internal/layout"
	"hedgerow/internal/local"
	"hedgerow/internal/model"
	"hedgerow/internal/model/load"
	"hedgerow/internal/problem"
)

// A Model is a trained model, which stays with its owner, or one that [Seal] has encrypted.
type Model struct{ model anyModel }

// anyModel is what plain and sealed models each do in their own way.
type anyModel interface {
	// plain refuses a model whose trees cannot be read.
	plain() (*engine.Model, error)
	schema(SchemaOptions) (anySchema, error)
	// fits refuses a schema with some dataset that the model could not score.
	fits(*layout.Schema) error
	submission(engine.Terms) (local.Submission, error)
}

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
	m, err := load.Read(data, load.Options{Trees: o.Trees})
	if err != nil {
		return nil, err
	}
	return &Model{plainModel{&engine.Model{Model: m}}}, nil
}

// BestIteration returns how many boosting rounds are used and how many the file
// holds, if reading stopped at its best iteration. Otherwise both are zero.
func (m *Model) BestIteration() (used, stored int) {
	plain, err := m.model.plain()
	if err != nil || plain.EarlyStop == nil {
		return 0, 0
	}
	return plain.EarlyStop.Rounds, plain.EarlyStop.Stored
}

// WriteTo writes the model as Hedgerow's own library-neutral file.
func (m *Model) WriteTo(w io.Writer) (int64, error) {
	plain, err := m.model.plain()
	if err != nil {
		return 0, err
	}
	return writeAll(w, plain.Encode())
}
