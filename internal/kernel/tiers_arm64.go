//go:build !purego

package kernel

// Tiers lists what this processor can run. Go itself needs NEON on arm64, so there is nothing to detect.
func Tiers() []*Tier { return []*Tier{neon} }

var neon = &Tier{
	Name: "NEON", lanes: 2, chunk: 16, strip: 4, blockStages: []int{4, 4},
	dot: dotNEON, unpack: unpackNEON, pack: packNEON, halve: halveNEON, panel: panelNEON,
	floats: &arithmetic{
		forward:     map[int]passFunc{2: forward4NEON, 3: forward8NEON, 4: forward16NEON},
		inverse:     map[int]passFunc{2: inverse4NEON, 3: inverse8NEON, 4: inverse16NEON},
		forwardTail: forwardTailNEON, inverseTail: inverseTailNEON, butterflies: butterfliesNEON, extend: extendNEON, lift: liftNEON,
	},
}
