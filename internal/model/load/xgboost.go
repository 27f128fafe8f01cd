package load

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/model/load/internal/assemble"
)

type xgboostFile struct {
	Version []int           `json:"version"`
	Learner *xgboostLearner `json:"learner"`
}

type xgboostLearner struct {
	Attributes struct {
		BestIteration *int   `json:"best_iteration,string"`
		ScikitLearn   string `json:"scikit_learn"`
		Labels        string `json:"pandas_categorical"` // set by the user
	} `json:"attributes"`
	FeatureNames libraryList[string] `json:"feature_names"`
	FeatureTypes libraryList[string] `json:"feature_types"`
	Booster      xgboostBooster      `json:"gradient_booster"`
	Param        struct {
		BaseScore numbers[float32] `json:"base_score"`
		Estimated numbers[int]     `json:"boost_from_average"`
		Classes   int              `json:"num_class,string"`
		Features  int              `json:"num_feature,string"`
		Targets   int              `json:"num_target,string"`
	} `json:"learner_model_param"`
	Objective struct {
		Name string `json:"name"`
	} `json:"objective"`
}

// An xgboostBooster keeps its DART weights in one of three places, by version.
type xgboostBooster struct {
	Name    string           `json:"name"`
	Inner   *xgboostBooster  `json:"gbtree"`
	Weights numbers[float32] `json:"weight_drop"`
	Model   xgboostForest    `json:"model"`
}

type xgboostForest struct {
	Param struct {
		Parallel int `json:"num_parallel_tree,string"`
	} `json:"gbtree_model_param"`
	Trees       json.RawMessage  `json:"trees"`
	Outputs     numbers[int]     `json:"tree_info"`
	RoundStarts numbers[int]     `json:"iteration_indptr"`
	Weights     numbers[float32] `json:"weight_drop"`
	// Linear is all that gblinear has: the weights by feature and then by output, and last the outputs' biases.
	Linear     numbers[float32] `json:"weights"`
	Rounds     int              `json:"boosted_rounds"`
	Categories struct {
		Features libraryList[xgboostLabels] `json:"enc"`
	} `json:"cats"`
}

// xgboostLabels are integers or, given offsets, the bytes of strings.
type xgboostLabels struct {
	Offsets numbers[int] `json:"offsets"`
	Values  numbers[int] `json:"values"`
	Type    int          `json:"type"`
}

// xgboostUnsignedBits gives the widths of the label types that UBJSON stores as if signed.
var xgboostUnsignedBits = map[int]int{12: 16, 14: 32, 16: 64}

var xgboostLinks = map[string]model.Link{
	"binary:logistic":      {Name: model.LinkSigmoid, Task: model.Binary},
	"binary:logitraw":      {Name: model.LinkIdentity, Task: model.Binary, Cut: 0.5}, // XGBClassifier takes the margin for a probability
	"binary:hinge":         {Name: model.LinkHeaviside, Task: model.Binary},
	"multi:softprob":       {Name: model.LinkSoftmax, Task: model.MultiClass},
	"multi:softmax":        {Name: model.LinkSoftmax, Task: model.MultiClass},
	"reg:logistic":         {Name: model.LinkSigmoid},
	"count:poisson":        {Name: model.LinkExp},
	"reg:gamma":            {Name: model.LinkExp},
	"reg:tweedie":          {Name: model.LinkExp},
	"survival:cox":         {Name: model.LinkExp},
	"survival:aft":         {Name: model.LinkExp},
	"reg:expectileerror":   {Name: model.LinkExpectiles},
	"reg:quantileerror":    {Name: model.LinkSorted},
	"reg:squarederror":     {Name: model.LinkIdentity},
	"reg:linear":           {Name: model.LinkIdentity},
	"reg:squaredlogerror":  {Name: model.LinkIdentity},
	"reg:pseudohubererror": {Name: model.LinkIdentity},
	"reg:absoluteerror":    {Name: model.LinkIdentity},
	"rank:pairwise":        {Name: model.LinkIdentity},
	"rank:ndcg":            {Name: model.LinkIdentity},
	"rank:map":             {Name: model.LinkIdentity},
}

func (f *xgboostFile) since(major, minor int) bool {
	return slices.Compare(f.Version, []int{major, minor}) >= 0
}

