package kernel

import "unsafe"

// A Parked is a value whose residues are bit-packed, so that it takes less memory while it waits.
type Parked struct {
	parts int
	limbs [][]byte // as in a Value
}

// Level is the index of the top prime.
func (p *Parked) Level() int { return len(p.limbs)/p.parts - 1 }

// Park copies a value, up to a level.
func (p *pool) Park(v *Value, level int) *Parked {
	parked := &Parked{v.parts, make([][]byte, (level+1)*v.parts)}
	for i := range parked.limbs {
		parked.limbs[i] = p.takePacked(p.ring.n / 8 * p.ring.primes[i/v.parts].width)
		p.ring.pack(parked.limbs[i], v.limbs[i], i/v.parts)
	}
	return parked
}

// Unpark copies a parked value back, up to a level.
func (p *pool) Unpark(parked *Parked, level int) *Value {
	v := p.NewValue(level, parked.parts-1)
	for i, limb := range v.limbs {
		p.ring.Unpack(limb, parked.limbs[i], i/v.parts, 0)
	}
	return v
}

// FreeParked recycles one that nothing will read again.
func (p *pool) FreeParked(parked *Parked) {
	p.lock.Lock()
	defer p.lock.Unlock()
	for _, limb := range parked.limbs {
		p.packed[len(limb)] = append(p.packed[len(limb)], limb)
	}
	parked.limbs = nil
}

func (p *pool) takePacked(size int) []byte {
	p.lock.Lock()
	defer p.lock.Unlock()
	if free := p.packed[size]; len(free) > 0 {
		p.packed[size] = free[:len(free)-1]
		return free[len(free)-1]
	}
	return unsafe.Slice((*byte)(unsafe.Pointer(&p.carve(size/8, 0)[0])), size)
}
