// Package reveal lists what a model's owner may let a data owner have of each row: its scores, or less.
//
// Start with [Parse]. A [Reveal] says which models it suits and what it gives for a row in plaintext,
// and its [Form] says how that is written. Each kind is one entry of the table in kinds.go.
package reveal

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"
)

// A Reveal is the name of a kind, with ":K" after one that is counted. The zero value gives scores.
type Reveal string

// The kinds.
const (
	Score Reveal = ""
	Class Reveal = "class"
	Bands Reveal = "bands"
	top   Reveal = "top"
)

// The limits on a decision.
const (
	MaxClasses = 32
	MaxCuts    = 100
)

// Parse reads a reveal as a user spells it.
func Parse(text string) (Reveal, error) {
	if text == Score.String() {
		return Score, nil
	}
	if r := Reveal(text); r.Valid() {
		return r, nil
	}
	return Score, problem.New(problem.Usage, "there is no reveal called %.40q", text).Hint("use %s", Choices)
}

func (r Reveal) String() string { return cmp.Or(string(r), "score") }

// Valid reports whether [Parse] could have returned r. The other methods need that.
func (r Reveal) Valid() bool {
	name, count, counted := strings.Cut(string(r), ":")
	k, known := kinds[Reveal(name)]
	return known && counted == k.counted && (!counted || count == strconv.Itoa(r.count()) && r.count() >= 1 && r.count() <= MaxClasses)
}

func (r Reveal) kind() kind {
	name, _, _ := strings.Cut(string(r), ":")
	return kinds[Reveal(name)]
}

// count is the K of a kind that is counted, and otherwise 1.
func (r Reveal) count() int {
	_, count, counted := strings.Cut(string(r), ":")
	if !counted {
		return 1
	}
	n, _ := strconv.Atoi(count)
	return n
}

// Decides reports whether the scores stay hidden, which takes a masked round.
func (r Reveal) Decides() bool { return r.kind().decides }

// Check refuses a model that has nothing of this kind to give.
func (r Reveal) Check(m *model.Model) error { return r.Form(m).check() }

// CheckCuts refuses cuts without bands, bands without cuts, and cuts that do not ascend.
func (r Reveal) CheckCuts(cuts []float64) error {
	switch {
	case r != Bands && len(cuts) > 0:
		return problem.New(problem.Usage, "--bands gives cuts, and the reveal is %s", r).Hint("drop --bands, or choose --reveal bands")
	case r == Bands && len(cuts) == 0:
		return problem.New(problem.Usage, "the reveal is bands, and there are no cuts").Hint("give them on the library's prediction, as in --bands 0.02,0.1,0.3")
	case len(cuts) > MaxCuts:
		return problem.New(problem.TooLarge, "--bands gives %d cuts, and the limit is %d", len(cuts), MaxCuts).Hint("use fewer bands, or reveal the score")
	}
	for i, cut := range cuts {
		if math.IsNaN(cut) || math.IsInf(cut, 0) || i > 0 && cut <= cuts[i-1] {
			return problem.New(problem.Usage, "the cuts of --bands must be finite, and each above the one before").Hint("give them as in --bands 0.02,0.1,0.3")
		}
	}
	return nil
}

// CheckOffsets refuses offsets for a decision: by moving a row's offset, a data owner could search for its score.
func (r Reveal) CheckOffsets(offsets int) error {
	if offsets > 0 && r.Decides() {
		return problem.New(problem.Usage, "--offset does not go with the reveal %s, since a data owner could search for the score with it", r).
			Hint("drop --offset, or have the model's owner reveal the score")
	}
	return nil
}

// Values returns what the data owner gets for a row: raw scores, the numbers of classes, or a band.
// Raw are the row's scores in plaintext, with any offsets, and then any contributions.
func (r Reveal) Values(m *model.Model, cuts, raw []float64) []float64 {
	return r.kind().values(r.Form(m), cuts, raw)
}

// A Form is all that is needed to write a row's values.
type Form struct {
	Reveal Reveal
	Link   model.Link
	// Outputs counts the model's raw scores.
	Outputs int
	// Grouping names the contributions, if there are any.
	Grouping Grouping
}

// Form returns how a model's values are written.
func (r Reveal) Form(m *model.Model) Form {
	f := Form{Reveal: r, Link: m.Link, Outputs: m.Outputs()}
	if r.Decides() && m.Network != nil && f.Link.Task == "" && f.Outputs > 1 {
		f.Link.Task = model.MultiClass // a network that ends before its softmax
	}
	return f
}

// Public leaves out what a decision's reader has no use for: the link function and the cut between two classes.
func (f Form) Public() Form {
	switch {
	case f.Reveal == Bands:
		f.Link = model.Link{}
	case f.Reveal.Decides():
		f.Link = model.Link{Task: f.Link.Task, Classes: f.Link.Classes}
	}
	return f
}

// Validate checks a form that the other party has written.
func (f Form) Validate() error {
	if err := f.Link.Validate(f.Outputs); err != nil {
		return err
	}
	return f.check()
}

func (f Form) check() error {
	if f.Link.Groups != nil && f.Reveal != Score {
		return problem.New(problem.Usage, "--reveal %s takes one model, and these are %d", f.Reveal, len(f.Link.Groups)).Hint("give --model once, or reveal the score")
	}
	if f.Reveal.Decides() && !comparesRawScores(f.Link, f.Outputs) {
		return problem.New(problem.Unsupported, "the model's prediction is worked out after decryption, by steps that --reveal %s cannot follow", f.Reveal).
			Hint("reveal the score, or export the model without its averaging or calibration")
	}
	return f.Reveal.kind().suits(f)
}

// Places is how many of a row's best classes a decision names. It is zero for bands.
func (f Form) Places() int {
	if f.Reveal == Bands {
		return 0
	}
	return f.Reveal.count()
}

// Columns are those that follow a row's ids, in this order.
type Columns struct {
	// Scores counts the first values, which are raw scores. Numbers names the next, which are written as they are.
	Scores  int
	Numbers []string
	// Labels names the columns of [Form.Labels], and Whole says that those are whole numbers.
	Labels []string
	Whole  bool
}

// Columns lists what is written.
func (f Form) Columns() Columns { return f.Reveal.kind().columns(f) }

// Labels spells the classes, or the band, of a row's values.
func (f Form) Labels(values []float64) []string { return f.Reveal.kind().labels(f, values) }
