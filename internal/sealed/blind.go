package sealed

import (
	"math"
	"math/rand/v2"

	"hedgerow/internal/ckks"
	"hedgerow/internal/layout"
)

// A question's slot is (rank − threshold + jitter) · multiplier · RankScale, and its sign is exact:
//
//   - Thresholds lie halfway between ranks, and encryption's noise stays under a tenth
//     of a rank. So with the jitter, a difference keeps at least a tenth.
//   - The least multiplier is about twenty deviations of its own rounding.
//   - Their product, over 2²², is over fifty deviations of the re-randomising noise.
//   - A slot is under 2¹²·2¹⁶·2²⁶. Signs are random and the sizes' root mean square is under a
//     quarter of the largest, so coefficients stay ten deviations inside the prime's 2⁴⁹.
const (
	maxJitter           = 0.3
	leastMultiplierBits = 10
	multiplierSpanBits  = 16 // a power of two, as is emptySpanBits
	// A slot that has no row drowns its difference in jitter. It still needs a multiplier: were
	// most of them zero, the polynomial's coefficients could be so small that all round to nothing.
	emptyJitter   = 1 << 18
	emptySpanBits = 4
)

// A blinding is the secret randomness of one node in one attempt.
type blinding [32]byte

// signs sets each slot to 1 or −1. It returns the stream for further draws.
func (b blinding) signs(into []float64) *rand.Rand {
	random := rand.New(rand.NewChaCha8(b))
	var bits uint64
	for i := range into {
		if i%64 == 0 {
			bits = random.Uint64()
		}
		into[i] = float64(2*int(bits>>(i%64)&1) - 1)
	}
	return random
}

// mantissas run from 1 to 2 in even ratios.
var mantissas = func() (m [1 << 10]float64) {
	for i := range m {
		m[i] = math.Exp2(float64(i) / float64(len(m)))
	}
	return m
}()

// draw sets each slot's multiplier, which is signed and spread evenly over its powers of two, and its jitter.
func (b blinding) draw(multipliers, jitter []float64, rows int) {
	random := b.signs(multipliers)
	for i := range multipliers {
		widest, span := maxJitter, uint64(multiplierSpanBits)
		if i >= rows {
			widest, span = emptyJitter, emptySpanBits
		}
		// One draw has bits enough for all three.
		bits := random.Uint64()
		jitter[i] = widest * float64(int32(bits>>32)) / (1 << 31)
		multipliers[i] *= float64(int64(1)<<(leastMultiplierBits+bits>>16&(span-1))) * mantissas[bits%uint64(len(mantissas))]
	}
}

// A blinder makes questions. It serves one goroutine.
type blinder struct {
	backend             ckks.Backend
	evaluator           ckks.Evaluator
	rerandomiser        *ckks.Rerandomiser
	multipliers, jitter []float64
}

func newBlinder(keys *ckks.Keys, backend ckks.Backend, slots int) *blinder {
	return &blinder{backend, backend.NewEvaluator(), keys.NewRerandomiser(), make([]float64, slots), make([]float64, slots)}
}

// ask fills into with the question about a column's ranks and a threshold.
func (b *blinder) ask(into, tag []byte, ranks, threshold ckks.Ciphertext, secret blinding, rows int) {
	secret.draw(b.multipliers, b.jitter, rows)
	multipliers, jitter := b.evaluator.Encode(b.multipliers, 0, 1), b.evaluator.Encode(b.jitter, 0, layout.RankScale)
	question := b.evaluator.Apply(ckks.Op{Terms: []ckks.Term{
		{Weight: 1, A: ranks, B: multipliers}, {Weight: -1, A: threshold, B: multipliers}, {Weight: 1, A: jitter, B: multipliers},
	}})
	b.rerandomiser.Store(into, question, tag)
	for _, c := range []ckks.Ciphertext{multipliers, jitter, question} {
		b.backend.Free(c)
	}
}
