package model

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"hedgerow/internal/problem"
)

var alphabet = []string{"a", "b", "c", "d", "e", "f"}

// randomEntrant reads some of the columns x, y, plan and region, in any order, with labels and rules of its own.
func randomEntrant(random *rand.Rand, name string) Entrant {
	m := &Model{Named: true, Base: make([]float64, 1+random.IntN(3)), Link: Link{Name: LinkSoftmax, Task: MultiClass}}
	for _, column := range random.Perm(4)[:2+random.IntN(3)] {
		f := Feature{Name: []string{"x", "y", "plan", "region"}[column]}
		if column >= 2 {
			f.Labels = []string{"a"}
			for _, i := range random.Perm(5)[:random.IntN(5)] {
				f.Labels = slices.Insert(f.Labels, random.IntN(len(f.Labels)+1), alphabet[1+i])
			}
			if f.RefuseUnseen = random.IntN(4) == 0; !f.RefuseUnseen && random.IntN(3) == 0 {
				f.Labels = append(f.Labels, OtherLabel)
			}
		}
		m.Features = append(m.Features, f)
	}
	for range 8 {
		feature, cut := random.IntN(len(m.Features)), float64(random.IntN(5))
		s := Split{Feature: feature, Cuts: []float64{cut - 1, cut + 1}[random.IntN(2):], MissingLeft: random.IntN(2) == 0, Left: ^0, Right: ^1}
		if labels := len(m.Features[feature].Labels); labels > 0 && random.IntN(2) == 0 {
			axes := []Axis{{Feature: feature}, {Feature: random.IntN(len(m.Features)), Cuts: s.Cuts, MissingLeft: s.MissingLeft}}
			s = Split{Feature: Combined, Combination: &Combination{axes, [][]int32{{0, 0}, {int32(labels - 1), 1}}}, Left: ^0, Right: ^1}
		}
		m.Trees = append(m.Trees, Tree{Output: random.IntN(m.Outputs()), Splits: []Split{s}, Leaves: [][]float64{{random.Float64()}, {random.Float64()}}})
	}
	m.Base[0] = random.Float64()
	return Entrant{Name: name, Model: m}
}

// cellsFor reads a row, given by column, as a table's reader does for a model. It returns nil for one that it refuses.
func cellsFor(m *Model, row map[string]int) (cells []float64) {
	read := m.featuresRead()
	for i, f := range m.Features {
		x := float64(row[f.Name])
		if row[f.Name] == len(alphabet) {
			x = math.NaN()
		} else if f.Labels != nil {
			if x = Recode(alphabet[row[f.Name]:][:1], f.Labels)[0]; math.IsNaN(x) && f.RefuseUnseen && read[i] {
				return nil
			}
		}
		cells = append(cells, x)
	}
	return cells
}

func TestJoinedModelScoresAsEachDoesAlone(t *testing.T) {
	random, scored := rand.New(rand.NewPCG(17, 5)), 0
	for trial := range 200 {
		var entrants []Entrant
		for i := range 2 + random.IntN(2) {
			entrants = append(entrants, randomEntrant(random, fmt.Sprint("m", i)))
		}
		made, err := Join(entrants)
		if err != nil {
			t.Fatal(err)
		}
		joined, err := Decode(made.Encode())
		if err != nil || !bytes.Equal(joined.Encode(), made.Encode()) {
			t.Fatalf("trial %d: the file does not come back as it was: %v", trial, err)
		}
		for range 40 {
			row := map[string]int{"x": random.IntN(7), "y": random.IntN(7), "plan": random.IntN(7), "region": random.IntN(7)}
			want, refused := []float64{}, false
			for _, e := range entrants {
				cells, raw := cellsFor(e.Model, row), make([]float64, e.Model.Outputs())
				if refused = refused || cells == nil; !refused {
					e.Model.Predict(cells, raw)
					e.Model.Link.Apply(raw, raw)
					want = append(want, raw...)
				}
			}
			cells, got := cellsFor(joined, row), make([]float64, joined.Outputs())
			if refused != (cells == nil) {
				t.Fatalf("trial %d, row %v: refused alone is %t, and together %t", trial, row, refused, !refused)
			} else if refused {
				continue
			}
			joined.Predict(cells, got)
			if joined.Link.Apply(got, got); !slices.Equal(got, want) {
				t.Fatalf("trial %d, row %v: got %v, want %v", trial, row, got, want)
			}
			scored++
		}
	}
	if scored < 4000 {
		t.Errorf("only %d rows were compared", scored)
	}
}

