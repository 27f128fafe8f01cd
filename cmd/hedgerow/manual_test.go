package main

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

const clone = "../.."

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	// outside marks a block that needs a server, a package, Python or a download.
	outside = regexp.MustCompile(`(?i)s3://|nats://|docker|kubectl|make-secrets|python|goreleaser|\bapt\b|\bgit\b|\bgo (build|mod|get|run \./examples|run \.\s)`)
	// selfContained pages must never come to need any of that.
	selfContained = []string{"README.md", "commands.md", "recipes.md", "sealed.md"}
)

// Every hedgerow line in the manual must fit the real flags. A page's blocks are
// also run in order, up to the first that needs something from outside.
func TestManual(t *testing.T) {
	pages, _ := filepath.Glob(clone + "/docs/*.md")
	for _, page := range append(pages, clone+"/README.md", clone+"/examples/README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		t.Run(strings.TrimPrefix(page, clone+"/"), func(t *testing.T) {
			var script []*syntax.Stmt
			if bytes.Contains(text, []byte("--key owner.key")) && !bytes.Contains(text, []byte("hedgerow keygen")) {
				script = checkFlags(t, "hedgerow keygen --out owner.key").Stmts
			}
			runnable := true
			for _, block := range shellBlock.FindAllStringSubmatch(string(text), -1) {
				parsed := checkFlags(t, block[1])
				if runnable = runnable && !outside.MatchString(block[1]); runnable {
					script = append(script, parsed.Stmts...)
				} else if slices.Contains(selfContained, filepath.Base(page)) {
					t.Errorf("this cannot be run:\n%s", block[1])
				}
			}
			if script != nil {
				t.Parallel()
				runScript(t, script)
			}
		})
	}
}

// Each row of the table of shared flags names the commands that take all of its flags, and no other takes them all.
func TestSharedFlagsAreWhereTheManualSays(t *testing.T) {
	page, err := os.ReadFile(clone + "/docs/commands.md")
	_, table, _ := strings.Cut(string(page), "## Shared flags")
	table, _, _ = strings.Cut(table, "\n## ")
	rows := regexp.MustCompile("(?m)^\\| (`--.*?) \\| (.*?) \\|").FindAllStringSubmatch(table, -1)
	if err != nil || len(rows) < 10 {
		t.Fatalf("%d rows of flags: %v", len(rows), err)
	}
	for _, row := range rows {
		flags := regexp.MustCompile(`--([a-z0-9-]+)`).FindAllStringSubmatch(row[1], -1)
		for _, cmd := range rootCommand().Commands() {
			if slices.Contains([]string{"coordinator", "worker", "jobs", "clients", "completion", "help"}, cmd.Name()) {
				continue
			}
			takes := !slices.ContainsFunc(flags, func(flag []string) bool { return cmd.Flags().Lookup(flag[1]) == nil })
			if named := row[2] == "all" || slices.Contains(strings.Split(row[2], ", "), cmd.Name()); takes != named {
				t.Errorf("%s: %s takes them: %v, and is named: %v", row[1], cmd.Name(), takes, named)
			}
		}
	}
}

func TestExamplesInHelp(t *testing.T) {
	for todo := []*cobra.Command{rootCommand()}; len(todo) > 0; todo = append(todo[1:], todo[0].Commands()...) {
		checkFlags(t, todo[0].Example)
	}
}

// checkFlags parses a script, and has the real commands parse their own lines of it.
func checkFlags(t *testing.T, script string) *syntax.File {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		t.Fatalf("%v in:\n%s", err, script)
	}
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok {
			continue
		}
		var words []string
		for _, word := range call.Args {
			words = append(words, cmp.Or(word.Lit(), "1")) // for what only a running shell knows
		}
		if len(words) > 2 && words[0] == "acting_as" { // the deployment page's function, which takes a role first
			words = append([]string{"hedgerow"}, words[2:]...)
		}
		if len(words) == 0 || words[0] != "hedgerow" || slices.Equal(words[1:], []string{"1"}) {
			continue
		}
		cmd, rest, err := rootCommand().Find(words[1:])
		if err == nil {
			cmd.InitDefaultHelpFlag()
			err = cmp.Or(cmd.ParseFlags(rest), cmd.ValidateArgs(cmd.Flags().Args()))
		}
		if err != nil {
			t.Errorf("%s: %v", strings.Join(words, " "), err)
		}
	}
	return file
}

// runScript starts in a folder with the examples, and with the files whose names the manual takes for granted.
func runScript(t *testing.T, script []*syntax.Stmt) {
	folder := t.TempDir()
	err := os.CopyFS(filepath.Join(folder, "examples"), os.DirFS(clone+"/examples"))
	for name, source := range map[string]string{
		"model.txt": "examples/iris/model.txt", "retrained.txt": "examples/iris/model.txt",
		"rows.csv": "examples/iris/rows.csv", "own-rows.csv": "examples/iris/rows.csv", "expected.csv": "examples/iris/expected.csv",
		"net.onnx":    "internal/model/load/testdata/network-residual-dynamo.onnx",
		"claims.json": "examples/tree/model.txt", "policies.csv": "cmd/hedgerow/testdata/policies.csv",
	} {
		data, errRead := os.ReadFile(filepath.Join(clone, source))
		err = cmp.Or(err, errRead, os.WriteFile(filepath.Join(folder, name), data, 0o666))
	}
	if err != nil {
		t.Fatal(err)
	}
	// A file takes the writes of background commands safely.
	said, err := os.Create(filepath.Join(t.TempDir(), "said"))
	if err != nil {
		t.Fatal(err)
	}
	defer said.Close()
	// The network binds columns by position, and its page has tables without an id.
	env := expand.ListEnviron("PATH="+os.Getenv("PATH"), "HOME="+folder, "TMPDIR="+t.TempDir(), "HEDGEROW_ID=id")
	shell, err := interp.New(interp.Dir(folder), interp.Params("-eu", "-o", "pipefail"), interp.StdIO(nil, said, said),
		interp.Env(env), interp.CallHandler(withoutGo))
	if err != nil {
		t.Fatal(err)
	}
	if err := shell.Run(t.Context(), &syntax.File{Stmts: script}); err != nil {
		text, _ := os.ReadFile(said.Name())
		t.Fatalf("%v after:\n%s", err, bytes.TrimSpace(text))
	}
}

// withoutGo skips go install and go test, and the building in go run, since this test has done all that.
func withoutGo(_ context.Context, args []string) ([]string, error) {
	if len(args) > 2 && slices.Equal(args[:3], []string{"go", "run", "./cmd/hedgerow"}) {
		return append([]string{"hedgerow"}, args[3:]...), nil
	}
	if args[0] == "go" && (args[1] == "install" || args[1] == "test") {
		return []string{"true"}, nil
	}
	return args, nil
}
