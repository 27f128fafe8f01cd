package model

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"hedgerow/internal/problem"
)

// A Link turns raw scores into the library's default prediction, one value per
// raw score. It is applied after decryption. The zero Link changes nothing.
type Link struct {
	Name string `json:"name"`
	// Scale multiplies the raw scores first. Zero stands for one.
	Scale float64 `json:"scale,omitempty"`
	Task  Task    `json:"task,omitempty"`
	// Classes holds a classifier's labels if its file stores any. Otherwise they are 0, 1, ...
	Classes []string `json:"classes,omitempty"`
	// Cut is the raw score above which a binary model picks its second class.
	Cut float64 `json:"cut,omitempty"`
}

// A Task tells classifiers from other models, for which it is empty.
type Task string

// The tasks of classifiers.
const (
	Binary     Task = "binary"     // one output, for the second class
	MultiClass Task = "multiclass" // one output per class
)

// The names of links.
const (
	identity     = "identity"
	sigmoid      = "sigmoid"
	exponential  = "exp"
	softplus     = "softplus"
	signedSquare = "signed_square"
	step         = "step"
	probit       = "probit"
	softmax      = "softmax"
	logSoftmax   = "log_softmax"
	sorted       = "sorted"
	expectiles   = "expectiles"
	meanVariance = "mean_variance"
)

// expectileGap is the least distance that XGBoost keeps between two expectiles.
const expectileGap = 1e-6

var links = map[string]func(scores []float64){
	identity:     func([]float64) {},
	sigmoid:      each(func(m float64) float64 { return 1 / (1 + math.Exp(-m)) }),
	exponential:  each(math.Exp),
	softplus:     each(logOnePlusExp),
	signedSquare: each(func(m float64) float64 { return m * math.Abs(m) }),
	step:         each(func(m float64) float64 { return float64(bit(m > 0)) }),
	probit:       each(approximateProbit),
	sorted:       slices.Sort[[]float64],
	softmax: func(scores []float64) {
		total := floats.LogSumExp(scores)
		for i, m := range scores {
			scores[i] = math.Exp(m - total)
		}
	},
	logSoftmax: func(scores []float64) { floats.AddConst(-floats.LogSumExp(scores), scores) },
	expectiles: func(scores []float64) {
		for i := 1; i < len(scores); i++ {
			scores[i] = scores[i-1] + logOnePlusExp(scores[i]) + expectileGap
		}
	},
	meanVariance: func(scores []float64) {
		last := len(scores) - 1
		scores[last] = math.Exp(2 * scores[last])
	},
}

// Apply writes the predictions for one row's raw scores to out, which may be raw itself.
func (l Link) Apply(raw, out []float64) {
	out = out[:len(raw)]
	floats.ScaleTo(out, cmp.Or(l.Scale, 1), raw)
	links[cmp.Or(l.Name, identity)](out)
}

// Class returns the label that a classifier predicts from one row's raw scores,
// and "" for any other model.
func (l Link) Class(raw []float64) string {
	var class int
	switch l.Task {
	case Binary:
		class = bit(raw[0] > l.Cut)
	case MultiClass:
		class = floats.MaxIdx(raw)
	default:
		return ""
	}
	if len(l.Classes) == 0 {
		return strconv.Itoa(class)
	}
	return l.Classes[class]
}

// Validate checks that a link from a file can be used on rows of so many raw scores.
func (l Link) Validate(outputs int) error {
	if links[cmp.Or(l.Name, identity)] == nil {
		return problem.New(problem.Unsupported, "the link %.40q is unknown", l.Name).Hint("use the latest Hedgerow on both sides")
	}
	classes, fits := 0, l.Task == ""
	switch l.Task {
	case Binary:
		classes, fits = 2, outputs == 1
	case MultiClass:
		classes, fits = outputs, true
	}
	switch {
	case outputs < 1 || !fits:
		return damaged("the task %.40q cannot have %d outputs", l.Task, outputs)
	case len(l.Classes) != 0 && len(l.Classes) != classes:
		return damaged("%d labels name %d classes", len(l.Classes), classes)
	case slices.ContainsFunc(l.Classes, func(class string) bool { return len(class) > maxClassBytes }):
		return within("bytes in the label of a class", maxClassBytes+1, maxClassBytes)
	case l.Scale < 0 || !finite(l.Scale, l.Cut):
		return damaged("the link's scale or cut is out of range")
	}
	return within("outputs", outputs, maxOutputs)
}

func each(f func(float64) float64) func([]float64) {
	return func(scores []float64) {
		for i, m := range scores {
			scores[i] = f(m)
		}
	}
}

func logOnePlusExp(m float64) float64 { return max(m, 0) + math.Log1p(math.Exp(-math.Abs(m))) }

// approximateProbit uses Winitzki's inverse error function, as ONNX Runtime does.
// The exact one differs in the third digit.
func approximateProbit(p float64) float64 {
	const a = 0.147
	x := 2*p - 1
	log := math.Log((1 - x) * (1 + x))
	v := 2/(math.Pi*a) + log/2
	return math.Copysign(math.Sqrt2*math.Sqrt(math.Sqrt(v*v-log/a)-v), x)
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}
