package engine_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"strings"
	"testing"
)

// Package ckks defines the secret beside the arithmetic, so the test also looks for any use of its name.
func TestScoringSideCannotReachASecret(t *testing.T) {
	const format = `{{.ImportPath}}{{if and .Module .Module.Main}}{{range .GoFiles}}|{{$.Dir}}/{{.}}{{end}}{{end}}`
	out, err := exec.Command("go", "list", "-deps", "-f", format, ".", "../../worker", "../../coordinator").Output()
	if err != nil {
		t.Fatal(err)
	}
	read := 0
	for line := range strings.Lines(string(out)) {
		fields := strings.Split(strings.TrimSpace(line), "|")
		switch path := fields[0]; {
		case path == "hedgerow" || path == "hedgerow/internal/owner" || strings.HasPrefix(path, "filippo.io/age"):
			t.Errorf("scoring imports %s", path)
		case path == "hedgerow/internal/ckks":
			continue
		}
		for _, name := range fields[1:] {
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			read++
			for node := range ast.Preorder(file) {
				if use, ok := node.(*ast.SelectorExpr); ok && strings.Contains(use.Sel.Name, "Secret") {
					if from, ok := use.X.(*ast.Ident); ok && (from.Name == "ckks" || from.Name == "rlwe") {
						t.Errorf("%s uses %s.%s", name, from.Name, use.Sel.Name)
					}
				}
			}
		}
	}
	if read == 0 {
		t.Error("no source was read")
	}
}
