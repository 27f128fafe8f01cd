package ckks

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/dsp/fourier"
)

// The transform takes a thin polynomial t from its slots to its coefficients.
//
// Let w[k] = t[k] + i·t[k+N/2]. With blocks of n slots, the state has a block for each class ρ of k modulo N/2n:
//
//	u[j] = Σ w[ρ + m·N/2n]·η(j)^m / √n,   where η(j) = exp(2πi·5^j/4n) and j, m < n.
//
// At n = N/2 that is t's slots, up to a factor, and at n = 1 it is w. A block takes 2n real slots: the
// real parts, then the imaginary ones. A stage of radix r splits each block into r, by an orthogonal map:
//
//	u′[τ][j] = Σ conj(η(j + m·n/r))^τ·u[j + m·n/r] / √r,   where τ, m < r.
//
// In real slots that is a square matrix of side 2r, on slots that lie n/r apart.
type stage struct {
	radix, stride int
	level         int // of its input
	// offset is how far its output is rotated. Rotating one way only halves the keys, and the data owner undoes it.
	offset int
}

const (
	// With this radix and four giant steps, one stage's giant step is the baby step of the stage before, and shares its key.
	stageRadix, giantSteps = 8, 4

	// The scales of the sparse secret's slots, of the first stage's factors, and of t between stages.
	sparseScale, factorScale, stageScale = 0x1p50, 0x1p44, 0x1p52
)

func planStages(slots int) (stages []stage) {
	offset := 0
	for n := slots / 2; n > 1; n /= stageRadix {
		s := stage{radix: min(stageRadix, n)}
		if s.stride = n / s.radix; len(stages) > 0 {
			offset += (s.width() - 1) * s.stride
		}
		s.offset = offset
		stages = append(stages, s)
	}
	return stages
}

// width is the side of the stage's matrix.
func (s stage) width() int { return 2 * s.radix }

// period is the real slots in a block of its input, after which its diagonals repeat.
func (s stage) period() int { return s.width() * s.stride }

func (s stage) diagonals() int { return 2*s.width() - 1 }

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

// entry is what a real or imaginary part of z contributes to a part of w·z. Part 0 is the real one.
func entry(w complex128, outPart, inPart int) float64 {
	switch outPart {
	case inPart:
		return real(w)
	case 1:
		return imag(w)
	}
	return -imag(w)
}

// diagonal returns one period of the factors of the input's rotation by k strides, times a scale,
// as they are before the giant steps. It is for all stages but the first.
func (s stage) diagonal(twiddles [][]complex128, k int, scale float64) []float64 {
	factors := make([]float64, s.period())
	for slot := range factors {
		at := (slot + s.offset - k/s.radix*s.radix*s.stride) & (s.period() - 1)
		row, j := at/s.stride, at%s.stride
		if column := row + k - (s.width() - 1); 0 <= column && column < s.width() {
			factors[slot] = scale * entry(twiddles[row/2][column%s.radix*s.stride+j], row%2, column/s.radix)
		}
	}
	return factors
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

// sparseSlots returns the real slots of the secret, as factors that take a's state to that of a·s.
func (f *firstStage) sparseSlots(coefficients []float64) []float64 {
	n, values := len(f.twist), make([]float64, len(coefficients))
	for j, z := range f.slots(coefficients) {
		values[j], values[n+j] = real(z)*math.Sqrt(float64(n)), imag(z)*math.Sqrt(float64(n))
	}
	return values
}

// factors sets dst to the factors of the secret's rotation by k strides, given a's slots.
func (f *firstStage) factors(dst []float64, a []complex128, k int) {
	for row := range f.width() {
		column := (row + k) % f.width()
		from, out := column%f.radix*f.stride, dst[row*f.stride:][:f.stride]
		twiddles, slots := f.twiddles[row/2][from:][:f.stride], a[from:][:f.stride]
		for j := range out {
			out[j] = entry(twiddles[j]*slots[j], row%2, column/f.radix)
		}
	}
}

// apply sets dst to the stage's output for some slots.
func (f *firstStage) apply(dst []float64, slots []complex128) {
	for class, twiddles := range f.twiddles {
		for j := range f.stride {
			var sum complex128
			for at := j; at < len(slots); at += f.stride {
				sum += twiddles[at] * slots[at]
			}
			dst[2*class*f.stride+j], dst[(2*class+1)*f.stride+j] = real(sum), imag(sum)
		}
	}
}

// findPlaces follows each slot back: the stages' choices of τ are the digits of its class, lowest first.
func (t *Thin) findPlaces() []int32 {
	n := t.ring.Slots()
	places := make([]int32, n)
	for slot := range places {
		at := (slot + t.stages[len(t.stages)-1].offset) % n
		place, unit := at%2*n/2, 1
		for _, s := range t.stages {
			place, unit = place+at/(2*s.stride)%s.radix*unit, unit*s.radix
		}
		places[slot] = int32(place)
	}
	return places
}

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

// transformDeviation is that of the error in a coefficient of t. Stages are orthogonal, so errors keep their size.
func (t *Thin) transformDeviation() float64 {
	// The mean squares of a real slot of s, of a, and of t.
	const sparse, uniform, whole = sparseWeight / 2, 1.0 / 12, (sparseWeight + 1) / 12.0
	square := func(x float64) float64 { return x * x }
	round, variance := rounding(t.ring.Slots()), 0.0
	for i, s := range t.stages {
		variance += square(round / t.scaleAfter(i))
		if i == 0 {
			variance += uniform*float64(s.width()-1)*square(t.switching(s.stride)/sparseScale) +
				float64(s.width())*sparse*square(encodingDeviation(s.period())/factorScale)
		} else { // a baby step's noise stays in all that follow it
			variance += float64(s.radix-1)/2*square(t.looseSwitching(s.stride)/t.scaleAfter(i-1)) +
				float64(s.diagonals())*whole*square(encodingDeviation(s.period())/t.diagonalScale(i))
		}
	}
	return math.Sqrt(variance)
}
