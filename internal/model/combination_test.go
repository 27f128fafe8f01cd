package model

import (
	"errors"
	"math"
	"strings"
	"testing"

	"hedgerow/internal/problem"
)

const combined = `hedgerow-model 3
{"features":[{"name":"plan","labels":["0a","0b","0c"],"hashed":true},{"name":"age"}],"named":true,"float32":false,"base":[0],"link":{"name":"identity"},"trees":1}
combination
axis 0
axis 1 left 40
member 0 1
member 2 0
tree 0
among 0 -1 -2
leaf 1
leaf 2
end
`

func TestACombinationSendsItsMembersLeft(t *testing.T) {
	m, err := Decode([]byte(combined))
	if err != nil {
		t.Fatal(err)
	}
	nan, raw := math.NaN(), []float64{0}
	for _, tt := range [][3]float64{{0, 40, 1}, {0, 41, 2}, {0, nan, 1}, {1, 40, 2}, {2, 41, 1}, {2, nan, 2}, {nan, 40, 2}} {
		if m.Predict(tt[:2], raw); raw[0] != tt[2] {
			t.Errorf("row %v scores %v, want %v", tt[:2], raw[0], tt[2])
		}
	}
	if got := string(m.Encode()); got != combined {
		t.Errorf("encoded again as:\n%s", got)
	}
}

func TestUnsoundCombinationsAreRefused(t *testing.T) {
	for _, tt := range [][2]string{
		{"model 3", "model 2"},
		{"combination\n", ""},
		{"axis 0", "axis 1"},
		{"axis 0", "axis 2"},
		{"left 40", "left"},
		{"left 40", "up 40"},
		{"left 40", "left 40 39"},
		{"member 0 1", "member 0"},
		{"member 0 1", "member 0 2"},
		{"member 0 1", "member 2 0"},
		{"member 2 0", "member 3 0"},
		{"among 0", "among 1"},
		{"among 0 -1", "among 0"},
		{"axis 0\naxis 1 left 40\nmember 0 1\nmember 2 0\n", ""},
	} {
		if _, err := Decode([]byte(strings.Replace(combined, tt[0], tt[1], 1))); !errors.Is(err, problem.Damaged) {
			t.Errorf("%q for %q: got %v", tt[1], tt[0], err)
		}
	}
}

func TestAmongTakesJustItsPlaces(t *testing.T) {
	for set := range 1 << 6 {
		var places []int32
		for place := range int32(6) {
			if set>>place&1 == 1 {
				places = append(places, place)
			}
		}
		split := new(Axis).Among(places)
		for place := range 7 {
			if split.GoesLeft(float64(place)) != (set>>place&1 == 1) || split.MissingLeft {
				t.Fatalf("the cuts %v of %v misplace %d", split.Cuts, places, place)
			}
		}
	}
}
