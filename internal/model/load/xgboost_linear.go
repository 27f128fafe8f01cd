package load

import (
	"math"
	"slices"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
)

const linearBooster = "gblinear"

// addSlopes reads a linear booster. As in XGBoost, a missing cell adds nothing, and an offset replaces the base score but not the bias.
func (l *xgboostLearner) addSlopes(m *model.Model, missing float32, opts Options) error {
	weights, outputs := l.Booster.Model.Linear, m.Outputs()
	switch {
	case slices.Contains(l.FeatureTypes, "c"):
		return modelfile.Unsupported("XGBoost's gblinear on categories").Hint("train it on one-hot columns")
	case !math.IsNaN(float64(missing)) && missing != 0:
		return modelfile.Unsupported("XGBoost's gblinear with a missing value of its own").Hint("save its booster alone, and pass that value as --missing")
	case len(weights) != (len(m.Features)+1)*outputs:
		return modelfile.Damaged("it has %d weights for %d features and %d outputs", len(weights), len(m.Features), outputs)
	}
	for feature := range m.Features {
		slope := model.Slope{Feature: feature, Above: math.Inf(-1), UpTo: math.Inf(1)}
		for _, w := range weights[feature*outputs:][:outputs] {
			slope.Weights = append(slope.Weights, float64(w))
		}
		m.Slopes = append(m.Slopes, slope)
	}
	base := m.Base[0] // the file has one for each output, but XGBoost gives the first to all
	for o, bias := range weights[len(weights)-outputs:] {
		m.Intercept[o], m.Base[o] = base, base+float64(bias)
	}
	return opts.withoutRounds("XGBoost's gblinear")
}
