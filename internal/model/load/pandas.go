package load

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/problem"
)

// LightGBM's Python package lists the labels of each category-typed column, in column
// order but without names. This file works out which features those columns were.
// Where it cannot, and in XGBoost's files that have no labels, the user may list them by name.

// maxPairings bounds lists times features, and so the memory of the search.
const maxPairings = 1 << 24

const pandasLine = "pandas_categorical:"

// A label is a category or class that JSON holds as a string, number or boolean.
type label string

func (l *label) UnmarshalJSON(data []byte) error {
	switch text := string(data); {
	case text[0] == '"':
		return json.Unmarshal(data, (*string)(l))
	case text == "true":
		*l = "True"
	case text == "false":
		*l = "False"
	case strings.ContainsAny(text, ".eE"):
		v, err := strconv.ParseFloat(text, 64)
		*l = label(strconv.FormatFloat(v, 'f', -1, 64))
		return err
	default:
		*l = label(text)
	}
	return nil
}

func spell(labels []label) []string {
	texts := slices.Grow([]string(nil), len(labels))
	for _, l := range labels {
		texts = append(texts, string(l))
	}
	return texts
}

// A trainedColumn is what the file tells of a feature's training values.
type trainedColumn struct {
	declared bool    // as categorical
	unused   bool    // by LightGBM, which then records no values
	codes    float64 // the fewest labels that explain the values; +Inf if they are not codes
}

func (c trainedColumn) fits(labels []label) bool { return c.codes <= float64(len(labels)) }

func (c trainedColumn) fills(labels []label) bool { return c.codes == float64(len(labels)) }

// describeColumn reads an entry of feature_infos: "none", "[low:high]" or codes between colons.
func describeColumn(info string) trainedColumn {
	if info == "none" {
		return trainedColumn{unused: true}
	}
	c := trainedColumn{declared: info[0] != '['}
	for text := range strings.SplitSeq(strings.Trim(info, "[]"), ":") {
		v, err := strconv.ParseFloat(text, 64)
		if err != nil || v != math.Trunc(v) || v < 0 && !c.declared {
			v = math.Inf(1)
		}
		c.codes = max(c.codes, v+1)
	}
	return c
}

// trailerLine returns the rest of the last line that starts with prefix.
func trailerLine(trailer, prefix string) string {
	at := strings.LastIndex(trailer, "\n"+prefix)
	if at < 0 {
		return ""
	}
	line, _, _ := strings.Cut(trailer[at+1+len(prefix):], "\n")
	return strings.TrimSpace(line)
}

// recordsFrame reports whether the file knows which columns were category-typed, even if none was.
// One trained from a saved Dataset, or saved again outside Python, does not.
func recordsFrame(trailer string) bool {
	line := trailerLine(trailer, pandasLine)
	return line != "" && line != "null"
}

// countLightGBMCodes marks the categorical features that may have lost their labels: those whose
// training values include 0, as a frame's codes do.
func countLightGBMCodes(features []model.Feature, infos []string) {
	for i, info := range infos {
		if c := describeColumn(info); c.declared && c.codes <= modelfile.MaxLabels && strings.Contains(":"+info+":", ":0:") {
			features[i].Codes = int(c.codes)
		}
	}
}

// infiniteLabel is what Python writes for one, and is not JSON.
var infiniteLabel = regexp.MustCompile(`[\[ ]-?Infinity[,\]]`)

func decodeLabels[T any](text string, lists *T) error {
	if err := modelfile.Within("category labels", modelfile.CountValues([]byte(text), modelfile.MaxNesting)-modelfile.MaxFeatures, modelfile.MaxLabels); err != nil {
		return err
	}
	if err := modelfile.Within("lists of labels", modelfile.CountValues([]byte(text), 1), modelfile.MaxFeatures); err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(text), lists); err != nil && infiniteLabel.MatchString(text) {
		return modelfile.Unsupported("a category that is infinite").Hint("give that category a name, and train again")
	} else if err != nil {
		return modelfile.JSONError("in pandas_categorical, ", err)
	}
	return nil
}

