package reveal

import (
	"strconv"

	"hedgerow/internal/model"
)

// Contributions gives the scores, and each reason's share of them.
const Contributions Reveal = "contributions"

const contributionPrefix = "contribution_"

// A Grouping puts each feature under a reason. Only [Contributions] has one.
type Grouping struct {
	// Reasons are distinct, and in the order of their first features. Of gives each feature's, as an index.
	Reasons []string
	Of      []int
}

// Group takes the name of each feature's reason.
func Group(names []string) (g Grouping) {
	places := map[string]int{}
	for _, name := range names {
		if _, seen := places[name]; !seen {
			places[name], g.Reasons = len(g.Reasons), append(g.Reasons, name)
		}
		g.Of = append(g.Of, places[name])
	}
	return g
}

// Values counts a row's values, given its raw scores.
func (g Grouping) Values(scores int) int { return scores * (1 + len(g.Reasons)) }

// Scores undoes [Grouping.Values].
func (g Grouping) Scores(values int) int { return values / g.Values(1) }

// Apply returns the model whose outputs are a row's values, given the model whose features are grouped.
func (g Grouping) Apply(m *model.Model) (*model.Model, error) {
	if g.Reasons == nil {
		return m, nil
	}
	return m.Explain(g.Of, len(g.Reasons))
}

func contributionColumns(f Form) Columns {
	c := scoreColumns(f)
	for output := range f.Outputs {
		suffix := ""
		if f.Outputs > 1 {
			suffix = "_" + strconv.Itoa(output)
		}
		for _, reason := range f.Grouping.Reasons {
			c.Numbers = append(c.Numbers, contributionPrefix+reason+suffix)
		}
	}
	return c
}
