package layout

import (
	"slices"

	"hedgerow/internal/model"
)

// A VisibleLink says what a model's link shows the data owner, beyond the scores that are written.
type VisibleLink struct {
	// RawScores counts the sums of members that are decrypted one by one.
	RawScores int `json:"raw_scores"`
	// Curves is true if the steps that combine them list points, as an isotonic calibration does.
	Curves bool `json:"curves,omitempty"`
}

// VisibleLinkOf returns nil for a model whose link is a plain function with a name.
func VisibleLinkOf(m *model.Model) *VisibleLink {
	if m.Link.Name != model.LinkSteps {
		return nil
	}
	listsPoints := func(s model.Step) bool { return s.Op == model.OpCurve || s.Op == model.OpBin || s.Op == model.OpLookup }
	return &VisibleLink{m.Outputs(), slices.ContainsFunc(m.Link.Steps, listsPoints)}
}
