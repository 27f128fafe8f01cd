package table

import (
	"slices"

	"hedgerow/internal/model"
)

// NoticesAll reports whether a cell with any of these labels, which a feature lacks, is counted as unseen or is
// rejected. One such as "NA" is not: it passes for a missing cell, as others pass for one of the feature's own labels.
func NoticesAll(f model.Feature, labels []string) bool {
	c := column{missing: newMissing(nil), labels: newLabels(f)}
	return !slices.ContainsFunc(labels, func(label string) bool {
		n, bad := c.read(label)
		return bad == nil && !n.unseen
	})
}
