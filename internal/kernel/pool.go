package kernel

import (
	"sync"
	"unsafe"
)

// A Value is a ciphertext of degree 1 to MaxDegree. Its residues are within 0.6q of
// zero, and within q/2 + 2 for a wide prime.
type Value struct {
	ring  *Ring
	parts int
	limbs []Limb // by prime, then by part
	// fractions are the first part's limbs at the first few special primes, if its division was deferred.
	fractions []Limb
	// Plain promises that the second part is zero, or absent. A product with it as B then needs no key.
	Plain bool
}

// Level is the index of the top prime.
func (v *Value) Level() int { return len(v.limbs)/v.parts - 1 }

// Degree is the highest power of the secret that decrypting takes.
func (v *Value) Degree() int { return v.parts - 1 }

// Limb returns what multiplies a power of the secret, modulo a prime.
func (v *Value) Limb(power, prime int) Limb { return v.limbs[prime*v.parts+power] }

// Export writes a limb as Lattigo holds it.
func (v *Value) Export(residues []uint64, power, prime int) {
	q := int64(v.ring.primes[prime].value)
	limb := v.Limb(power, prime)
	for i := range limb {
		x := int64(limb[v.ring.place(i)])
		residues[i] = uint64(x + x>>63&q)
	}
}

// A pool deals out single limbs, so values of all levels share it without
// fragmenting it. The limb freed last, which may still be cached, goes first.
type pool struct {
	ring *Ring

	lock   sync.Mutex
	slabs  [][]byte
	unused []float64 // of the last slab
	limbs  []Limb
	values []*Value
	packed map[int][][]byte // free limbs of parked values, by size
}

func newPool(r *Ring) pool { return pool{ring: r, packed: map[int][][]byte{}} }

// NewValue returns a value whose limbs hold leftovers.
func (p *pool) NewValue(level, degree int) *Value {
	p.lock.Lock()
	defer p.lock.Unlock()
	var v *Value
	if len(p.values) > 0 {
		v = pop(&p.values)
	} else {
		v = &Value{ring: p.ring}
	}
	v.parts, v.Plain = degree+1, false
	for range (level + 1) * v.parts {
		v.limbs = append(v.limbs, p.takeLimb())
	}
	return v
}

func (p *pool) takeLimb() Limb {
	if len(p.limbs) > 0 {
		return pop(&p.limbs)
	}
	return p.carve(p.ring.n, tileSize) // the gap keeps a long sum's operands in different sets of the caches
}

// Free recycles a value that nothing will read again.
func (p *pool) Free(v *Value) {
	p.lock.Lock()
	defer p.lock.Unlock()
	if len(v.limbs) == 0 {
		panic("kernel: a value was freed twice")
	}
	p.limbs, v.fractions = append(p.limbs, v.fractions...), v.fractions[:0]
	p.limbs, v.limbs = append(p.limbs, v.limbs...), v.limbs[:0]
	p.values = append(p.values, v)
}

// Close gives up the memory. No value may be used afterwards.
func (p *pool) Close() {
	p.lock.Lock()
	defer p.lock.Unlock()
	spares.put(p.slabs)
	p.slabs, p.unused, p.limbs, p.values = nil, nil, nil, nil
	clear(p.packed)
}

// permanentLimb returns a limb that lasts until Close.
func (p *pool) permanentLimb() Limb {
	p.lock.Lock()
	defer p.lock.Unlock()
	return p.carve(p.ring.n, stagger)
}

func (p *pool) carve(size, gap int) []float64 {
	if len(p.unused) < size+gap {
		slab := spares.take()
		p.slabs, p.unused = append(p.slabs, slab), aligned(slab)
	}
	limb := p.unused[:size:size]
	p.unused = p.unused[size+gap:]
	return limb
}

func pop[T any](stack *[]T) T {
	last := len(*stack) - 1
	top := (*stack)[last]
	*stack = (*stack)[:last]
	return top
}

const (
	cacheLine = 64

	// stagger is a gap, in float64s, that keeps limbs read side by side from
	// competing for the same sets of the caches.
	stagger = 512 + 64
)

// newBuffers returns aligned and staggered buffers on the Go heap.
func newBuffers(count, size int) [][]float64 {
	memory := make([]byte, 8*count*(size+stagger)+cacheLine)
	preferHugePages(memory)
	all, buffers := aligned(memory), make([][]float64, count)
	for i := range buffers {
		buffers[i] = all[i*(size+stagger):][:size:size]
	}
	return buffers
}

// aligned returns memory from its first whole cache line on.
func aligned(memory []byte) []float64 {
	memory = memory[-uintptr(unsafe.Pointer(&memory[0]))%cacheLine:]
	return unsafe.Slice((*float64)(unsafe.Pointer(&memory[0])), len(memory)/8)
}
