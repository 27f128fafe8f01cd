package decision

import (
	"encoding/binary"
	"math/big"
	"math/bits"
)

// A number is an integer modulo 2²⁵⁶, with its lowest word first. A round reads only its lowest digits.
type number [4]uint64

const (
	digitBits = 2
	radix     = 1 << digitBits
	maxDigits = 256 / digitBits
)

var allOnes = new(big.Int).Sub(new(big.Int).Lsh(big.NewInt(1), 256), big.NewInt(1))

func numberOf(x *big.Int) (n number) {
	var bytes [32]byte
	new(big.Int).And(x, allOnes).FillBytes(bytes[:]) // And takes a negative number as its two's complement
	for i := range n {
		n[i] = binary.BigEndian.Uint64(bytes[24-8*i:])
	}
	return n
}

// wholeNumber takes a float64 that is one.
func wholeNumber(x float64) number {
	whole, _ := big.NewFloat(x).Int(nil)
	return numberOf(whole)
}

func (n number) minus(m number) number {
	var borrow uint64
	for i := range n {
		n[i], borrow = bits.Sub64(n[i], m[i], borrow)
	}
	return n
}

func (n number) plus(m number) number { return n.minus(number{}.minus(m)) }

// digit counts from the lowest.
func (n number) digit(place int) int {
	bit := uint(place) * digitBits
	return int(n[bit/64] >> (bit % 64) % radix)
}

// Numbers hold one score, or its mask, for each row of a block, in whole units.
type Numbers []number

// NumbersOf keeps as many of each integer's lowest digits as a round can read.
func NumbersOf(integers []*big.Int) Numbers {
	numbers := make(Numbers, len(integers))
	for i, x := range integers {
		numbers[i] = numberOf(x)
	}
	return numbers
}
