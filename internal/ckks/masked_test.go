package ckks

import (
	"bytes"
	"math"
	"math/big"
	"testing"
)

func TestMaskedRowsLessTheMasksAreTheScores(t *testing.T) {
	for _, tt := range []struct{ primes, shift, stride int }{{2, 20, 1}, {3, 16, 4}, {5, -3, 1}} {
		p := must(Derive([]int{50, 50, 50, 50, 50}[:tt.primes])).WithSumLevel(tt.primes - 1)
		secret, values, scale := NewSecret(p), randomValues(1, p.Slots()), 0x1p44
		keys, fresh := must(ParseKeys(p, secret.PublicKeys())), make([]byte, p.FreshSize(p.MaxLevel()))
		must(secret.NewEncryptor("")).Encrypt(fresh, values, p.MaxLevel(), scale, nil)
		evaluator := must(keys.NewBackend(LattigoBackend)).NewEvaluator()
		sum := evaluator.Store(must(evaluator.Load(fresh, p.MaxLevel(), nil)))

		mask, rows := Mask{byte(tt.primes)}, Rows{Count: p.Slots() / tt.stride, Stride: tt.stride}
		masked, masks := must(secret.MaskedRows(must(keys.Masked([][]byte{sum, sum}, mask)), rows, tt.shift)), p.MaskRows(mask, rows, tt.shift)
		widest := 0
		for row := range rows.Count {
			widest = max(widest, masked[row].BitLen())
			got, _ := new(big.Int).Sub(masked[row], masks[row]).Float64()
			// Rounding down twice costs under a unit, and an encryption of zero has noise of under 2¹⁸.
			if want := math.Ldexp(2*scale*values[rows.slot(row)], -tt.shift); math.Abs(got-want) > 1+math.Ldexp(1, 18-tt.shift) {
				t.Fatalf("%+v: row %d has %v units, want %v", tt, row, got, want)
			}
		}
		if widest < 50*tt.primes-tt.shift {
			t.Errorf("%+v: masked rows have only %d bits, so the mask does not fill the modulus", tt, widest)
		}
	}
}

func TestDerivedSecretsDifferByPurposeAndParameters(t *testing.T) {
	p, other := must(Derive([]int{45, 36})), must(Derive([]int{45, 38}))
	secret := NewSecret(p)
	derived := secret.Derive(p, "a").Bytes()
	if !bytes.Equal(derived, secret.Derive(p, "a").Bytes()) {
		t.Error("one purpose gives two secrets")
	}
	for name, another := range map[string]*Secret{"itself": secret, "purpose": secret.Derive(p, "b"), "parameters": secret.Derive(other, "a"), "secret": NewSecret(p).Derive(p, "a")} {
		var pairs [3][3]float64
		for i, c := range another.Bytes()[:p.Slots()] {
			pairs[derived[i]][c]++
		}
		for _, counts := range pairs {
			for _, count := range counts {
				if want := float64(p.Slots()) / 9; math.Abs(count-want) > 7*math.Sqrt(want) {
					t.Errorf("%s: the coefficients are not independent and uniform: %v", name, pairs)
				}
			}
		}
	}
}