func (f *xgboostFile) read(opts Options) (*model.Model, error) {
	learner := f.Learner
	forest, err := learner.Booster.forest()
	if err != nil {
		return nil, err
	}
	if len(f.Version) < 2 || f.since(4, 0) {
		return nil, modelfile.Unsupported("XGBoost's version %.20s", fmt.Sprint(f.Version)).Hint("save the model with XGBoost 1.7 to 3, or upgrade Hedgerow")
	}
	b, err := assemble.New(learner.Param.Features, learner.FeatureNames, max(learner.Param.Classes, learner.Param.Targets, 1), opts.size())
	if err != nil {
		return nil, err
	}
	b.Float32 = true
	if err := f.setObjective(&b.Model, max(len(forest.Outputs), forest.Rounds)); err != nil {
		return nil, err
	}
	if err := f.setLabels(b.Features, forest.Categories.Features); err != nil {
		return nil, err
	}
	missing, err := learner.missingMarker()
	if err != nil {
		return nil, err
	}
	if learner.Booster.Name == linearBooster {
		b.Source = fmt.Sprintf("XGBoost %d.%d, %s, %s", f.Version[0], f.Version[1], linearBooster, learner.Objective.Name)
		return &b.Model, learner.addSlopes(&b.Model, missing, opts)
	}

	starts, err := forest.roundStarts(b.Outputs())
	if err != nil {
		return nil, err
	}
	stored := len(starts) - 1
	best := stored
	if last := learner.Attributes.BestIteration; last != nil && *last >= 0 && *last < stored {
		best = *last + 1
	}
	rounds, err := opts.rounds(stored, best)
	if err != nil {
		return nil, err
	}
	if rounds < stored && forest.Param.Parallel == 0 {
		return nil, modelfile.Unsupported("stopping early in a file from before XGBoost 1.6").Hint("%s", resaveXGBoost)
	}
	if opts.Trees == 0 && rounds < stored {
		b.EarlyStop = &model.EarlyStop{Rounds: rounds, Stored: stored}
	}
	b.Source = describe(fmt.Sprintf("XGBoost %d.%d", f.Version[0], f.Version[1]), learner.Objective.Name, rounds, stored)

	count, err := eachJSON(forest.Trees, func(i int, tree *xgboostTree) error {
		if i >= starts[rounds] {
			return nil
		}
		weight := float32(1)
		if len(forest.Weights) > 0 {
			weight = forest.Weights[i]
		}
		return tree.addTo(b, forest.Outputs[i], weight, missing)
	})
	if err == nil && count != len(forest.Outputs) {
		err = modelfile.Damaged("it holds %d of %d trees", count, len(forest.Outputs))
	}
	f.countCodes(&b.Model)
	return &b.Model, err
}

// countCodes marks the category columns of a frame whose labels the file has lost. Only a frame's
// own types give a column "c" with no "q" beside it, and then the codes count from 0.
func (f *xgboostFile) countCodes(m *model.Model) {
	types := f.Learner.FeatureTypes
	labelled := slices.ContainsFunc(m.Features, func(f model.Feature) bool { return len(f.Labels) > 0 })
	if labelled || !m.Named || len(types) != len(m.Features) || slices.Contains(types, "q") || f.Learner.Attributes.Labels != "" {
		return
	}
	for _, t := range m.Trees {
		for _, s := range t.Splits {
			// The last cut of a set lies just under the code after its highest.
			if codes := math.Ceil(s.Cuts[len(s.Cuts)-1]); types[s.Feature] == "c" && codes <= xgboostMaxCode {
				m.Features[s.Feature].Codes = max(m.Features[s.Feature].Codes, int(codes))
			}
		}
	}
}

func (g *xgboostBooster) forest() (*xgboostForest, error) {
	forest := &g.Model
	if g.Inner != nil {
		forest = &g.Inner.Model
	}
	if len(g.Weights) > 0 {
		forest.Weights = g.Weights
	}
	switch {
	case g.Name == linearBooster && forest.Linear != nil:
	case g.Name != "gbtree" && g.Name != "dart" && g.Name != linearBooster:
		return nil, modelfile.Unsupported("XGBoost's booster %.40q", g.Name).Hint(`train with booster="gbtree"`)
	case forest.Trees == nil:
		return nil, wrongFile("an XGBoost configuration, which has no trees", resaveXGBoost)
	case (g.Name == "dart" || len(forest.Weights) > 0) && len(forest.Weights) != len(forest.Outputs):
		return nil, modelfile.Damaged("it has %d DART weights for %d trees", len(forest.Weights), len(forest.Outputs))
	}
	return forest, modelfile.Within("trees", len(forest.Outputs), modelfile.MaxTrees)
}

// roundStarts returns the index of each round's first tree, and then the number of trees.
func (f *xgboostForest) roundStarts(outputs int) ([]int, error) {
	starts := f.RoundStarts
	if len(starts) == 0 { // before XGBoost 2, all rounds were one size
		for at := 0; at <= len(f.Outputs); at += outputs * min(max(f.Param.Parallel, 1), modelfile.MaxTrees) {
			starts = append(starts, at)
		}
	}
	if starts[0] != 0 || !slices.IsSorted(starts) || starts[len(starts)-1] != len(f.Outputs) {
		return nil, modelfile.Damaged("its rounds do not add up to its %d trees", len(f.Outputs))
	}
	return starts, nil
}

