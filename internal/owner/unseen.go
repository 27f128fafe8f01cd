package owner

import (
	"context"

	"hedgerow/internal/dataset"
	"hedgerow/internal/format"
	"hedgerow/internal/layout"
	"hedgerow/internal/problem"
	"hedgerow/internal/table"
)

// unseenSize is that of the flags which end a block's ids: a bit for each column,
// set if some cell held a label outside the schema's. It does not depend on the rows.
func unseenSize(l *layout.Layout) int {
	if !l.Schema.HasLabels() {
		return 0
	}
	return (len(l.Schema.Features) + 7) / 8
}

func appendUnseen(packed []byte, l *layout.Layout, entries []Entry) []byte {
	if !l.Schema.HasLabels() {
		return packed
	}
	flags := make([]byte, unseenSize(l))
	for _, e := range entries {
		for _, column := range e.unseen {
			flags[column/8] |= 1 << (column % 8)
		}
	}
	return append(packed, flags...)
}

// checkPresumptions refuses a block whose scores might be wrong, because the model knows labels that were encrypted as unseen.
func (r *Reader) checkPresumptions(packed []byte) error {
	l, location := r.Result.Origin.Layout, r.Result.Store.Location()
	for _, p := range r.Result.Presumptions {
		if !l.NotesUnseen() || len(packed) < unseenSize(l) || p.Column < 0 || p.Column >= len(l.Schema.Features) {
			return format.Damaged(location, "presumes something of a column that cannot be checked")
		}
		f, flags := l.Schema.Features[p.Column].Feature, packed[len(packed)-unseenSize(l):]
		if flags[p.Column/8]>>(p.Column%8)&1 == 1 || !table.NoticesAll(f, p.NewLabels) {
			return problem.New(problem.Mismatch, "the scores in %s may be wrong: the model has other categories of %.80q than the dataset's schema, and the table may hold some that the schema lacks", location, f.Name).
				Hint("ask the model's owner for this model's schema, and encrypt the table again with it")
		}
	}
	return nil
}

// CheckLabels is the part of [Reader.Block] that can refuse a sound result, for so many blocks at once.
func (r *Reader) CheckLabels(ctx context.Context, blocks int) error {
	for block := 0; block < blocks && len(r.Result.Presumptions) > 0; block++ {
		stored, err := r.Result.Scores(ctx, block)
		if err != nil {
			return err
		}
		if _, err := r.entries(stored); err != nil {
			return err
		}
	}
	return nil
}

// entries opens a block's sealed ids.
func (r *Reader) entries(stored *dataset.Scores) ([]Entry, error) {
	packed, err := r.secret.ids.Open(nil, nil, stored.IDs, idsContext(stored.Block, stored.Rows))
	entries, ok := unpackIDs(packed, stored.Rows, r.Result.Origin.Layout.Offsets)
	if err != nil || !ok {
		return nil, format.Damaged(r.Result.ScoresPath(stored.Block), "holds the ids of another block or dataset")
	}
	return entries, r.checkPresumptions(packed)
}
