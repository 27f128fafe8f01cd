package kernel

// The assembly reads these declarations. Its generator takes their layout from this
// file, which must therefore stand alone.

// A modulus holds what vector code needs to know of a prime.
type modulus struct {
	q, reciprocal float64
	bias          float64 // see sumBias
	wide          bool    // results need one more reduction to be within q/2
	integers      integerModulus
}

// An integerModulus is what IFMA needs besides.
type integerModulus struct {
	value, negated  uint64  // q and 2⁵² − q
	one, ratioOfOne uint64  // 1 and ⌊2⁵²/q⌋
	offset          uint64  // the last multiple of q before 2⁵¹
	raised          float64 // 2⁵² + offset
	centring        uint64  // how many times q a conversion takes from a sum
}

// A multiplier is a constant factor, and its ratio to q, as the bits that a prime's arithmetic takes.
type multiplier struct{ value, ratio float64 }

// A pass is two to four stages of an NTT, done in registers.
type pass struct {
	modulus
	stride  int  // residues between the inputs of the closest butterflies
	columns int  // of the stride, that it does; all, unless there is a single group
	reduce  bool // whether to reduce the inputs first
	// reduceOutputs is for the end of an NTT whose residues are too large to enter sums.
	reduceOutputs bool
}

// A tiled is where a sum reads or writes: at an offset in bytes it is at
// start + offset&mask, so that a small buffer can stand in for a limb.
type tiled struct {
	start *float64
	mask  int
}

// A product is x·y, slot by slot.
type product struct {
	x tiled
	y *float64
}

// A difference is (x − minus)·y. It counts as two terms.
type difference struct {
	x        tiled
	minus, y *float64
}

// A multiple is x·weight.
type multiple struct {
	x      tiled
	weight float64
}

// A laneMultiple is x times a weight that changes along the limb: at an offset in bytes it is weights[offset>>shift].
type laneMultiple struct {
	x       tiled
	weights *float64
	shift   int
}

// A rowMultiple is x times a weight for every row of eight residues.
type rowMultiple struct {
	x       tiled
	weights *float64
}

// A sum is dst = (products + differences + multiples of each kind + constant)·factor.
type sum struct {
	dst           tiled
	products      []product
	differences   []difference
	multiples     []multiple
	laneMultiples []laneMultiple
	rowMultiples  []rowMultiple
	constant      float64
	factor        float64
}

// A source is a term of a basis conversion: a mirrored polynomial, with one
// weight for its sums and one for its differences.
type source struct {
	mirrored  *float64
	even, odd multiplier
	carry     bool // whether the sum so far is reduced first
}

// A conversion is a weighted sum of sources, modulo a prime, and its limb.
type conversion struct {
	modulus
	limb    *float64
	sources []source
}

const (
	// A block is the part of a limb that an NTT's later stages keep in L1. The
	// last of them, the tail, stay within rows of eight residues.
	blockStages = 11
	blockSize   = 1 << blockStages
	tailStages  = 3
	rowSize     = 1 << tailStages

	// A tile is the part of a limb that all queued sums finish before they move
	// on. What they share stays in L1, and all their streams keep flowing.
	tileSize = 64
)

// A halving cuts residues in two, at a power of two near the root of the modulus.
type halving struct {
	modulus
	unit, perUnit float64
	stride        int // bytes from the halves of one strip of residues to the next's
}

const panelRows = 4

// A panel is some rows of a matrix product: dst = columns + constant, plus dst if it resumes.
type panel struct {
	dst       [panelRows]*float64
	constants [panelRows]float64
	columns   []column
	resume    bool
}

// A column is an input's weight in each row of a panel.
type column struct {
	offset  int // of the input's halves within a strip's, in bytes
	weights [panelRows]float64
}
