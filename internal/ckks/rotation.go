package ckks

import (
	"fmt"
	"slices"

	"github.com/tuneinsight/lattigo/v5/ring"
	"github.com/tuneinsight/lattigo/v5/ring/ringqp"

	"hedgerow/internal/kernel"
)

// rotationKeys have parameters of their own: the chain up to their level, and special primes from the rest of it.
type rotationKeys struct {
	params *Params
	steps  map[int]rotationKey
}

// A rotationKey switches to the secret that the rotation, which follows, takes back to the true one.
type rotationKey struct {
	gadget  kernel.Gadget // names its primes as the whole chain does
	rows    [][]ringqp.Poly
	sources []uint64 // of the rotated residues
}

// rotationGadget has the fewest rows, and then the fewest special primes, that keep a rotation quiet.
// If none does, as at the top of a chain with one special prime, each prime has a row.
// Stored keys depend on its choices never changing.
func (p *Params) rotationGadget(level int) kernel.Gadget {
	spare := slices.Concat(p.gadget.Special, p.gadget.Primes()[level+1:p.special()])
	for rows := 1; rows <= level+1; rows++ {
		rowPrimes := (level + rows) / rows
		for count := rowPrimes; count <= len(spare); count++ {
			if g := (kernel.Gadget{Top: level, RowPrimes: rowPrimes, Special: spare[:count]}); g.Quiet(p.primes) {
				return g
			}
		}
	}
	return kernel.Gadget{Top: level, RowPrimes: 1, Special: spare[:1]}
}

func (p *Params) newRotationKeys(level int) rotationKeys {
	g := p.rotationGadget(level)
	var primes []uint64
	for _, prime := range g.Primes() {
		primes = append(primes, p.primes[prime])
	}
	return rotationKeys{newParams(p.logN, primes, len(g.Special), g.RowPrimes), map[int]rotationKey{}}
}

// RotationKeysSize is the size of the keys that rotate by some steps, at the levels up to one.
func (p *Params) RotationKeysSize(steps []int, level int) int {
	return len(steps) * p.switchingKeySize(p.rotationGadget(level))
}

// RotationKeysMemory is to those keys what KeysMemory is to the others.
func (p *Params) RotationKeysMemory(steps []int, level int) int64 {
	return int64(len(steps)) * p.newRotationKeys(level).params.KeysMemory()
}

// RotationCost is the time of a rotation at a level, with keys that reach just that far, in NTTs of one limb.
func (p *Params) RotationCost(level int) float64 { return p.rotationCosts()[level] }

// rotationSources gives the place that each residue comes from when slots rotate by a step.
func (p *Params) rotationSources(step int) []uint64 {
	params := p.lattigo()
	return must(ring.AutomorphismNTTIndex(params.N(), params.RingQ().NthRoot(), params.GaloisElement(step)))
}

func rotationName(step, level int, tag []byte) string {
	return fmt.Sprintf("%x rotation by %d to level %d", tag, step, level)
}

// RotationKeys returns fresh keys of RotationKeysSize(steps, level) bytes. Reading them will take the same arguments.
func (s *Secret) RotationKeys(steps []int, level int, tag []byte) []byte {
	p := s.params.newRotationKeys(level).params
	secret, rotated := secretOf(p, s.Bytes()[:p.Slots()]).key.Value, p.lattigo().RingQP().NewPoly()
	data := make([]byte, len(steps)*p.switchingKeySize(p.gadget))
	rest := data
	for _, step := range steps {
		p.lattigo().RingQP().AutomorphismNTTWithIndex(secret, p.rotationSources(-step), rotated)
		for _, pair := range rowPairs(p.gadget, rotationName(step, level, tag)) {
			rest = p.writePair(rest, pair, secret.Q, rotated)
		}
	}
	return data
}

// WithRotations returns keys whose back ends can also rotate, from what [Secret.RotationKeys] wrote.
func (k *Keys) WithRotations(data []byte, steps []int, level int, tag []byte) (*Keys, error) {
	const what = "the dataset's rotation key"
	if level < 0 || level > k.params.MaxLevel() || len(data) != k.params.RotationKeysSize(steps, level) {
		return nil, damaged(what)
	}
	wider := *k
	wider.rotations = k.params.newRotationKeys(level)
	p := wider.rotations.params
	for _, step := range steps {
		rows, ok := p.readRows(&data, p.gadget, rotationName(step, level, tag))
		if !ok {
			return nil, damaged(what)
		}
		if step != 0 { // which needs no key
			wider.rotations.steps[step] = rotationKey{k.params.rotationGadget(level), rows, p.rotationSources(step)}
		}
	}
	return &wider, nil
}
