package storage

import (
	"errors"
	"io"
	"io/fs"
	"strings"
	"testing"

	"hedgerow/internal/problem"
	"hedgerow/internal/testserver"
)

func TestFileIsReplacedOnlyOnRequestAndNeverUnderAReader(t *testing.T) {
	server := testserver.SharedS3(t)
	testserver.Setenv(t, server.Env()...)
	file, err := OpenFile(server.Bucket(t) + "/a b=%2F/rows.csv")
	if err != nil {
		t.Fatal(err)
	}
	write := func(text string, replace bool) error {
		return file.Write(t.Context(), io.NewSectionReader(strings.NewReader(text), 0, int64(len(text))), replace)
	}
	if _, err := file.Reader(t.Context()); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("an absent file: got %v", err)
	}
	if first, second := write("first", false), write("other", false); first != nil || !errors.Is(second, fs.ErrExist) {
		t.Fatalf("two writes: got %v, then %v", first, second)
	}
	r, err := file.Reader(t.Context())
	if text, errRead := io.ReadAll(r); string(text) != "first" {
		t.Fatalf("got %q, %v, %v", text, err, errRead)
	}
	if err := write("later", true); err != nil {
		t.Fatal(err)
	}
	if _, err := r.ReadAt(make([]byte, 2), 1); !errors.Is(err, problem.Mismatch) {
		t.Errorf("a replaced file: got %v", err)
	}
}
