package main

import . "github.com/mmcloughlin/avo/operand"

// An arithmetic is how a basis conversion and a transform hold residues modulo one prime, from the
// conversion's end to the transform's and back. It is a [prime], for float64s, or an [integerPrime].
type arithmetic interface {
	// addSub returns a+b and a−b in place of a and b.
	addSub(a, b vector) (sum, difference vector)
	// twist multiplies each x by the twiddle that is named beside it.
	twist(xs []vector, names []int, twiddles table)
	// raise makes signed residues fit to be factors, or to be rounded off by toFloats.
	raise(xs ...vector)
	// shrink reduces signed residues, so that they do not outgrow their registers.
	shrink(xs ...vector)
	fromFloats(xs ...vector)
	toFloats(xs ...vector)
	// newSums starts so many weighted sums. Their terms are raised residues, or what loadTerm returns.
	newSums(count int, bias vector) weightedSums
	loadTerm(from Mem) vector
}

// weightedSums are the accumulators of a basis conversion.
type weightedSums interface {
	loadWeight(term record, name string) (weight []vector)
	// start and add release x.
	start(i int, x vector, weight []vector)
	add(i int, x vector, weight []vector)
	// carry makes room for more terms.
	carry()
	// residues ends the sums. Those of the first half come raised.
	residues() []vector
}

// A table loads twiddles, and perhaps their ratios to the modulus. Where it has
// no ratios, it has the one number from which the arithmetic can find the other.
type table struct{ twiddle, ratio func(i int) vector }

// loadArithmetic is the tier's.
var loadArithmetic = func(m record) arithmetic { return loadPrime(m) }

func (prime) addSub(a, b vector) (sum, difference vector) { return addSub(a, b) }
func (prime) raise(...vector)                             {}
func (p prime) shrink(xs ...vector)                       { p.reduce(xs...) }
func (prime) fromFloats(...vector)                        {}
func (prime) toFloats(...vector)                          {}
func (prime) loadTerm(from Mem) vector                    { return load(from) }

func (p prime) twist(xs []vector, names []int, twiddles table) {
	var ws, loaded, ratios []vector
	for i, name := range names {
		if i == 0 || name != names[i-1] {
			loaded = append(loaded, twiddles.twiddle(name))
		}
		ws = append(ws, loaded[len(loaded)-1])
	}
	if twiddles.ratio != nil {
		ratios = each(len(names), func(i int) vector { return twiddles.ratio(names[i]) })
	}
	p.multiply(xs, ws, ratios)
	release(loaded...)
}

type floatSums struct {
	prime
	bias vector
	sums []accumulator
}

func (p prime) newSums(count int, bias vector) weightedSums {
	return floatSums{p, bias, make([]accumulator, count)}
}

func (floatSums) loadWeight(term record, name string) []vector {
	return []vector{multiplier(term.field(name, "value"))}
}

func (s floatSums) start(i int, x vector, weight []vector) {
	s.sums[i] = startWith(s.bias, x, weight[0])
}

func (s floatSums) add(i int, x vector, weight []vector) {
	s.sums[i].add(x, weight[0])
	release(x)
}

func (s floatSums) carry()             { carry(s.prime, s.bias, s.sums) }
func (s floatSums) residues() []vector { return residues(s.prime, s.bias, s.sums) }

// reduceFloats is [prime.reduce], whichever arithmetic has the modulus in its registers.
func reduceFloats(m record, loaded arithmetic, xs []vector) {
	p, ok := loaded.(prime)
	if !ok {
		p = loadPrime(m)
		defer release(p.q, p.reciprocal)
	}
	p.reduce(xs...)
}
