package hedgerow_test

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// mayImport lists what each package may import from this module, besides internal/problem. Names leave out "internal/".
// An entry also covers the packages below it that have none of their own, and they may import one another.
var mayImport = map[string]string{
	"cmd/hedgerow":   "hedgerow reveal jobs coordinator worker storage scratch",
	"examples/embed": "hedgerow",
	"hedgerow":       "reveal exchange local describe engine owner sealed dataset compile layout ckks format table model model/load jobs storage",
	"local":          "decision reveal describe engine owner dataset compile exec ir layout ckks format table model scratch coordinator worker jobs storage",
	"describe":       "reveal sealed dataset layout model storage",
	"coordinator":    "jobs storage",
	"worker":         "jobs storage",
	"engine":         "decision exchange reveal format sealed dataset compile exec ir layout ckks model jobs storage",
	"jobs":           "storage partition",
	"owner":          "decision exchange reveal sealed dataset compile layout ckks format table model storage",
	"decision":       "exchange reveal dataset compile exec ir layout ckks format",
	"exchange":       "storage",
	"reveal":         "model",
	"sealed":         "exchange dataset compile exec ir layout ckks format model partition storage",
	"dataset":        "reveal layout ckks format model storage",
	"compile":        "reveal ir layout ckks model partition",
	"exec":           "ir ckks partition",
	"ir":             "layout ckks",
	"layout":         "reveal ckks format model",
	"ckks":           "kernel",
	"table":          "model scratch",
	"model/load":     "model",
	"model":          "",
	"kernel":         "",
	"storage":        "",
	"format":         "",
	"partition":      "",
	"scratch":        "",
	"problem":        "",

	// These serve only tests.
	"compile/circuittest": "compile exec layout ckks model",
	"clustertest":         "coordinator worker jobs storage partition",
	"testserver":          "",
	"deploy":              "",
}

// A goPackage is what "go list" says of one.
type goPackage struct {
	ImportPath, Dir        string
	Imports, Deps, GoFiles []string
}

func listPackages(t *testing.T, patterns ...string) (all []goPackage) {
	t.Helper()
	out, err := exec.Command("go", append([]string{"list", "-json=ImportPath,Dir,Imports,Deps,GoFiles"}, patterns...)...).Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go list %v: %v", patterns, err)
	}
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		all = append(all, p)
	}
	return all
}

func within(path, prefix string) bool { return path == prefix || strings.HasPrefix(path, prefix+"/") }

// entryFor returns the key in mayImport that covers a package of this module, or "".
func entryFor(path string) (entry string) {
	name := strings.TrimPrefix(strings.TrimPrefix(path, "hedgerow/"), "internal/")
	for key := range mayImport {
		if within(name, key) && len(key) > len(entry) {
			entry = key
		}
	}
	return entry
}

func TestPackagesImportOnlyWhatTheyMay(t *testing.T) {
	for _, p := range listPackages(t, "./...") {
		entry := entryFor(p.ImportPath)
		if entry == "" {
			t.Errorf("%s has no entry in mayImport", p.ImportPath)
			continue
		}
		allowed := append(strings.Fields(mayImport[entry]), entry, "problem")
		for _, path := range p.Imports {
			if within(path, "hedgerow") && !slices.Contains(allowed, entryFor(path)) {
				t.Errorf("%s may not import %s", p.ImportPath, path)
			}
		}
	}
}

// scoringSide is all that runs on the model owner's machines, or in a rented cloud.
var scoringSide = []string{"./internal/engine", "./coordinator", "./worker"}

func TestPackagesLinkOnlyWhatTheyMay(t *testing.T) {
	for _, tt := range []struct {
		name        string
		from, never []string
	}{
		{"scoring links nothing that holds a secret", scoringSide, []string{"hedgerow/internal/owner", "hedgerow/internal/local", "filippo.io/age"}},
		{"scoring links no table reader or importer", scoringSide, []string{"hedgerow/internal/table", "hedgerow/internal/model/load"}},
		{"secrets link no cluster", []string{"./internal/owner"}, []string{"hedgerow/jobs", "github.com/nats-io"}},
		{"the compiler links no table reader, importer or storage", []string{"./internal/compile/..."},
			[]string{"hedgerow/internal/table", "github.com/apache/arrow-go", "hedgerow/internal/model/load", "hedgerow/storage"}},
		{"the cluster links no cryptography", []string{"./jobs", "./coordinator", "./worker"}, []string{"hedgerow/internal/ckks", "github.com/tuneinsight"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			for _, p := range listPackages(t, tt.from...) {
				for _, prefix := range tt.never {
					if slices.ContainsFunc(p.Deps, func(path string) bool { return within(path, prefix) }) {
						t.Errorf("%s links %s", p.ImportPath, prefix)
					}
				}
			}
		})
	}
}

// Package ckks defines the secret beside the arithmetic, so imports alone cannot show that scoring never uses it.
func TestScoringSideCannotReachASecret(t *testing.T) {
	read := 0
	for _, p := range listPackages(t, append([]string{"-deps"}, scoringSide...)...) {
		if !within(p.ImportPath, "hedgerow") || p.ImportPath == "hedgerow/internal/ckks" {
			continue
		}
		for _, name := range p.GoFiles {
			file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			read++
			for node := range ast.Preorder(file) {
				if use, ok := node.(*ast.SelectorExpr); ok && strings.Contains(use.Sel.Name, "Secret") {
					if from, ok := use.X.(*ast.Ident); ok && (from.Name == "ckks" || from.Name == "rlwe") {
						t.Errorf("%s/%s uses %s.%s", p.ImportPath, name, from.Name, use.Sel.Name)
					}
				}
			}
		}
	}
	if read == 0 {
		t.Error("no source was read")
	}
}
