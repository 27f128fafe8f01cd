package ckks

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/tuneinsight/lattigo/v5/ring"
	"github.com/tuneinsight/lattigo/v5/schemes/ckks"

	"hedgerow/internal/kernel"
	"hedgerow/internal/problem"
)

const (
	minPrimeBits   = 20
	maxPrimeBits   = 50
	minSpecialBits = 40
	maxLogN        = 16
)

// secureRings gives the largest modulus with 128-bit classical security for a
// ternary secret and σ = 3.2 (Security Guidelines, eprint 2024/463).
var secureRings = []secureRing{{13, 214}, {14, 430}, {15, 868}, {16, 1747}}

type secureRing struct{ logN, logQP int }

// Params are a ring and a chain of primes. They are immutable.
type Params struct {
	logN          int
	sumLevel      int
	primes        []uint64      // by level, then the special primes
	gadget        kernel.Gadget // of the relinearisation key
	costs         func() []float64
	rotationCosts func() []float64
	lattigo       func() ckks.Parameters
	rings         map[*kernel.Tier]func() *kernel.Ring
	thin          func() (*Thin, error)
}

// derived maps a kind and a list of prime sizes, as text, to its *Params.
var derived sync.Map

// Derive returns the parameters whose prime at level i has bits[i] bits, on
// the smallest secure ring. Stored data depends on its choices never changing.
func Derive(bits []int) (*Params, error) {
	return derive("single", bits, secureRings, oneSpecialPrime, 0)
}

// DeriveHybrid is Derive on a ring of 2¹⁵ or more, whose spare bits go to several special primes. The
// keys are far smaller, and multiplying at high levels is faster. Stored data depends on its choices too.
func DeriveHybrid(bits []int) (*Params, error) {
	return derive("hybrid", bits, secureRings[2:], severalSpecialPrimes, 1)
}

// DeriveSmallHybrid is DeriveHybrid on the smallest secure ring, whose primes no lift needs to share.
func DeriveSmallHybrid(bits []int) (*Params, error) {
	return derive("small hybrid", bits, secureRings, severalSpecialPrimes, 0)
}

// DeriveInsecure is DeriveHybrid on a ring of 2¹³, which is quick and protects nothing. It panics outside a test.
func DeriveInsecure(bits []int) (*Params, error) {
	if !testing.Testing() {
		panic("ckks: the insecure ring is only for tests")
	}
	return derive("insecure", bits, []secureRing{{13, secureRings[2].logQP}}, severalSpecialPrimes, 1)
}

// A specialRule returns the sizes of the special primes that go in the room which a chain leaves, or nil.
// A row of the relinearisation key has as many primes as there are special ones.
type specialRule func(bits []int, room int) []int

func oneSpecialPrime(_ []int, room int) []int {
	if room < minSpecialBits {
		return nil
	}
	return []int{min(room, maxPrimeBits)}
}

// severalSpecialPrimes makes the key's rows as few as it can, and then as short.
func severalSpecialPrimes(bits []int, room int) []int {
	const (
		// Longer rows cost more in basis conversions than they save in transforms, the more so with the widest primes.
		maxRow, maxWideRow, wideBits = 7, 5, 48
		// A row may outweigh the special primes, since a rescale follows and divides its noise. The margin
		// leaves room for a product of three factors, whose first switch's noise meets the secret.
		maxExcess, rescaleMargin = 18, 16
	)
	excess := min(maxExcess, slices.Min(bits)-rescaleMargin)
	for rows := 1; rows < len(bits); rows++ {
		count, heaviest := (len(bits)+rows-1)/rows, 0
		for row := range slices.Chunk(bits, count) {
			heaviest = max(heaviest, totalBits(row))
		}
		size := max(minSpecialBits, (heaviest-excess+count-1)/count)
		wide := 0
		for _, b := range append(slices.Repeat([]int{size}, count), bits...) {
			if b > wideBits {
				wide++
			}
		}
		if count*size <= room && (count <= maxWideRow || count <= maxRow && wide <= 2) {
			if mirrored := mirrorRow(bits[:count], size); totalBits(mirrored) <= room {
				return mirrored
			}
			return slices.Repeat([]int{size}, count)
		}
	}
	return oneSpecialPrime(bits, room)
}

// mirrorRow returns special primes, of a least size, whose first few always outweigh as many of the first row's. With
// the prime that a rescale drops, they then keep a switch quiet, and a multiplication at any level needs one fewer.
func mirrorRow(row []int, least int) []int {
	sizes, margin := make([]int, len(row)), 4
	for i, size := range row {
		sizes[i] = min(max(size, least)+margin, maxPrimeBits)
		margin -= sizes[i] - max(size, least)
	}
	return sizes
}

func totalBits(bits []int) (total int) {
	for _, b := range bits {
		total += b
	}
	return total
}

// derive chooses primes that also suit a ring which is larger by some doublings, as a lift's is.
func derive(kind string, bits []int, rings []secureRing, rule specialRule, doublings int) (*Params, error) {
	name := fmt.Sprint(kind, bits)
	if p, ok := derived.Load(name); ok {
		return p.(*Params), nil
	}
	if len(bits) == 0 || slices.Min(bits) < minPrimeBits || slices.Max(bits) > maxPrimeBits {
		return nil, problem.New(problem.BadInput, "encryption needs one or more primes of %d to %d bits", minPrimeBits, maxPrimeBits).
			Hint("make the schema again")
	}
	total := totalBits(bits)
	for _, r := range rings {
		special := rule(bits, r.logQP-total)
		if special == nil {
			continue
		}
		if primes, ok := choosePrimes(min(r.logN+doublings, maxLogN), bits, special); ok {
			p, _ := derived.LoadOrStore(name, newParams(r.logN, primes, len(special), len(special)))
			return p.(*Params), nil
		}
	}
	return nil, problem.New(problem.TooLarge, "no ring with 128-bit security holds %d primes of %d bits in all", len(bits), total).
		Hint("use a shallower model or a lower precision")
}

