package kernel

import (
	"sync"
	"time"
)

const (
	// slabSize is how many bytes a pool asks of the system at a time.
	slabSize = 32 << 20

	// spareLife is how long spare slabs wait for a taker.
	spareLife = 5 * time.Second
)

// spares hands the slabs of a closed pool to the next one. The first touch of
// new memory can cost seconds a gigabyte in a virtual machine, and a worker
// opens a pool for each task.
var spares spareSlabs

// FreeSpares returns closed pools' memory to the system now.
func FreeSpares() { spares.free() }

type spareSlabs struct {
	mutex  sync.Mutex
	slabs  [][]byte
	expiry *time.Timer
}

func (s *spareSlabs) put(slabs [][]byte) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.slabs = append(s.slabs, slabs...)
	if s.expiry == nil {
		s.expiry = time.AfterFunc(spareLife, s.free)
	}
	s.expiry.Reset(spareLife)
}

func (s *spareSlabs) take() []byte {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.slabs) == 0 {
		return newSlab()
	}
	s.expiry.Reset(spareLife)
	return pop(&s.slabs)
}

func (s *spareSlabs) free() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, slab := range s.slabs {
		freeSlab(slab)
	}
	s.slabs = nil
}
