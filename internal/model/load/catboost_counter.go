package load

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
)

// A counter (CatBoost's CTR) turns a category, or a combination of categories and tests, into a number:
// a statistic of the training rows that shared it. These are the statistics.
const (
	aboveClass, inClass    = "Borders", "Buckets"
	meanClass, meanTarget  = "BinarizedTargetMeanValue", "FloatTargetMeanValue"
	occurrences, frequency = "Counter", "FeatureFreq"
)

// The kinds of element in a combination.
const wholeColumn, borderTest, oneHotTest = "cat_feature_value", "float_feature", "cat_feature_exact_value"

type catboostElement struct {
	Kind string `json:"combination_element"`
	catboostTest
}

// A counterBase says what was counted, and so names a table. Whole columns come first among its elements.
type counterBase struct {
	Type     string                       `json:"ctr_type"`
	Elements libraryList[catboostElement] `json:"elements"`
	// target tells apart tables that cut the target into classes in different ways.
	target int
}

func (b *counterBase) key() string { return fmt.Sprint(*b) }

// A catboostCounter is a feature that is computed from a table.
type catboostCounter struct {
	counterBase
	Class      int              `json:"target_border_idx"`
	PriorCount float32          `json:"prior_numerator"`
	PriorTotal float32          `json:"prior_denomerator"`
	Shift      float32          `json:"shift"`
	Scale      float32          `json:"scale"`
	Borders    numbers[float32] `json:"borders"`
}

// A counterTable has a row of counts for each combination that training saw.
type counterTable struct {
	counterBase
	entries []counterEntry
	counts  []float64
	// width is that of a row, and total the divisor of occurrences.
	width, total int

	// axes and members say which cells reach each row. They are found from the entries' keys.
	axes    []model.Axis
	members []counterMember
}

// A counterEntry ties a row to the hash of its combination.
type counterEntry struct {
	key uint64
	row int
}

// emptyKey marks a slot of CatBoost's hash table that holds nothing. Its JSON lists one too.
const emptyKey = math.MaxUint64

// A counterMember has a value for each element: at first a category's hash or a test's bit, and at last a place on an axis.
type counterMember struct {
	values []int32
	row    int
}

// check drops the empty entries, and refuses a table that cannot be read.
func (t *counterTable) check() error {
	if !slices.Contains(cbmCounterTypes, t.Type) {
		return modelfile.Unsupported("CatBoost's counter type %.40q", t.Type).Hint("train with the default simple_ctr and combinations_ctr")
	}
	if err := modelfile.Within("columns and tests in one combination", len(t.Elements), model.MaxAxes); err != nil {
		return err
	}
	t.entries = slices.DeleteFunc(t.entries, func(e counterEntry) bool { return e.key == emptyKey })
	for _, e := range t.entries {
		if t.width < 1 || e.row < 0 || e.row >= len(t.counts)/t.width {
			return modelfile.Damaged("a table of counters lacks some of its counts")
		}
	}
	return nil
}

// value computes the counter from a row of its table, in float32 as CatBoost does. An unseen combination has no row.
func (c *catboostCounter) value(t *counterTable, row []float64) float32 {
	var count, total float64
	for i, n := range row {
		switch c.Type {
		case aboveClass, inClass:
			// With two classes, CatBoost takes the second whatever the border.
			above := i > c.Class || len(row) == 2 && i == 1
			if total += n; c.Type == aboveClass && above || c.Type == inClass && i == c.Class {
				count += n
			}
		default:
			count, total = row[0], n
		}
	}
	if c.Type == occurrences || c.Type == frequency {
		total = float64(t.total)
	}
	return ((float32(count)+c.PriorCount)/(float32(total)+c.PriorTotal) + c.Shift) * c.Scale
}

// jsonTables reads ctr_data, whose keys are themselves JSON.
func jsonTables(data json.RawMessage) (tables []*counterTable, err error) {
	if data == nil {
		return nil, nil
	}
	if err := modelfile.Within("tables of counters", modelfile.CountValues(data, 1), modelfile.MaxFeatures); err != nil {
		return nil, err
	}
	var stored map[string]struct {
		// Entries has each key, as a string, and then its row.
		Entries json.RawMessage `json:"hash_map"`
		Stride  int             `json:"hash_stride"`
		Total   int             `json:"counter_denominator"`
	}
	if err := decodeJSON(data, &stored); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		var base struct {
			Type     string                       `json:"type"`
			Elements libraryList[catboostElement] `json:"identifier"`
		}
		if err := decodeJSON([]byte(name), &base); err != nil {
			return nil, err
		}
		t := &counterTable{counterBase: counterBase{Type: base.Type, Elements: base.Elements}, width: stored[name].Stride - 1, total: stored[name].Total}
		if err := t.parseEntries(stored[name].Entries); err != nil {
			return nil, err
		}
		tables = append(tables, t)
	}
	return tables, nil
}

func (t *counterTable) parseEntries(list []byte) error {
	column := 0
	for word := range bytes.FieldsFuncSeq(list, func(r rune) bool { return strings.ContainsRune("[],\" \t\r\n", r) }) {
		var err error
		if column == 0 {
			entry := counterEntry{row: len(t.entries)}
			entry.key, err = strconv.ParseUint(string(word), 10, 64)
			t.entries = append(t.entries, entry)
		} else {
			var count float64
			count, err = strconv.ParseFloat(string(word), 64)
			t.counts = append(t.counts, count)
		}
		if err != nil {
			return modelfile.Damaged("a table of counters holds %.40q", word)
		}
		if column++; column > t.width {
			column = 0
		}
	}
	return nil
}
