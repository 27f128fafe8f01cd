package hedgerow

import (
	"context"

	"hedgerow/internal/describe"
	"hedgerow/internal/format"
)

// These hold what "hedgerow inspect --json" prints, field for field.
type (
	ModelInfo  = describe.Model
	SchemaInfo = describe.Schema
	ColumnInfo = describe.Column
	StoredInfo = describe.Stored
)

// These are the values of a [StoredInfo]'s Kind.
const (
	KindDataset     = describe.DatasetKind
	KindResult      = describe.ResultKind
	KindSealedModel = describe.SealedKind
)

// Inspect describes the dataset, result or sealed model at a location. It needs no key.
// A file that is missing or cut short is no error, but the description's Damage.
func Inspect(ctx context.Context, location string) (StoredInfo, error) {
	info, err := describe.OfLocation(ctx, location)
	if err == nil && info.Kind == KindSealedModel {
		if m, err := OpenSealed(ctx, location); err == nil { // Damage says why one does not open
			info.Model = m.Fingerprint()
		}
	}
	return info, err
}

// Inspect describes a model. For a sealed one, call [Inspect] on its location.
func (m *Model) Inspect() (ModelInfo, error) {
	plain, err := m.model.plain()
	if err != nil {
		return ModelInfo{}, err
	}
	return describe.OfModel(plain.Model, plain.Provenance()), nil
}

// Inspect describes a schema, and what scoring with it tells each party.
func (s *Schema) Inspect() SchemaInfo { return describe.OfSchema(s.schema.public()) }

// FormatVersion returns the version of the datasets that this release writes.
func FormatVersion() int { return format.Layout.Version }
