package layout

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"hedgerow/internal/problem"
)

// Types pins classes by feature name, so that nothing is derived from a table's values.
// The name "*" stands for every numeric column that is not listed.
type Types map[string]Class

const everyOther = "*"

// ParseTypes reads a JSON object from column names to classes.
func ParseTypes(data []byte, s *Schema) (Types, error) {
	var spelled map[string]string
	if err := json.Unmarshal(PlainText(data), &spelled); err != nil {
		return nil, problem.New(problem.BadInput, "the types file is not a JSON object of strings: %v", err).
			Hint(`write it as {"age": "uint8", "price": "udec24.2", "*": "float32"}`)
	}
	types, find := Types{}, s.Finder()
	for _, name := range slices.Sorted(maps.Keys(spelled)) {
		var class Class
		if err := class.UnmarshalText([]byte(strings.ToLower(strings.TrimSpace(spelled[name])))); err != nil || class.kind == fromSchema {
			return nil, problem.New(problem.BadInput, "the types file gives %q the class %q, which does not exist", name, spelled[name]).
				Hint("use uintB, intB, udecB.P or decB.P, with B a multiple of 4 up to 48 bits and P decimal places; or float32 or float64")
		}
		feature, at := name, find(name)
		if at >= 0 {
			feature = s.Features[at].Name
		}
		if _, twice := types[feature]; twice || at < 0 && name != everyOther {
			return nil, problem.New(problem.BadInput, "the types file lists %q, which is not one more of the schema's features", name).
				Hint("list each feature once, spelled as in the schema")
		}
		types[feature] = class
	}
	return types, nil
}

// Complete reports whether every column's class is known without reading the table.
func (t Types) Complete(s *Schema) bool {
	for i := range s.Features {
		if _, known := t.classOf(s, i); !known {
			return false
		}
	}
	return true
}

func (t Types) classOf(s *Schema, feature int) (class Class, known bool) {
	if s.fixesGrid(feature) {
		return Class{}, true
	}
	if class, known = t[s.Features[feature].Name]; !known {
		class, known = t[everyOther]
	}
	return class, known
}