// choosePrimes returns a prime for each level and then the special ones.
func choosePrimes(logN int, bits, specialBits []int) ([]uint64, bool) {
	primes, ok := appendPrimes(nil, logN, slices.Concat(bits, specialBits))
	if !ok {
		return nil, false
	}
	bySize := map[int][]uint64{}
	for level, size := range bits {
		bySize[size] = append(bySize[size], primes[level])
	}
	for _, group := range bySize {
		sortTowardsMedian(group)
	}
	for level, size := range bits {
		primes[level], bySize[size] = bySize[size][0], bySize[size][1:]
	}
	return primes, true
}

// appendPrimes adds, for each size, the largest prime that suits a ring and is not there yet.
func appendPrimes(primes []uint64, logN int, sizes []int) ([]uint64, bool) {
	step := uint64(4) << logN // the ring needs 4N-th roots of unity
	for _, size := range sizes {
		q := 1<<size - step + 1
		for slices.Contains(primes, q) || !ring.IsPrime(q) {
			if q -= step; q < 1<<(size-1) {
				return nil, false
			}
		}
		primes = append(primes, q)
	}
	return primes, true
}

// sortTowardsMedian puts the most typical of the descending primes last. They
// are divided by first, and later squarings magnify their drift the most.
func sortTowardsMedian(primes []uint64) {
	median := (primes[len(primes)/2] + primes[(len(primes)-1)/2]) / 2
	distance := func(q uint64) uint64 { return max(q, median) - min(q, median) }
	slices.SortStableFunc(primes, func(a, b uint64) int { return cmp.Compare(distance(b), distance(a)) })
}

func newParams(logN int, primes []uint64, specialPrimes, rowPrimes int) *Params {
	special := len(primes) - specialPrimes
	gadget := kernel.Gadget{Top: special - 1, RowPrimes: rowPrimes}
	for prime := special; prime < len(primes); prime++ {
		gadget.Special = append(gadget.Special, prime)
	}
	p := &Params{
		logN:   logN,
		primes: primes,
		gadget: gadget,
		lattigo: sync.OnceValue(func() ckks.Parameters {
			// Lattigo's default distributions are those that secureRings assumes.
			return must(ckks.NewParametersFromLiteral(ckks.ParametersLiteral{
				LogN: logN, Q: primes[:special], P: primes[special:], RingType: ring.ConjugateInvariant,
			}))
		}),
	}
	p.costs = p.lazyCosts(func(level int) float64 { return gadget.MultiplicationCost(primes, level) })
	p.rotationCosts = p.lazyCosts(func(level int) float64 { return p.rotationGadget(level).RotationCost(primes, level) })
	p.rings = p.lazyRings()
	p.thin = sync.OnceValues(p.newThin)
	return p
}

// lazyCosts returns a function that works out every level's cost once.
func (p *Params) lazyCosts(cost func(level int) float64) func() []float64 {
	return sync.OnceValue(func() []float64 {
		costs := make([]float64, p.MaxLevel()+1)
		for level := range costs {
			costs[level] = cost(level)
		}
		return costs
	})
}

// WithSumLevel returns parameters whose stored sums keep the primes up to a
// level, and so can hold larger values. Otherwise they keep only the first.
func (p *Params) WithSumLevel(level int) *Params {
	wider := *p
	wider.sumLevel = level
	return &wider
}

// Slots is the number of values in a ciphertext.
func (p *Params) Slots() int { return 1 << p.logN }

// MaxLevel is the index of the top prime.
func (p *Params) MaxLevel() int { return p.gadget.Top }

// Prime is what a rescale from this level divides by.
func (p *Params) Prime(level int) uint64 { return p.primes[:p.special()][level] }

// LogQP is the size in bits of the whole modulus, on which security rests.
func (p *Params) LogQP() float64 { return p.modulusBits(p.gadget.Primes()) }

func (p *Params) modulusBits(primes []int) (sum float64) {
	for _, prime := range primes {
		sum += math.Log2(float64(p.primes[prime]))
	}
	return sum
}

// MultiplicationCost is the time to multiply, relinearise and rescale from this
// level, in NTTs of one limb. It is the same on every processor.
func (p *Params) MultiplicationCost(level int) float64 { return p.costs()[level] }

// KeysMemory is about how many bytes the keys take in a process that scores. Its coordinator and
// its worker each hold them as stored and as unpacked, and the back end holds them once more.
func (p *Params) KeysMemory() int64 {
	if len(p.gadget.Special) == 1 {
		return 12 * int64(p.KeysSize())
	}
	// Sums of rows, which the kernel keeps for the low levels, may take as much as the rows.
	unpacked := 2 * 8 * p.Slots() * len(p.primes) * len(p.gadget.Rows(p.MaxLevel()))
	return int64(2*p.KeysSize() + 4*unpacked)
}

// special is the index of the first special prime.
func (p *Params) special() int { return p.MaxLevel() + 1 }

// must and check are for library calls that fail only on a fault in this package.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
