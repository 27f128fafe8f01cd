package model

import (
	"math"

	"hedgerow/internal/model/internal/modelfile"
)

// OtherLabel, among a feature's labels, stands for every label that they do not list.
// A model has it if it tells an unseen label from a missing cell.
const OtherLabel = "(any other label)"

// A Slope is a numeric term of a linear model. It adds a cell times Weights to the outputs,
// if the cell is above Above and at most UpTo. A missing cell adds nothing.
type Slope struct {
	Feature     int
	Above, UpTo float64
	Weights     []float64 // one per output
}

// Everywhere reports whether the slope applies to every number.
func (s *Slope) Everywhere() bool { return math.IsInf(s.Above, -1) && math.IsInf(s.UpTo, 1) }

// AddAt adds the slope's term for a cell to a row's raw scores.
func (s *Slope) AddAt(raw []float64, x float64) {
	if x > s.Above && x <= s.UpTo {
		for o, weight := range s.Weights {
			raw[o] += weight * x
		}
	}
}

func (m *Model) validateSlopes() error {
	for i, s := range m.Slopes {
		numeric := s.Feature >= 0 && s.Feature < len(m.Features) && len(m.Features[s.Feature].Labels) == 0
		if !numeric || !(s.Above < s.UpTo) || len(s.Weights) != m.Outputs() || !modelfile.Finite(s.Weights...) || m.Network != nil {
			return modelfile.Damaged("slope %d is not a finite weight for each output, on an interval of a numeric feature", i)
		}
	}
	return nil
}
