package layout

import (
	"slices"

	"hedgerow/internal/model"
)

// Reveals says what a model's link shows the data owner, beyond the scores that are written.
type Reveals struct {
	// RawScores counts the sums of members that are decrypted one by one.
	RawScores int `json:"raw_scores"`
	// Curves is true if the steps that combine them list points, as an isotonic calibration does.
	Curves bool `json:"curves,omitempty"`
}

// RevealedBy returns nil for a model whose link is a plain function with a name.
func RevealedBy(m *model.Model) *Reveals {
	if m.Link.Name != model.LinkSteps {
		return nil
	}
	listsPoints := func(s model.Step) bool { return s.Op == model.OpCurve || s.Op == model.OpBin || s.Op == model.OpLookup }
	return &Reveals{m.Outputs(), slices.ContainsFunc(m.Link.Steps, listsPoints)}
}
