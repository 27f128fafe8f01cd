package owner

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
	"golang.org/x/text/encoding/unicode"

	"hedgerow/internal/problem"
)

func TestKeyFile(t *testing.T) {
	key, err := GenerateKey()
	if err != nil {
		t.Fatal(err)
	}
	file := string(key.Encode())
	if _, err := age.ParseIdentities(strings.NewReader(file)); err != nil {
		t.Errorf("age cannot read it: %v", err)
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(file)
	secret := key.identity.String()
	for _, saved := range []string{file, strings.ReplaceAll(file, "\n", "\r\n"), "\ufeff" + file, wide, "  " + secret} {
		if got, err := ParseKey([]byte(saved)); err != nil || got.Fingerprint() != key.Fingerprint() {
			t.Errorf("%.20q: %v", saved, err)
		}
	}
	classical, _ := age.GenerateX25519Identity()
	for saved, want := range map[string]problem.Kind{
		file[:len(file)-2]: problem.BadInput,
		file + file:        problem.BadInput,
		classical.String(): problem.BadInput,
		key.Recipient():    problem.BadInput,
		strings.Replace(file, "key 1", "key 2", 1): problem.Unsupported,
	} {
		if _, err := ParseKey([]byte(saved)); !errors.Is(err, want) || strings.Contains(err.Error(), secret[20:30]) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestPackedIDsHideUsualLengths(t *testing.T) {
	none, uuids := make([]Entry, 3), slices.Repeat([]Entry{{strings.Repeat("u", 36), true, nil, nil}}, 3)
	if len(packIDs(none)) != len(packIDs(uuids)) {
		t.Error("UUIDs can be told from no ids at all")
	}
	for _, want := range [][]Entry{none, uuids, {{strings.Repeat("é", MaxIDSize/2), false, nil, nil}, {"\x00", true, nil, nil}}, {{"a", false, []float64{1, -2.5}, nil}, {"", true, []float64{0, 0}, nil}}} {
		if got, ok := unpackIDs(packIDs(want), len(want), len(want[0].Offsets)); !ok || !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func FuzzIDs(f *testing.F) {
	f.Add(packIDs([]Entry{{ID: "a"}, {Rejected: true}}), uint8(2), uint8(0))
	f.Fuzz(func(t *testing.T, packed []byte, rows, offsets uint8) {
		entries, _ := unpackIDs(packed, int(rows), int(offsets))
		var again []byte
		for _, e := range entries {
			again = appendEntry(again, e)
		}
		if !bytes.HasPrefix(packed, again) {
			t.Errorf("%q was read as %v", packed, entries)
		}
	})
}

func FuzzKey(f *testing.F) {
	key, _ := GenerateKey()
	f.Add([]byte("# hedgerow key 1\n" + key.identity.String()))
	f.Fuzz(func(t *testing.T, file []byte) {
		if _, err := ParseKey(file); err != nil && problem.HintOf(err) == "" {
			t.Errorf("no remedy for %v", err)
		}
	})
}