func bindPandasLabels(features []model.Feature, infos []string, trailer string) error {
	if len(infos) != len(features) {
		return modelfile.Damaged("feature_infos describes %d of %d features", len(infos), len(features))
	}
	columns := make([]trainedColumn, len(infos))
	for i, info := range infos {
		columns[i] = describeColumn(info)
	}
	for text := range strings.SplitSeq(strings.TrimSuffix(trailerLine(trailer, "[categorical_feature:"), "]"), ",") {
		if i, err := strconv.Atoi(strings.TrimSpace(text)); err == nil && i >= 0 && i < len(columns) {
			columns[i].declared = true
		}
	}
	line := trailerLine(trailer, pandasLine)
	if line == "" {
		categorical := slices.ContainsFunc(columns, func(c trainedColumn) bool { return c.declared })
		if categorical && !strings.HasSuffix(trailer, "end of parameters") {
			return modelfile.Damaged("it stops before the place of its category labels")
		}
		return nil
	}
	if line[0] == '{' {
		return bindByName(features, line)
	}
	var lists [][]label
	if err := decodeLabels(line, &lists); err != nil {
		return err
	}
	if err := modelfile.Within("label lists times features", len(lists)*len(columns), maxPairings); err != nil {
		return err
	}
	if len(lists) == 0 {
		return nil
	}
	return bindLists(features, columns, lists)
}

// bindByName takes a JSON object of columns' labels.
func bindByName(features []model.Feature, text string) error {
	var lists map[string][]label
	if err := decodeLabels(text, &lists); err != nil {
		return err
	}
	byName := make(map[string]*model.Feature, len(features))
	for i := range features {
		byName[features[i].Name] = &features[i]
	}
	for name, labels := range lists {
		feature := cmp.Or(byName[name], byName[strings.ReplaceAll(name, " ", "_")])
		if feature == nil {
			return problem.New(problem.BadInput, "the model's pandas_categorical names %.80q, which is not one of its features", name).
				Hint("list the labels of the frame that it was trained on")
		}
		feature.Labels = spell(labels)
	}
	return nil
}

// bindLists gives the unnamed lists of labels to features, in order. It refuses a file in which
// a feature that the trees use could take more than one list, or could equally take none.
func bindLists(features []model.Feature, columns []trainedColumn, lists [][]label) error {
	anywhere := func(trainedColumn) bool { return true }
	free := pair(columns, lists, anywhere, anywhere)
	// By default, every column declared categorical is category-typed. Failing that, the
	// user declared them by hand, and most likely included the category-typed ones.
	p := pair(columns, lists, anywhere, func(c trainedColumn) bool { return !c.declared })
	if !p.possible() {
		p = pair(columns, lists, func(c trainedColumn) bool { return c.declared || c.unused }, anywhere)
	}
	if !p.possible() {
		p = free
	}
	if !p.possible() {
		return unboundLabels("its lists fit no choice of features")
	}
	// A list is contested if a column that was passed over has just as many codes as it has labels, or fits it as loosely as its taker.
	contested := make([]bool, len(lists))
	for l := range lists {
		filled := p.fills(l)
		for f, column := range columns {
			if p.takes(f, l) || column.declared || !free.takes(f, l) {
				continue
			}
			fills := column.fills(lists[l])
			if fills && !filled {
				return unboundLabels("they may belong to " + strconv.Quote(features[f].Name))
			}
			contested[l] = contested[l] || fills || !filled && !column.unused
		}
	}
	spelled, first := spellLists(lists)
	for f, column := range columns {
		chosen, skipped := -1, p.skips(f)
		for l := range lists {
			if !p.takes(f, l) {
				continue
			}
			rival := chosen >= 0 && first[chosen] != first[l]
			// An unused column may take any list, which only lets its cells be text.
			if !column.unused && (rival || skipped) {
				return unboundLabels("it leaves open which belong to " + strconv.Quote(features[f].Name))
			}
			chosen = l
		}
		if chosen >= 0 {
			features[f].Labels, features[f].Codes = spelled[chosen], modelfile.Bit(contested[chosen] && !column.unused)*len(lists[chosen])
		}
	}
	return nil
}

// spellLists spells each list once, and finds the index of the first list that equals it.
func spellLists(lists [][]label) (spelled [][]string, first []int) {
	seen := map[string]int{}
	for l, labels := range lists {
		key := fmt.Sprintf("%q", labels)
		if _, ok := seen[key]; !ok {
			seen[key] = l
		}
		spelled, first = append(spelled, spell(labels)), append(first, seen[key])
	}
	return spelled, first
}

func unboundLabels(why string) error {
	return problem.New(problem.Unsupported, "the model's pandas_categorical lists labels without column names, and %s", why).
		Hint("name them and save again: booster.pandas_categorical = %s", model.LabelsByName)
}
