package engine

import (
	"hedgerow/internal/compile"
	"hedgerow/internal/layout"
	"hedgerow/internal/model"
	"hedgerow/internal/problem"
)

// Revealed returns the model whose outputs a result holds under a schema: the scores, and then any contributions.
func (m *Model) Revealed(s *layout.Schema) (*model.Model, error) { return compile.Revealed(m.Model, s) }

// admitReasons refuses a schema that groups features otherwise than the job does, if the job says how.
func (t Terms) admitReasons(s *layout.Schema) error {
	wanted := t.Grouping
	if len(t.Reasons) > 0 {
		grouping, err := s.Reveal.Group(t.Reasons, s.ModelFeatures())
		if err != nil {
			return err
		}
		wanted = grouping.Digest()
	}
	if wanted != "" && wanted != s.Grouping().Digest() {
		return problem.New(problem.Mismatch, "the dataset was encrypted for a schema with other reasons than this job's").
			Hint("have the table encrypted again, with the schema that `hedgerow schema --reasons` wrote, unedited")
	}
	return nil
}
