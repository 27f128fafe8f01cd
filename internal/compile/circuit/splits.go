package circuit

import (
	"iter"

	"hedgerow/internal/model"
)

func SplitsOf(m *model.Model) iter.Seq[*model.Split] {
	return func(yield func(*model.Split) bool) {
		for _, t := range m.Trees {
			for i := range t.Splits {
				if !yield(&t.Splits[i]) {
					return
				}
			}
		}
	}
}
