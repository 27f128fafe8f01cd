// Package ckks encrypts columns of numbers, computes on them and decrypts the sums.
//
// Start with [Derive] or [DeriveHybrid]. The data owner makes a [Secret]; the model owner parses
// its [Keys] and evaluates on a [Backend]. The scheme is CKKS on the
// conjugate-invariant ring. Callers track scales, so back ends see only
// integers, and a level is the index of a ciphertext's top prime.
//
// A [Thin] ciphertext is far smaller, and a [Lifter] turns it into several ordinary ones.
//
// Both back ends read and write the same fixed-shape, checksummed bytes, and
// none of those bytes reach Lattigo's decoders.
package ckks

import "hedgerow/internal/kernel"

// An Encryptor encrypts under a secret. It serves one goroutine.
type Encryptor interface {
	// Encrypt fills dst, of FreshSize(level) bytes, with values times scale;
	// the remaining slots hold zero. Loading it will take the same tag.
	Encrypt(dst []byte, values []float64, level int, scale float64, tag []byte)
}

// A Backend computes on ciphertexts. It is safe for concurrent use.
type Backend interface {
	Name() string
	NewEvaluator() Evaluator
	// Free recycles a ciphertext that nothing will read again.
	Free(Ciphertext)
	// Close returns all memory to the system, unless another back end takes it
	// within seconds. No ciphertext or evaluator may be used afterwards.
	Close()
}

// A Ciphertext is immutable, so many goroutines may read it.
type Ciphertext interface{ Level() int }

// MaxDegree is the most ciphertexts that can be multiplied before relinearising.
const MaxDegree = kernel.MaxDegree

// A Term is Weight·A·B, or Weight·A if B is nil. B has degree 1, and
// no term's degree passes MaxDegree.
type Term struct {
	Weight float64 // an integer of any magnitude
	A, B   Ciphertext
	// Lanes, if not nil, replaces the Weight of a term with no B: slot i is multiplied by Lanes[i mod L]. L is a
	// power of two up to Slots()/64. They are reals, times their scale; encoding moves each by about √(max(L, 16)/6).
	Lanes []float64
	table *kernel.LaneTable // the Lanes, if the kernel has encoded them ahead
}

// An Op is a sum of terms and a constant, and what is then done to it.
type Op struct {
	Level         int // operands may be at higher levels
	Terms         []Term
	Constant      float64   // an integer, added to every slot
	LaneConstants []float64 // if not nil, replaces Constant as Lanes replaces Weight
	Relinearize   bool      // does nothing at degree 1
	Rescale       bool      // divides by the top prime; only at degree 1
	// Rotate gives slot i the sum's slot i+Rotate, cyclically. The sum has degree 1 and
	// is not rescaled, and the step and the level are among those of [Keys.WithRotations].
	Rotate   int
	deferred bool // as the kernel's Defer; Lattigo defers nothing
}

// An Evaluator serves one goroutine.
type Evaluator interface {
	// Load reads the FreshSize(level) bytes of an uploaded ciphertext.
	Load(data []byte, level int, tag []byte) (Ciphertext, error)
	// LoadLifted reads the first LiftedSize(level) bytes of what [Lifter.Lift] returned.
	LoadLifted(data []byte, level int, tag []byte) (Ciphertext, error)
	// Encode turns values that the evaluator knows into an operand, for use as a term's B. The remaining slots hold zero.
	Encode(values []float64, level int, scale float64) Ciphertext
	Apply(op Op) Ciphertext
	// ApplyAll is Apply for each op. It is fastest for linear sums of one level
	// that have small weights, for ops with Lanes, and for sums of products, when neighbours read the same values.
	// With onto, the caller gives up each op's first operand, which may come back as its result.
	ApplyAll(ops []Op, onto bool) []Ciphertext
	// Park returns a copy, up to a level, that takes less memory and can only be unparked or freed.
	Park(c Ciphertext, level int) Ciphertext
	// Unpark returns an ordinary copy of a parked ciphertext, up to a level.
	Unpark(parked Ciphertext, level int) Ciphertext
	// Store writes a ciphertext of degree 1, at the sums' level, as SumSize() bytes.
	Store(c Ciphertext) []byte
}
