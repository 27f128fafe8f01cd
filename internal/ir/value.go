package ir

// A Value is a node of the graph that a front end builds, with real coefficients.
// A [Builder] orders the graph, settles its scales and turns it into instructions.
type Value struct {
	Op Opcode
	// Level is the result's. A load's is raised to whatever its readers need.
	Level int
	// Scale may be left zero. The value then takes the one that its first product,
	// or else its first term, gives with a weight of one.
	Scale float64

	Column, Plane int
	// Step is a rotation's.
	Step int
	polynomial

	// Alias is set when the value has turned out to be another.
	Alias *Value
	// Emitted is one more than the index of the value's instruction, once it has one.
	Emitted int
}

// Zero and One stand for constants. They fold away as terms are added.
var Zero, One = new(Value), new(Value)

// A polynomial is a sum of terms of degree at most two.
type polynomial struct {
	Terms    []term
	Constant float64
	// LaneConstant, if set, multiplies Constant.
	LaneConstant Lanes
}

// A term is coefficient·a·b, with b nil if it is linear.
type term struct {
	Coefficient float64
	A, B        *Value
	lanes       Lanes
}

// Add adds coefficient·a·b.
func (p *polynomial) Add(coefficient float64, a, b *Value) {
	if a == One {
		a, b = b, a
	}
	switch {
	case coefficient == 0 || a == Zero || b == Zero:
	case a == One:
		p.Constant += coefficient
	case b == One:
		p.Terms = append(p.Terms, term{Coefficient: coefficient, A: a})
	default:
		p.Terms = append(p.Terms, term{Coefficient: coefficient, A: a, B: b})
	}
}

// AddLanes adds a value, which must have no other linear term, times a weight for each lane.
func (p *polynomial) AddLanes(weights Lanes, a *Value) {
	if a == One {
		p.Constant, p.LaneConstant = 1, weights
		return
	}
	p.Terms = append(p.Terms, term{Coefficient: 1, A: a, lanes: weights})
}

// A Form is a linear combination of values, among which may be the constant one.
type Form []term

func (v *Value) Form() Form { return Form{{Coefficient: 1, A: v}} }

func (f Form) Minus(v *Value) Form { return append(f[:len(f):len(f)], term{Coefficient: -1, A: v}) }

// AddProduct adds coefficient·a·b, multiplied out.
func (p *polynomial) AddProduct(coefficient float64, a, b Form) {
	for _, y := range b {
		for _, x := range a {
			p.Add(coefficient*x.Coefficient*y.Coefficient, x.A, y.A)
		}
	}
}

func (v *Value) Resolved() *Value {
	for v.Alias != nil {
		v = v.Alias
	}
	return v
}
