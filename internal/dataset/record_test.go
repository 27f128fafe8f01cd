package dataset

import (
	"bytes"
	"context"
	"crypto/sha256"
	"testing"

	"hedgerow/internal/format"
	"hedgerow/internal/model"
	"hedgerow/internal/problem"

	"hedgerow/internal/layout"
	"hedgerow/storage"
)

// oneObject answers every Get with the same bytes.
type oneObject struct {
	storage.Store
	data []byte
}

func (o *oneObject) Location() string { return "fuzz" }

func (o *oneObject) Get(context.Context, string, int64) ([]byte, error) { return o.data, nil }

func (o *oneObject) List(context.Context, string) ([]storage.Object, error) { return nil, nil }

// FuzzRecords mends each checksum, so that the parsers behind it are reached.
func FuzzRecords(f *testing.F) {
	s := &layout.Schema{Mode: layout.Exact, Profile: layout.Profile{Depth: layout.MinDepth}, Features: []layout.Feature{{Feature: model.Feature{Name: "x"}}}}
	s.Profile.Precision = s.Precisions()[0]
	l, err := layout.NewClassifier(s, nil, false).Layout(layout.Wide)
	if err != nil {
		f.Fatal(err)
	}
	origin := Origin{ID: "d", Keys: []string{"k"}, Layout: l}
	result := Result{ID: "r", Origin: origin, Outputs: []Output{{Scale: 1, Step: 1}}}
	for _, record := range [][]byte{
		format.Encode(format.Dataset, origin, l.Encode(), nil, nil),
		format.Encode(format.Result, result, l.Encode(), nil),
		format.Encode(format.Commit, Commit{Dataset: "d", Rows: 1}),
		format.Encode(format.IDs, idsFields{}, []byte("ids")),
		format.Encode(format.Scores, Scores{Result: "r", Rows: 1}, nil, nil),
		format.Encode(format.Manifest, Manifest{ID: "r", Blocks: 1, Rows: 1}),
		EncodeSums("", &Commit{}, [][]byte{nil}),
	} {
		f.Add(record[:len(record)-sha256.Size])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		sum := sha256.Sum256(body)
		ctx, store := t.Context(), &oneObject{data: append(bytes.Clone(body), sum[:]...)}
		d, r := Dataset{Origin: origin, Store: store}, result
		r.Store = store
		for _, err := range []error{
			errOf(Open(ctx, store)), errOf(OpenResult(ctx, store)), errOf(d.Commit(ctx, 0)), errOf(d.IDs(ctx, &Commit{})),
			errOf(r.Scores(ctx, 0)), errOf(r.Check(ctx)), errOf(DecodeSums("", &Commit{}, store.data, 1)),
		} {
			if err != nil && problem.HintOf(err) == "" {
				t.Errorf("no remedy for %v", err)
			}
		}
	})
}

func errOf[T any](_ T, err error) error { return err }
