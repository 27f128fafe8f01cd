package layout

import (
	"slices"

	"hedgerow/internal/ckks"
	"hedgerow/internal/problem"
)

// An Upload is a way to send the digits of the exact modes. All give the same scores, and serve the same models.
type Upload string

// The uploads.
const (
	// Wide sends a ciphertext for each plane. It is the fastest to score, and the only one that the other modes have.
	Wide Upload = "wide"
	// Compact sends one for each base-16 digit, which the worker expands to planes, and packs a short block's columns side by side.
	Compact Upload = "compact"
	// Thin sends four bytes for each digit, which a worker lifts to what a compact upload would have sent.
	Thin Upload = "thin"
)

// uploadRules hold all that differs from one upload's layouts to another's.
type uploadRules struct {
	// keys name the public keys in a dataset's header, in their stored order.
	keys []string
	// extraBits raise the schema's precision, so that a model loses none to a larger ring or to an expansion.
	extraBits int
	// classBits is the step between the widths of the classes that a table is given.
	classBits int
	// underivedRows is the number of rows below which no class is derived from a table's values.
	underivedRows int
	// classRadices and listRadices cut into digits the index of a class's grid, and that of a list of so many values.
	classRadices func(Class) []uint64
	listRadices  func(count uint64) []uint64
	// encode returns a column's encoding, and planes its ciphertexts given the level at which comparisons need their planes.
	encode func(*Digits) Encoding
	planes func(list []Digit, planeLevel, conditionLevel int) []Plane
	// baseBits are as in [Layout.BaseBits].
	baseBits func(modeRules, Profile) []int
	derive   func(bits []int) (*ckks.Params, error)
	// packs is true if a short block's columns lie side by side, and lifted if planes are lifted before they are loaded.
	packs, lifted bool
}

var uploads = map[Upload]uploadRules{
	Wide: {
		keys: []string{"relinearisation", "zero"}, classBits: 8, classRadices: Class.radices, listRadices: listRadices,
		encode: func(d *Digits) Encoding { return d }, planes: widePlanes,
		baseBits: func(mode modeRules, p Profile) []int { return mode.baseBits(p) }, derive: ckks.Derive,
	},
	Compact: compactRules,
	Thin:    thinRules(compactRules),
}

var compactRules = uploadRules{
	keys: []string{"hybrid relinearisation", "zero"}, extraBits: 4, classBits: nodeBits, underivedRows: TinyTable, packs: true,
	classRadices: func(c Class) []uint64 { return slices.Repeat([]uint64{MaxNodes}, c.bits/nodeBits) }, listRadices: nodeRadices,
	encode: func(d *Digits) Encoding { return Nodes{Digits: d} }, planes: nodePlanes,
	baseBits: func(_ modeRules, p Profile) []int { return resultBits(p) }, derive: ckks.DeriveHybrid,
}

// Uploads lists those that a table can take under the schema.
func (s *Schema) Uploads() []Upload {
	if s.hasLinear() {
		return onlyWide
	}
	return slices.DeleteFunc(slices.Clone(modes[s.Mode].uploads), func(u Upload) bool { return uploads[u].lifted && !s.Profile.Thin })
}

// CheckUpload refuses an upload that does not exist, or that the schema's mode does not have.
func (s *Schema) CheckUpload(u Upload) error {
	if _, known := uploads[u]; !known {
		return problem.New(problem.Usage, "there is no upload called %.40q", u).Hint("use %s, %s or %s", Wide, Compact, Thin)
	}
	if !slices.Contains(modes[s.Mode].uploads, u) {
		return problem.New(problem.Usage, "a schema in the mode %q has no %s upload: it sends one ciphertext a column already", s.Mode, u).Hint("leave out --upload")
	}
	if u != Wide && s.hasLinear() {
		return problem.New(problem.Usage, "a schema with linear terms has no %s upload", u).Hint("leave out --upload")
	}
	if !slices.Contains(s.Uploads(), u) {
		return problem.New(problem.Unsupported, "the schema allows no thin upload: its model needs more depth or precision than a lift gives, or it is from an earlier release").
			Hint("use --upload compact, or ask the model owner for a new schema")
	}
	return nil
}
