package hedgerow

import (
	"io"

	"hedgerow/internal/dataset"
	"hedgerow/internal/engine"
	"hedgerow/internal/model"
	"hedgerow/internal/model/load"
	"hedgerow/internal/problem"
	"hedgerow/internal/sealed"
)

// A Model is a trained model, which stays with its owner, or one that [Seal] has encrypted.
type Model struct {
	// One of these is set.
	model  *engine.Model
	sealed *sealed.Model
}

// unsealed refuses a model whose trees cannot be read.
func (m *Model) unsealed() error {
	if m.sealed != nil {
		return problem.New(problem.Usage, "%s is a sealed model, which only schema, score and run can use", m.sealed.Header.Location).
			Hint("give --model the original file")
	}
	return nil
}

// forJob returns what a job carries to the cluster.
func (m *Model) forJob() []byte {
	if m.sealed != nil {
		return m.sealed.Header.Encode()
	}
	return m.model.Encode()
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
	return &Model{model: &engine.Model{Model: m}}, nil
}

// BestIteration returns how many boosting rounds are used and how many the file
// holds, if reading stopped at its best iteration. Otherwise both are zero.
func (m *Model) BestIteration() (used, stored int) {
	if m.sealed != nil || m.model.EarlyStop == nil {
		return 0, 0
	}
	return m.model.EarlyStop.Rounds, m.model.EarlyStop.Stored
}

// WriteTo writes the model as Hedgerow's own library-neutral file.
func (m *Model) WriteTo(w io.Writer) (int64, error) {
	if err := m.unsealed(); err != nil {
		return 0, err
	}
	return writeAll(w, m.model.Encode())
}
