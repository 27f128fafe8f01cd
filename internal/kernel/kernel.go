// Package kernel is vector arithmetic for CKKS on the conjugate-invariant ring.
//
// Start with [Tiers] and [NewRing]; then an [Engine] evaluates and an
// [Encryptor] encrypts. Residues of primes under 2⁵⁰ are whole numbers held in
// float64s, centred on zero. Fused multiply-adds make their products exact, so
// every lazy reduction here has one aim: to stay under 2⁵³. With IFMA, a narrow
// prime's residues are integers from a basis conversion to the end of its NTT, and back.
package kernel

//go:generate go -C _asm run . -tier AVX2 -pkg kernel -out ../avx2_amd64.s -stubs ../avx2_amd64.go
//go:generate go -C _asm run . -tier AVX512 -pkg kernel -out ../avx512_amd64.s -stubs ../avx512_amd64.go
//go:generate go -C _asm run . -tier IFMA -pkg kernel -out ../ifma_amd64.s -stubs ../ifma_amd64.go
//go:generate go -C _asm run . -tier NEON -pkg kernel -out ../neon_arm64.s -stubs ../neon_arm64.go

// A Tier is the kernel's routines for one instruction set. They trust their
// arguments' lengths, so only this package's checked wrappers call them.
type Tier struct {
	Name string

	lanes       int   // float64s in a vector
	chunk       int   // float64s that a conversion takes at a time
	strip       int   // residues that a panel works on at a time
	blockStages []int // how the stages of a block, but for the tail's, make passes

	// floats serves every prime but those of up to maxIntegerBits, if there is integers.
	floats, integers *arithmetic

	dot    func(m *modulus, sums []sum, from, to int)
	unpack func(m *modulus, limb []float64, packed *byte, width, from int) int
	pack   func(m *modulus, limb []float64, packed *byte, width int)
	halve  func(h *halving, tile []float64, halves *float64)
	panel  func(h *halving, p *panel, halves *float64, from, to int)
}

// An arithmetic is the routines that hand residues to each other in one form.
type arithmetic struct {
	forward, inverse         map[int]passFunc // by number of stages
	forwardTail, inverseTail passFunc
	butterflies              func(m *modulus, n int)
	extend, lift             func(conversions []conversion, n, from, to int, bias float64)
}

// A passFunc transforms data in place, and prefetches as much from ahead.
type passFunc func(p *pass, data []float64, twiddles, ahead *float64)
