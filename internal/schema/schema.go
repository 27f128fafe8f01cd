// Package schema says how a table's columns become ciphertexts.
//
// A [Schema] is all that a model owner publishes. A [Survey] of the table adds a
// [Class] to each column, giving a [Layout]. Primes, scales, digits and levels
// follow from the layout alone, so encrypting never needs the model.
package schema

import (
	"encoding/json"
	"slices"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"
	"hedgerow/internal/table"
)

const formatVersion = 1

// MaxFeatures is the most columns that a schema may have.
const MaxFeatures = 1 << 16

// A Mode says how a split's indicator is computed.
type Mode string

const (
	// Exact compares digits on a grid that owes nothing to the model.
	Exact Mode = "exact"
	// Disclosed compares digits on a grid of the model's own cuts.
	Disclosed Mode = "disclosed"
	// Approximate uploads one real number a cell, and replaces each split by a polynomial.
	Approximate Mode = "approximate"
	// Network uploads one real number a cell, from a range that bounds every neuron.
	Network Mode = "network"
)

// A Schema describes a model's inputs, and nothing of its trees or weights.
type Schema struct {
	Mode Mode `json:"mode"`
	// Named is false when columns bind by position.
	Named bool `json:"named"`
	// Float32 is true when the model cannot tell apart values that round to one float32.
	Float32 bool    `json:"float32"`
	Profile Profile `json:"profile"`
	// Step is set in the Approximate mode.
	Step     Step      `json:"step,omitzero"`
	Features []Feature `json:"features"`
}

// A Feature is one input column. Its labels are sorted, so their order says nothing.
type Feature struct {
	model.Feature
	// Cuts ascend, and are listed only in the Disclosed mode, for a numeric column that the model reads.
	Cuts []Number `json:"cuts,omitempty"`
	// Ranges ascend, and are listed for a numeric column that is uploaded as one real number.
	Ranges []Range `json:"ranges,omitempty"`
}

// ModelFeatures returns what a table reader needs to bind the columns.
func (s *Schema) ModelFeatures() []model.Feature {
	features := make([]model.Feature, len(s.Features))
	for i, f := range s.Features {
		features[i] = f.Feature
	}
	return features
}

// Finder returns a function from a name to its feature's index, or -1. As in a table's header,
// a name may differ in case and in spaces for underscores, if only one feature then matches.
func (s *Schema) Finder() func(name string) int {
	exact, loose := map[string]int{}, map[string][]int{}
	for i, f := range s.Features {
		exact[f.Name], loose[table.Fold(f.Name)] = i, append(loose[table.Fold(f.Name)], i)
	}
	return func(name string) int {
		if i, found := exact[name]; found {
			return i
		}
		if matches := loose[table.Fold(name)]; len(matches) == 1 {
			return matches[0]
		}
		return -1
	}
}

// Approximate reports whether any model's scores may differ from its library's by more than rounding.
// For a network that depends on its activations, which the schema does not show.
func (s *Schema) Approximate() bool { return s.Mode == Approximate }

type schemaFile struct {
	envelope
	*Schema
}

// Encode returns the schema's file. Equal schemas give equal bytes.
func (s *Schema) Encode() []byte {
	return encode(schemaFile{envelope{"schema", formatVersion}, s})
}

// Parse reads and checks a schema's file.
func Parse(data []byte) (*Schema, error) {
	file := schemaFile{Schema: new(Schema)}
	if err := decode(data, "schema", &file); err != nil {
		return nil, err
	}
	return file.Schema, file.Validate()
}

// Validate refuses a schema that no model could have produced.
func (s *Schema) Validate() error {
	if !slices.Contains([]Mode{Exact, Disclosed, Approximate, Network, Sealed}, s.Mode) {
		return invalid("its mode is %q", s.Mode)
	}
	if s.Step.valid() != (s.Mode == Approximate) || !s.Step.valid() && s.Step != (Step{}) {
		return invalid("its step does not suit its mode")
	}
	if s.Mode == Network && !s.Profile.suitsNetwork() || s.Mode != Network && !s.Profile.suitsTrees(s.Precisions()) {
		return invalid("depth %d with precision %d is not a profile", s.Profile.Depth, s.Profile.Precision)
	}
	if len(s.Features) == 0 || len(s.Features) > MaxFeatures {
		return invalid("it has %d features, and may have 1 to %d", len(s.Features), MaxFeatures)
	}
	names := make(map[string]bool, len(s.Features))
	for _, f := range s.Features {
		switch {
		case names[f.Name]:
			return invalid("it lists %q twice", f.Name)
		case !ascends(f.Labels) || !ascends(f.Cuts):
			return invalid("the labels or cuts of %q are out of order", f.Name)
		case len(f.Cuts) > 0 && (s.Mode != Disclosed || len(f.Labels) > 0):
			return invalid("%q may not have cuts", f.Name)
		case !s.suitsRanges(f):
			return invalid("the ranges or labels of %q do not suit its mode", f.Name)
		}
		names[f.Name] = true
	}
	return nil
}

func ascends[T string | Number](list []T) bool {
	return slices.IsSorted(list) && len(slices.Compact(slices.Clone(list))) == len(list)
}

func invalid(format string, args ...any) error {
	return problem.New(problem.BadInput, "the schema is invalid: "+format, args...).
		Hint("use the file that `hedgerow schema` wrote, unedited")
}

// An envelope opens each file with its kind and format version.
type envelope struct {
	Kind    string `json:"hedgerow"`
	Version int    `json:"version"`
}

func encode[File schemaFile | layoutFile](file File) []byte {
	data, err := json.MarshalIndent(file, "", "  ")
	if err != nil {
		panic(err) // every field is a string, a Number or an integer
	}
	return append(data, '\n')
}

func decode[File schemaFile | layoutFile](data []byte, kind string, file *File) error {
	data = PlainText(data)
	var head envelope
	if err := json.Unmarshal(data, &head); err != nil || head.Kind != kind {
		return problem.New(problem.BadInput, "this is not a whole Hedgerow %s", kind).
			Hint("use the file that `hedgerow schema` wrote, unedited")
	}
	if head.Version != formatVersion {
		return problem.New(problem.Unsupported, "the %s has format version %d, and this Hedgerow reads version %d", kind, head.Version, formatVersion).
			Hint("upgrade Hedgerow")
	}
	if err := json.Unmarshal(data, file); err != nil {
		return invalid("%v", err)
	}
	return nil
}
