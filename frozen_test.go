package hedgerow_test

import (
	"bytes"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"hedgerow"
	"hedgerow/internal/dataset"
	"hedgerow/internal/format"
	"hedgerow/storage"
)

// The files in frozen were written by the first release. Every later Hedgerow must open them.
const frozen = "testdata/format1"

func readFrozen(name string) *bytes.Reader {
	return bytes.NewReader(must(os.ReadFile(filepath.Join(frozen, name))))
}

// thaw returns a deal on copies of a frozen dataset and its result.
func thaw(t *testing.T, folder, model string) *deal {
	d := newDeal(t)
	for to, from := range map[string]string{d.dataset: "dataset", d.result: "result"} {
		if err := os.CopyFS(to, os.DirFS(filepath.Join(frozen, folder, from))); err != nil {
			t.Fatal(err)
		}
	}
	d.key = must(hedgerow.ReadKey(readFrozen("test-only.key")))
	if model == "sealed" {
		d.model = must(hedgerow.OpenSealed(t.Context(), filepath.Join(frozen, model)))
	} else {
		d.model = must(hedgerow.ReadModel(readFrozen(model), hedgerow.ModelOptions{}))
	}
	d.schema = must(hedgerow.ReadSchema(readFrozen(folder + "/schema.json")))
	return d
}

// scoreAssisted is score for a sealed model, with the data owner at hand.
func (d *deal) scoreAssisted() (hedgerow.Summary, error) {
	var owner sync.WaitGroup
	defer owner.Wait()
	owner.Go(func() { must(hedgerow.Assist(d.Context(), d.key, d.dataset, d.result, hedgerow.AssistOptions{})) })
	return must(d.score()), nil
}

func (d *deal) remove(paths ...string) {
	for _, path := range paths {
		if err := os.RemoveAll(path); err != nil {
			d.Fatal(err)
		}
	}
}

// contents returns all of a folder's files, by name.
func contents(folder string) map[string]string {
	files := map[string]string{}
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = string(must(os.ReadFile(path)))
		}
		return nil
	})
	return files
}

// column returns the scores of a decrypted table whose rows are r0, r1 and so on.
func column(t *testing.T, scores string) (values []float64) {
	for i, line := range strings.Split(strings.TrimSpace(scores), "\n")[1:] {
		cells := strings.Split(line, ",")
		if cells[0] != "r"+strconv.Itoa(i) {
			t.Fatalf("row %d is %q", i, line)
		}
		values = append(values, must(strconv.ParseFloat(cells[1], 64)))
	}
	return values
}

func TestFormatOneStillOpens(t *testing.T) {
	step := func(x float64) float64 { return 1 + float64(min(int(x)/51, 1)) }
	for _, tt := range []struct {
		mode, folder, model string
		rows                int
		want                func(x float64) float64
	}{
		{"exact", "exact", "stump.txt", 101, step},
		{"disclosed", ".", "stump.txt", 60, step},
		{"approximate", "approximate", "stump.txt", 101, nil},
		{"network", "network", "line.txt", 101, func(x float64) float64 { return 1 + x/100 }},
		{"sealed", "sealed-job", "sealed", 101, step},
	} {
		t.Run(tt.mode, func(t *testing.T) {
			d := thaw(t, tt.folder, tt.model)
			first, score := column(t, must(d.decrypt())), d.score
			if tt.mode == "sealed" {
				score = d.scoreAssisted
			}
			check := func(what string) {
				t.Helper()
				got := column(t, must(d.decrypt()))
				if len(got) != tt.rows {
					t.Fatalf("%s: %d rows", what, len(got))
				}
				for i, x := range got {
					if math.Abs(x-first[i]) > 2e-4 || tt.want != nil && math.Abs(x-tt.want(float64(i))) > 2e-4 {
						t.Fatalf("%s: row %d scores %v, and scored %v in the first release", what, i, x, first[i])
					}
				}
			}
			check("decrypting")

			// A sealed result's id holds the model's location, which differs from one checkout to another.
			if before := contents(d.result); tt.mode != "sealed" {
				if done := must(d.score()); done.Resumed != 1 || !maps.Equal(before, contents(d.result)) {
					t.Errorf("scoring a finished result again gave %+v, or changed it", done)
				}
			}
			d.remove(d.result)
			must(score())
			check("scoring")
			if tt.mode == "disclosed" {
				return // this dataset does not show which key began it, so no release resumes it
			}

			d.remove(d.result, d.dataset+"/manifest")
			if done := must(d.encrypt(rowsText(tt.rows))); done.Resumed != 1 {
				t.Errorf("encrypting resumed as %+v", done)
			}
			must(score())
			check("resuming")

			d.remove(d.result, d.dataset+"/commits")
			_, err := d.encrypt(strings.Replace(rowsText(tt.rows), "r7,7\n", "r7,8\n", 1))
			d.refused("a repair with another table", err, hedgerow.ErrExists)
			must(d.encrypt(rowsText(tt.rows)))
			must(score())
			check("repairing")
		})
	}
}

