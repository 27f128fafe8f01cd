package layout

import (
	"math/bits"
	"slices"
)

// A Profile is the coarse size of circuit that a dataset must be able to carry.
// Retrained models usually share one.
type Profile struct {
	// Depth is the most factors on a path, its conditions and its leaf: a power of two from MinDepth to MaxDepth.
	Depth int `json:"depth,omitempty"`
	// Levels, which a network has in place of Depth, is how many it may use.
	Levels int `json:"levels,omitempty"`
	// Precision is the size of the CKKS scale in bits: one of [Schema.Precisions].
	Precision int `json:"precision"`
	// ResultPrimes is the room that scores need. Trees leave it zero, for one, unless their scores span so wide
	// a range that they need two. 2^StepPower is how finely a network's scores are given.
	ResultPrimes int `json:"result_primes,omitempty"`
	StepPower    int `json:"step_power,omitempty"`
	// Masked gives the sums one prime more than their scores need, as room for a mask.
	Masked bool `json:"masked,omitempty"`
	// Thin is true if a thin upload is precise enough for the model, and shallow enough to be lifted.
	Thin bool `json:"thin,omitempty"`
}

// The depth classes.
const (
	MinDepth = 32
	MaxDepth = 256
)

// Precisions lists the precision classes of the schema's mode.
func (s *Schema) Precisions() []int { return modes[s.Mode].precisions }

func (p Profile) suitsTrees() bool {
	return p.Depth >= MinDepth && p.Depth <= MaxDepth && bits.OnesCount(uint(p.Depth)) == 1 &&
		p.Levels == 0 && (p.ResultPrimes == 0 || p.ResultPrimes == 2) && p.StepPower == 0
}

// Nests reports whether the bottom level lacks the room for a product of two conditions and a leaf's value.
// Such a product then takes a level more, or a rescale between its factors.
func (p Profile) Nests() bool { return p.Precision > 36 }

// maskBits is by how much a mask outweighs any sum.
const maskBits = 40

func resultBits(p Profile) []int {
	bits := slices.Repeat([]int{ResultBits}, p.ScorePrimes())
	if p.Masked {
		bits = append(bits, maskBits)
	}
	return bits
}

// treeBaseBits sizes the lowest classes to keep the usual depths on the ring of 2¹⁴.
func treeBaseBits(p Profile) []int {
	bits := resultBits(p)
	switch p.Precision {
	case 33:
		return append(bits, 43)
	case 36:
		return append(bits, 50)
	case 38:
		bits[0] = 45
	}
	return bits
}

// ResultLevel is the level of the scores.
func (p Profile) ResultLevel() int {
	if p.Masked {
		return p.ScorePrimes()
	}
	return p.ScorePrimes() - 1
}

// Assisted reports whether the data owner must answer questions while a job runs.
func (s *Schema) Assisted() bool { return s.Mode == Sealed || s.Reveal.Decides() }

// A mask's prime takes a wide upload of digits to the next ring, which doubles its noise, and leaves a lift less room.
const maskedWideBits, maskedThinPrecision = 2, 44

// precisionAs is the size of the scale under an upload. Making up here for what a mask costs one
// upload keeps the schema in the class that it has without a mask, and so costs the others nothing.
func (s *Schema) precisionAs(u Upload) int {
	precision := s.Profile.Precision + uploads[u].extraBits
	switch {
	case s.Profile.Masked && u == Wide && slices.Contains(modes[s.Mode].uploads, Compact):
		precision += maskedWideBits
	case s.Profile.Masked && u == Thin:
		precision = min(precision, maskedThinPrecision)
	}
	return min(precision, ResultBits)
}

// ScorePrimes counts the lowest primes, which scores may fill.
func (p Profile) ScorePrimes() int { return max(p.ResultPrimes, 1) }

// BottomLevel is the lowest at which a value can be a factor of a score's term.
func (p Profile) BottomLevel() int { return p.ResultLevel() + 1 }

// FlatLevel is the lowest level that holds the product of so many conditions and a leaf's value.
func (p Profile) FlatLevel(factors int) int {
	if p.Nests() {
		return p.ResultLevel() + max(factors, 1)
	}
	return p.ResultLevel() + max(factors-1, 1)
}

// ConditionLevel is the highest level at which a path can need a condition.
func (p Profile) ConditionLevel() int { return p.ResultLevel() + Halvings(p.Depth) }

// Halvings returns the depth of a balanced product of n factors.
func Halvings(n int) int { return bits.Len(uint(max(n, 1) - 1)) }
