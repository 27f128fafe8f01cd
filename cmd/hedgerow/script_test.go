package main

import (
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"hedgerow": main}) }

// tinyModel reads two columns, so that a block is small.
const tinyModel = `hedgerow-model 1
{"features":[{"name":"age"},{"name":"plan","labels":["pro","basic"]}],"named":true,"base":[-0.5],"link":{"name":"sigmoid","task":"binary"},"trees":1}
tree 0
split 0 left -1 1 41.5
split 1 right -2 -3 0
leaf 0.25
leaf -1
leaf 2
end
`

// noisyColumn matches the names of columns that encryption moves a little.
var noisyColumn = regexp.MustCompile("score|^contribution_")

const tinyTable = "id,age,plan\n007,30,basic\nb,50,pro\nc,60,basic\nd,,pro\n"

// Each script starts with model.txt and rows.csv.
func TestScripts(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("MODELS", filepath.Join(root, "internal", "model", "load", "testdata"))
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home", "user"))
			env.Setenv("AppData", filepath.Join(env.WorkDir, "home", "user"))
			env.Setenv("IRIS", filepath.Join(root, "examples", "iris"))
			if err := os.WriteFile(filepath.Join(env.WorkDir, "model.txt"), []byte(tinyModel), 0o666); err != nil {
				return err
			}
			return os.WriteFile(filepath.Join(env.WorkDir, "rows.csv"), []byte(tinyTable), 0o666)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "near": near, "flip": flip, "halve": halve, "rows": rows, "await": await, "cleanedup": cleanedUp, "mode": mode,
		},
	})
}

// exits CODE ARGS runs hedgerow, and expects that exit code and, for a failure, a hint.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := "0"
	if exit, ok := ts.Exec("hedgerow", args[1:]...).(interface{ ExitCode() int }); ok {
		code = strconv.Itoa(exit.ExitCode())
	}
	said := ts.ReadFile("stderr")
	if code != args[0] || !strings.Contains(said, "error: ") || !strings.Contains(said, "\nhint: ") {
		ts.Fatalf("exit code %s, want %s with an error and a hint", code, args[0])
	}
}

// near GOT WANT compares two tables, whose numbers may differ in the fifth decimal.
func near(ts *testscript.TestScript, _ bool, args []string) {
	read := func(name string) [][]string {
		records, err := csv.NewReader(strings.NewReader(ts.ReadFile(name))).ReadAll()
		ts.Check(err)
		return records
	}
	got, want := read(args[0]), read(args[1])
	if len(got) != len(want) || len(got[0]) != len(want[0]) {
		ts.Fatalf("%d rows of %v, want %d of %v", len(got), got[0], len(want), want[0])
	}
	for i, row := range want {
		for j, cell := range row {
			x, errGot := strconv.ParseFloat(got[i][j], 64)
			y, errWant := strconv.ParseFloat(cell, 64)
			if got[i][j] != cell && (!noisyColumn.MatchString(want[0][j]) || errGot != nil || errWant != nil || !(math.Abs(x-y) < 1e-4)) {
				ts.Fatalf("line %d is %v, want %v", i+1, got[i], row)
			}
		}
	}
}

// flip FILE STRIDE changes a bit in every so many bytes. Doing it twice undoes it.
func flip(ts *testscript.TestScript, _ bool, args []string) {
	data := []byte(ts.ReadFile(args[0]))
	stride, err := strconv.Atoi(args[1])
	ts.Check(err)
	for i := stride; i < len(data); i += stride {
		data[i] ^= 1
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), data, 0o666))
}

func halve(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.Truncate(ts.MkAbs(args[0]), int64(len(ts.ReadFile(args[0]))/2)))
}

// rows COUNT FILE writes a long table for the tiny model.
func rows(ts *testscript.TestScript, _ bool, args []string) {
	count, err := strconv.Atoi(args[0])
	ts.Check(err)
	text := []byte("id,age,plan\n")
	for i := range count {
		text = fmt.Appendf(text, "r%d,%d,%s\n", i, i%97, []string{"basic", "pro"}[i/3%2])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), text, 0o666))
}

// await GLOB waits for a file to appear.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if found, _ := filepath.Glob(ts.MkAbs(args[0])); len(found) > 0 {
			return
		}
	}
	ts.Fatalf("%s did not appear", args[0])
}

// cleanedUp expects no hidden or temporary file.
func cleanedUp(ts *testscript.TestScript, _ bool, _ []string) {
	for _, pattern := range []string{".*.hedgerow", ".tmp/*", "*/.*", "*/columns/*/.*"} {
		if found, _ := filepath.Glob(ts.MkAbs(pattern)); len(found) > 0 {
			ts.Fatalf("left behind: %v", found)
		}
	}
}

// mode OCTAL FILE checks permissions.
func mode(ts *testscript.TestScript, _ bool, args []string) {
	info, err := os.Stat(ts.MkAbs(args[1]))
	ts.Check(err)
	if got := fmt.Sprintf("%04o", info.Mode().Perm()); got != args[0] && runtime.GOOS != "windows" {
		ts.Fatalf("%s has mode %s", args[1], got)
	}
}
