package local

import (
	"hedgerow/internal/model"
	"hedgerow/internal/table"
)

// modelKey holds the model's fingerprint in a table's metadata. Each of several models has a key of its own below it.
const modelKey = "hedgerow.model"

func (d Destination) metadata() map[string]string {
	if d.Provenance.Model == "" {
		return nil
	}
	metadata := map[string]string{modelKey: d.Provenance.Model}
	for name, fingerprint := range d.Provenance.Models {
		metadata[modelKey+"."+name] = fingerprint
	}
	return metadata
}

// groups returns the columns of each model in a joined link, and nil for any other link.
func (d Destination) groups(link model.Link) (groups []table.Group) {
	for _, g := range link.Groups {
		scores := g.Outputs
		if !d.Raw {
			scores = g.Link.Width(scores)
		}
		groups = append(groups, table.Group{Name: g.Name, Scores: scores, Class: g.Link.Task != ""})
	}
	return groups
}
