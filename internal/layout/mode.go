package layout

// A Mode says how a model reads a cell.
type Mode string

// The modes.
const (
	// Exact compares digits on a grid that owes nothing to the model.
	Exact Mode = "exact"
	// Disclosed compares digits on a grid of the model's own cuts.
	Disclosed Mode = "disclosed"
	// Approximate uploads one real number a cell, and replaces each split by a polynomial.
	Approximate Mode = "approximate"
	// Network uploads one real number a cell, from a range that bounds every neuron.
	Network Mode = "network"
	// Sealed uploads ranks among a sealed model's cuts, under hashed names. Both owners
	// hold the key, and the data owner answers each comparison.
	Sealed Mode = "sealed"
)

// modeRules hold all that differs from one mode's layouts to another's.
type modeRules struct {
	// precisions are its classes, and suits checks the rest of a schema's profile and its step.
	precisions []int
	suits      func(*Schema) bool
	// suitsFeature checks what a feature lists besides its name.
	suitsFeature func(*Schema, Feature) bool
	uploads      []Upload
	// surveyed is true if a numeric column's grid comes from the table, and not from the schema.
	surveyed bool
	// baseBits are as in [Layout.BaseBits], and leastLevel is the lowest that the top prime may have.
	baseBits   func(Profile) []int
	leastLevel func(Profile) int
	// scale is the uploads', where it is not simply the top prime.
	scale func(Profile) float64
	// columns returns what lays out each of a layout's columns.
	columns func(*Layout) columnMaker
}

type columnMaker func(Feature, Class) (Encoding, []Plane)

// Starting higher than the smallest models need lets most exact models share a class.
var exactPrecisions = []int{36, 38, 42, 45, 48}

var everyUpload, onlyWide = []Upload{Wide, Compact, Thin}, []Upload{Wide}

var modes = map[Mode]modeRules{
	Exact: {
		uploads: everyUpload, precisions: exactPrecisions, suits: suitsExact, suitsFeature: listsOnlyLabels, surveyed: true,
		baseBits: treeBaseBits, leastLevel: Profile.ConditionLevel, columns: exactColumns,
	},
	Disclosed: {
		uploads: everyUpload, precisions: exactPrecisions, suits: suitsExact, baseBits: treeBaseBits, leastLevel: Profile.ConditionLevel, columns: disclosedColumns,
		suitsFeature: func(_ *Schema, f Feature) bool { return len(f.Ranges) == 0 && min(len(f.Cuts), len(f.Labels)) == 0 },
	},
	Approximate: {
		uploads: onlyWide, precisions: append([]int{33}, exactPrecisions...), suitsFeature: suitsPolynomial, baseBits: treeBaseBits, leastLevel: Profile.ConditionLevel,
		suits: func(s *Schema) bool { return s.Polynomial.valid() && s.Profile.suitsTrees() }, columns: approximateColumns,
	},
	Network: {
		uploads: onlyWide, precisions: []int{36, 40, 44, 48}, suits: suitsNetwork, suitsFeature: listsOneRange,
		baseBits: resultBits, leastLevel: Profile.inputLevel, scale: Profile.ValueScale, columns: networkColumns,
	},
	Sealed: {
		uploads: onlyWide, precisions: exactPrecisions, suits: suitsExact, suitsFeature: listsOnlyLabels,
		baseBits: sealedBaseBits, leastLevel: Profile.AnswerLevel, columns: sealedColumns,
	},
}

func suitsExact(s *Schema) bool { return s.Polynomial == Polynomial{} && s.Profile.suitsTrees() }

func listsOnlyLabels(_ *Schema, f Feature) bool { return len(f.Cuts)+len(f.Ranges) == 0 }

func exactColumns(l *Layout) columnMaker {
	cutter := newDigitCutter(l)
	return func(f Feature, class Class) (Encoding, []Plane) {
		if len(f.Labels) > 0 {
			return cutter.list(positions(len(f.Labels)), class)
		}
		digits, planes := cutter.cut(class.grid(l.Schema.Float32 || l.rounded), class, cutter.rules.classRadices(class))
		if !l.Schema.Float32 {
			// LightGBM mostly sends a missing cell where zero goes, and such splits then need no flag.
			digits.MissingIndex, _ = digits.Grid.Index(0)
		}
		return cutter.rules.encode(digits), planes
	}
}

func disclosedColumns(l *Layout) columnMaker {
	cutter := newDigitCutter(l)
	return func(f Feature, class Class) (Encoding, []Plane) {
		switch {
		case len(f.Labels) > 0:
			return cutter.list(positions(len(f.Labels)), class)
		case len(f.Cuts) == 0: // the model does not read it
			return cutter.cut(intervals(nil), class, nil)
		}
		return cutter.list(intervals(f.Cuts), class)
	}
}
