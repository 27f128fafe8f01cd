// Package layout says how a table's columns become ciphertexts.
//
// A [Schema] is all that a model owner publishes. A [Classifier] of the table adds a
// [Class] to each column, giving a [Layout]. Primes, scales, digits and levels
// follow from the layout alone, so encrypting never needs the model.
package layout

import (
	"slices"

	"hedgerow/internal/format"
	"hedgerow/internal/model"
	"hedgerow/internal/problem"
	"hedgerow/internal/reveal"
)

// MaxFeatures is the most columns that a schema may have.
const MaxFeatures = 1 << 16

// maxNameBytes keeps a name fit for a message.
const maxNameBytes = 64 << 10

// A Schema describes a model's inputs, and nothing of its trees or weights.
type Schema struct {
	Mode Mode `json:"mode"`
	// Named is false when columns bind by position.
	Named bool `json:"named"`
	// Float32 is true when the model cannot tell apart values that round to one float32.
	Float32 bool    `json:"float32"`
	Profile Profile `json:"profile"`
	// Reveal is what the data owner gets for each row.
	Reveal reveal.Reveal `json:"reveal,omitempty"`
	// Polynomial is set in the Approximate mode.
	Polynomial Polynomial `json:"step,omitzero"`
	// Link is set if the data owner has to combine several scores, or to apply a curve.
	Link     *VisibleLink `json:"data_owner_sees,omitempty"`
	Features []Feature    `json:"features"`
}

// A Feature is one input column. Its labels are sorted, so their order says nothing.
type Feature struct {
	model.Feature
	// Cuts ascend, and are listed only in the Disclosed mode, for a numeric column that the model reads.
	Cuts []Number `json:"cuts,omitempty"`
	// Ranges ascend, and are listed for a numeric column that is uploaded as one real number.
	Ranges []Range `json:"ranges,omitempty"`
	// Reason names the contribution that the feature adds to, unless that has the feature's own name.
	Reason string `json:"reason,omitempty"`
	// Linear is set, in the Exact and Disclosed modes, for a numeric column that the model multiplies by a weight.
	Linear *Linear `json:"linear,omitempty"`
}

// SetReveal also gives the profile what the reveal needs.
func (s *Schema) SetReveal(r reveal.Reveal) { s.Reveal, s.Profile.Masked = r, r.Decides() }

// ModelFeatures returns what a table reader needs to bind the columns.
func (s *Schema) ModelFeatures() []model.Feature {
	features := make([]model.Feature, len(s.Features))
	for i, f := range s.Features {
		features[i] = f.Feature
	}
	return features
}

// Finder is [model.Finder] for the schema's features.
func (s *Schema) Finder() func(name string) int { return model.Finder(s.ModelFeatures()) }

// Approximate reports whether any model's scores may differ from its library's by more than rounding.
// For a network that depends on its activations, which the schema does not show.
func (s *Schema) Approximate() bool { return s.Mode == Approximate }

type schemaFile struct {
	format.Envelope
	*Schema
}

// Encode returns the schema's file. Equal schemas give equal bytes.
func (s *Schema) Encode() []byte {
	return format.Indent(schemaFile{format.Schema.Envelope(), s})
}

// Parse reads and checks a schema's file.
func Parse(data []byte) (*Schema, error) {
	file := schemaFile{Schema: new(Schema)}
	if err := decode(PlainText(data), format.Schema, &file); err != nil {
		return nil, err
	}
	file.migrate()
	return file.Schema, file.Validate()
}

// migrate brings up to date a schema that was stored in version 1, where a network's levels were its depth.
func (s *Schema) migrate() {
	if p := &s.Profile; s.Mode == Network && p.Levels == 0 {
		p.Levels, p.Depth = p.Depth, 0
	}
}

// Validate refuses a schema that no model could have produced.
func (s *Schema) Validate() error {
	rules, known := modes[s.Mode]
	if !known {
		return invalid("its mode is %.80q", s.Mode)
	}
	if !slices.Contains(rules.precisions, s.Profile.Precision) || !rules.suits(s) {
		return invalid("its profile or its step does not suit its mode")
	}
	if !s.Reveal.Valid() || s.Reveal.Decides() != s.Profile.Masked || s.Mode == Sealed && s.Reveal != reveal.Score {
		return invalid("it reveals %.80q, which is unknown or does not suit its profile", s.Reveal)
	}
	if len(s.Features) == 0 || len(s.Features) > MaxFeatures {
		return invalid("it has %d features, and may have 1 to %d", len(s.Features), MaxFeatures)
	}
	names := make(map[string]bool, len(s.Features))
	for _, f := range s.Features {
		switch {
		case len(f.Name) > maxNameBytes:
			return invalid("the name %.80q has more than %d bytes", f.Name, maxNameBytes)
		case f.Reason != "" && (s.Reveal != reveal.Contributions || !reveal.IsReason(f.Reason)):
			return invalid("the reason of %.80q is malformed, or does not suit its reveal", f.Name)
		case names[f.Name]:
			return invalid("it lists %.80q twice", f.Name)
		case !ascends(f.Labels) || !ascends(f.Cuts):
			return invalid("the labels or cuts of %.80q are out of order", f.Name)
		case !apart(f.Ranges) || !rules.suitsFeature(s, f) || !s.suitsLinear(f):
			return invalid("the cuts, ranges or labels of %.80q do not suit its mode", f.Name)
		}
		names[f.Name] = true
	}
	return nil
}

func ascends[T string | Number](list []T) bool {
	for i := 1; i < len(list); i++ {
		if list[i] <= list[i-1] {
			return false
		}
	}
	return true
}

func invalid(cause string, args ...any) error {
	return problem.New(problem.BadInput, "the schema is invalid: "+cause, args...).
		Hint("use the file that `hedgerow schema` wrote, unedited")
}

func decode[File schemaFile | layoutFile](data []byte, kind format.Kind, file *File) error {
	where := "the " + kind.Name
	head, err := format.ReadEnvelope(where, data)
	if err != nil {
		return err
	}
	if head.Kind != kind.Name {
		return problem.New(problem.BadInput, "this is not a whole Hedgerow %s", kind.Name).
			Hint("use the file that `hedgerow schema` wrote, unedited")
	}
	if err := kind.Check(where, head.Version); err != nil {
		return err
	}
	if err := format.Unmarshal(where, data, file); err != nil {
		return invalid("%v", err)
	}
	return nil
}
