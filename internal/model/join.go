package model

import (
	"regexp"
	"slices"
	"strings"

	"hedgerow/internal/problem"
)

// MaxJoined is the most models that can be scored in one pass.
const MaxJoined = 32

// An Entrant is one of the models that [Join] has made into one.
type Entrant struct {
	// Name starts the names of its columns of scores.
	Name  string
	Model *Model
	// features gives the joined model's number for each of the entrant's features.
	features []int
}

// A name goes into headers and spreadsheets, so it holds nothing that either would interpret.
var modelName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.-]{0,63}$`)

// IsModelName reports whether text can name an [Entrant].
func IsModelName(text string) bool { return modelName.MatchString(text) }

// Join returns one ensemble whose outputs are those of each entrant in turn, over the union of their features.
// Every row that it accepts takes the branches that it would in each entrant alone.
func Join(entrants []Entrant) (*Model, error) {
	if err := checkJoinable(entrants); err != nil {
		return nil, err
	}
	joined := &Model{Named: entrants[0].Model.Named, Float32: true, Link: Link{Name: LinkJoined}, Entrants: slices.Clone(entrants)}
	if err := joined.joinFeatures(); err != nil {
		return nil, err
	}
	outputs, intercepts := 0, false
	var sources []string
	for _, entrant := range entrants {
		m := entrant.Model
		outputs, intercepts, sources = outputs+m.Outputs(), intercepts || m.Intercept != nil, append(sources, m.Source)
		joined.Float32 = joined.Float32 && m.Float32
	}
	if joined.Source = strings.Join(sources, "; "); intercepts {
		joined.Intercept = make([]float64, outputs)
	}
	for _, entrant := range joined.Entrants {
		m, first := entrant.Model, joined.Outputs()
		joined.Base = append(joined.Base, m.Base...)
		joined.Link.Groups = append(joined.Link.Groups, Group{entrant.Name, m.Outputs(), m.Link})
		if intercepts {
			copy(joined.Intercept[first:], m.Intercept)
		}
		joined.Trees = append(joined.Trees, newTranslator(joined, entrant).trees(first)...)
		for _, s := range m.Slopes {
			weights := make([]float64, outputs)
			copy(weights[first:], s.Weights)
			s.Feature, s.Weights = entrant.features[s.Feature], weights
			joined.Slopes = append(joined.Slopes, s)
		}
	}
	return joined, joined.Validate(MaxFileSize)
}

func checkJoinable(entrants []Entrant) error {
	if len(entrants) < 2 || len(entrants) > MaxJoined {
		return problem.New(problem.Usage, "one pass takes 2 to %d models, not %d", MaxJoined, len(entrants)).Hint("score the others in a pass of their own")
	}
	first := entrants[0]
	for i, entrant := range entrants {
		m := entrant.Model
		switch {
		case !IsModelName(entrant.Name):
			return problem.New(problem.Usage, "%.80q cannot name a model", entrant.Name).Hint("use up to 64 letters, digits and underscores, with dots and hyphens inside")
		case slices.ContainsFunc(entrants[:i], func(other Entrant) bool { return strings.EqualFold(other.Name, entrant.Name) }):
			return problem.New(problem.Usage, "two models are named %s", entrant.Name).Hint("name each, as in --model champion=FILE --model challenger=FILE")
		case m.Entrants != nil:
			return problem.New(problem.Usage, "%s is itself several models", entrant.Name).Hint("give each of their files instead")
		case m.Network != nil:
			return cannotJoin("%s is a network or a linear model, whose rows are encrypted in another way than for trees", entrant.Name).Hint(scoreApart)
		case m.Named != first.Model.Named:
			return cannotJoin("of %s and %s, one takes its columns by name and the other by position", first.Name, entrant.Name).
				Hint("train both on a frame with named columns, or " + scoreApart)
		case !m.Named && len(m.Features) != len(first.Model.Features):
			return cannotJoin("%s takes %d columns by position, and %s takes %d", first.Name, len(first.Model.Features), entrant.Name, len(m.Features)).Hint(scoreApart)
		}
	}
	return nil
}

const scoreApart = "give each model a schema and a dataset of its own"

func cannotJoin(format string, args ...any) *problem.Error {
	return problem.New(problem.Mismatch, "the models cannot share a schema: "+format, args...)
}

// JoinedRow writes an entrant's row as the joined model takes it. Features that the entrant lacks are zero.
func (m *Model) JoinedRow(entrant Entrant, row []float64) []float64 {
	joined := make([]float64, len(m.Features))
	for i, x := range row {
		own, at := entrant.Model.Features[i].Labels, entrant.features[i]
		switch labels := m.Features[at].Labels; {
		case len(labels) == 0:
			joined[at] = x
		case x >= 0 && int(x) < len(own):
			joined[at] = Recode(own[int(x):][:1], labels)[0]
		}
	}
	return joined
}
