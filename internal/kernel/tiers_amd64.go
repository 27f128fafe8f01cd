//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

// Tiers lists what this processor can run, fastest first. As elsewhere in Go,
// GODEBUG=cpu.avx512ifma=off, cpu.avx512f=off or cpu.avx2=off rules one out.
func Tiers() []*Tier {
	switch {
	case !cpu.X86.HasAVX2 || !cpu.X86.HasFMA:
		return nil
	case cpu.X86.HasAVX512IFMA && cpu.X86.HasAVX512VL && cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ:
		return []*Tier{ifma, avx512, avx2}
	case cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ:
		return []*Tier{avx512, avx2}
	}
	return []*Tier{avx2}
}

var avx2 = &Tier{
	Name: "AVX2", lanes: 4, chunk: 16, strip: 4, blockStages: []int{3, 2, 3},
	dot: dotAVX2, unpack: unpackAVX2, pack: packAVX2, halve: halveAVX2, panel: panelAVX2,
	floats: &arithmetic{
		forward:     map[int]passFunc{2: forward4AVX2, 3: forward8AVX2},
		inverse:     map[int]passFunc{2: inverse4AVX2, 3: inverse8AVX2},
		forwardTail: forwardTailAVX2, inverseTail: inverseTailAVX2, butterflies: butterfliesAVX2, extend: extendAVX2, lift: liftAVX2,
	},
}

var avx512 = &Tier{
	Name: "AVX-512", lanes: 8, chunk: 64, strip: 16, blockStages: []int{4, 4},
	dot: dotAVX512, unpack: unpackAVX512, pack: packAVX512, halve: halveAVX512, panel: panelAVX512,
	floats: &arithmetic{
		forward:     map[int]passFunc{2: forward4AVX512, 3: forward8AVX512, 4: forward16AVX512},
		inverse:     map[int]passFunc{2: inverse4AVX512, 3: inverse8AVX512, 4: inverse16AVX512},
		forwardTail: forwardTailAVX512, inverseTail: inverseTailAVX512, butterflies: butterfliesAVX512, extend: extendAVX512, lift: liftAVX512,
	},
}

var ifma = func() *Tier {
	t := *avx512
	t.Name, t.integers = "AVX-512 IFMA", &arithmetic{
		forward:     map[int]passFunc{2: forward4IFMA, 3: forward8IFMA, 4: forward16IFMA},
		inverse:     map[int]passFunc{2: inverse4IFMA, 3: inverse8IFMA, 4: inverse16IFMA},
		forwardTail: forwardTailIFMA, inverseTail: inverseTailIFMA, butterflies: butterfliesIFMA, extend: extendIFMA, lift: liftIFMA,
	}
	return &t
}()
