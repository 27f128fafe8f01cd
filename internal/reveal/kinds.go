package reveal

import (
	"cmp"
	"slices"
	"strconv"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"
)

// A kind holds all that differs from one reveal to another. To add one, list it in kinds and in Choices.
type kind struct {
	// counted kinds are spelled with ":K". One that decides gives whole numbers, through a masked round.
	counted, decides bool
	suits            func(Form) error
	values           func(f Form, cuts, raw []float64) []float64
	columns          func(Form) Columns
	labels           func(f Form, values []float64) []string
}

// Choices lists the kinds for people.
const Choices = "score, class, bands, top:K or contributions"

const classColumn = "class"

var kinds = map[Reveal]kind{
	Score:         {suits: anyForm, values: asComputed, columns: scoreColumns, labels: classOfScores},
	Contributions: {suits: anyForm, values: asComputed, columns: contributionColumns, labels: classOfScores},
	Class: {
		decides: true, suits: hasClasses, values: bestClasses, labels: classLabels,
		columns: func(Form) Columns { return Columns{Labels: []string{classColumn}} },
	},
	top: {counted: true, decides: true, suits: hasClasses, values: bestClasses, columns: placeColumns, labels: classLabels},
	Bands: {
		decides: true, suits: hasOneScore, values: band,
		columns: func(Form) Columns { return Columns{Labels: []string{"band"}, Whole: true} },
		labels:  func(_ Form, values []float64) []string { return []string{strconv.Itoa(int(values[0]))} },
	},
}

func anyForm(Form) error { return nil }

func asComputed(_ Form, _, raw []float64) []float64 { return raw }

func scoreColumns(f Form) Columns {
	if f.Link.Task == "" {
		c := Columns{Scores: f.Outputs}
		for _, g := range f.Link.Groups {
			if g.Link.Task != "" {
				c.Labels = append(c.Labels, classColumn)
			}
		}
		return c
	}
	return Columns{Scores: f.Outputs, Labels: []string{classColumn}}
}

func classOfScores(f Form, values []float64) []string {
	if f.Link.Task == "" {
		return f.Link.ClassesByGroup(values)
	}
	return []string{f.Link.Class(values[:f.Outputs])}
}

func placeColumns(f Form) (c Columns) {
	for place := range f.Places() {
		c.Labels = append(c.Labels, classColumn+"_"+strconv.Itoa(place))
	}
	return c
}

func hasClasses(f Form) error {
	classes := f.Outputs
	if f.Link.Task == model.Binary {
		classes = 2
	}
	switch {
	case f.Link.Task == "" || classes < 2:
		return problem.New(problem.Usage, "--reveal %s is for a classifier, and this model has no classes", f.Reveal).Hint("use --reveal bands, with the cuts that you decide by")
	case classes > MaxClasses:
		return problem.New(problem.TooLarge, "the model has %d classes, and the limit for --reveal %s is %d", classes, f.Reveal, MaxClasses).Hint("reveal the score")
	case f.Places() > classes:
		return problem.New(problem.Usage, "--reveal %s asks for more than the model's %d classes", f.Reveal, classes).Hint("use top:%d or less", classes)
	}
	return nil
}

func hasOneScore(f Form) error {
	if f.Outputs > 1 {
		return problem.New(problem.Usage, "--reveal bands cuts one score, and this model has %d", f.Outputs).Hint("for a classifier, use --reveal class or top:K")
	}
	return nil
}

// bestClasses gives a tie to the earlier class, as the libraries do.
func bestClasses(f Form, _, raw []float64) []float64 {
	scores := raw
	if f.Link.Task == model.Binary {
		if scores = []float64{1, 0}; f.PicksSecond(raw[0]) {
			scores = []float64{0, 1}
		}
	}
	classes := make([]float64, len(scores))
	for i := range classes {
		classes[i] = float64(i)
	}
	slices.SortStableFunc(classes, func(a, b float64) int { return cmp.Compare(scores[int(b)], scores[int(a)]) })
	return classes[:f.Places()]
}

func classLabels(f Form, values []float64) []string {
	labels := make([]string, len(values))
	for i, class := range values {
		if labels[i] = strconv.Itoa(int(class)); len(f.Link.Classes) > 0 {
			labels[i] = f.Link.Classes[int(class)]
		}
	}
	return labels
}

func band(f Form, cuts, raw []float64) []float64 {
	reached := 0.0
	for _, cut := range cuts {
		if f.Reaches(raw[0], cut) {
			reached++
		}
	}
	return []float64{reached}
}