// missingMarker returns the value that counts as missing. Only the scikit-learn
// interface of XGBoost 1 saves one.
func (l *xgboostLearner) missingMarker() (float32, error) {
	var saved struct {
		Missing numbers[float32] `json:"missing"`
	}
	err := decodeJSON([]byte(cmp.Or(l.Attributes.ScikitLearn, "{}")), &saved)
	return append(saved.Missing, float32(math.NaN()))[0], err
}

// setObjective sets the link, and the base: XGBoost stores most base scores after their link.
func (f *xgboostFile) setObjective(m *model.Model, trees int) error {
	link, ok := xgboostLinks[f.Learner.Objective.Name]
	if !ok {
		return unknownObjective("XGBoost", f.Learner.Objective.Name)
	}
	if link.Task == model.Binary && m.Outputs() > 1 { // several labels at once
		link.Task, link.Cut = "", 0
	}
	if link.Name == model.LinkSorted && !f.since(3, 4) {
		link.Name = model.LinkIdentity
	}
	m.Link = link

	scores := f.Learner.Param.BaseScore
	if len(scores) == 1 {
		scores = slices.Repeat(scores, m.Outputs())
	}
	if len(scores) != m.Outputs() {
		return modelfile.Damaged("it has %d base scores for %d outputs", len(scores), m.Outputs())
	}
	// Until a first round has estimated the base score, XGBoost 3.4 takes it for a margin. Up to 3.0 it never does.
	unfitted := trees == 0 && slices.Contains(f.Learner.Param.Estimated, 1) && f.since(3, 1)
	if unfitted && !f.since(3, 4) && link.Name != model.LinkIdentity {
		return modelfile.Unsupported("a model of no boosting rounds from XGBoost 3.1 to 3.3").Hint("train at least one round, or set base_score")
	}
	for i, score := range scores {
		margin := float64(score)
		switch {
		case unfitted:
		case link.Name == model.LinkSigmoid:
			if f.since(3, 2) {
				score = min(max(score, 1e-6), 1-1e-6)
			}
			margin = -math.Log(float64(1/score - 1))
		case link.Name == model.LinkExp:
			margin = math.Log(margin)
		case link.Name == model.LinkExpectiles && i > 0:
			gap := float64(max(score-scores[i-1]-model.ExpectileGap, model.ExpectileGap))
			margin = gap + math.Log(-math.Expm1(-gap))
		}
		m.Base[i] = float64(float32(margin))
	}
	m.Intercept = slices.Clone(m.Base)
	return nil
}

func (f *xgboostFile) setLabels(features []model.Feature, stored []xgboostLabels) error {
	if named := f.Learner.Attributes.Labels; named != "" && len(stored) == 0 { // also if a later release has saved the file again
		return bindByName(features, named)
	}
	if len(stored) != 0 && len(stored) != len(features) {
		return modelfile.Damaged("it has category labels for %d of %d features", len(stored), len(features))
	}
	count := 0
	for i, labels := range stored {
		count += cmp.Or(len(labels.Offsets), len(labels.Values)+1) - 1
		if err := modelfile.Within("category labels", count, modelfile.MaxLabels); err != nil {
			return err
		}
		feature := &features[i]
		feature.RefuseUnseen = len(labels.Values) > 0
		if len(labels.Offsets) == 0 {
			for _, v := range labels.Values {
				text := strconv.Itoa(v)
				if bits, unsigned := xgboostUnsignedBits[labels.Type]; unsigned {
					text = strconv.FormatUint(uint64(v)&(1<<bits-1), 10)
				}
				feature.Labels = append(feature.Labels, text)
			}
			continue
		}
		text := make([]byte, len(labels.Values))
		for j, v := range labels.Values {
			text[j] = byte(v)
			if text[j] >= utf8.RuneSelf && !f.since(3, 4) {
				return modelfile.Unsupported("a label of %.80q that is not ASCII, which XGBoost before 3.4 may save wrongly,", feature.Name).
					Hint("train with XGBoost 3.4 or later, or with ASCII labels")
			}
		}
		if !modelfile.ValidBounds(labels.Offsets, len(text)) {
			return modelfile.Damaged("the labels of %.80q are out of range", feature.Name)
		}
		for j, end := range labels.Offsets[1:] {
			feature.Labels = append(feature.Labels, string(text[labels.Offsets[j]:end]))
		}
	}
	return nil
}
