package ckks

import (
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/cmplxs"
	"gonum.org/v1/gonum/dsp/fourier"
)

// The transform takes a thin polynomial t from its slots to its coefficients.
//
// Let w[k] = t[k] + i·t[k+N/2]. With blocks of n complex slots, the state has a block for each class ρ of k modulo N/2n:
//
//	u[j] = Σ w[ρ + m·N/2n]·η(j)^m / √n,   where η(j) = exp(2πi·5^j/4n) and j, m < n.
//
// At n = N/2 that is t's slots, up to a factor, and at n = 1 it is w. A stage of radix r splits each block into r,
// by a unitary map on slots that lie n/r apart:
//
//	u′[τ][j] = Σ conj(η(j + m·n/r))^τ·u[j + m·n/r] / √r,   where τ, m < r.
//
// Slots are real, so one ciphertext has the real parts and another the imaginary ones, and no rotation is spent on
// mixing the two. A polynomial fills only half of each, which is why a thin ciphertext has two.
type stage struct {
	radix, stride int
	level         int // of its input
	// babies is how many diagonals share a giant step.
	babies int
	// offset is how far its output is rotated. Rotating one way only halves the keys, and the data owner undoes it.
	offset int
}

const (
	stageRadix = 8
	// fewBabies takes the fewest rotations, but its giant step needs a key of its own.
	// With a baby for each of the radix, the giant step is the baby step of the stage before.
	fewBabies = 4

	// The scales of the sparse secret's slots, of the first stage's factors, and of t between stages.
	sparseScale, factorScale, stageScale = 0x1p50, 0x1p44, 0x1p52
)

func planStages(slots int) (stages []stage) {
	offset := 0
	for n := slots / 2; n > 1; n /= stageRadix {
		s := stage{radix: min(stageRadix, n)}
		if s.stride, s.babies = n/s.radix, s.radix; len(stages) > 0 {
			offset += (s.radix - 1) * s.stride
		}
		s.offset = offset
		stages = append(stages, s)
	}
	return stages
}

// period is the slots in a block of its input, after which its diagonals repeat.
func (s stage) period() int { return s.radix * s.stride }

func (s stage) diagonals() int { return 2*s.radix - 1 }

func (s stage) giantStep() int { return s.babies * s.stride }

// giants counts the sums that giant steps join.
func (s stage) giants() int { return (s.diagonals() + s.babies - 1) / s.babies }

// twiddles returns conj(η(j))^τ/√r, by τ and then by j.
func (s stage) twiddles() [][]complex128 {
	n, table := s.radix*s.stride, make([][]complex128, s.radix)
	for class := range table {
		table[class] = make([]complex128, n)
		for j, power := 0, class; j < n; j, power = j+1, power*5%(4*n) {
			table[class][j] = cmplx.Rect(1/math.Sqrt(float64(s.radix)), -2*math.Pi*float64(power)/float64(4*n))
		}
	}
	return table
}

// diagonal returns one period of the factors of the input's rotation by k strides,
// as they are before the giant steps. It is for all stages but the first.
func (s stage) diagonal(twiddles [][]complex128, k int) []complex128 {
	factors := make([]complex128, s.period())
	for slot := range factors {
		at := (slot + s.offset - k/s.babies*s.giantStep()) & (s.period() - 1)
		row, j := at/s.stride, at%s.stride
		if column := row + k - (s.radix - 1); 0 <= column && column < s.radix {
			factors[slot] = twiddles[row][column*s.stride+j]
		}
	}
	return factors
}

// setParts sets two vectors to the real and the imaginary parts of a third.
func setParts(dst [2][]float64, z []complex128) {
	cmplxs.Real(dst[0][:len(z)], z)
	cmplxs.Imag(dst[1][:len(z)], z)
}

// A firstStage works out, in the clear, what the first stage does to a thin ciphertext. It serves one goroutine.
//
// The slots of a·s are products, so the stage is linear in s's slots, with factors that follow from a. It
// needs only rotations of the encrypted s, which are the same for every lift, and so it switches no key.
type firstStage struct {
	stage
	twiddles [][]complex128
	fft      *fourier.CmplxFFT
	twist    []complex128
	spectrum []complex128
}

func newFirstStage(s stage, twiddles [][]complex128) *firstStage {
	n := s.radix * s.stride
	f := &firstStage{s, twiddles, fourier.NewCmplxFFT(n), make([]complex128, n), make([]complex128, n)}
	for k := range f.twist {
		f.twist[k] = cmplx.Rect(1/math.Sqrt(float64(n)), 2*math.Pi*float64(k)/float64(4*n))
	}
	return f
}

