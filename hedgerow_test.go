package hedgerow_test

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"hedgerow"
	"hedgerow/internal/testserver"
)

func TestMain(m *testing.M) { testserver.Main(m) }

const blockRows = 16384

// stump scores 1 up to its cut and 2 above. It reads one small column, so that a block is small.
func stump(cut float64) *hedgerow.Model {
	return must(hedgerow.ReadModel(strings.NewReader(fmt.Sprintf(`hedgerow-model 1
{"features":[{"name":"x"}],"named":true,"base":[0],"link":{"name":"identity"},"trees":1}
tree 0
split 0 left -1 -2 %v
leaf 1
leaf 2
end
`, cut)), hedgerow.ModelOptions{}))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func rowsText(count int) string {
	text := []byte("id,x\n")
	for i := range count {
		text = fmt.Appendf(text, "r%d,%d\n", i, i%101)
	}
	return string(text)
}

func tableOf(text string) hedgerow.Table {
	return hedgerow.Table{Data: strings.NewReader(text), ID: "id"}
}

// checkScores expects a stump's scores for rowsText.
func checkScores(t *testing.T, scores string, rows int, cut float64) {
	t.Helper()
	records := must(csv.NewReader(strings.NewReader(scores)).ReadAll())
	if len(records) != rows+1 {
		t.Fatalf("%d rows of scores, want %d", len(records)-1, rows)
	}
	for i, record := range records[1:] {
		want := 1.0
		if float64(i%101) > cut {
			want = 2
		}
		if record[0] != "r"+strconv.Itoa(i) || math.Abs(must(strconv.ParseFloat(record[1], 64))-want) > 1e-4 {
			t.Fatalf("row %d is %v, want a score of %v", i, record, want)
		}
	}
}

// A deal is two parties with a model, a key and two locations.
type deal struct {
	*testing.T
	model           *hedgerow.Model
	schema          *hedgerow.Schema
	key             *hedgerow.Key
	dataset, result string
	// upload is wide unless a test changes it.
	upload string
}

func newDeal(t *testing.T) *deal {
	folder := t.TempDir()
	d := &deal{T: t, model: stump(50), key: must(hedgerow.GenerateKey()), upload: "wide"}
	d.dataset, d.result = filepath.Join(folder, "dataset"), filepath.Join(folder, "result")
	d.schema = must(d.model.Schema(hedgerow.SchemaOptions{}))
	return d
}

func (d *deal) encrypt(text string) (hedgerow.Summary, error) {
	return hedgerow.Encrypt(d.Context(), d.schema, d.key, tableOf(text), d.dataset, hedgerow.EncryptOptions{Upload: d.upload})
}

func (d *deal) score() (hedgerow.Summary, error) {
	return hedgerow.Score(d.Context(), d.model, d.dataset, d.result, hedgerow.ScoreOptions{})
}

func (d *deal) decrypt() (string, error) {
	var scores bytes.Buffer
	_, err := hedgerow.Decrypt(d.Context(), d.key, d.result, hedgerow.Output{To: &scores}, hedgerow.DecryptOptions{})
	return scores.String(), err
}

func (d *deal) refused(what string, err, want error) {
	d.Helper()
	if !errors.Is(err, want) || hedgerow.Hint(err) == "" {
		d.Errorf("%s: got %v, want %q with a hint", what, err, want)
	}
}

func TestOnlyAPrivateRunDerivesASmallTablesClasses(t *testing.T) {
	run := func(staging string) int64 {
		var scores strings.Builder
		o := hedgerow.RunOptions{Staging: staging, Encrypt: hedgerow.EncryptOptions{Upload: "compact"}}
		done := must(hedgerow.Run(t.Context(), stump(50), tableOf(rowsText(70)), hedgerow.Output{To: &scores}, o))
		checkScores(t, scores.String(), 70, 50)
		return done.Bytes
	}
	if private, staged := run(""), run(t.TempDir()); 2*private > staged {
		t.Errorf("%d bytes alone, and %d where others may look", private, staged)
	}
}
