package dataset

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"hedgerow/internal/format"
	"hedgerow/internal/model"
	"hedgerow/internal/problem"
	"hedgerow/storage"
)

// A Result holds a dataset's encrypted scores. Its methods may run concurrently.
type Result struct {
	// ID differs for each model, dataset and label.
	ID string `json:"id"`
	// Plan differs for each way of computing the scores that must not be mixed with another. Version 1 has none.
	Plan    string     `json:"plan,omitempty"`
	Origin  Origin     `json:"origin"`
	Label   string     `json:"label,omitempty"`
	Link    model.Link `json:"link"`
	Outputs []Output   `json:"outputs"`
	// Hidden counts the raw scores of a result that holds decisions. It has no Outputs, and of its Link only the classes.
	Hidden int `json:"hidden_outputs,omitempty"`
	// Approximate means that scores may differ from the library's by more than rounding.
	Approximate bool `json:"approximate,omitempty"`
	Provenance
	Presumptions []Presumption `json:"presumptions,omitempty"`

	Store storage.Store `json:"-"`
	// finished marks the complete result of another plan, to which nothing may be added.
	finished bool
}

// An Output says how to read one raw score.
type Output struct {
	Scale float64 `json:"scale"`
	// Step is what a decrypted score is rounded to, above the noise.
	Step float64 `json:"step"`
	// Centre is added after rounding. Version 1 has none.
	Centre float64 `json:"centre,omitempty"`
}

// maxLinkName keeps the names of an unknown link and task fit for a message.
const maxLinkName = 200

// OpenResult reads a result's header. If there is none, the error matches [fs.ErrNotExist].
func OpenResult(ctx context.Context, store storage.Store) (*Result, error) {
	r, where := &Result{Store: store}, path(store, headerName)
	sections, err := getLong(ctx, store, headerName, format.Result, r, r.Origin.scan)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, noHeader(store, "result", "score")
	case err != nil:
		return nil, err
	case len(sections) != 2 || len(r.Outputs) >= format.MaxSections || !format.IsID(r.ID), len(r.Link.Name)+len(r.Link.Task) > maxLinkName, !r.suits(r.Link),
		slices.ContainsFunc(r.Outputs, func(o Output) bool { return o.Scale <= 0 || o.Step <= 0 }):
		return nil, format.Malformed(where)
	}
	if err := r.Origin.parse(where, sections[0], sections[1]); err != nil {
		return nil, err
	}
	if decides := r.Form().Reveal.Decides(); decides && len(r.Outputs) > 0 || !decides && r.Hidden != 0 {
		return nil, format.Malformed(where)
	}
	if form := r.Form(); form.Grouping.Values(form.Outputs) != len(r.Outputs)+r.Hidden {
		return nil, format.Malformed(where)
	}
	if err := r.Form().Validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", where, err)
	}
	return r, nil
}

// Resume returns the result to write: r, or the stored header if this is its job's own. It refuses
// a location that holds anything else, and an unfinished result that another plan began.
func (r *Result) Resume(ctx context.Context) (*Result, error) {
	found, err := r.found(ctx)
	if found == nil {
		return r, err
	}
	if r.continues(found) {
		return found, nil
	}
	if _, err := found.Check(ctx); errors.Is(err, problem.Damaged) {
		return nil, otherPlan(r.Store)
	} else if err != nil {
		return nil, err
	}
	found.finished = true
	return found, nil
}

// continues reports whether r's blocks may join those of a stored result. Without a plan to
// compare, it is enough that they are read in the same way, since no sum passes between blocks.
func (r *Result) continues(found *Result) bool {
	return (found.Plan == r.Plan || found.Plan == "") && slices.Equal(found.Outputs, r.Outputs)
}

func otherPlan(store storage.Store) error {
	return problem.New(problem.Exists, "%s holds an unfinished result that another release of Hedgerow began, with another plan for this model", store.Location()).
		Hint("finish it with that release, or give a new or empty location as --out")
}

// found returns the header of r's model and dataset, or nil if the store is empty. It refuses one that holds anything else.
func (r *Result) found(ctx context.Context) (*Result, error) {
	found, err := OpenResult(ctx, r.Store)
	if errors.Is(err, fs.ErrNotExist) {
		if err = checkEmpty(ctx, r.Store); err == nil {
			return nil, nil
		}
		// Another merge may have written the header between the two looks.
		if found, _ = OpenResult(ctx, r.Store); found == nil {
			return nil, err
		}
	} else if err != nil {
		return nil, notOurs(r.Store, err)
	}
	switch {
	case found.Origin.ID != r.Origin.ID:
		return nil, Occupied(r.Store, "the result of another dataset")
	case found.ID != r.ID:
		return nil, Occupied(r.Store, "the result of another model or label")
	}
	return found, nil
}

