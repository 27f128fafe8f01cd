package circuit

// A value is a node of the graph that a front end builds, with real coefficients.
// An [emitter] orders the graph, settles its scales and turns it into instructions.
type value struct {
	op opcode
	// level is the result's. A load's is raised to whatever its readers need.
	level int
	// scale may be left zero. The value then takes the one that its first product,
	// or else its first term, gives with a weight of one.
	scale float64

	column, plane int
	polynomial

	// same is set when the value has turned out to be another.
	same *value
	// emitted is one more than the index of the value's instruction, once it has one.
	emitted int
}

// zero and one stand for constants. They fold away as terms are added.
var zero, one = new(value), new(value)

// A polynomial is a sum of terms of degree at most two.
type polynomial struct {
	terms    []term
	constant float64
}

// A term is coefficient·a·b, with b nil if it is linear.
type term struct {
	coefficient float64
	a, b        *value
}

// add adds coefficient·a·b.
func (p *polynomial) add(coefficient float64, a, b *value) {
	if a == one {
		a, b = b, a
	}
	switch {
	case coefficient == 0 || a == zero || b == zero:
	case a == one:
		p.constant += coefficient
	case b == one:
		p.terms = append(p.terms, term{coefficient, a, nil})
	default:
		p.terms = append(p.terms, term{coefficient, a, b})
	}
}

// A form is a linear combination of values, among which may be the constant one.
type form []term

func (v *value) form() form { return form{{coefficient: 1, a: v}} }

func (f form) minus(v *value) form { return append(f[:len(f):len(f)], term{coefficient: -1, a: v}) }

// addProduct adds coefficient·a·b, multiplied out.
func (p *polynomial) addProduct(coefficient float64, a, b form) {
	for _, y := range b {
		for _, x := range a {
			p.add(coefficient*x.coefficient*y.coefficient, x.a, y.a)
		}
	}
}

func (v *value) resolved() *value {
	for v.same != nil {
		v = v.same
	}
	return v
}
