//go:build !linux

package kernel

func newSlab() []byte        { return make([]byte, slabSize) }
func freeSlab([]byte)        {}
func preferHugePages([]byte) {}
