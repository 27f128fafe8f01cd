package hedgerow

import (
	"hedgerow/internal/engine"
	"hedgerow/internal/model"
	"hedgerow/internal/problem"
)

// A NamedModel is one of several to score together. The data owner sees its name, which starts the names of its columns.
type NamedModel struct {
	Name  string
	Model *Model
}

// Join returns a model that scores with several models of trees in one pass, such as a champion and its challengers.
// Its schema serves each of them, and its scores have a group of columns for each: NAME_score and so on.
func Join(models ...NamedModel) (*Model, error) {
	var entrants []model.Entrant
	for _, named := range models {
		plain, err := named.Model.model.plain()
		if err != nil {
			return nil, problem.New(problem.Usage, "%s is a sealed model, whose datasets serve no other", named.Name).Hint("score it by itself, or give its original file")
		}
		entrants = append(entrants, model.Entrant{Name: named.Name, Model: plain.Model})
	}
	joined, err := model.Join(entrants)
	if err != nil {
		return nil, err
	}
	return &Model{plainModel{&engine.Model{Model: joined}}}, nil
}

// refuseJoined refuses several models for something that takes one.
func refuseJoined(m *engine.Model, what string) error {
	if m.Entrants == nil {
		return nil
	}
	return problem.New(problem.Usage, "%s takes one model, and these are %d", what, len(m.Entrants)).Hint("give --model once, or do without %s", what)
}