func TestFormatTwoStillOpens(t *testing.T) {
	const rows, two = 8200, "../format2/"
	d := thaw(t, two+"compact", "stump.txt")
	checkScores(t, must(d.decrypt()), rows, 50)
	d.remove(d.result, d.dataset+"/manifest")
	if d.upload = "compact"; must(d.encrypt(rowsText(rows))).Resumed != 1 {
		t.Error("encrypting did not resume")
	}
	must(d.score())
	checkScores(t, must(d.decrypt()), rows, 50)

	for _, name := range []string{"thin", "bands", "joined", "contributions"} {
		d.result = filepath.Join(frozen, two+name)
		if got := must(d.decrypt()); got != string(must(os.ReadFile(d.result+".csv"))) {
			t.Errorf("%s now decrypts to %.200s", name, got)
		}
	}
}

func TestSealedFormatOneStillRuns(t *testing.T) {
	const rows = 60
	d := thaw(t, "sealed-job", "sealed")
	d.result = frozen + "/sealed-result"
	checkScores(t, must(d.decrypt()), rows, 50)
	var scores, schema bytes.Buffer
	must(hedgerow.Run(t.Context(), d.model, tableOf(rowsText(rows)), hedgerow.Output{To: &scores}, hedgerow.RunOptions{Key: d.key}))
	checkScores(t, scores.String(), rows, 50)
	must(must(d.model.Schema(hedgerow.SchemaOptions{})).WriteTo(&schema))
	if !bytes.Equal(schema.Bytes(), must(os.ReadFile(frozen+"/sealed-job/schema.json"))) {
		t.Error("the sealed model's schema is not the one that the first release wrote")
	}
}

func TestUnfinishedResultOfAnotherPlanIsRefused(t *testing.T) {
	for name, change := range map[string]func(*dataset.Result){
		"another plan":               func(r *dataset.Result) { r.Plan = "other" },
		"no plan, and another scale": func(r *dataset.Result) { r.Plan, r.Outputs[0].Scale = "", 2*r.Outputs[0].Scale },
	} {
		d := thaw(t, ".", "stump.txt")
		d.remove(d.result)
		must(d.score())
		store := must(storage.Open(d.result))
		r := must(dataset.OpenResult(t.Context(), store))
		change(r)
		if err := store.Put(t.Context(), "header", format.Encode(format.Result, r, r.Origin.Layout.Encode(), r.Origin.Secret)); err != nil {
			t.Fatal(err)
		}
		must(d.score()) // a finished one needs nothing added
		d.remove(d.result + "/scores")
		_, err := d.score()
		if d.refused(name, err, hedgerow.ErrExists); err == nil || !strings.Contains(err.Error(), "another plan") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
