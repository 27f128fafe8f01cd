package ckks

import (
	"encoding/binary"
	"math"
	"slices"
	"sync"

	"hedgerow/internal/kernel"
	"hedgerow/internal/problem"
)

// Thin are the parameters of thin ciphertexts, and of lifting them. They are immutable.
//
// A thin ciphertext is two RLWE samples (b, a) in Z[X]/(X^N + 1) modulo q = 2³², under a sparse secret s.
// N is twice the ordinary slots. Read as integers, each coefficient of t = (b + a·s)/q is a
// phase plus a small whole number. A lift is the first half of a bootstrap:
//
//  1. The keys hold s's slots, encrypted under a dense secret. A transform, in stages,
//     takes the slots of t to its coefficients (transform.go).
//  2. The cosine of 2πt removes the whole numbers (cosine.go).
//  3. A switch to the data owner's secret, and two masks, fold that into ordinary ciphertexts (lifter.go).
//
// It runs on the conjugate-invariant ring of degree N, whose N real slots all hold coefficients: one cosine serves two planes.
type Thin struct {
	params *Params // of lifted ciphertexts
	ring   *Params // of the lift; its chain starts with theirs
	stages []stage
	cosine cosinePlan
	keys   []liftKey
	// places gives the coefficient, of one polynomial and then the other, that ends in each slot of each plane.
	places func() []int32
}

const (
	thinPolynomials = 2
	// ThinPlanes is how many ordinary ciphertexts a thin one lifts to.
	ThinPlanes = 2 * thinPolynomials

	thinBits     = 32 // of q
	sparseWeight = 32 // nonzero coefficients of s
	// maxWraps bounds t's coefficients. Each is a sum of 33 uniform terms, and passes it with probability 2⁻⁵⁰.
	maxWraps = 12

	// The primes that the lift divides by, in bits, but for the cosine's.
	maskBits, laterStageBits, secondStageBits, firstStageBits = 44, 40, 42, 42

	// A lifting key's row has as many primes as the key has special ones, which are of the widest. The lift's own
	// chain has no minLiftRow primes in a row that are all as wide, so a switch adds little more than a rounding's noise.
	minLiftRow, maxLiftRow = 6, 11
	// Keys that only save time are added up to ampleLiftKeysSize.
	ampleLiftKeysSize, maxLiftKeysSize = 470_000_000, 490_000_000
)

// A liftKey is a switching key of the lift. Step 0 relinearises, [Thin.foldStep] folds, and others rotate.
type liftKey struct {
	step   int
	gadget kernel.Gadget
}

// Thin returns the parameters of the thin ciphertexts that lift to these, which must come from [DeriveHybrid].
func (p *Params) Thin() (*Thin, error) { return p.thin() }

func (p *Params) newThin() (*Thin, error) {
	tooDeep := problem.New(problem.TooLarge, "a thin upload cannot be lifted to %d primes of %.0f bits in all",
		p.special(), p.modulusBits(p.gadget.Primes()[:p.special()])).Hint("use a compact upload, a shallower model or a lower precision")
	logN, chain := p.logN+1, slices.Clone(p.primes[:p.special()])
	if logN > maxLogN || slices.ContainsFunc(chain, func(q uint64) bool { return q%(4<<logN) != 1 }) {
		return nil, tooDeep
	}
	t := &Thin{params: p, stages: planStages(1 << logN)}
	sizes := slices.Concat([]int{maskBits}, cosineBits, slices.Repeat([]int{laterStageBits}, len(t.stages)-2), []int{secondStageBits, firstStageBits})
	primes, _ := appendPrimes(chain, logN, slices.Concat(sizes, slices.Repeat([]int{maxPrimeBits}, maxLiftRow)))
	t.ring = newParams(logN, primes, maxLiftRow, maxLiftRow)
	for i := range t.stages {
		t.stages[i].level = t.ring.MaxLevel() - i
	}
	t.cosine = planCosine(t.ring, t.foldLevel()+len(cosineBits))

	// The limits are those of full-size rings, whatever ring a test has. The fold's key is under the data owner's secret.
	ownersLimit, liftLimit := secureRings[2].logQP, secureRings[3].logQP
	fits := t.addKey(0, t.cosine[0].level, liftLimit, minLiftRow) && t.addKey(t.foldStep(), t.foldLevel(), ownersLimit, 2)
	t.stages[1].babies = fewBabies
	fits = fits && t.addKey(t.stages[1].giantStep(), t.stages[0].level, liftLimit, minLiftRow)
	for _, s := range t.stages[1:] {
		fits = fits && t.addKey(s.stride, s.level, liftLimit, minLiftRow)
	}
	if !fits || t.KeysSize() > maxLiftKeysSize {
		return nil, tooDeep
	}
	for i := 2; i < len(t.stages) && t.stages[i].radix > fewBabies; i++ {
		s := &t.stages[i]
		if t.addKey(fewBabies*s.stride, s.level, liftLimit, minLiftRow); t.KeysSize() > ampleLiftKeysSize {
			t.keys = t.keys[:len(t.keys)-1]
			break
		}
		s.babies = fewBabies
	}
	special := 0
	for _, key := range t.keys {
		special = max(special, len(key.gadget.Special))
	}
	t.ring = newParams(logN, primes[:t.ring.special()+special], special, special)
	t.places = sync.OnceValue(t.findPlaces)
	return t, nil
}

