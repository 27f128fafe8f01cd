package partition

import (
	"math/rand/v2"
	"testing"
)

// cut splits a part at random, again and again.
func cut(random *rand.Rand, part Part) []Part {
	left, right := part, part
	from, to := &left.Terms, &right.Terms
	if random.IntN(2) == 0 {
		from, to = &left.Outputs, &right.Outputs
	}
	if from.Len() < 2 || random.IntN(5) == 0 {
		return []Part{part}
	}
	from.To = from.From + 1 + random.IntN(from.Len()-1)
	to.From = from.To
	return append(cut(random, left), cut(random, right)...)
}

func coversOnce(whole Part, parts []Part) bool {
	counts := map[[2]int]int{}
	for _, part := range parts {
		if part.Outputs.Len() <= 0 || part.Terms.Len() <= 0 {
			return false
		}
		for output := part.Outputs.From; output < part.Outputs.To; output++ {
			for term := part.Terms.From; term < part.Terms.To; term++ {
				counts[[2]int{output, term}]++
			}
		}
	}
	for cell, count := range counts {
		if count != 1 || cell[0] < 0 || cell[0] >= whole.Outputs.To || cell[1] < 0 || cell[1] >= whole.Terms.To {
			return false
		}
	}
	return len(counts) == whole.Size()
}

func TestTiledByAgreesWithCounting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	verdicts := map[bool]int{}
	for range 5000 {
		whole := Part{Span{0, 1 + random.IntN(4)}, Span{0, 1 + random.IntN(9)}}
		parts := cut(random, whole)
		switch victim := &parts[random.IntN(len(parts))]; random.IntN(6) {
		case 0:
			parts = parts[1:]
		case 1:
			parts = append(parts, *victim)
		case 2: // the same area, in the wrong place
			victim.Terms = Span{victim.Terms.From + 1, victim.Terms.To + 1}
		case 3:
			victim.Outputs.From += random.IntN(3) - 1
		}
		want := coversOnce(whole, parts)
		if verdicts[want]++; whole.TiledBy(parts) != want {
			t.Fatalf("%v tiled by %v: want %t", whole, parts, want)
		}
	}
	if verdicts[true] < 1000 || verdicts[false] < 1000 {
		t.Errorf("lopsided cases: %v", verdicts)
	}
}