// Start writes the header at the last moment, so that a refused job leaves nothing.
func (r *Result) Start(ctx context.Context) error {
	for {
		switch found, err := r.found(ctx); {
		case err != nil:
			return err
		case r.finished || found != nil && !r.continues(found):
			return otherPlan(r.Store)
		case found != nil:
			return nil
		}
		if err := r.Store.Create(ctx, headerName, r.header()); !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
}

// Scores is one block of a result.
type Scores struct {
	Result string `json:"result_id"`
	Block  int    `json:"block"`
	Rows   int    `json:"rows"`
	// Digest is copied from the commit. Version 1 has none.
	Digest []byte `json:"digest,omitempty"`
	// Decision is set in a result that holds no scores.
	Decision *Decision `json:"decision,omitempty"`
	// IDs is sealed, and copied from the dataset.
	IDs []byte `json:"-"`
	// Ciphertexts has one for each output, or a decision's outcomes.
	Ciphertexts [][]byte `json:"-"`
}

// Of reports whether these are the scores of a commit's rows.
func (s *Scores) Of(c *Commit) bool {
	return s.Rows == c.Rows && (s.Digest == nil || bytes.Equal(s.Digest, c.Digest))
}

// PutScores stores a block.
func (r *Result) PutScores(ctx context.Context, c *Commit, ids []byte, ciphertexts [][]byte) error {
	return r.put(ctx, c, nil, ids, ciphertexts)
}

func (r *Result) put(ctx context.Context, c *Commit, d *Decision, ids []byte, ciphertexts [][]byte) error {
	if err := r.Start(ctx); err != nil {
		return err
	}
	record := format.Encode(format.Scores, Scores{Result: r.ID, Block: c.Block, Rows: c.Rows, Digest: c.Digest, Decision: d}, append([][]byte{ids}, ciphertexts...)...)
	return r.Store.Put(ctx, blockName(scoresFolder, c.Block), record)
}

// Scores reads a block.
func (r *Result) Scores(ctx context.Context, block int) (*Scores, error) {
	s, name := &Scores{}, blockName(scoresFolder, block)
	sections, err := getLong(ctx, r.Store, name, format.Scores, s, func(scanner *format.Scanner) error {
		err := skipIDs(scanner)
		if err == nil && s.Decision != nil {
			return s.Decision.skip(scanner)
		}
		scanner.Offset += int64(len(r.Outputs)) * int64(format.LengthSize+r.Origin.Layout.Params.SumSize())
		return err
	})
	count := len(r.Outputs)
	if s.Decision != nil {
		count = max(s.Decision.Outcomes, 0)
	}
	switch {
	case err != nil:
		return nil, required(r.Store, name, err)
	case len(sections) != 1+count || (s.Decision != nil) != (r.Hidden > 0) || s.Result != r.ID || s.Block != block || s.Rows < 1 || s.Rows > r.Origin.Layout.BlockRows():
		return nil, misplaced(r.Store, name)
	case s.Decision == nil && slices.ContainsFunc(sections[1:], func(sum []byte) bool { return len(sum) != r.Origin.Layout.Params.SumSize() }):
		return nil, format.Malformed(r.ScoresPath(block))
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
	return readManifest(ctx, r.Store, r.ID, scoresFolder)
}

// Check reads every block, and refuses a result that is incomplete or damaged.
func (r *Result) Check(ctx context.Context) (*Manifest, error) {
	m, err := r.Manifest(ctx)
	if err != nil {
		return nil, err
	}
	if m == nil && r.Hidden > 0 {
		return nil, problem.New(problem.Damaged, "the result at %s is not complete: its decisions need your answers", r.Store.Location()).
			Hint("run `hedgerow assist --key FILE --dataset DATASET --result %s`, and have the same score command run again", r.Store.Location())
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
	if m, _ := r.Manifest(ctx); m != nil && m.Blocks == blocks && m.Rows == rows {
		return nil
	}
	if err := r.Start(ctx); err != nil {
		return err
	}
	return r.Store.Put(ctx, manifestName, format.Encode(format.Manifest, Manifest{ID: r.ID, Blocks: blocks, Rows: rows}))
}
