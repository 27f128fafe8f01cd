package decision

import (
	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/reveal"
)

// A Cost is what one block's round takes.
type Cost struct {
	AnswerBytes int64
	// Work is the deciding, in NTTs of one limb of so many Slots.
	Work  float64
	Slots int
}

// Price returns the cost of a round for so many rows. Bands are priced for one cut.
func Price(form reveal.Form, outputs []circuit.Output, rows int) (Cost, error) {
	rule, err := NewRule(form, outputs, nil)
	if err != nil {
		return Cost{}, err
	}
	round, err := NewRound(form, rows, rule.digits)
	if err != nil {
		return Cost{}, err
	}
	program, err := round.compile(1)
	if err != nil {
		return Cost{}, err
	}
	p := round.Params
	return Cost{int64(round.Planes()*p.FreshSize(p.MaxLevel()) + p.KeysSize()), float64(round.groups()) * program.Estimate().Work, p.Slots()}, nil
}
