package load

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/model/load/internal/assemble"
)

// absentClassGap is how far below the winning raw score a class stays if no training row had it.
// CatBoost gives it minus infinity, which cannot be encrypted. Its probability is below 10⁻¹⁷.
const absentClassGap = 40

type catboostInfo struct {
	Params struct {
		Loss     catboostLoss   `json:"loss_function"`
		Counters counterOptions `json:"cat_feature_params"`
	} `json:"params"`
	// SummedLoss is the loss that the parts of a sum of models share, as JSON within a string.
	SummedLoss string `json:"loss_function"`
	Classes    *struct {
		Names libraryList[label] `json:"class_names"`
		// Trained lists the classes that have an output, as positions in Names if there are any.
		Trained libraryList[label] `json:"class_to_label"`
		Count   int                `json:"classes_count"`
	} `json:"class_params"`
	Threshold numbers[float64] `json:"binclass_probability_threshold"`
}

type catboostLoss struct {
	Type string `json:"type"`
}

var catboostLinks = map[string]model.Link{
	"Logloss":             {Name: model.LinkSigmoid, Task: model.Binary},
	"CrossEntropy":        {Name: model.LinkSigmoid, Task: model.Binary},
	"Focal":               {Name: model.LinkSigmoid, Task: model.Binary},
	"MultiClass":          {Name: model.LinkSoftmax, Task: model.MultiClass},
	"MultiClassOneVsAll":  {Name: model.LinkSigmoid, Task: model.MultiClass},
	"MultiLogloss":        {Name: model.LinkSigmoid},
	"MultiCrossEntropy":   {Name: model.LinkSigmoid},
	"Poisson":             {Name: model.LinkExp},
	"Tweedie":             {Name: model.LinkExp},
	"RMSEWithUncertainty": {Name: model.LinkMeanVariance},
}

// catboostPlainLosses predict their raw score.
var catboostPlainLosses = []string{
	"RMSE", "RMSPE", "MAE", "MAPE", "Quantile", "MultiQuantile", "Expectile", "Huber", "Lq", "LogCosh", "LogLinQuantile",
	"MultiRMSE", "MultiRMSEWithMissingValues", "Cox", "SurvivalAft",
	"YetiRank", "YetiRankPairwise", "PairLogit", "PairLogitPairwise", "QueryRMSE", "QuerySoftMax",
	"QueryCrossEntropy", "GroupQuantile", "LambdaMart", "StochasticFilter", "StochasticRank",
}

// loss returns the loss that settles the link, or "". A sum of classifiers gives
// probabilities, but CatBoost gives a sum of regressors raw whatever its loss.
func (info *catboostInfo) loss() string {
	var summed catboostLoss
	if info.Params.Loss.Type == "" && json.Unmarshal([]byte(info.SummedLoss), &summed) == nil {
		if link := catboostLinks[summed.Type].Name; link == model.LinkSigmoid || link == model.LinkSoftmax {
			return summed.Type
		}
	}
	return info.Params.Loss.Type
}

func (info *catboostInfo) link(outputs int) (model.Link, error) {
	loss := info.loss()
	link, known := catboostLinks[loss]
	unstated := loss == "" || loss == "PythonUserDefinedPerObject" || loss == "PythonUserDefinedMultiTarget"
	switch {
	case known:
	case slices.Contains(catboostPlainLosses, loss), unstated && info.Classes == nil:
		link.Name = model.LinkIdentity
	case unstated && outputs == 1: // two classes always take the sigmoid
		link = model.Link{Name: model.LinkSigmoid, Task: model.Binary}
	case unstated:
		return link, modelfile.Unsupported("a CatBoost model of several classes with a custom loss, or summed from different losses,").
			Hint("train each part with MultiClass, or each with MultiClassOneVsAll")
	default:
		return link, unknownObjective("CatBoost", loss)
	}
	if link.Task == model.Binary && len(info.Threshold) == 1 {
		link.Cut = math.Log(info.Threshold[0] / (1 - info.Threshold[0]))
	}
	return link, nil
}

// nameClasses labels a finished classifier, and gives an output to each class that was declared but never trained.
func (info *catboostInfo) nameClasses(b *assemble.Builder) error {
	classes := info.Classes
	if classes == nil || b.Link.Task == "" {
		return nil
	}
	b.Link.Classes = spell(classes.Names)
	declared := max(classes.Count, len(classes.Names))
	if b.Link.Task == model.Binary || declared <= b.Outputs() {
		if b.Link.Classes == nil {
			b.Link.Classes = spell(classes.Trained)
		}
		return nil
	}
	if err := modelfile.CheckShape(len(b.Features), declared); err != nil {
		return err
	}
	places := make([]int, len(classes.Trained))
	for i, class := range classes.Trained {
		place, err := strconv.Atoi(string(class))
		if err != nil || place < 0 || place >= declared || slices.Contains(places[:i], place) {
			return modelfile.Damaged("its class_to_label does not fit its %d classes", declared)
		}
		places[i] = place
	}
	if len(places) != b.Outputs() {
		return modelfile.Damaged("it lists %d classes for %d outputs", len(places), b.Outputs())
	}
	return spreadOutputs(b, places, declared)
}

// spreadOutputs moves each output to its place among more, and makes the others constants that never win.
// Every leaf must hold all the outputs.
func spreadOutputs(b *assemble.Builder, places []int, outputs int) error {
	spread := func(values []float64, elsewhere float64) []float64 {
		wide := slices.Repeat([]float64{elsewhere}, outputs)
		for i, v := range values {
			wide[places[i]] = v
		}
		return wide
	}
	lowest := slices.Clone(b.Base)
	for _, t := range b.Trees {
		if err := b.Size.AddNumbers(len(t.Leaves) * (outputs - len(places))); err != nil {
			return err
		}
		least := slices.Clone(t.Leaves[0])
		for i, leaf := range t.Leaves {
			for o, v := range leaf {
				least[o] = min(least[o], v)
			}
			t.Leaves[i] = spread(leaf, 0)
		}
		floats.Add(lowest, least)
	}
	b.Base = spread(b.Base, math.Floor(min(slices.Max(lowest), 0))-absentClassGap)
	return nil
}
