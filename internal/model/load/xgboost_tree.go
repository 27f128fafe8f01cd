package load

import (
	"math"
	"slices"

	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/model/load/internal/assemble"
)

// xgboostMaxCode is the first value that XGBoost does not take for a category code.
const xgboostMaxCode = 1 << 24

type xgboostTree struct {
	Param struct {
		LeafSize int `json:"size_leaf_vector,string"`
	} `json:"tree_param"`
	Lefts       numbers[int]     `json:"left_children"`
	Rights      numbers[int]     `json:"right_children"`
	Features    numbers[int]     `json:"split_indices"`
	Conditions  numbers[float32] `json:"split_conditions"`
	DefaultLeft numbers[int]     `json:"default_left"`
	Categorical numbers[int]     `json:"split_type"`
	NodeWeights numbers[float32] `json:"base_weights"`
	LeafWeights numbers[float32] `json:"leaf_weights"`
	Covers      numbers[float32] `json:"sum_hessian"`
	Codes       numbers[int]     `json:"categories"`
	SetNodes    numbers[int]     `json:"categories_nodes"`
	SetStarts   numbers[int]     `json:"categories_segments"`
	SetSizes    numbers[int]     `json:"categories_sizes"`
}

func (t *xgboostTree) addTo(b *assemble.Builder, output int, weight, missing float32) error {
	count := len(t.Lefts)
	if !modelfile.AllEqual(count, len(t.Rights), len(t.Features), len(t.Conditions), len(t.DefaultLeft)) ||
		len(t.Categorical) != 0 && len(t.Categorical) != count {
		return modelfile.Damaged("the lists of tree %d differ in length", len(b.Trees))
	}
	sets, ok := t.categorySets()
	if !ok {
		return modelfile.Damaged("the category sets of tree %d are out of range", len(b.Trees))
	}
	return b.AddTree(output, 0, count, func(id int) (assemble.Node, error) {
		if t.Lefts[id] == -1 {
			var leaf []float64
			for _, v := range t.leaf(id, b.Outputs()) {
				leaf = append(leaf, float64(v*weight))
			}
			if leaf == nil {
				return assemble.Node{}, modelfile.Damaged("a leaf of tree %d has no values for the model's outputs", len(b.Trees))
			}
			return assemble.Node{Leaf: leaf, Cover: assemble.CoverAt(t.Covers, id)}, nil
		}
		present := xgboostThreshold(t.Conditions[id])
		if len(t.Categorical) > 0 && t.Categorical[id] != 0 {
			codes, ok := sets[id]
			if !ok {
				return assemble.Node{}, modelfile.Damaged("a split in tree %d has no category set", len(b.Trees))
			}
			present = xgboostCategories(codes)
		}
		return assemble.Node{
			Feature: t.Features[id], Left: t.Lefts[id], Right: t.Rights[id],
			Rule: xgboostMissing(present, missing, t.DefaultLeft[id] != 0),
		}, nil
	})
}

// leaf returns nil if the values are out of range.
func (t *xgboostTree) leaf(id, outputs int) []float32 {
	if t.Param.LeafSize <= 1 {
		return t.Conditions[id : id+1]
	}
	values := t.NodeWeights
	if t.LeafWeights != nil { // from XGBoost 3.2
		values, id = t.LeafWeights, t.Rights[id]
	}
	if t.Param.LeafSize != outputs || id < 0 || id >= len(values)/outputs {
		return nil
	}
	return values[id*outputs:][:outputs]
}

// categorySets returns each categorical node's codes, in order.
func (t *xgboostTree) categorySets() (sets map[int][]int, ok bool) {
	if !modelfile.AllEqual(len(t.SetNodes), len(t.SetStarts), len(t.SetSizes)) {
		return nil, false
	}
	sets = make(map[int][]int)
	end := 0
	for i, id := range t.SetNodes {
		start, size := t.SetStarts[i], t.SetSizes[i]
		if start < end || size < 0 || size > len(t.Codes)-start {
			return nil, false
		}
		end = start + size
		sets[id] = t.Codes[start:end]
		slices.Sort(sets[id])
	}
	return sets, true
}

func xgboostThreshold(threshold float32) assemble.Rule {
	return assemble.Rule{Edges: []float64{assemble.Before32(threshold)}, Left: func(x float64) bool { return float32(x) < threshold }}
}

// xgboostCategories sends a value right if it is not negative and truncates to one of the codes.
func xgboostCategories(codes []int) assemble.Rule {
	var edges []float64
	for _, code := range codes {
		edges = append(edges, assemble.Before32(float32(code)), assemble.Before32(float32(code+1)))
	}
	return assemble.Rule{Edges: edges, Left: func(x float64) bool {
		v := float32(x)
		if v < 0 || v >= xgboostMaxCode {
			return true
		}
		_, listed := slices.BinarySearch(codes, int(v))
		return !listed
	}}
}

// xgboostMissing extends a rule to NaN and to the marker, which is itself NaN in most models.
func xgboostMissing(present assemble.Rule, marker float32, defaultLeft bool) assemble.Rule {
	edges := present.Edges
	if !math.IsNaN(float64(marker)) {
		edges = append(edges, assemble.Before32(marker), modelfile.LastRoundingTo(marker))
	}
	return assemble.Rule{Edges: edges, Left: func(x float64) bool {
		if math.IsNaN(x) || float32(x) == marker {
			return defaultLeft
		}
		return present.Left(x)
	}}
}
