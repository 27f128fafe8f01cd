package kernel

import "math"

const (
	// A message's coefficients are held as digits in this radix, each a mirrored.
	messageRadixBits = 48
	messageRadix     = 1 << messageRadixBits
)

// An Encryptor computes message + noise − a·s, limb by limb. It serves one goroutine.
type Encryptor struct {
	workspace
	encoder      *encoder
	negated      [][]float64 // the secret, by prime
	weights      [][]weight  // by prime, then by digit
	coefficients []float64   // N of them, and a zero
	lowest       []float64   // likewise
	digits       []mirrored
	used         int // digits of the present message
	limb         [][]float64
}

// NewEncryptor takes the limbs of Lattigo's secret key.
func NewEncryptor(r *Ring, secret [][]uint64) *Encryptor {
	e := &Encryptor{
		workspace: newWorkspace(r), encoder: newEncoder(r.n), negated: newBuffers(len(secret), r.n),
		coefficients: make([]float64, r.n+1), lowest: make([]float64, r.n+1), limb: newBuffers(1, r.workSize()),
	}
	for _, buffer := range newBuffers(maxRadix, r.workSize()) {
		e.digits = append(e.digits, buffer)
	}
	for i, limb := range secret {
		p := r.primes[i]
		r.adopt(e.negated[i], limb, p, p.neg(1))
		weights, place := make([]weight, maxRadix), uint64(1)
		for d := range weights {
			weights[d], place = p.foldWeight(place), p.mul(place, messageRadix)
		}
		e.weights = append(e.weights, weights)
	}
	return e
}

// SetMessage encodes values times scale, which must be under 2²⁸⁰, and adds
// noise, given as coefficients modulo the lowest prime.
func (e *Encryptor) SetMessage(values []float64, scale float64, noise []uint64) {
	largest := e.encoder.encode(e.coefficients, values, scale)
	_, bits := math.Frexp(largest)
	e.used = bits/messageRadixBits + 1
	for d, digit := range e.digits[:e.used] {
		current := e.coefficients
		if d < e.used-1 {
			current = e.lowest
			for i, c := range e.coefficients {
				e.coefficients[i] = math.RoundToEven(c / messageRadix)
				current[i] = c - e.coefficients[i]*messageRadix
			}
		}
		if d == 0 {
			for i, x := range noise[:e.n] {
				current[i] += e.primes[0].centre(x)
			}
		}
		e.mirror(digit, current)
	}
}

// mirror converts coefficients 0..N.
func (r *Ring) mirror(dst mirrored, v []float64) {
	half := r.tier.chunk / 2
	for start := 0; start <= r.n/2; start += half {
		sums, differences := dst[2*start:][:half], dst[2*start+half:][:half]
		for i := range sums {
			low, high := v[start+i], v[r.n-start-i]
			sums[i], differences[i] = low+high, low-high
		}
	}
}

// Encrypt packs the message's limb modulo a prime, given the uniform limb a.
func (e *Encryptor) Encrypt(packed []byte, a Limb, prime int) {
	e.prime = e.primes[prime]
	limb := e.limb[0]
	e.extend(limb, e.digits, e.weights[prime][:e.used])
	s := e.queue(e.cached(limb))
	s.multiples = append(s.multiples, multiple{e.cached(limb), 1})
	s.products = append(s.products, product{e.cached(a), e.streamed(e.negated[prime]).start})
	e.run(e.limb, nil)
	e.pack(packed, limb, prime)
}
