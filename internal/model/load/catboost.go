package load

import (
	"cmp"
	"encoding/json"
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/floats"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/model/load/internal/assemble"
)

// maxObliviousDepth is CatBoost's own limit. Such a tree expands to 2^depth - 1 splits.
const maxObliviousDepth = 16

type catboostFile struct {
	Features *struct {
		Numeric     libraryList[catboostFeature] `json:"float_features"`
		Categorical []struct{}                   `json:"categorical_features"`
		Text        []struct{}                   `json:"text_features"`
		Embedding   []struct{}                   `json:"embedding_features"`
	} `json:"features_info"`
	Info         catboostInfo                  `json:"model_info"`
	Oblivious    json.RawMessage               `json:"oblivious_trees"`
	Nested       json.RawMessage               `json:"trees"`
	ScaleAndBias libraryList[numbers[float64]] `json:"scale_and_bias"`
}

type catboostFeature struct {
	Name    string `json:"feature_id"`
	Index   int    `json:"feature_index"` // among the numeric columns of training
	Column  int    `json:"flat_feature_index"`
	HasNaNs bool   `json:"has_nans"`
	NaNs    string `json:"nan_value_treatment"`
}

type catboostSplit struct {
	Type    string  `json:"split_type"`
	Feature int     `json:"float_feature_index"`
	Border  float64 `json:"border"`
}

type catboostOblivious struct {
	Splits libraryList[catboostSplit] `json:"splits"`
	Leaves numbers[float64]           `json:"leaf_values"`
}

type catboostNode struct {
	Split *catboostSplit   `json:"split"`
	Left  *catboostNode    `json:"left"`
	Right *catboostNode    `json:"right"`
	Leaf  numbers[float64] `json:"value"`
}

// catboostImport builds a model whose leaves are multiplied by scale.
type catboostImport struct {
	*assemble.Builder
	numeric map[int]catboostFeature // by Index, with Column as the model's feature
	scale   float64
}

func (f *catboostFile) read(opts Options) (*model.Model, error) {
	c, err := f.start(opts)
	if err != nil {
		return nil, err
	}
	var stored int
	if f.Oblivious != nil {
		stored, err = eachJSON(f.Oblivious, c.addOblivious)
	} else {
		stored, err = eachJSON(f.Nested, c.addNested)
	}
	if err != nil {
		return nil, err
	}
	rounds, err := opts.rounds(stored, stored)
	if err != nil {
		return nil, err
	}
	c.Trees = c.Trees[:rounds]
	c.Source = describe("CatBoost", cmp.Or(f.Info.loss(), "no loss"), rounds, stored)
	return &c.Model, f.Info.nameClasses(c.Builder)
}

// start reads everything but the trees.
func (f *catboostFile) start(opts Options) (*catboostImport, error) {
	const remedy = "encode those columns as numbers and train without %s"
	switch {
	case len(f.Features.Categorical) > 0:
		return nil, modelfile.Unsupported("CatBoost's categorical_features, with their OneHotFeature hashes and OnlineCtr counters,").
			Hint(remedy+", or use LightGBM's or XGBoost's categories", "cat_features")
	case len(f.Features.Text) > 0:
		return nil, modelfile.Unsupported("CatBoost's text_features").Hint(remedy, "text_features")
	case len(f.Features.Embedding) > 0:
		return nil, modelfile.Unsupported("CatBoost's embedding_features").Hint(remedy, "embedding_features")
	case len(f.ScaleAndBias) != 2 || len(f.ScaleAndBias[0]) != 1:
		return nil, modelfile.Unsupported("a CatBoost file without scale_and_bias").Hint("load it in CatBoost 1 and save it with %s", saveCatBoost)
	}
	names, numeric, err := catboostColumns(f.Features.Numeric)
	if err != nil {
		return nil, err
	}
	bias := f.ScaleAndBias[1]
	b, err := assemble.New(len(names), names, len(bias), opts.size())
	if err != nil {
		return nil, err
	}
	b.Float32, b.Base = true, bias
	b.Link, err = f.Info.link(len(bias))
	return &catboostImport{b, numeric, f.ScaleAndBias[0][0]}, err
}

