package engine

import (
	"hedgerow/internal/dataset"
	"hedgerow/jobs"
)

// KindOf tells the objects that a data owner uploads by their names.
func (Engine) KindOf(name string) jobs.ObjectKind {
	switch {
	case dataset.IsHeader(name):
		return jobs.HeaderObject
	case dataset.IsManifest(name):
		return jobs.ManifestObject
	case dataset.Holds(name):
		return jobs.BlockObject
	}
	return jobs.OtherObject
}