func stumpOn(f Feature) *Model {
	return &Model{Named: true, Features: []Feature{f}, Base: []float64{0}, Trees: []Tree{{
		Splits: []Split{{Cuts: []float64{0}, Left: ^0, Right: ^1}}, Leaves: [][]float64{{1}, {2}},
	}}}
}

func TestJoinRefuses(t *testing.T) {
	labelled := func(labels ...string) *Model { return stumpOn(Feature{Name: "x", Labels: labels}) }
	strict := func(label string) *Model {
		return stumpOn(Feature{Name: "x", Labels: []string{label}, RefuseUnseen: true})
	}
	hashed := func(texts ...string) *Model {
		f := Feature{Name: "x", Hashed: true}
		for _, text := range texts {
			f.Labels = append(f.Labels, HashLabel(HashOf(text)))
		}
		return stumpOn(f)
	}
	unnamed, network := labelled(), labelled()
	unnamed.Named, network.Network = false, &Network{}
	for _, tt := range []struct {
		name, second string
		a, b         *Model
		want         error
	}{
		{"one name twice", "A", labelled(), labelled(), problem.Usage},
		{"a name that is a formula", "=b", labelled(), labelled(), problem.Usage},
		{"a network", "b", labelled(), network, problem.Mismatch},
		{"names and positions", "b", labelled(), unnamed, problem.Mismatch},
		{"numbers and categories", "b", labelled(), labelled("p"), problem.Mismatch},
		{"hashes and labels", "b", labelled("p"), stumpOn(Feature{Name: "x", Labels: []string{HashLabel(1)}, Hashed: true}), problem.Mismatch},
		{"two hashes for a missing cell", "b", hashed("p", ""), hashed("p", "nan"), problem.Mismatch},
		{"two hashes for a number", "b", hashed("p", "10"), hashed("p", "10.0"), problem.Mismatch},
		{"no hash in common", "b", hashed("123456"), hashed("123456.0"), problem.Mismatch},
		{"a label in two widths", "b", labelled("0.1"), labelled("0.10000000149011612"), problem.Mismatch},
		{"a label with a stray space", "b", labelled("p", "p "), labelled("p"), problem.Mismatch},
		{"no label that both take", "b", strict("p"), strict("q"), problem.Mismatch},
	} {
		if _, err := Join([]Entrant{{Name: "a", Model: tt.a}, {Name: tt.second, Model: tt.b}}); !errors.Is(err, tt.want) || problem.HintOf(err) == "" {
			t.Errorf("%s: got %v, want %v with a hint", tt.name, err, tt.want)
		}
	}
}

func TestJoinMatchesNamesAsLightGBMSpellsThem(t *testing.T) {
	joined, err := Join([]Entrant{{Name: "a", Model: stumpOn(Feature{Name: "net income"})}, {Name: "b", Model: stumpOn(Feature{Name: "net_income"})}})
	if err != nil || len(joined.Features) != 1 {
		t.Errorf("got %+v and %v, want one feature", joined, err)
	}
}

func FuzzDecodeJoined(f *testing.F) {
	random := rand.New(rand.NewPCG(17, 6))
	joined, err := Join([]Entrant{randomEntrant(random, "a"), randomEntrant(random, "b")})
	if err != nil {
		f.Fatal(err)
	}
	f.Add(joined.Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := Decode(data)
		if err != nil {
			return
		}
		raw := make([]float64, m.Outputs())
		m.Predict(make([]float64, len(m.Features)), raw)
		m.Link.Apply(raw, make([]float64, m.Link.Width(len(raw))))
		if _, err := Decode(m.Encode()); err != nil {
			t.Errorf("what was read cannot be read again: %v", err)
		}
	})
}
