package model

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/problem"
)

// The limits on contributions.
const (
	// MaxContributions is the most that a row may have: its scores times its reasons.
	MaxContributions = 1024
	// maxExplainedValues bounds the leaves of an explained model, each of which has a value for every contribution.
	maxExplainedValues = 100_000_000
)

// CheckExplainable refuses a model whose score cannot be shared out along its paths.
func (m *Model) CheckExplainable() error {
	if m.Network != nil || len(m.Slopes) > 0 {
		return problem.New(problem.Unsupported, "contributions follow the paths of trees, and this model (%.80s) is a network or has linear terms", m.Source).Hint("reveal the score")
	}
	for i, t := range m.Trees {
		if len(t.Splits) > 0 && !t.hasCovers() {
			return problem.New(problem.Unsupported, "contributions need the weights of a tree's nodes, and the file of this model (%.80s) has none for tree %d", m.Source, i).
				Hint("give --reveal contributions with the file that XGBoost, LightGBM or CatBoost saved; ONNX and converted files have no sum_hessian, leaf_count or leaf_weights")
		}
	}
	return nil
}

func (t *Tree) hasCovers() bool {
	return len(t.Covers) == len(t.Leaves) && modelfile.Finite(floats.Sum(t.Covers)) && floats.Min(t.Covers) >= 0 && floats.Max(t.Covers) > 0
}

// Explain returns a model whose outputs are m's raw scores and then, for each score in turn, the contribution of
// each of so many reasons. reasonOf gives the reason of each feature that a split reads.
//
// A node's expectation is the mean of the leaves below it, weighted by their covers. Each step down a row's path
// changes that, and the change is the contribution of the split's feature (Saabas, 2014). A leaf fixes the path
// to it, so the trees keep their splits, and only their leaves grow.
func (m *Model) Explain(reasonOf []int, reasons int) (*Model, error) {
	if err := m.CheckExplainable(); err != nil {
		return nil, err
	}
	scores, values := m.Outputs(), 0
	width := func(t Tree) int { return scores + (t.Output+len(t.Leaves[0]))*reasons - t.Output }
	for _, t := range m.Trees {
		values += len(t.Leaves) * width(t)
	}
	const remedy = "group the features under fewer reasons, with --reasons"
	switch {
	case scores*reasons > MaxContributions:
		return nil, problem.New(problem.TooLarge, "a row would have %d contributions, and the limit is %d", scores*reasons, MaxContributions).Hint(remedy)
	case values > maxExplainedValues:
		return nil, problem.New(problem.TooLarge, "the model's leaves would hold %d contributions, and the limit is %d", values, maxExplainedValues).Hint(remedy)
	}
	explained := &Model{
		Source: m.Source, Features: m.Features, Named: m.Named, Float32: m.Float32, Explains: m,
		Base: slices.Concat(m.Base, make([]float64, scores*reasons)),
	}
	for _, t := range m.Trees {
		e := explainer{Tree: &t, reasonOf: reasonOf, first: scores + t.Output*reasons - t.Output, reasons: reasons}
		explained.Trees = append(explained.Trees, Tree{Output: t.Output, Splits: t.Splits, Leaves: e.leaves(width(t))})
	}
	return explained, nil
}

// An explainer widens one tree's leaves.
type explainer struct {
	*Tree
	reasonOf []int
	// first is where a wide leaf has the first contribution to the tree's first output.
	first, reasons int
}

func (e *explainer) leaves(width int) [][]float64 {
	wide, expectation := make([][]float64, len(e.Leaves)), e.expectations()
	var descend func(node int, path []float64)
	descend = func(node int, path []float64) {
		if node < 0 {
			copy(path, e.Leaves[^node])
			wide[^node] = path
			return
		}
		s := &e.Splits[node]
		sharers := e.sharers(s)
		for _, child := range [...]int{s.Left, s.Right} {
			next := slices.Clone(path)
			for j, before := range expectation(node) {
				for _, feature := range sharers {
					next[e.first+j*e.reasons+e.reasonOf[feature]] += (expectation(child)[j] - before) / float64(len(sharers))
				}
			}
			descend(child, next)
		}
	}
	descend(min(len(e.Splits)-1, 0), make([]float64, width))
	return wide
}

// sharers returns the features that a split reads, each once. They share its contribution equally.
func (e *explainer) sharers(s *Split) (features []int) {
	if s.Combination == nil {
		return []int{s.Feature}
	}
	for _, a := range s.Combination.Axes {
		features = append(features, a.Feature)
	}
	slices.Sort(features)
	return slices.Compact(features)
}

// expectations returns a function from a node, numbered as a [Split] numbers a child, to its expectation.
// Where no training row reached a split, its two sides count alike.
func (t *Tree) expectations() func(node int) []float64 {
	means, covers := make([][]float64, len(t.Splits)), make([]float64, len(t.Splits))
	at := func(node int) (mean []float64, cover float64) {
		if node < 0 {
			return t.Leaves[^node], t.Covers[^node]
		}
		return means[node], covers[node]
	}
	for i, s := range slices.Backward(t.Splits) {
		left, leftCover := at(s.Left)
		right, rightCover := at(s.Right)
		share := 0.5
		if covers[i] = leftCover + rightCover; covers[i] > 0 {
			share = leftCover / covers[i]
		}
		means[i] = floats.ScaleTo(make([]float64, len(left)), share, left)
		floats.AddScaled(means[i], 1-share, right)
	}
	return func(node int) []float64 {
		mean, _ := at(node)
		return mean
	}
}
