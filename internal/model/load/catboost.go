package load

import (
	"cmp"
	"encoding/json"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/floats"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/model/load/internal/assemble"
)

// maxObliviousDepth is CatBoost's own limit. Such a tree expands to 2^depth - 1 splits.
const maxObliviousDepth = 16

// A catboostFile is what CatBoost's JSON holds. A .cbm file is read into the same, but for its trees.
type catboostFile struct {
	Features     *catboostFeatures             `json:"features_info"`
	Info         catboostInfo                  `json:"model_info"`
	Oblivious    json.RawMessage               `json:"oblivious_trees"`
	Nested       json.RawMessage               `json:"trees"`
	Tables       json.RawMessage               `json:"ctr_data"`
	ScaleAndBias libraryList[numbers[float64]] `json:"scale_and_bias"`
	tables       []*counterTable
}

type catboostFeatures struct {
	Numeric     libraryList[catboostFeature] `json:"float_features"`
	Categorical libraryList[catboostFeature] `json:"categorical_features"`
	Counters    libraryList[catboostCounter] `json:"ctrs"`
	Text        []struct{}                   `json:"text_features"`
	Embedding   []struct{}                   `json:"embedding_features"`
	// Listed has the categories of the table that the model was saved with, if any.
	Listed []struct {
		Hash uint32 `json:"hash"`
	} `json:"cat_features_hash"`
}

type catboostFeature struct {
	Name   string `json:"feature_id"`
	Index  int    `json:"feature_index"` // among the numeric, or the categorical, columns of training
	Column int    `json:"flat_feature_index"`

	HasNaNs bool             `json:"has_nans"`
	NaNs    string           `json:"nan_value_treatment"`
	Borders numbers[float32] `json:"borders"`
	// OneHot lists the hashes that one-hot splits test for.
	OneHot numbers[int] `json:"values"`
}

type catboostOblivious struct {
	Splits libraryList[catboostSplit] `json:"splits"`
	Leaves numbers[float64]           `json:"leaf_values"`
	Covers numbers[float64]           `json:"leaf_weights"`
}

type catboostNode struct {
	Split *catboostSplit   `json:"split"`
	Left  *catboostNode    `json:"left"`
	Right *catboostNode    `json:"right"`
	Leaf  numbers[float64] `json:"value"`
	Cover float64          `json:"weight"`
}

// catboostImport builds a model whose leaves are multiplied by scale.
type catboostImport struct {
	*assemble.Builder
	catboostCategories
	numeric, categorical map[int]catboostFeature // by Index, with Column as the model's feature
	scale                float64
	tests                []testRun
	made                 map[catboostSplit]madeSplit
}

func (f *catboostFile) read(opts Options) (m *model.Model, err error) {
	if err := f.Info.Params.Counters.checkJSON(); err != nil {
		return nil, err
	}
	if f.tables, err = jsonTables(f.Tables); err != nil {
		return nil, err
	}
	return f.build(opts, func(c *catboostImport) (int, error) {
		if f.Oblivious != nil {
			return eachJSON(f.Oblivious, c.addOblivious)
		}
		return eachJSON(f.Nested, c.addNested)
	})
}

func (f *catboostFile) build(opts Options, addTrees func(*catboostImport) (count int, err error)) (*model.Model, error) {
	c, err := f.start(opts)
	if err != nil {
		return nil, err
	}
	stored, err := addTrees(c)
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
	const remedy = "encode those columns as numbers and train without %s; if it ignores them, save it as JSON"
	switch {
	case len(f.Features.Text) > 0:
		return nil, modelfile.Unsupported("CatBoost's text_features").Hint(remedy, "text_features")
	case len(f.Features.Embedding) > 0:
		return nil, modelfile.Unsupported("CatBoost's embedding_features").Hint(remedy, "embedding_features")
	case len(f.ScaleAndBias) != 2 || len(f.ScaleAndBias[0]) != 1:
		return nil, modelfile.Unsupported("a CatBoost file without scale_and_bias").Hint("load it in CatBoost 1 and save it with %s", saveCatBoost)
	}
	names, err := f.Features.place()
	if err != nil {
		return nil, err
	}
	bias := f.ScaleAndBias[1]
	b, err := assemble.New(len(names), names, len(bias), opts.size())
	if err != nil {
		return nil, err
	}
	b.Float32, b.Base = true, bias
	if b.Link, err = f.Info.link(len(bias)); err != nil {
		return nil, err
	}
	c := &catboostImport{
		Builder: b, catboostCategories: newCatboostCategories(), numeric: byIndex(f.Features.Numeric), categorical: byIndex(f.Features.Categorical),
		scale: f.ScaleAndBias[0][0], tests: numberTests(f.Features), made: map[catboostSplit]madeSplit{},
	}
	if len(c.numeric) < len(f.Features.Numeric) || len(c.categorical) < len(f.Features.Categorical) {
		return nil, modelfile.Damaged("two of its features have one index")
	}
	return c, c.readCategories(f)
}

// place makes each Column the model's own feature, and returns their names. drop_unused_features leaves gaps.
// With names the gaps are dropped. Without, columns bind by position, so each gap stays as an unused feature.
func (f *catboostFeatures) place() (names []string, err error) {
	var stored []*catboostFeature
	for _, list := range [][]catboostFeature{f.Numeric, f.Categorical} {
		for i := range list {
			stored = append(stored, &list[i])
		}
	}
	slices.SortFunc(stored, func(a, b *catboostFeature) int { return cmp.Compare(a.Column, b.Column) })
	named := !slices.ContainsFunc(stored, func(f *catboostFeature) bool { return f.Name == "" })
	last := -1
	for i, feature := range stored {
		if feature.Column <= last {
			return nil, modelfile.Damaged("its feature %d is out of order", i)
		}
		last = feature.Column
		if !named {
			if err := modelfile.Within("features", last, modelfile.MaxFeatures); err != nil {
				return nil, err
			}
			names = append(names, make([]string, last-len(names))...)
		}
		feature.Column, names = len(names), append(names, feature.Name)
	}
	return names, nil
}

func byIndex(features []catboostFeature) map[int]catboostFeature {
	found := make(map[int]catboostFeature, len(features))
	for _, feature := range features {
		found[feature.Index] = feature
	}
	return found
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
			return c.leaf(t.Leaves[leaf*c.Outputs():][:c.Outputs()], assemble.CoverAt(t.Covers, leaf))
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
			return c.leaf(nodes[id].Leaf, nodes[id].Cover)
		}
		return c.split(*nodes[id].Split, firstChild[id], firstChild[id]+1)
	})
}

func (c *catboostImport) leaf(values []float64, cover float64) (assemble.Node, error) {
	if len(values) != c.Outputs() {
		return assemble.Node{}, modelfile.Damaged("a leaf of tree %d has %d values for %d outputs", len(c.Trees), len(values), c.Outputs())
	}
	floats.Scale(c.scale, values)
	return assemble.Node{Leaf: slices.Clip(values), Cover: cover}, nil
}
