package ckks

import (
	"github.com/tuneinsight/lattigo/v5/core/rlwe"

	"hedgerow/internal/kernel"
)

// ParkedSize is the memory that each part of a parked ciphertext takes.
func (p *Params) ParkedSize(level int) int { return p.FreshSize(level) }

func (e *kernelEvaluator) Park(c Ciphertext, level int) Ciphertext {
	return e.backend.Park(c.(*kernel.Value), level)
}

func (e *kernelEvaluator) Unpark(parked Ciphertext, level int) Ciphertext {
	return e.backend.Unpark(parked.(*kernel.Parked), level)
}

// lattigoParked holds packed limbs, by part and then by prime.
type lattigoParked [][][]byte

func (p lattigoParked) Level() int { return len(p[0]) - 1 }

func (e *lattigoEvaluator) Park(c Ciphertext, level int) Ciphertext {
	parked := make(lattigoParked, len(c.(*rlwe.Ciphertext).Value))
	for part, poly := range c.(*rlwe.Ciphertext).Value {
		for prime, residues := range poly.Coeffs[:level+1] {
			packed := make([]byte, e.params.limbSize(prime))
			pack(packed, residues, e.params.primes[prime])
			parked[part] = append(parked[part], packed)
		}
	}
	return parked
}

func (e *lattigoEvaluator) Unpark(parked Ciphertext, level int) Ciphertext {
	parts := parked.(lattigoParked)
	c := e.backend.newCiphertext(len(parts)-1, level, e.sum.MetaData)
	for part, poly := range c.Value {
		for prime, residues := range poly.Coeffs {
			unpack(residues, parts[part][prime], e.params.primes[prime])
		}
	}
	return c
}
