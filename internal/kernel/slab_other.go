//go:build !linux

package kernel

func newSlab(size int) []byte { return make([]byte, size) }
func freeSlab([]byte)         {}
func preferHugePages([]byte)  {}
