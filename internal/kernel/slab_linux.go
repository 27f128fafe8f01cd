package kernel

import (
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// newSlab maps memory outside the Go heap, where it would double the
// collector's target. Like the runtime, it gives up when there is none.
func newSlab() []byte {
	slab, err := unix.Mmap(-1, 0, slabSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		panic(fmt.Errorf("kernel: out of memory: %w", err))
	}
	preferHugePages(slab)
	return slab
}

func freeSlab(slab []byte) {
	if err := unix.Munmap(slab); err != nil {
		panic(err)
	}
}

// preferHugePages is only advice, which a system is free to refuse.
func preferHugePages(memory []byte) {
	const hugePage = 2 << 20
	if len(memory) >= hugePage {
		_ = unix.Madvise(memory[-uintptr(unsafe.Pointer(&memory[0]))%uintptr(os.Getpagesize()):], unix.MADV_HUGEPAGE)
	}
}
