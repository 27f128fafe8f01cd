package compile

import (
	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/layout"
	"hedgerow/internal/model"
	"hedgerow/internal/reveal"
)

// Revealed returns the model whose outputs a circuit computes under a schema: m itself, or m with its
// contributions. Those are for the schema's reasons, so a retrained model gives the same columns.
func Revealed(m *model.Model, s *layout.Schema) (*model.Model, error) {
	bySchema := s.Grouping()
	if bySchema.Reasons == nil {
		return m, nil
	}
	columns, err := circuit.MatchColumns(m, s)
	if err != nil {
		return nil, err
	}
	byModel := reveal.Grouping{Reasons: bySchema.Reasons, Of: make([]int, len(columns))}
	for split := range circuit.SplitsOf(m) {
		column := columns[split.Feature]
		if column < 0 {
			return nil, circuit.Misfit("the model reads %.80q, which the dataset lacks", m.Features[split.Feature].Name)
		}
		byModel.Of[split.Feature] = bySchema.Of[column]
	}
	return byModel.Apply(m)
}

// revealedSchema returns the schema that carries all of a row's values, and not only its scores.
func revealedSchema(m *model.Model, options circuit.Options) (*layout.Schema, error) {
	grouping, err := options.Reveal.Group(options.Reasons, m.Features)
	if err != nil {
		return nil, err
	}
	revealed, err := grouping.Apply(m)
	if err != nil {
		return nil, err
	}
	s, err := kindOf(m).schema(revealed, options)
	if err != nil {
		return nil, err
	}
	s.SetGrouping(grouping)
	s.Link = layout.VisibleLinkOf(m)
	return s, nil
}
