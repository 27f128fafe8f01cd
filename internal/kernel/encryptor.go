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
	used         int         // digits of the present message
	limbs        [][]float64 // the message's, and two for a key's secrets
}

// NewEncryptor takes the limbs of Lattigo's secret key. Only Encrypt needs them.
func NewEncryptor(r *Ring, secret [][]uint64) *Encryptor {
	e := &Encryptor{
		workspace: newWorkspace(r), encoder: newEncoder(r.n), negated: newBuffers(len(secret), r.n),
		coefficients: make([]float64, r.n+1), lowest: make([]float64, r.n+1), limbs: newBuffers(3, r.workSize()),
	}
	for _, buffer := range newBuffers(maxRadix, r.workSize()) {
		e.digits = append(e.digits, buffer)
	}
	for i, limb := range secret {
		r.adopt(e.negated[i], limb, r.primes[i], r.primes[i].neg(1))
	}
	for _, p := range r.primes {
		weights, place := make([]weight, maxRadix), uint64(1)
		for d := range weights {
			weights[d], place = p.foldWeight(place), p.mul(place, messageRadix)
		}
		e.weights = append(e.weights, weights)
	}
	return e
}

// SetMessage encodes values times scale, which must be under 2²⁸⁰, and adds
// noise, given as coefficients modulo the lowest prime, or nil.
func (e *Encryptor) SetMessage(values []float64, scale float64, noise []uint64) {
	largest := 0.0
	if len(values) > 0 {
		largest = e.encoder.encode(e.coefficients, values, scale)
	} else {
		clear(e.coefficients)
	}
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
			for i, x := range noise {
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

// Encode sets dst to the message's limb modulo a prime.
func (e *Encryptor) Encode(dst Limb, prime int) {
	e.begin(prime).dst = e.streamed(dst)
	e.run(e.limbs[:1], nil)
}

// Encrypt packs the message's limb modulo a prime, given the uniform limb a.
func (e *Encryptor) Encrypt(packed []byte, a Limb, prime int) {
	e.finish(e.begin(prime), packed, a, e.negated[prime], prime)
}

// EncryptKey is Encrypt under another secret, and adds weight times the old secret unless that is nil. Both are Lattigo's limbs.
func (e *Encryptor) EncryptKey(packed []byte, a Limb, prime int, secret, old []uint64, weight uint64) {
	s := e.begin(prime)
	if old != nil {
		e.adopt(e.limbs[1], old, e.prime, weight)
		s.multiples = append(s.multiples, multiple{e.cached(e.limbs[1]), 1})
	}
	e.adopt(e.limbs[2], secret, e.prime, e.prime.neg(1))
	e.finish(s, packed, a, e.limbs[2], prime)
}

// begin starts the NTT of the message, and queues a sum that holds it.
func (e *Encryptor) begin(prime int) *sum {
	e.prime = e.primes[prime]
	e.extend(e.limbs[0], e.digits, e.weights[prime][:e.used])
	s := e.queue(e.cached(e.limbs[0]))
	s.multiples = append(s.multiples, multiple{s.dst, 1})
	return s
}

func (e *Encryptor) finish(s *sum, packed []byte, a, negatedSecret Limb, prime int) {
	s.products = append(s.products, product{e.cached(a), e.streamed(negatedSecret).start})
	e.run(e.limbs[:1], nil)
	e.pack(packed, e.limbs[0], prime)
}
