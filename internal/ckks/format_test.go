package ckks

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/zeebo/xxh3"

	"hedgerow/internal/problem"
)

// The packing, the checksums and the seed's expansion are all part of the
// stored format. The 20-bit prime makes many residues be drawn again.
func TestFormatIsPinned(t *testing.T) {
	f := newFixture([]int{50, 36, 20})
	data, residues := make([]byte, f.FreshSize(2)), make([]uint64, f.Slots())
	copy(data, "a seed of exactly thirty-two....")
	frame := f.frame(data, seedSize, testTag)
	for prime := range 3 {
		f.expand(residues, frame.seed, prime)
		frame.writeResidues(prime, residues)
	}
	if got := xxh3.Hash(data); got != 0x7f0b385e98aeed87 {
		t.Errorf("the bytes hash to %#x", got)
	}
	for _, e := range f.engines(t) {
		if c := f.export(f.load(e, data, 2)); !c.Value[0].Equal(&c.Value[1]) {
			t.Errorf("%s expands the seed differently", e.name)
		}
	}
}

func TestExpansionIsUniform(t *testing.T) {
	p := must(Derive([]int{20, 50}))
	residues := make([]uint64, p.Slots())
	for prime, q := range p.primes {
		p.expand(residues, make([]byte, seedSize), prime)
		var counts [16]float64
		for _, r := range residues {
			counts[r*16/q]++
		}
		want := float64(len(residues)) / 16
		if spread := slices.Max(counts[:]) - slices.Min(counts[:]); spread > 7*math.Sqrt(want) {
			t.Errorf("modulo %d, the sixteenths hold %v", q, counts)
		}
	}
}

func TestLoadRefusesDamage(t *testing.T) {
	f := newFixture(smallChain)
	engines := f.engines(t)
	good, other := f.encrypt(engines[0], nil, 2, 1), f.encrypt(engines[0], nil, 2, 1)
	limb1, limb2 := f.FreshSize(0), f.FreshSize(1)
	outOfRange := func(i int) []byte {
		data, residues := slices.Clone(good), make([]uint64, f.Slots())
		residues[i] = f.Prime(0)
		frame := f.frame(data, seedSize, testTag)
		frame.writeResidues(0, residues)
		return data
	}
	for _, tt := range []struct {
		name  string
		data  []byte
		level int
		tag   []byte
	}{
		{"empty", nil, 2, testTag},
		{"cut short", good[:len(good)-1], 2, testTag},
		{"too long", good, 1, testTag},
		{"no such level", good, 9, testTag},
		{"another tag", good, 2, []byte("column 8")},
		{"another seed", slices.Concat(other[:seedSize], good[seedSize:]), 2, testTag},
		{"another's limb", slices.Concat(good[:limb2], other[limb2:]), 2, testTag},
		{"limbs swapped", slices.Concat(good[:limb1], good[limb2:], good[limb1:limb2]), 2, testTag},
		{"first residue too large", outOfRange(0), 2, testTag},
		{"last residue too large", outOfRange(f.Slots() - 1), 2, testTag},
	} {
		for _, e := range engines {
			if _, err := e.Load(tt.data, tt.level, tt.tag); !errors.Is(err, problem.Damaged) {
				t.Errorf("%s, on %s: %v", tt.name, e.name, err)
			}
		}
	}
}

func TestParseSecretRefusesOtherCoefficients(t *testing.T) {
	p := must(Derive(smallChain))
	data := bytes.Repeat([]byte{3}, p.Slots())
	if _, err := ParseSecret(p, binary.LittleEndian.AppendUint64(data, xxh3.Hash(data))); !errors.Is(err, problem.Damaged) {
		t.Error(err)
	}
}

// FuzzParsers overwrites and cuts each kind of stored object. Any change must be refused.
func FuzzParsers(fuzz *testing.F) {
	f := newFixture([]int{50, 36})
	type parser struct {
		good  []byte
		parse func(data []byte) error
	}
	sum := must(f.keys.Finish(nil, 1, Rows{Count: f.Slots()}))
	parsers := []parser{
		{f.secret.Bytes(), func(data []byte) error { _, err := ParseSecret(f.Params, data); return err }},
		{f.secret.PublicKeys(), func(data []byte) error { _, err := ParseKeys(f.Params, data); return err }},
		{sum, func(data []byte) error { _, err := f.secret.Decrypt(data, Rows{Count: 1}, 1, 1); return err }},
		{sum, func(data []byte) error { _, err := f.keys.Finish([][]byte{sum, data}, 1, Rows{Count: 1}); return err }},
	}
	for _, e := range f.engines(fuzz) {
		parsers = append(parsers, parser{f.encrypt(e, nil, 1, 1), func(data []byte) error {
			c, err := e.Load(data, 1, testTag)
			if err == nil {
				e.Free(c)
			}
			return err
		}})
	}
	for i, p := range parsers {
		for _, at := range []int{0, seedSize, len(p.good) / 2, len(p.good) - 1} {
			fuzz.Add(uint(i), uint(at), []byte("patch"), false)
			fuzz.Add(uint(i), uint(at), []byte(nil), true)
		}
		fuzz.Add(uint(i), uint(0), []byte(nil), false)
	}
	fuzz.Fuzz(func(t *testing.T, kind, at uint, patch []byte, cut bool) {
		p := parsers[kind%uint(len(parsers))]
		data := slices.Clone(p.good)
		if at %= uint(len(data)); cut {
			data = append(data[:at], patch...)
		} else {
			copy(data[at:], patch)
		}
		if err, same := p.parse(data), bytes.Equal(data, p.good); same && err != nil || !same && !errors.Is(err, problem.Damaged) {
			t.Errorf("unchanged: %t, error: %v", same, err)
		}
	})
}

// FuzzLoad changes a limb and gives it a true checksum. The back ends must agree.
func FuzzLoad(fuzz *testing.F) {
	f := newFixture([]int{27})
	engines := f.engines(fuzz)
	fuzz.Add([]byte("seed"), uint(70), []byte{1, 2, 3})
	fuzz.Add([]byte{}, uint(4099), bytes.Repeat([]byte{0xff}, 8))
	fuzz.Fuzz(func(t *testing.T, seed []byte, at uint, patch []byte) {
		data := make([]byte, f.FreshSize(0))
		copy(data[:seedSize], seed)
		frame := f.frame(data, seedSize, testTag)
		frame.write(0, func(packed []byte) { copy(packed[at%uint(len(packed)):], patch) })
		want, wantErr := engines[0].Load(data, 0, testTag)
		for _, e := range engines[1:] {
			got, err := e.Load(data, 0, testTag)
			if (err == nil) != (wantErr == nil) || err == nil && !sameResidues(f.export(got), f.export(want)) {
				t.Fatalf("%s differs from Lattigo; errors: %v and %v", e.name, err, wantErr)
			}
			if err == nil {
				e.Free(got)
			}
		}
	})
}
