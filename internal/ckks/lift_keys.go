package ckks

import (
	"crypto/aes"
	"fmt"
	"slices"
	"sync"

	"github.com/tuneinsight/lattigo/v5/ring/ringqp"

	"hedgerow/internal/kernel"
)

var sparseTags = [2][]byte{[]byte("lifting: the sparse secret's real parts"), []byte("lifting: the sparse secret's imaginary parts")}

func (k liftKey) name() string { return fmt.Sprint("lifting key ", k.step) }

// LiftKeys returns fresh keys, of KeysSize() bytes, that lift the sparse secret's ciphertexts to this secret.
//
// The sparse secret is in them only as a message. It and every key are encrypted under a dense
// secret that is drawn here and forgotten, but for the fold's key, which is under this one.
func (s *Secret) LiftKeys(sparse *ThinSecret, threads int) []byte {
	return s.liftKeys(sparse, NewSecret(sparse.thin.ring), threads, must(choose("")))
}

func (s *Secret) liftKeys(sparse *ThinSecret, dense *Secret, threads int, on implementation) []byte {
	t, ring, data := sparse.thin, sparse.thin.ring, make([]byte, sparse.thin.KeysSize())
	rest := data
	for part, slots := range newFirstStage(t.stages[0], nil).sparseSlots(sparse.coefficients()) {
		on.newEncryptor(dense).Encrypt(rest, slots, ring.MaxLevel(), sparseScale, sparseTags[part])
		rest = rest[t.sparseSize():]
	}

	jobs := make(chan func(pairWriter, ringqp.Poly), len(t.keys))
	for _, key := range t.keys {
		dst := rest
		rest = rest[ring.switchingKeySize(key.gadget):]
		jobs <- func(w pairWriter, scratch ringqp.Poly) {
			from, to := dense.key.Value, scratch
			switch key.step {
			case 0:
				ring.lattigo().RingQ().MulCoeffsMontgomery(from.Q, from.Q, scratch.Q)
				from, to = scratch, dense.key.Value
			case t.foldStep():
				s.embed(scratch, ring, key.gadget.Primes())
			default:
				ring.lattigo().RingQP().AutomorphismNTTWithIndex(from, ring.rotationSources(-key.step), scratch)
			}
			for _, pair := range rowPairs(key.gadget, key.name()) {
				dst = w.writePair(dst, pair, from.Q, to)
			}
		}
	}
	close(jobs)
	const maxThreads = 4 // each takes a tenth of the keys' memory
	var group sync.WaitGroup
	for range min(max(threads, 1), maxThreads) {
		group.Go(func() {
			w, scratch := on.newPairWriter(ring), ring.lattigo().RingQP().NewPoly()
			for job := range jobs {
				job(w, scratch)
			}
		})
	}
	group.Wait()
	return data
}

// embed sets some limbs of dst to s(X²), on the ring of twice the degree.
func (s *Secret) embed(dst ringqp.Poly, ring *Params, primes []int) {
	spread := slices.Repeat([]byte{1}, ring.Slots()) // which stands for zero
	for i, c := range s.Bytes()[:s.params.Slots()] {
		spread[2*i] = c
	}
	for _, prime := range primes {
		r, limb := ring.subring(prime), ring.limb(dst, prime)
		ternaryLimb(r, limb, spread)
		r.MForm(limb, limb)
	}
}

// lattigoBackend reads the switching keys, and reports whether they are whole.
func (t *Thin) lattigoBackend(data []byte) (Backend, bool) {
	keys := &Keys{params: t.ring, rotations: rotationKeys{t.ring, map[int]rotationKey{}}}
	for _, key := range t.keys {
		rows, ok := t.ring.readRows(&data, key.gadget, key.name())
		switch {
		case !ok:
			return nil, false
		case key.step == 0:
			keys.relin = relinearisationKey(rows)
		default:
			keys.rotations.steps[key.step] = rotationKey{key.gadget, rows, t.ring.rotationSources(key.step)}
		}
	}
	return newLattigoBackend(keys), true
}

// kernelBackend does likewise. The engine unpacks each limb from data when it first needs it.
func (t *Thin) kernelBackend(data []byte, tier *kernel.Tier) (Backend, bool) {
	r, keys := t.ring.rings[tier](), map[int]kernel.Key{}
	expander, scratch := newExpander(t.ring, r), r.NewLimb()
	for _, key := range t.keys {
		var limbs []map[int]frame // by row and prime, each about to read that limb
		for row, pair := range rowPairs(key.gadget, key.name()) {
			f := t.ring.frame(data, seedSize, pair.tag)
			limbs = append(limbs, map[int]frame{})
			for _, prime := range pair.primes {
				if limbs[row][prime] = f; !f.read(prime, expander.unpacker(scratch, prime)) {
					return nil, false
				}
			}
			data = f.rest
		}
		converted := kernel.Key{Gadget: key.gadget, Read: func(dst kernel.Limb, row, half, prime int) {
			if f := limbs[row][prime]; half == 0 {
				packed, _ := f.next(prime)
				r.Unpack(dst, packed, prime, 0)
			} else {
				expander.expand(dst, must(aes.NewCipher(f.seed)), prime)
			}
		}}
		if key.step != 0 {
			converted.Sources = t.ring.rotationSources(key.step)
		}
		keys[key.step] = converted
	}
	return kernelBackend{t.ring, kernel.NewEngine(r, keys)}, true
}
