package ckks

import (
	"math/big"
	"sync"
)

// exactGuardBits are kept below a result's last bit. The transform's rounding errors grow by less than N³.
const exactGuardBits = 64

// exactSlots returns ⌊slot / 2^shift⌋ for each slot of a polynomial whose coefficients have up to so many bits,
// which may be far more than a float64 holds. A slot is off by one only if it is within 2⁻¹⁶ of a whole number.
// It overwrites the coefficients.
//
// Write Cₖ for 2·cos(kθ). Slot j is c₀ + Σ cₖ·Cₖ at θ = π·5ʲ/2N, and those angles are the roots of C_N. On the
// angles where C₂ₘ has one value t, Cₘ is ±√(2 + t), and Cₘ₊ₖ = Cₘ·Cₖ − Cₘ₋ₖ folds a sum of 2m terms into
// one of m for each sign. So halving log N times leaves one number for each angle, as in an FFT.
func exactSlots(c []*big.Int, size, shift int) []*big.Int {
	n, fraction := len(c), uint(max(exactGuardBits-shift, 0))
	precision := (uint(size) + fraction + exactGuardBits + 63) &^ 63
	for _, x := range c {
		x.Lsh(x, fraction)
	}
	tree, product := cosineTreeFor(n, precision), new(big.Int)
	for m := n / 2; m >= 1; m /= 2 {
		for start := 0; start < n; start += 2 * m {
			low, high, root := c[start:][:m], c[start+m:][:m], tree.roots[(n+start)/(2*m)]
			for k := 1; k < m; k++ {
				low[k].Sub(low[k], high[m-k])
			}
			for k := range m {
				product.Rsh(product.Mul(high[k], root), precision)
				high[k].Sub(low[k], product)
				low[k].Add(low[k], product)
			}
		}
	}
	slots := make([]*big.Int, n)
	for j, power := 0, 1; j < n; j, power = j+1, power*5%(4*n) {
		x := c[tree.places[min(power, 4*n-power)/2]]
		slots[j] = x.Rsh(x, uint(int(fraction)+shift))
	}
	return slots
}

// A cosineTree holds the halvings of [exactSlots]. Node 1 is the root, and node i has the children 2i and 2i+1.
type cosineTree struct {
	// roots holds each node's √(2 + t), in fixed point.
	roots []*big.Int
	// places says, at u/2, where the value for the angle π·u/2N ends up.
	places []int
}

type cosineTreeKey struct {
	n         int
	precision uint
}

// cosineTrees maps a key to its *cosineTree.
var cosineTrees sync.Map

func cosineTreeFor(n int, precision uint) *cosineTree {
	key := cosineTreeKey{n, precision}
	if tree, ok := cosineTrees.Load(key); ok {
		return tree.(*cosineTree)
	}
	tree, two := &cosineTree{make([]*big.Int, n), make([]int, n)}, new(big.Int).Lsh(big.NewInt(2), precision)
	// A node's t is 2·cos(π·angle/2N), which is zero at the root.
	angles := make([]int, 2*n)
	angles[1] = n
	for node := 1; node < n; node++ {
		square := new(big.Int).Set(two)
		if parent := tree.roots[node/2]; node%2 == 0 {
			square.Add(square, parent)
		} else if node > 1 {
			square.Sub(square, parent)
		}
		tree.roots[node] = square.Sqrt(square.Lsh(square, precision))
		angles[2*node], angles[2*node+1] = angles[node]/2, 2*n-angles[node]/2
	}
	for place, angle := range angles[n:] {
		tree.places[angle/2] = place
	}
	cosineTrees.Store(key, tree)
	return tree
}
