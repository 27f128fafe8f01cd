package dataset

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"strings"
	"testing"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"
	"hedgerow/internal/schema"
	"hedgerow/storage"
)

func TestEveryDamageToARecordIsCaught(t *testing.T) {
	want := Manifest{"id", 2, 3}
	record := encode(manifest, want, []byte("first"), nil)
	var got Manifest
	if sections, err := decode(manifest, "it", record, &got); err != nil || got != want || len(sections) != 2 || string(sections[0]) != "first" {
		t.Fatalf("decoded %v, %q, %v", got, sections, err)
	}
	for i := range record {
		flipped := slices.Clone(record)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{record[:i], flipped} {
			if _, err := decode(manifest, "it", damaged, &got); problem.KindOf(err) == "" {
				t.Errorf("damage at byte %d gave %v", i, err)
			}
		}
	}
}

func TestNewerVersionIsNamed(t *testing.T) {
	_, err := decode(datasetHeader, "it", []byte("hedgerow dataset 2\nanything at all"), &Origin{})
	if !errors.Is(err, problem.Unsupported) || !strings.Contains(err.Error(), "format version 2") {
		t.Errorf("got %v", err)
	}
}

// oneObject answers every Get with the same bytes.
type oneObject struct {
	storage.Store
	data []byte
}

func (o *oneObject) Location() string { return "fuzz" }

func (o *oneObject) Get(context.Context, string, int64) ([]byte, error) { return o.data, nil }

// FuzzRecords mends each checksum, so that the parsers behind it are reached.
func FuzzRecords(f *testing.F) {
	s := &schema.Schema{Mode: schema.Exact, Profile: schema.Profile{Depth: schema.MinDepth}, Features: []schema.Feature{{Feature: model.Feature{Name: "x"}}}}
	s.Profile.Precision = s.Precisions()[0]
	layout, err := schema.NewSurvey(s, nil, false).Layout()
	if err != nil {
		f.Fatal(err)
	}
	origin := Origin{ID: "d", Keys: []string{"k"}, Layout: layout}
	result := Result{ID: "r", Origin: origin, Outputs: []Output{{1, 1}}}
	for _, record := range [][]byte{
		encode(datasetHeader, origin, layout.Encode(), nil, nil),
		encode(resultHeader, result, layout.Encode(), nil),
		encode(commitRecord, Commit{Dataset: "d", Rows: 1}),
		encode(idsRecord, idsFields{}, []byte("ids")),
		encode(scoresRecord, Scores{Result: "r", Rows: 1}, nil, nil),
		encode(manifest, Manifest{"r", 1, 1}),
		EncodeSums([][]byte{nil}),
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
			errOf(r.Scores(ctx, 0)), errOf(r.Check(ctx)), errOf(DecodeSums(store.data, 1)),
		} {
			if err != nil && problem.HintOf(err) == "" {
				t.Errorf("no remedy for %v", err)
			}
		}
	})
}

func errOf[T any](_ T, err error) error { return err }
