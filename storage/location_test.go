package storage

import (
	"os"
	"path"
	"strings"
	"testing"

	"hedgerow/internal/problem"
)

func TestContains(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.MkdirAll("work/jobs", 0o700))
	for link, target := range map[string]string{"alias": "work", "work/out": "../elsewhere", "dangling": "work/later", "loop": "loop/x"} {
		must(t, os.Symlink(target, link))
	}
	for _, tt := range []struct {
		outer, inner string
		want         bool
	}{
		{"a/b", "a/b/", true},
		{"a/b/", "./a/b/c", true},
		{"a/b", "a/bc", false},
		{"a/b/c", "a/b", false},
		{"a", "a/../b", false},
		{"a", "b/../a/c", true},
		{"/", "a", true},
		{"work", "alias/jobs/new", true},
		{"alias", "work/new", true},
		{"work", "work/out/x", false},
		{"work", "dangling/x", true},
		{"work", "loop", false},
		{"s3://bucket", "s3://bucket/a", true},
		{"s3://bucket/a/", "s3://bucket/a", true},
		{"s3://bucket/a", "s3://bucket", false},
		{"s3://bucket/a/b", "s3://bucket/a/bc", false},
		{"s3://bucket", "s3://bucket2/a", false},
		{"s3://bucket/a", "s3://bucket/a/../b", false},
		{"/", "s3://bucket", false},
		{"s3://bucket", "bucket", false},
		{"", "a", false},
	} {
		if got := Contains(tt.outer, tt.inner); got != tt.want {
			t.Errorf("Contains(%q, %q) = %v", tt.outer, tt.inner, got)
		}
		if tt.want && !Overlap(tt.inner, tt.outer) {
			t.Errorf("%q and %q do not overlap", tt.inner, tt.outer)
		}
	}
}

func TestMistypedLocationsAreRefused(t *testing.T) {
	useEndpoint(t, "http://127.0.0.1:1")
	for _, location := range []string{"", "s3://", "s3:/bucket", "s3:bucket", "S3://bucket", "s3://Bucket", "gs://bucket", "https://example.test/a", "s3://bucket/../a", "s3://bucket//a"} {
		if _, err := Open(location); problem.HintOf(err) == "" {
			t.Errorf("Open(%q) = %v, want a problem with a remedy", location, err)
		}
	}
}

func FuzzAcceptedNamesStayInside(f *testing.F) {
	for _, seed := range []string{"a/b", "../a", "a/./b", "a//", "é"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		inside := Contains("s3://bucket/a", "s3://bucket/a/"+name)
		if checkName(name) == nil && path.Join("a", name) != "a/"+name || inside && !strings.HasPrefix(path.Join("a", name)+"/", "a/") {
			t.Errorf("%q is accepted", name)
		}
	})
}
