package trees

import (
	"slices"

	"hedgerow/internal/model"
)

// explainedMagnitudes holds each contribution to the precision of its score. They are
// read beside it, so a feature that barely matters needs no finer digits of its own.
func explainedMagnitudes(m *model.Model) []magnitude {
	all := magnitudes(m.Explains)
	scores, values := len(all), make([]float64, m.Outputs())
	reasons := m.Outputs()/scores - 1
	for _, size := range all[:scores] {
		m.Predict(size.ordinary, values)
		for range reasons {
			size.Middle = values[len(all)]
			all = append(all, size)
		}
	}
	return all
}

// varies reports whether an output differs among the leaves below a node.
func (n *node) varies(j int) bool {
	return n.leaf == nil && (n.children[0].fallback()[j] != n.children[1].fallback()[j] || n.children[0].varies(j) || n.children[1].varies(j))
}

// weighted counts the outputs that a path adds to. A split moves few of an explained model's contributions.
func (p path) weighted() int {
	return max(len(slices.DeleteFunc(slices.Clone(p.weights), func(w float64) bool { return w == 0 })), 1)
}
