package load

import (
	"bytes"
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strings"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/model/load/internal/assemble"
)

// lightgbmZero is the magnitude up to which LightGBM reads an input as zero.
const lightgbmZero = float64(float32(1e-35))

// The bits of a split's decision_type.
const (
	lightgbmCategorical = 1
	lightgbmDefaultLeft = 2
	lightgbmMissingZero = 4
	lightgbmMissingNaN  = 8
)

var lightgbmLinks = map[string]model.Link{
	"binary":               {Name: model.LinkSigmoid, Task: model.Binary},
	"cross_entropy":        {Name: model.LinkSigmoid, Task: model.Binary},
	"multiclass":           {Name: model.LinkSoftmax, Task: model.MultiClass},
	"multiclassova":        {Name: model.LinkSigmoid, Task: model.MultiClass},
	"cross_entropy_lambda": {Name: model.LinkSoftplus},
	"poisson":              {Name: model.LinkExp},
	"gamma":                {Name: model.LinkExp},
	"tweedie":              {Name: model.LinkExp},
	"regression":           {Name: model.LinkIdentity},
	"regression_l1":        {Name: model.LinkIdentity},
	"huber":                {Name: model.LinkIdentity},
	"fair":                 {Name: model.LinkIdentity},
	"quantile":             {Name: model.LinkIdentity},
	"mape":                 {Name: model.LinkIdentity},
	"lambdarank":           {Name: model.LinkIdentity},
	"rank_xendcg":          {Name: model.LinkIdentity},
	"custom":               {Name: model.LinkIdentity},
}

func isLightGBM(text []byte) bool {
	return bytes.HasPrefix(text, []byte("tree")) && bytes.Contains(text[:min(len(text), 64)], []byte("version="))
}

// cutLightGBMTrailer parts the trees from what follows them, which shows that none was cut off.
// Early versions wrote neither "end of trees" nor the parameters, and may end with the last feature's importance.
func cutLightGBMTrailer(text string) (trees, trailer string, err error) {
	if trees, trailer, found := strings.Cut(text, "\nend of trees"); found {
		return trees, trailer, nil
	}
	for _, heading := range []string{"\nfeature importances:", "\nfeature_importances:"} {
		if trees, trailer, found := strings.Cut(text, heading); found {
			if lastLine := trailer[strings.LastIndex(trailer, "\n")+1:]; strings.Contains(lastLine, "=") && trailerLine(trailer, pandasLine) == "" {
				trailer += "\n" + pandasLine + "null"
			}
			return trees, trailer, nil
		}
	}
	return "", "", modelfile.Damaged("it stops before the line \"end of trees\"")
}

func readLightGBM(text string, opts Options) (*model.Model, error) {
	text, trailer, err := cutLightGBMTrailer(text)
	if err != nil {
		return nil, err
	}
	const treeMark = "\nTree="
	if err := modelfile.Within("trees", strings.Count(text, treeMark), modelfile.MaxTrees); err != nil {
		return nil, err
	}
	sections := strings.Split(text, treeMark)
	header, trees := keyValues(sections[0]), sections[1:]
	if !slices.Contains([]string{"v2", "v3", "v4"}, header["version"]) {
		return nil, modelfile.Unsupported("LightGBM's file version %.20q", header["version"]).Hint("save the model with LightGBM 4, or upgrade Hedgerow")
	}
	var p modelfile.NumberParser
	features, outputs := p.Int(header["max_feature_idx"])+1, p.Int(header["num_tree_per_iteration"])
	if p.Err != nil {
		return nil, modelfile.Damaged("in its header, %w", p.Err)
	}
	b, err := assemble.New(features, words(header["feature_names"]), outputs, opts.size())
	if err != nil {
		return nil, err
	}
	if sizes, ok := header["tree_sizes"]; len(trees)%outputs != 0 || ok && len(words(sizes)) != len(trees) {
		return nil, modelfile.Damaged("some of its trees are absent")
	}
	stored := len(trees) / outputs
	rounds, err := opts.rounds(stored, stored)
	if err != nil {
		return nil, err
	}
	objective := cmp.Or(header["objective"], "custom")
	if b.Link, err = lightgbmLink(objective); err != nil {
		return nil, err
	}
	if _, forest := header["average_output"]; forest && rounds > 0 {
		b.Link.Scale = cmp.Or(b.Link.Scale, 1) / float64(rounds)
	}
	b.Source = describe("LightGBM", words(objective)[0], rounds, stored)
	if err := bindPandasLabels(b.Features, words(header["feature_infos"]), trailer); err != nil {
		return nil, err
	}
	if b.Named && !recordsFrame(trailer) {
		countLightGBMCodes(b.Features, words(header["feature_infos"]))
	}
	for i, tree := range trees[:rounds*outputs] {
		if err := addLightGBMTree(b, keyValues(tree), i%outputs); err != nil {
			return nil, err
		}
	}
	return &b.Model, nil
}

// words splits at spaces only, since a feature's name may hold other white space.
// It stops one past the longest list that a header may hold.
func words(text string) (found []string) {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ' ' }) {
		if found = append(found, word); len(found) > modelfile.MaxTrees {
			break
		}
	}
	return found
}

// lightgbmKeys are the lines of a header or a tree that bear on a score.
var lightgbmKeys = words("version max_feature_idx num_tree_per_iteration feature_names feature_infos tree_sizes objective average_output " +
	"is_linear num_leaves leaf_value leaf_count split_feature threshold decision_type left_child right_child cat_boundaries cat_threshold")

