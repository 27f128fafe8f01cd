package dataset

import (
	"slices"

	"hedgerow/internal/format"
	"hedgerow/internal/model"
)

// Provenance names the model that made some scores. Version 1 has none.
type Provenance struct {
	// Model is the model's fingerprint.
	Model string `json:"model,omitempty"`
	// Models holds, by name, the fingerprints of those that were joined to make it.
	Models map[string]string `json:"models,omitempty"`
}

// Has reports whether the model, or one of those joined in it, has a fingerprint.
func (p Provenance) Has(fingerprint string) bool {
	for _, own := range p.Models {
		if own == fingerprint {
			return true
		}
	}
	return p.Model == fingerprint
}

// suits reports whether the other party's text is fit for a message, and names just the link's groups.
func (p Provenance) suits(link model.Link) bool {
	unnamed := func(g model.Group) bool { return !format.IsID(p.Models[g.Name]) }
	return (p.Model == "" || format.IsID(p.Model)) && len(p.Models) == len(link.Groups) && !slices.ContainsFunc(link.Groups, unnamed)
}