// addKey adds the key with the fewest rows, and then the shortest, whose modulus keeps to a limit.
// Stored keys depend on its choices never changing.
func (t *Thin) addKey(step, level, limit, minRow int) bool {
	room := float64(limit) - t.ring.modulusBits(t.ring.gadget.Primes()[:level+1])
	longest := min(int(room/maxPrimeBits), maxLiftRow)
	if longest < minRow {
		return false
	}
	rows := (level + longest) / longest
	count := max((level+rows)/rows, minRow)
	t.keys = append(t.keys, liftKey{step, kernel.Gadget{Top: level, RowPrimes: count, Special: t.ring.gadget.Special[:count]}})
	return true
}

func (t *Thin) gadget(step int) kernel.Gadget {
	return t.keys[slices.IndexFunc(t.keys, func(key liftKey) bool { return key.step == step })].gadget
}

// switching is the deviation that a switch with the key for a step adds to a slot.
func (t *Thin) switching(step int) float64 {
	return rounding(t.ring.Slots()) * math.Sqrt(t.gadget(step).Variance(t.ring.primes))
}

// looseSwitching is switching for a deferred rotation, whose basis conversions are loose.
func (t *Thin) looseSwitching(step int) float64 {
	return t.switching(step) * math.Sqrt(float64(t.gadget(step).RowPrimes))
}

// foldStep is a whole turn of the slots, so its key only switches secrets.
func (t *Thin) foldStep() int { return t.ring.Slots() }

func (t *Thin) foldLevel() int { return t.params.MaxLevel() + 1 }

func (t *Thin) coefficients() int { return thinPolynomials * t.ring.Slots() }

// Size is the size of a thin ciphertext.
func (t *Thin) Size() int { return seedSize + t.coefficients()*thinBits/8 + checksumSize }

// KeysSize is the size of the keys that lift.
func (t *Thin) KeysSize() int {
	size := len(sparseTags) * t.sparseSize()
	for _, key := range t.keys {
		size += t.ring.switchingKeySize(key.gadget)
	}
	return size
}

// sparseSize is that of the ciphertext of one part of the sparse secret's slots.
func (t *Thin) sparseSize() int { return t.ring.FreshSize(t.ring.MaxLevel()) }

// LiftedSize is the size of a lifted ciphertext. The first LiftedSize(level) bytes are a valid one at that level.
func (t *Thin) LiftedSize(level int) int { return t.params.liftedSize(level) }

// Memory is about how many bytes a Lifter holds, with the keys as stored, while it does one lift at a time.
func (t *Thin) Memory() int64 {
	const diagonals, tables = 5, 6 // limbs' worth for each prime
	limbs, first := t.ring.special(), t.stages[0]
	held := 4*limbs*first.radix + (diagonals+tables)*len(t.ring.primes)
	for _, key := range t.keys {
		held += 2 * len(key.gadget.Rows(key.gadget.Top)) * len(key.gadget.Primes())
	}
	return int64(t.KeysSize()) + int64(held)*8*int64(t.ring.Slots()) + t.ThreadMemory()
}

