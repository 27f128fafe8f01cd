package table

import (
	"math"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"
)

// leastCodeCells is the fewest cells from which to judge a column.
const leastCodeCells = 20

func isCode(x float64, codes int) bool { return x >= 0 && x < float64(codes) && x == math.Trunc(x) }

// A codeCheck catches a column that holds numeric labels, such as 1, 2, 3 or 2019, 2020, where the model
// wants their codes 0, 1, 2. No single cell shows the mistake, since a valid code may be one that no
// split names, so it judges the column as a whole.
type codeCheck struct {
	known    int
	cells    int
	least    float64
	distinct map[float64]bool // no more than known of them
}

func newCodeCheck(f model.Feature) *codeCheck {
	if f.Codes <= 0 || len(f.Labels) > 0 {
		return nil
	}
	return &codeCheck{known: f.Codes, least: math.Inf(1), distinct: map[float64]bool{}}
}

func (c *codeCheck) observe(x float64) {
	if x >= 0 {
		if c.cells, c.least = c.cells+1, min(c.least, x); len(c.distinct) < c.known {
			c.distinct[x] = true
		}
	}
}

// areLabels reports whether the column seems to hold labels: 0 never appeared, and either there were
// as many distinct values as the model has codes, or every value lay above its codes.
func (c *codeCheck) areLabels() bool {
	return c.cells >= leastCodeCells && c.least > 0 && (len(c.distinct) == c.known || c.least >= float64(c.known))
}

// checkCodes judges a table that has been read to its end.
func (t *Reader) checkCodes() error {
	for _, i := range t.coded {
		if c := &t.binding.columns[i]; c.codes.areLabels() {
			return problem.New(problem.BadInput, "%s: column %q seems to hold labels, and the model knows only their codes, which count from 0", t.name, c.name).
				Hint("%s", codesHint)
		}
	}
	return nil
}

const codesHint = "give the column as its cat.codes, or have the model saved with labels = " + model.LabelsByName +
	": for XGBoost, booster.set_attr(pandas_categorical=json.dumps(labels)); for LightGBM, booster.pandas_categorical = labels"
