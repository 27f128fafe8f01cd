package kernel

import (
	"testing"
	"unsafe"
)

func TestPoolReusesLimbsAcrossLevels(t *testing.T) {
	p := pool{ring: &Ring{n: 1 << 14}}
	defer p.Close()
	const limbsInSlab = slabSize / 8 / (1<<14 + tileSize)
	for _, level := range []int{15, 0, 3} {
		var values []*Value
		seen := map[*float64]bool{}
		for range limbsInSlab / 2 / (level + 1) {
			v := p.NewValue(level, 1)
			for _, limb := range v.limbs {
				if seen[&limb[0]] || uintptr(unsafe.Pointer(&limb[0]))%cacheLine != 0 {
					t.Fatal("a limb is shared or not aligned")
				}
				seen[&limb[0]] = true
			}
			values = append(values, v)
		}
		for _, v := range values {
			p.Free(v)
		}
	}
	if len(p.slabs) != 1 {
		t.Errorf("one slab's worth of limbs took %d", len(p.slabs))
	}
}

func TestClosedPoolPassesOnItsMemory(t *testing.T) {
	first, second := pool{ring: &Ring{n: 1 << 14}}, pool{ring: &Ring{n: 1 << 13}}
	start := &first.NewValue(0, 1).Limb(0, 0)[0]
	first.Close()
	if &second.NewValue(0, 1).Limb(0, 0)[0] != start {
		t.Error("the second pool asked the system for memory")
	}
	second.Close()
	if spares.free(); len(spares.slabs) != 0 {
		t.Error("spare slabs outlive their expiry")
	}
}
