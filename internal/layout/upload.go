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
}

var uploads = map[Upload]uploadRules{
	Wide: {
		keys: []string{"relinearisation", "zero"}, classBits: 8, classRadices: Class.radices, listRadices: listRadices,
		encode: func(d *Digits) Encoding { return d }, planes: widePlanes,
		baseBits: func(mode modeRules, p Profile) []int { return mode.baseBits(p) }, derive: ckks.Derive,
	},
	Compact: {
		keys: []string{"hybrid relinearisation", "zero"}, extraBits: 4, classBits: nodeBits, underivedRows: TinyTable,
		classRadices: func(c Class) []uint64 { return slices.Repeat([]uint64{MaxNodes}, c.bits/nodeBits) }, listRadices: nodeRadices,
		encode: func(d *Digits) Encoding { return Nodes{d} }, planes: nodePlanes,
		baseBits: func(_ modeRules, p Profile) []int { return resultBits(p) }, derive: ckks.DeriveHybrid,
	},
}

// Uploads lists those that a table can take under the schema.
func (s *Schema) Uploads() []Upload { return modes[s.Mode].uploads }

// CheckUpload refuses an upload that does not exist, or that the schema's mode does not have.
func (s *Schema) CheckUpload(u Upload) error {
	if _, known := uploads[u]; !known {
		return problem.New(problem.Usage, "there is no upload called %.40q", u).Hint("use %s or %s", Wide, Compact)
	}
	if !slices.Contains(s.Uploads(), u) {
		return problem.New(problem.Usage, "a schema in the mode %q has no %s upload: it sends one ciphertext a column already", s.Mode, u).Hint("leave out --upload")
	}
	return nil
}
