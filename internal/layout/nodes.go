package layout

import (
	"fmt"
	"math"
	"math/bits"
	"sync"
)

// Nodes is the compact encoding. A digit d of radix r is one slot, which holds the Chebyshev node cos(π(d+½)/r).
// Any function of the digit is then a polynomial of degree r−1 in that slot. The planes are the flag
// for a missing cell, and then one for each digit.
type Nodes struct {
	*Digits
	// NodeFlag is true if the flag is a digit too, of radix 2, which is 0 for a missing cell. Otherwise it is a ready plane.
	NodeFlag bool
}

const (
	nodeBits = 4
	// MaxNodes is the largest radix of a digit that is uploaded as a node.
	MaxNodes = 1 << nodeBits
	// NodeGain is by how many bits a node's scale passes the layout's. The k-th power's passes it by k times that, which
	// quiets the lowest powers, whose noise is amplified most, and still leaves the highest a weight of 26 bits.
	NodeGain = 0.875
)

// Node returns the Chebyshev node of an index below count.
func Node(index, count int) float64 { return math.Cos(2 * math.Pi * Phase(index, count)) }

// Phase is a node's angle, in turns.
func Phase(index, count int) float64 { return float64(2*index+1) / float64(4*count) }

// FlagDigit is the number that the flag has as a digit.
const FlagDigit = -1

// NodePlane is the plane that holds a digit's nodes.
func NodePlane(digit int) int { return 1 + digit }

// ExpansionDepth counts the levels from a node to its planes: those of the powers, and one for their weights.
func ExpansionDepth(radix uint64) int { return Halvings(int(radix)-1) + 1 }

// nodeRadices cuts a list's index into the fewest digits, and makes those even, since a digit's expansion costs by its radix.
func nodeRadices(count uint64) []uint64 {
	return evenRadices(max(count, 2), (bits.Len64(max(count, 2)-1)+nodeBits-1)/nodeBits)
}

func nodePlanes(list []Digit, planeLevel, conditionLevel int) []Plane {
	planes := []Plane{{Level: conditionLevel + 1}}
	for _, d := range list {
		planes = append(planes, Plane{Level: planeLevel + ExpansionDepth(d.Radix), gain: NodeGain})
	}
	return planes
}

// Encode implements [Encoding].
func (n Nodes) Encode(cells []float64) Encoded { return n.encode(cells, Node) }

// encode gives each digit the slot that a function of its value and radix says.
func (n Nodes) encode(cells []float64, slotOf func(index, count int) float64) Encoded {
	digits := sync.OnceValue(func() [][]uint8 { return n.cut(cells) }) // which a flag alone does not need
	return func(plane int, into []float64) {
		var slots [MaxNodes]float64
		if plane == MissingPlane {
			if flagMissing(cells, into); n.NodeFlag {
				slots[0], slots[1] = slotOf(1, 2), slotOf(0, 2)
				for slot, missing := range into {
					into[slot] = slots[int(missing)]
				}
			}
			return
		}
		radix, values := int(n.List[plane-1].Radix), digits()[plane-1]
		for d := range radix {
			slots[d] = slotOf(d, radix)
		}
		for slot := range into {
			into[slot] = slots[values[min(slot, len(cells))]]
		}
	}
}

// Describe implements [Encoding].
func (n Nodes) Describe(plane int) string {
	if plane == MissingPlane {
		return "missing"
	}
	return fmt.Sprintf("digit %d", plane-1)
}

// Powers counts the powers of nodes that a worker computes for one block, if it reads every column.
func (l *Layout) Powers() (count int) {
	for _, c := range l.Columns {
		switch e := c.Encoding.(type) {
		case Nodes:
			for _, d := range e.List {
				count += int(d.Radix) - 1
			}
		case *Pack:
			count += e.Digits * (MaxNodes - 1)
		}
	}
	return count
}
