package table

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"hedgerow/internal/problem"
)

// inFolder reads from files that are given by path and content.
func inFolder(opts Options, files map[string]string) (_ Options, err error) {
	opts.Parts, err = FolderParts("t", slices.Collect(maps.Keys(files)), func(file string) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(files[file])), nil
	})
	return opts, err
}

func TestFolders(t *testing.T) {
	// one is a Parquet file with a column k, and a score of 1.
	one := func(id string) string { return string(writeIDs(t, "s.parquet", textID("k"), []string{id})) }
	for _, tt := range []struct {
		name  string
		opts  Options
		files map[string]string
		want  string
	}{
		{"hidden files and order", named("k", "score"), map[string]string{
			"part-2.parquet": one("b"), "part-10.parquet": one("a"), "_SUCCESS": "", ".part-2.parquet.crc": "?", "_temporary/0/part-3.parquet": one("c"),
		}, "a[1] b[1]"},
		{"escapes and nulls", named("k+_a b", "year", "plan:x/y:1+1"), map[string]string{
			"year=2024/plan=x%2Fy/_a%20b=50%/0.parquet":                   one("a"),
			"year=__HIVE_DEFAULT_PARTITION__/plan=1+1/_a b=%3D/0.parquet": one("b"),
		}, "a+50%[2024 0] b+=[NaN 1]"},
		{"the file's own column comes first", named("k", "score"), map[string]string{"k=other/0.parquet": one("a")}, "a[1]"},
		{"a path gives no column by order", unnamed("k", "f0", "f1"), map[string]string{"x=1/0.parquet": one("a")}, "has 1 columns"},
		{"each file binds by name", named("id", "a", "b"), map[string]string{"0": "id,a,b\nx,1,2\n", "1": "id,a,b\n", "2": "B;ID;A\n4;y;3\n"}, "x[1 2] y[3 4]"},
		{"also if the model has no names", unnamed("", "f0", "f1"), map[string]string{"0": "a,b\n1,2\n", "1": "b,a\n4,3\n"}, "[1 2] [3 4]"},
		{"a stray file", named("k", "score"), map[string]string{"0.parquet": one("a"), "notes.txt": "hello\n"}, "t/notes.txt"},
		{"a date in the path", named("k", "day"), map[string]string{"day=2024-01-31/0.parquet": one("a")}, "a date"},
		{"Delta Lake", named("k", "score"), map[string]string{"0.parquet": one("a"), "_delta_log/0.json": "{}"}, "Delta Lake"},
		{"nothing", named("k", "score"), map[string]string{"_SUCCESS": ""}, "holds no table"},
	} {
		opts, err := inFolder(tt.opts, tt.files)
		got := ""
		if err == nil {
			got, err = dump(nil, opts)
		}
		if err == nil && got != tt.want || err != nil && (!strings.Contains(err.Error(), tt.want) || problem.HintOf(err) == "") {
			t.Errorf("%s: got %s, %v", tt.name, got, err)
		}
	}
}

func TestARejectedRowIsCountedInItsFileAndInTheTable(t *testing.T) {
	opts, _ := inFolder(named("", "a"), map[string]string{"0": "a\n1\n2\n", "1": "a\nx\n"})
	_, err := dump(nil, opts)
	if cell, ok := errors.AsType[*CellError](err); !ok || cell.Row.Number != 3 || !strings.HasPrefix(err.Error(), "t/1: row 1 ") {
		t.Errorf("got %v", err)
	}
}

func TestAnIDsTypeSuitsEveryFile(t *testing.T) {
	of := func(kind kind, bits int) string {
		return string(writeIDs(t, "s.parquet", []IDColumn{{"k", Type{Kind: kind, Bits: bits}}}, []string{"1"}))
	}
	for want, files := range map[string]map[string]string{
		"int64 int64": {"p=1/0": of(intKind, 8), "p=-2/0": of(uintKind, 32)},
		"0 0":         {"p=1/0": of(intKind, 8), "p=02/0": of(uintKind, 64)},
		"int8 date0":  {"p=2024-01-31/0": of(intKind, 8), "p=" + nullPartition + "/0": of(intKind, 8)},
	} {
		opts, _ := inFolder(named("k+p", "score"), files)
		ids, _ := readIDs(t, nil, opts)
		if k, p := ids[0].Type, ids[1].Type; fmt.Sprintf("%s%d %s%d", k.Kind, k.Bits, p.Kind, p.Bits) != want {
			t.Errorf("got %v, want %s", ids, want)
		}
	}
}
