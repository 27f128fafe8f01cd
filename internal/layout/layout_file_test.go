package layout

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"strings"
	"testing"

	"hedgerow/internal/problem"
)

func TestLayoutNamesWhatItCannotRead(t *testing.T) {
	text := string(survey(t, numeric("x"), nil, false).Encode())
	for _, tt := range []struct {
		old, new, named string
		want            problem.Kind
	}{
		{`"wide"`, `"slim"`, `encoding "slim"`, problem.Unsupported},
		{`"zero"`, `"zero", "rotation 1"`, `key "rotation 1"`, problem.Unsupported},
		{`"relinearisation",`, ``, "keys", problem.BadInput},
		{`"version": 2`, `"version": 3`, "version 3", problem.Unsupported},
		{`"name"`, `"shift": 1, "name"`, `"shift"`, problem.BadInput},
		{`"classes"`, `"offsets": -1, "classes"`, "offset", problem.BadInput},
	} {
		if _, err := ParseLayout([]byte(strings.Replace(text, tt.old, tt.new, 1))); !errors.Is(err, tt.want) || !strings.Contains(err.Error(), tt.named) {
			t.Errorf("with %s: got %v", tt.new, err)
		}
	}
}

func TestLayoutsDigestIsOfItsStoredBytes(t *testing.T) {
	fresh := survey(t, numeric("x"), nil, false)
	stored := bytes.ReplaceAll(fresh.Encode(), []byte("\n"), nil)
	parsed, err := ParseLayout(stored)
	if want := sha256.Sum256(stored); err != nil || !bytes.Equal(parsed.Digest(), want[:]) || !parsed.Equal(fresh) {
		t.Fatalf("parsed %v, %v", parsed, err)
	}
	if with := parsed.WithOffsets(1); with.Equal(fresh) || bytes.Equal(with.Digest(), parsed.Digest()) {
		t.Error("offsets do not change the layout")
	}
}

func TestSchemaKeepsRefuseMissing(t *testing.T) {
	s := numeric("x")
	s.Features[0].RefuseMissing = true
	if parsed, err := Parse(s.Encode()); err != nil || !parsed.Features[0].RefuseMissing {
		t.Errorf("parsed %v, %v", parsed, err)
	}
}