// ThreadMemory is about how many bytes each further lift at the same time takes.
func (t *Thin) ThreadMemory() int64 {
	const scratch = 2 // ciphertexts' worth
	most := 0
	for _, s := range t.stages[1:] {
		most = max(most, 2*(s.babies+s.giants()))
	}
	return int64((t.ring.special()+len(t.ring.primes))*(most+scratch)) * 8 * int64(t.ring.Slots())
}

// Cost is the time of one lift, in NTTs of one limb of a lifted ciphertext.
func (t *Thin) Cost() float64 {
	// An NTT of twice the degree has one more stage, and outgrows the second-level cache.
	const nttRatio, termsPerTransform = 2.4, 4
	rotation := func(step, level int) float64 { return t.gadget(step).RotationCost(t.ring.primes, level) }
	cost := rotation(t.foldStep(), t.foldLevel()) + float64(8*t.foldLevel())
	for i, s := range t.stages {
		if limbs := float64(s.level + 1); i == 0 {
			cost += limbs * float64(s.radix+3+4*s.radix/termsPerTransform)
		} else {
			cost += limbs*float64(2+4*s.diagonals()/termsPerTransform) +
				float64(s.babies-1)*rotation(s.stride, s.level) + float64(s.giants()-1)*rotation(s.giantStep(), s.level)
		}
	}
	for _, step := range t.cosine {
		if step.multiplies() {
			cost += t.gadget(0).MultiplicationCost(t.ring.primes, step.level)
		} else {
			cost += float64(2 * step.level)
		}
	}
	return thinPolynomials * cost * nttRatio
}

// rounding is the deviation that a rescale adds to a slot of a ring: every
// coefficient of the second polynomial is rounded, and meets the whole secret.
func rounding(slots int) float64 {
	n := float64(2 * slots)
	return math.Sqrt(n * (1 + n*2/3) / 12)
}

// Deviation is the standard deviation of a lifted node's error, for a phase and the worst number of wraps, at
// a scale of 2^0.875 times the top prime or more. Like a rescale's, that error is a product of two Gaussians, and has their tails.
func (t *Thin) Deviation(phase float64) float64 {
	// Independent errors add by their variances: the data owner's noise, the transform's, the cosine's, and the fold's.
	input := math.Hypot(thinDeviation/(1<<thinBits), t.transformDeviation())
	last := t.cosine[len(t.cosine)-1].result
	switched := t.switching(t.foldStep()) / last
	mask := math.Sqrt2 * encodingDeviation(t.ring.Slots()) / t.maskScale(t.leastScale())
	fold := math.Hypot(math.Hypot(switched, mask), rounding(t.params.Slots())/t.leastScale())
	worst := 0.0
	for x := phase - maxWraps; x <= maxWraps; x++ {
		worst = max(worst, math.Hypot(2*math.Pi*math.Sin(2*math.Pi*x)*input, t.cosineDeviation(math.Abs(x))))
	}
	return math.Hypot(worst, fold)
}

// leastScale is that of a compact layout's nodes.
func (t *Thin) leastScale() float64 {
	return float64(t.params.Prime(t.params.MaxLevel())) * math.Exp2(0.875)
}

// maskScale is the scale of the masks that leave lifted ciphertexts at a given one.
func (t *Thin) maskScale(scale float64) float64 {
	return scale * float64(t.ring.Prime(t.foldLevel())) / t.cosine[len(t.cosine)-1].result
}

// encodingDeviation is what rounding a plaintext's coefficients adds to a slot, if the slots repeat with a period.
func encodingDeviation(period int) float64 { return math.Sqrt(float64(2*max(period, 16)) / 12) }

// Check refuses a thin ciphertext that is damaged, or was encrypted with another tag.
func (t *Thin) Check(thin, tag []byte) error {
	if len(thin) != t.Size() || binary.LittleEndian.Uint64(thin[len(thin)-checksumSize:]) != thinChecksum(thin, tag) {
		return damaged(thinName)
	}
	return nil
}
