package format

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"hedgerow/internal/problem"
)

type fields struct {
	Rows int `json:"rows"`
}

func scanner(record []byte) *Scanner {
	return &Scanner{Where: "it", ReadAt: func(into []byte, offset int64) error {
		_, err := io.ReadFull(io.NewSectionReader(bytes.NewReader(record), offset, int64(len(into))), into)
		if err != nil {
			return io.ErrUnexpectedEOF
		}
		return nil
	}}
}

// scanTwo reads a record of two sections piece by piece.
func scanTwo(record []byte) error {
	s := scanner(record)
	err := ScanFields(s, Manifest, &fields{})
	for i := 0; i < 2 && err == nil; i++ {
		_, err = s.Section("bytes", 100)
	}
	if err != nil {
		return err
	}
	return s.Verify()
}

func TestEveryDamageToARecordIsCaught(t *testing.T) {
	record := Encode(Manifest, fields{3}, []byte("first"), nil)
	var got fields
	if sections, err := Decode(Manifest, "it", record, &got); err != nil || got.Rows != 3 || len(sections) != 2 || string(sections[0]) != "first" {
		t.Fatalf("decoded %v, %q, %v", got, sections, err)
	}
	if err := scanTwo(record); err != nil {
		t.Fatal(err)
	}
	for i := range record {
		flipped := slices.Clone(record)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{record[:i], flipped} {
			if _, err := Decode(Manifest, "it", damaged, &got); problem.KindOf(err) == "" {
				t.Errorf("damage at byte %d gave %v", i, err)
			}
			if err := scanTwo(damaged); problem.KindOf(err) == "" {
				t.Errorf("scanning damage at byte %d gave %v", i, err)
			}
		}
	}
}

func TestEachKindHasItsOwnVersions(t *testing.T) {
	for _, tt := range []struct {
		written, read Kind
		want          problem.Kind
	}{
		{Kind{"commit", 1}, Commit, ""},
		{Commit, Commit, ""},
		{Kind{"commit", Commit.Version + 1}, Commit, problem.Unsupported},
		{Kind{"commit", 0}, Commit, problem.Unsupported},
		{Kind{"dataset", Commit.Version}, Dataset, problem.Unsupported},
		{Result, Dataset, problem.Mismatch},
	} {
		if _, err := Decode(tt.read, "it", Encode(tt.written, fields{}), &fields{}); problem.KindOf(err) != tt.want {
			t.Errorf("reading %v as %v: got %v, want %q", tt.written, tt.read, err, tt.want)
		}
	}
}

func TestUnknownFieldIsNamed(t *testing.T) {
	_, err := Decode(Commit, "it", Encode(Commit, map[string]int{"rows": 1, "shift": 2}), &fields{})
	if !errors.Is(err, problem.Damaged) || !strings.Contains(err.Error(), `"shift"`) {
		t.Errorf("got %v", err)
	}
}

func TestJSONLimits(t *testing.T) {
	list := func(count int, entry string) string { return "[" + strings.Repeat(entry+",", count-1) + entry + "]" }
	for name, tt := range map[string]struct {
		text string
		ok   bool
	}{
		"the longest outer list":      {`{"a":` + list(MaxEntries, "0") + `}`, true},
		"one entry more":              {`{"a":{"b":` + list(MaxEntries+1, "0") + `}}`, false},
		"a long inner list":           {`[{"a":` + list(MaxValues-2, "0") + `}]`, true},
		"too many values in all":      {list(9, list(MaxValues/8, "0")), false},
		"a long object within a list": {`[[{` + strings.Repeat(`"":0,`, MaxEntries) + `"":0}]]`, false},
		"punctuation in a string":     {`"\"` + strings.Repeat("[,", MaxValues) + `"`, true},
		"a string that ends in a \\":  {`["\\",` + strings.Repeat("0,", MaxEntries) + `0]`, false},
		"deep nesting":                {strings.Repeat("[", maxNesting+1), false},
		"too many bytes":              {strings.Repeat(" ", MaxJSONBytes+1), false},
	} {
		if err := CheckJSON("it", []byte(tt.text)); (err == nil) != tt.ok || err != nil && !errors.Is(err, problem.TooLarge) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(Encode(Manifest, fields{1}, []byte("a"), nil))
	f.Add([]byte(`{"hedgerow": "schema", "version": 1, "a": [{"b": ["\\"]}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, decoding := Decode(Manifest, "it", data, &fields{})
		_, reading := ReadEnvelope("it", data)
		for _, err := range []error{decoding, reading, scanTwo(data)} {
			if err != nil && problem.HintOf(err) == "" {
				t.Errorf("no remedy for %v", err)
			}
		}
	})
}