// catboostColumns places the features, among which drop_unused_features leaves gaps.
// With names the gaps are dropped. Without, columns bind by position, so each gap stays as an unused feature.
func catboostColumns(stored []catboostFeature) (names []string, byIndex map[int]catboostFeature, err error) {
	named := !slices.ContainsFunc(stored, func(f catboostFeature) bool { return f.Name == "" })
	byIndex = make(map[int]catboostFeature, len(stored))
	last := -1
	for i, feature := range stored {
		if _, twice := byIndex[feature.Index]; twice || feature.Column <= last {
			return nil, nil, modelfile.Damaged("its feature %d is out of order", i)
		}
		last = feature.Column
		if !named {
			if err := modelfile.Within("features", last, modelfile.MaxFeatures); err != nil {
				return nil, nil, err
			}
			names = append(names, make([]string, last-len(names))...)
		}
		feature.Column = len(names)
		names, byIndex[feature.Index] = append(names, feature.Name), feature
	}
	return names, byIndex, nil
}

// addOblivious numbers the nodes as a heap, with the last split at the root,
// so that the leaves come in CatBoost's order.
func (c *catboostImport) addOblivious(index int, t *catboostOblivious) error {
	depth := len(t.Splits)
	if err := modelfile.Within("levels in an oblivious tree", depth, maxObliviousDepth); err != nil {
		return err
	}
	if len(t.Leaves) != c.Outputs()<<depth {
		return modelfile.Damaged("tree %d has %d leaf values at depth %d", index, len(t.Leaves), depth)
	}
	return c.AddTree(0, 1, 2<<depth, func(id int) (assemble.Node, error) {
		if leaf := id - 1<<depth; leaf >= 0 {
			return c.leaf(t.Leaves[leaf*c.Outputs():][:c.Outputs()])
		}
		return c.split(t.Splits[depth-bits.Len(uint(id))], 2*id, 2*id+1)
	})
}

func (c *catboostImport) addNested(index int, root *catboostNode) error {
	nodes, firstChild := []*catboostNode{root}, []int(nil)
	for i := 0; i < len(nodes); i++ {
		firstChild = append(firstChild, len(nodes))
		if n := nodes[i]; n.Split != nil {
			if n.Left == nil || n.Right == nil {
				return modelfile.Damaged("a split in tree %d lacks a child", index)
			}
			nodes = append(nodes, n.Left, n.Right)
		}
	}
	return c.AddTree(0, 0, len(nodes), func(id int) (assemble.Node, error) {
		if nodes[id].Split == nil {
			return c.leaf(nodes[id].Leaf)
		}
		return c.split(*nodes[id].Split, firstChild[id], firstChild[id]+1)
	})
}

func (c *catboostImport) leaf(values []float64) (assemble.Node, error) {
	if len(values) != c.Outputs() {
		return assemble.Node{}, modelfile.Damaged("a leaf of tree %d has %d values for %d outputs", len(c.Trees), len(values), c.Outputs())
	}
	floats.Scale(c.scale, values)
	return assemble.Node{Leaf: slices.Clip(values)}, nil
}

func (c *catboostImport) split(s catboostSplit, left, right int) (assemble.Node, error) {
	if s.Type != "FloatFeature" {
		return assemble.Node{}, modelfile.Unsupported("CatBoost's split type %.40q", s.Type).Hint("train on numeric columns only")
	}
	feature, ok := c.numeric[s.Feature]
	if !ok {
		return assemble.Node{}, modelfile.Damaged("tree %d splits on feature %d of %d", len(c.Trees), s.Feature, len(c.Features))
	}
	border := float32(s.Border)
	return assemble.Node{Feature: feature.Column, Left: left, Right: right, Rule: assemble.Rule{
		Edges: []float64{modelfile.LastRoundingTo(border)},
		Left: func(x float64) bool {
			if math.IsNaN(x) {
				return !feature.HasNaNs || feature.NaNs != "AsTrue"
			}
			return float32(x) <= border
		},
	}}, nil
}
