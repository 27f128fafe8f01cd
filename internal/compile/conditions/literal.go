package conditions

// A Literal is a condition or its negation.
type Literal int

const Always, Never Literal = -1, -2

// Holds returns the literal that is true where a condition is.
func Holds(condition int) Literal { return Literal(2*condition + 1) }

// Not returns the opposite literal.
func (l Literal) Not() Literal { return l ^ 1 }

// Condition is the number of the literal's condition.
func (l Literal) Condition() int { return int(l) / 2 }

// Negated reports whether the literal is true where its condition is false.
func (l Literal) Negated() bool { return l&1 == 0 }

// Of returns the like literal of another condition.
func (l Literal) Of(condition int) Literal { return Literal(2*condition) | l&1 }
