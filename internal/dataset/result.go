package dataset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"
	"hedgerow/storage"
)

// A Result holds a dataset's encrypted scores. Its methods may run concurrently.
type Result struct {
	// ID differs for each model, dataset and label.
	ID      string     `json:"id"`
	Origin  Origin     `json:"origin"`
	Label   string     `json:"label,omitempty"`
	Link    model.Link `json:"link"`
	Outputs []Output   `json:"outputs"`
	// Approximate means that scores may differ from the library's by more than rounding.
	Approximate bool `json:"approximate,omitempty"`

	Store storage.Store `json:"-"`
}

// An Output says how to read one raw score.
type Output struct {
	Scale float64 `json:"scale"`
	// Step is what a decrypted score is rounded to, above the noise.
	Step float64 `json:"step"`
}

// OpenResult reads a result's header. If there is none, the error matches [fs.ErrNotExist].
func OpenResult(ctx context.Context, store storage.Store) (*Result, error) {
	r, where := &Result{Store: store}, path(store, headerName)
	sections, err := get(ctx, store, headerName, resultHeader, r)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, noHeader(store, "result", "score")
	case err != nil:
		return nil, err
	case len(sections) != 2 || len(r.Outputs) >= maxSections,
		slices.ContainsFunc(r.Outputs, func(o Output) bool { return o.Scale <= 0 || o.Step <= 0 }):
		return nil, Damaged(where, "is malformed")
	}
	if err := r.Link.Validate(len(r.Outputs)); err != nil {
		return nil, fmt.Errorf("%s: %w", where, err)
	}
	return r, r.Origin.parse(where, sections[0], sections[1])
}

// Started reports whether the store holds this result's header, and refuses one that holds anything else.
func (r *Result) Started(ctx context.Context) (bool, error) {
	var found Result
	_, err := get(ctx, r.Store, headerName, resultHeader, &found)
	if errors.Is(err, fs.ErrNotExist) {
		if err = checkEmpty(ctx, r.Store); err == nil {
			return false, nil
		}
		// Another merge may have written the header between the two looks.
		if _, again := get(ctx, r.Store, headerName, resultHeader, &found); again != nil {
			return false, err
		}
	} else if err != nil {
		return false, notOurs(r.Store, err)
	}
	switch {
	case found.Origin.ID != r.Origin.ID:
		return false, Occupied(r.Store, "the result of another dataset")
	case found.ID != r.ID:
		return false, Occupied(r.Store, "the result of another model or label")
	}
	return true, nil
}

// start writes the header at the last moment, so that a refused job leaves nothing.
func (r *Result) start(ctx context.Context) error {
	if started, err := r.Started(ctx); started || err != nil {
		return err
	}
	return r.Store.Put(ctx, headerName, encode(resultHeader, r, r.Origin.Layout.Encode(), r.Origin.Secret))
}

// Scores is one block of a result.
type Scores struct {
	Result string `json:"result_id"`
	Block  int    `json:"block"`
	Rows   int    `json:"rows"`
	// IDs is sealed, and copied from the dataset.
	IDs []byte `json:"-"`
	// Ciphertexts has one for each output.
	Ciphertexts [][]byte `json:"-"`
}

// PutScores stores a block.
func (r *Result) PutScores(ctx context.Context, c *Commit, ids []byte, ciphertexts [][]byte) error {
	if err := r.start(ctx); err != nil {
		return err
	}
	record := encode(scoresRecord, Scores{Result: r.ID, Block: c.Block, Rows: c.Rows}, append([][]byte{ids}, ciphertexts...)...)
	return r.Store.Put(ctx, blockName(scoresFolder, c.Block), record)
}

// Scores reads a block.
func (r *Result) Scores(ctx context.Context, block int) (*Scores, error) {
	s, name := &Scores{}, blockName(scoresFolder, block)
	sections, err := get(ctx, r.Store, name, scoresRecord, s)
	switch {
	case err != nil:
		return nil, required(r.Store, name, err)
	case len(sections) != 1+len(r.Outputs) || s.Result != r.ID || s.Block != block || s.Rows < 1 || s.Rows > r.Origin.Layout.Params.Slots():
		return nil, misplaced(r.Store, name)
	}
	s.IDs, s.Ciphertexts = sections[0], sections[1:]
	return s, nil
}

// ScoresPath names a block's object for people.
func (r *Result) ScoresPath(block int) string { return path(r.Store, blockName(scoresFolder, block)) }

// Blocks lists the stored blocks.
func (r *Result) Blocks(ctx context.Context) ([]int, error) {
	return listBlocks(ctx, r.Store, scoresFolder)
}

// Manifest returns nil until the result is complete.
func (r *Result) Manifest(ctx context.Context) (*Manifest, error) {
	return readManifest(ctx, r.Store, r.ID)
}

// Check reads every block, and refuses a result that is incomplete or damaged.
func (r *Result) Check(ctx context.Context) (*Manifest, error) {
	m, err := r.Manifest(ctx)
	if err != nil {
		return nil, err
	}
	if m == nil {
		return nil, problem.New(problem.Damaged, "the result at %s is not complete: it has no manifest", r.Store.Location()).
			Hint("wait for scoring to end, or have the same score command run again")
	}
	rows := 0
	for block := range m.Blocks {
		s, err := r.Scores(ctx, block)
		if err != nil {
			return nil, err
		}
		rows += s.Rows
	}
	if rows != m.Rows {
		return nil, misplaced(r.Store, manifestName)
	}
	return m, nil
}

// Close marks the result complete.
func (r *Result) Close(ctx context.Context, blocks, rows int) error {
	if err := r.start(ctx); err != nil {
		return err
	}
	return r.Store.Put(ctx, manifestName, encode(manifest, Manifest{r.ID, blocks, rows}))
}

// EncodeSums packs a task's partial sums, one for each of its outputs.
func EncodeSums(sums [][]byte) []byte { return encode(sumsRecord, struct{}{}, sums...) }

// DecodeSums undoes [EncodeSums].
func DecodeSums(record []byte, outputs int) ([][]byte, error) {
	const where = "a partial sum"
	sums, err := decode(sumsRecord, where, record, &struct{}{})
	if err == nil && len(sums) != outputs {
		return nil, Damaged(where, "is malformed")
	}
	return sums, err
}