func keyValues(section string) map[string]string {
	values := make(map[string]string, 24)
	for line := range strings.Lines(section) {
		key, value, _ := strings.Cut(strings.Trim(line, " \t\r\n"), "=")
		if slices.Contains(lightgbmKeys, key) {
			values[key] = value
		}
	}
	return values
}

func lightgbmLink(objective string) (model.Link, error) {
	tokens := words(objective)
	link, ok := lightgbmLinks[tokens[0]]
	if !ok {
		return link, unknownObjective("LightGBM", tokens[0])
	}
	for _, token := range tokens[1:] {
		if slope, ok := strings.CutPrefix(token, "sigmoid:"); ok {
			var p modelfile.NumberParser
			if link.Scale = p.Float(slope); p.Err != nil || link.Scale <= 0 {
				return link, modelfile.Damaged("its sigmoid is %.20q", slope)
			}
		}
		if token == "sqrt" && link.Name == model.LinkIdentity {
			link.Name = model.LinkSignedSquare
		}
	}
	return link, nil
}

func unknownObjective(library, name string) error {
	return modelfile.Unsupported("%s's objective %.60q", library, name).
		Hint("train with an objective that docs/models.md lists, or upgrade Hedgerow")
}

func addLightGBMTree(b *assemble.Builder, fields map[string]string, output int) error {
	if cmp.Or(fields["is_linear"], "0") != "0" {
		return modelfile.Unsupported("LightGBM's linear_tree, which puts a linear model in each leaf,").Hint("train with linear_tree=False")
	}
	var p modelfile.NumberParser
	var (
		splits     = p.Int(fields["num_leaves"]) - 1
		leaves     = modelfile.ParseList(fields["leaf_value"], p.Float)
		counts     = modelfile.ParseList(fields["leaf_count"], p.Float)
		features   = modelfile.ParseList(fields["split_feature"], p.Int)
		thresholds = modelfile.ParseList(fields["threshold"], p.Float)
		decisions  = modelfile.ParseList(fields["decision_type"], p.Int)
		lefts      = modelfile.ParseList(fields["left_child"], p.Int)
		rights     = modelfile.ParseList(fields["right_child"], p.Int)
		bounds     = modelfile.ParseList(fields["cat_boundaries"], p.Int)
		bitsets    = modelfile.ParseList(fields["cat_threshold"], p.Int)
	)
	if p.Err != nil {
		return modelfile.Damaged("in tree %d, %w", len(b.Trees), p.Err)
	}
	if !modelfile.AllEqual(splits, len(leaves)-1, len(features), len(thresholds), len(decisions), len(lefts), len(rights)) {
		return modelfile.Damaged("the lists of tree %d do not fit its number of leaves", len(b.Trees))
	}
	if !modelfile.ValidBounds(bounds, len(bitsets)) {
		return modelfile.Damaged("the category sets of tree %d are out of range", len(b.Trees))
	}
	number := func(child int) int { // leaves follow the splits
		switch {
		case child < 0:
			return splits + ^child
		case child < splits:
			return child
		}
		return -1
	}
	taken := make([]bool, max(len(bounds)-1, 0))
	return b.AddTree(output, 0, splits+len(leaves), func(id int) (assemble.Node, error) {
		if id >= splits {
			return assemble.Node{Leaf: leaves[id-splits:][:1:1], Cover: assemble.CoverAt(counts, id-splits)}, nil
		}
		n := assemble.Node{Feature: features[id], Left: number(lefts[id]), Right: number(rights[id])}
		if decisions[id]&lightgbmCategorical == 0 {
			n.Rule = lightgbmThreshold(thresholds[id], decisions[id])
			return n, nil
		}
		set := int(thresholds[id])
		if set < 0 || set >= len(taken) || taken[set] {
			return n, modelfile.Damaged("a split in tree %d has no category set of its own", len(b.Trees))
		}
		taken[set] = true
		n.Rule = lightgbmCategories(bitsets[bounds[set]:bounds[set+1]])
		return n, nil
	})
}

func lightgbmThreshold(threshold float64, decision int) assemble.Rule {
	missing := decision & (lightgbmMissingZero | lightgbmMissingNaN)
	return assemble.Rule{
		Edges: []float64{threshold, assemble.Before(-lightgbmZero), lightgbmZero},
		Left: func(x float64) bool {
			if math.Abs(x) <= lightgbmZero || math.IsNaN(x) && missing != lightgbmMissingNaN {
				x = 0
			}
			if math.IsNaN(x) || x == 0 && missing == lightgbmMissingZero {
				return decision&lightgbmDefaultLeft != 0
			}
			return x <= threshold
		},
	}
}

// lightgbmCategories sends a value left if it truncates to a code in a bitset of 32-bit words.
func lightgbmCategories(bitset []int) assemble.Rule {
	edges := []float64{-1}
	var carry uint32
	for i, word := range bitset {
		// A bit of changes is set where a code differs from the one before it.
		for changes := uint32(word) ^ (uint32(word)<<1 | carry); changes != 0; changes &= changes - 1 {
			edges = append(edges, assemble.Before(float64(32*i+bits.TrailingZeros32(changes))))
		}
		carry = uint32(word) >> 31
	}
	edges = append(edges, assemble.Before(float64(32*len(bitset))))
	return assemble.Rule{Edges: edges, Left: func(x float64) bool {
		return x > -1 && math.Trunc(x) < float64(32*len(bitset)) && bitset[int(x)/32]>>(int(x)%32)&1 == 1
	}}
}
