package hedgerow_test

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"hedgerow"
	"hedgerow/internal/model"
	"hedgerow/internal/table"
)

// idsOf returns the id columns of a table of scores, and each row's id.
func idsOf(scores io.Reader, names []string) (columns []table.IDColumn, ids []string) {
	r := must(table.NewReader(scores, table.Options{IDs: names, Named: true, Features: []model.Feature{{Name: "score"}}}))
	defer r.Close()
	for score := []float64{0}; ; {
		row, err := r.Next(score)
		if err != nil {
			return r.IDs(), ids
		}
		ids = append(ids, row.ID)
	}
}

func TestTypedIDsTravelSealed(t *testing.T) {
	d, folder := newDeal(t), t.TempDir()
	typed := &fstest.MapFile{Data: must(os.ReadFile("internal/table/testdata/formats/ids.parquet"))}
	if err := os.CopyFS(folder, fstest.MapFS{"x=7/0.parquet": typed, "x=70/0.parquet": typed}); err != nil {
		t.Fatal(err)
	}
	names := []string{"x", "text", "u64", "zoned", "price"}
	rows := hedgerow.Table{Parts: must(hedgerow.FindParts(t.Context(), folder)), ID: names[0], IDs: names[1:]}

	var predicted, decrypted bytes.Buffer
	must(hedgerow.Predict(t.Context(), d.model, rows, hedgerow.Output{To: &predicted, Format: "arrow"}))
	must(hedgerow.Encrypt(t.Context(), d.schema, d.key, rows, d.dataset, hedgerow.EncryptOptions{}))
	must(d.score())
	must(hedgerow.Decrypt(t.Context(), d.key, d.result, hedgerow.Output{To: &decrypted, Name: "scores.parquet"}, hedgerow.DecryptOptions{}))

	wantColumns, want := idsOf(&predicted, names)
	columns, ids := idsOf(&decrypted, names)
	if len(ids) != 6 || columns[3].Type.Zone != "Europe/Berlin" || !slices.Equal(columns, wantColumns) || !slices.Equal(ids, want) {
		t.Errorf("got %v, %q; want %v, %q", columns, ids, wantColumns, want)
	}
	err := filepath.WalkDir(filepath.Dir(d.dataset), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if data := must(os.ReadFile(path)); bytes.Contains(data, []byte("Europe/Berlin")) || bytes.Contains(data, []byte("timestamp")) {
				t.Errorf("%s shows an id's type", path)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