// slots returns a polynomial's state with a single block.
func (f *firstStage) slots(coefficients []float64) []complex128 {
	n := len(f.twist)
	for k, twist := range f.twist {
		f.spectrum[k] = twist * complex(coefficients[k], coefficients[n+k])
	}
	f.fft.Sequence(f.spectrum, f.spectrum)
	slots := make([]complex128, n)
	for j, power := 0, 1; j < n; j, power = j+1, power*5&(4*n-1) {
		slots[j] = f.spectrum[power/4]
	}
	return slots
}

// sparseSlots returns the parts of the factors that take a's state to that of a·s, once for each polynomial.
func (f *firstStage) sparseSlots(coefficients []float64) [2][]float64 {
	slots := slices.Repeat(f.slots(coefficients), thinPolynomials)
	cmplxs.ScaleReal(math.Sqrt(float64(f.period())), slots)
	parts := [2][]float64{make([]float64, len(slots)), make([]float64, len(slots))}
	setParts(parts, slots)
	return parts
}

// factors sets dst to the factors of the secret's rotation by k strides, given a's slots.
func (f *firstStage) factors(dst, a []complex128, k int) {
	for row, twiddles := range f.twiddles {
		from := (row + k) % f.radix * f.stride
		cmplxs.MulTo(dst[row*f.stride:][:f.stride], twiddles[from:][:f.stride], a[from:][:f.stride])
	}
}

// apply sets dst to the stage's output for some slots.
func (f *firstStage) apply(dst, slots []complex128) {
	for class, twiddles := range f.twiddles {
		for j := range f.stride {
			var sum complex128
			for at := j; at < len(slots); at += f.stride {
				sum += twiddles[at] * slots[at]
			}
			dst[class*f.stride+j] = sum
		}
	}
}

// findPlaces follows each slot back: the stages' choices of τ are the digits of its class, lowest first.
func (t *Thin) findPlaces() []int32 {
	n := t.ring.Slots()
	places := make([]int32, thinPolynomials*n)
	for i := range places {
		part, at := i/n, (i+t.stages[len(t.stages)-1].offset)%n
		place, unit := at/(n/2)*n+part*n/2, 1
		for _, s := range t.stages {
			place, unit = place+at/s.stride%s.radix*unit, unit*s.radix
		}
		places[i] = int32(place)
	}
	return places
}

// sparseSwitches counts the second stage's giant steps in one stride of the first, which has no key of its own.
func (t *Thin) sparseSwitches() int { return t.stages[0].stride / t.stages[1].giantStep() }

// scaleAfter is the scale of t after a stage.
func (t *Thin) scaleAfter(stage int) float64 {
	switch stage {
	case 0:
		return sparseScale * factorScale / float64(t.ring.Prime(t.stages[0].level))
	case len(t.stages) - 1:
		return cosineScale / maxWraps
	}
	return stageScale
}

// diagonalScale is the scale of the diagonals of a stage but the first.
func (t *Thin) diagonalScale(stage int) float64 {
	return float64(t.ring.Prime(t.stages[stage].level)) * t.scaleAfter(stage) / t.scaleAfter(stage-1)
}

// transformDeviation is that of the error in a coefficient of t. Stages are unitary, so errors keep their size.
func (t *Thin) transformDeviation() float64 {
	// The mean squares of a real slot of s, of a, and of t.
	const sparse, uniform, whole = sparseWeight / 2, 1.0 / 12, (sparseWeight + 1) / 12.0
	square := func(x float64) float64 { return x * x }
	round, variance := rounding(t.ring.Slots()), 0.0
	for i, s := range t.stages {
		variance += square(round / t.scaleAfter(i))
		if i == 0 {
			variance += uniform*float64((s.radix-1)*t.sparseSwitches())*square(t.switching(t.stages[1].giantStep())/sparseScale) +
				float64(2*s.radix)*sparse*square(encodingDeviation(t.ring.Slots())/factorScale)
		} else { // a baby step's noise stays in all that follow it
			variance += float64(s.babies-1)/2*square(t.looseSwitching(s.stride)/t.scaleAfter(i-1)) +
				float64(2*s.diagonals())*whole*square(encodingDeviation(s.period())/t.diagonalScale(i))
		}
	}
	return math.Sqrt(variance)
}
