package ckks

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat"
)

func TestNeighbouringCoefficientsOfASecretAreIndependent(t *testing.T) {
	p := must(Derive([]int{50, 36, 36}))
	var pairs [3][3]float64
	for range 8 {
		coefficients := NewSecret(p).Bytes()[:p.Slots()]
		for i := 0; i < len(coefficients); i += 2 {
			pairs[coefficients[i]][coefficients[i+1]]++
		}
	}
	want := 4 * float64(p.Slots()) / 9
	for first, counts := range pairs {
		for second, count := range counts {
			if math.Abs(count-want) > 7*math.Sqrt(want) {
				t.Errorf("%d follows %d in %v pairs, want about %.0f", second-1, first-1, count, want)
			}
		}
	}
}

func TestSlotsPastTheRowsAreHidden(t *testing.T) {
	for _, sumLevel := range []int{0, 1} {
		p := must(Derive([]int{50, 50, 36})).WithSumLevel(sumLevel)
		secret := NewSecret(p)
		keys := must(ParseKeys(p, secret.PublicKeys()))
		backend := must(keys.NewBackend(""))
		defer backend.Close()
		// Scores that all lie near the top of their range leave the mask the least room.
		const scale, step = 0x1p48, 0x1p-18
		scores, fresh := make([]float64, p.Slots()), make([]byte, p.FreshSize(sumLevel))
		for i := range scores {
			scores[i] = 1.98 - 0.02*float64(i%2)
		}
		must(secret.NewEncryptor("")).Encrypt(fresh, scores, sumLevel, scale/16, nil)
		e := backend.NewEvaluator()
		sum := e.Store(e.Apply(Op{Level: sumLevel, Terms: []Term{{Weight: 16, A: must(e.Load(fresh, sumLevel, nil))}}}))
		for _, rows := range []int{1, 2, 3, 100, 1000, p.Slots() / 2} {
			finished := must(keys.Finish([][]byte{sum}, step/8*scale, Rows{Count: rows}))
			for i, got := range must(secret.Decrypt(finished, Rows{Count: rows}, scale, step)) {
				if math.Abs(got-scores[i]) > 2*step {
					t.Fatalf("row %d of %d = %v, want %v", i, rows, got, scores[i])
				}
			}
			if hidden := secret.decode(must(p.parseSum(finished)), scale, floatBits)[rows:]; stat.StdDev(hidden, nil) < 10 {
				t.Errorf("past %d rows, the slots vary by only %v", rows, stat.StdDev(hidden, nil))
			}
		}
	}
}
