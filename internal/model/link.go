package model

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/problem"
)

// A Link turns raw scores into the library's default prediction. It is applied after
// decryption, so the data owner sees it. The zero Link changes nothing.
type Link struct {
	Name string `json:"name"`
	// Scale multiplies the raw scores first. Zero stands for one.
	Scale float64 `json:"scale,omitempty"`
	Task  Task    `json:"task,omitempty"`
	// Classes holds a classifier's labels if its file stores any. Otherwise they are 0, 1, ...
	Classes []string `json:"classes,omitempty"`
	// Cut is the raw score above which a binary model picks its second class. With Steps, it is the written score.
	Cut float64 `json:"cut,omitempty"`
	// Steps and Scores are set if Name is [LinkSteps]. Values are numbered from the raw scores
	// onwards, and Scores lists those to write. Any other link writes one score for each raw score.
	Steps  []Step `json:"steps,omitempty"`
	Scores []int  `json:"scores,omitempty"`
	// Groups is set, and nothing else, if Name is [LinkJoined].
	Groups []Group `json:"groups,omitempty"`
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
	LinkIdentity     = "identity"
	LinkSigmoid      = "sigmoid"
	LinkExp          = "exp"
	LinkSoftplus     = "softplus"
	LinkSignedSquare = "signed_square"
	LinkHeaviside    = "step"
	LinkProbit       = "probit"
	LinkSoftmax      = "softmax"
	LinkLogSoftmax   = "log_softmax"
	LinkSorted       = "sorted"
	LinkExpectiles   = "expectiles"
	LinkMeanVariance = "mean_variance"
	LinkSteps        = "steps"
)

// ExpectileGap is the least distance that XGBoost keeps between two expectiles.
const ExpectileGap = 1e-6

var links = map[string]func(scores []float64){
	LinkIdentity:     func([]float64) {},
	LinkSigmoid:      each(func(m float64) float64 { return 1 / (1 + math.Exp(-m)) }),
	LinkExp:          each(math.Exp),
	LinkSoftplus:     each(logOnePlusExp),
	LinkSignedSquare: each(func(m float64) float64 { return m * math.Abs(m) }),
	LinkHeaviside:    each(heaviside),
	LinkProbit:       each(approximateProbit),
	LinkSorted:       slices.Sort[[]float64],
	LinkSoftmax: func(scores []float64) {
		logSum := floats.LogSumExp(scores)
		for i, m := range scores {
			scores[i] = math.Exp(m - logSum)
		}
	},
	LinkLogSoftmax: func(scores []float64) { floats.AddConst(-floats.LogSumExp(scores), scores) },
	LinkExpectiles: func(scores []float64) {
		for i := 1; i < len(scores); i++ {
			scores[i] = scores[i-1] + logOnePlusExp(scores[i]) + ExpectileGap
		}
	},
	LinkMeanVariance: func(scores []float64) {
		last := len(scores) - 1
		scores[last] = math.Exp(2 * scores[last])
	},
}

// Elementwise reports whether the link of this name makes each score from its own raw score alone.
func Elementwise(link string) bool {
	return slices.Contains([]string{LinkIdentity, LinkSigmoid, LinkExp, LinkSoftplus, LinkSignedSquare, LinkHeaviside, LinkProbit}, link)
}

// IsLink reports whether a step's operation is the name of a link.
func IsLink(op string) bool { return links[op] != nil }

// Width returns how many predictions the link makes of so many raw scores.
func (l Link) Width(outputs int) int { return cmp.Or(l.joinedWidth(), len(l.Scores), outputs) }

// Apply writes the predictions for one row's raw scores to out, which has the link's [Link.Width] and may be raw itself.
func (l Link) Apply(raw, out []float64) {
	if l.Name == LinkJoined {
		l.applyGroups(raw, out)
		return
	}
	if l.Name == LinkSteps {
		values := l.runSteps(raw)
		for i, score := range l.Scores {
			out[i] = values[score]
		}
		return
	}
	out = out[:len(raw)]
	floats.ScaleTo(out, cmp.Or(l.Scale, 1), raw)
	links[cmp.Or(l.Name, LinkIdentity)](out)
}

// Class returns the label that a classifier predicts from one row's raw scores,
// and "" for any other model. For a joined one it returns a line for each classifier.
func (l Link) Class(raw []float64) string {
	if l.Name == LinkSteps && l.Task != "" {
		scores := make([]float64, len(l.Scores))
		l.Apply(raw, scores)
		raw = scores
	}
	var class int
	switch l.Task {
	case Binary:
		if raw[0] > l.Cut {
			class = 1
		}
	case MultiClass:
		class = floats.MaxIdx(raw)
	default:
		return l.joinedClass(raw)
	}
	if len(l.Classes) == 0 {
		return strconv.Itoa(class)
	}
	return l.Classes[class]
}

// Validate checks that a link from a file can be used on rows of so many raw scores.
func (l Link) Validate(outputs int) error {
	if l.Name == LinkJoined || l.Groups != nil {
		return l.validateGroups(outputs)
	}
	if links[cmp.Or(l.Name, LinkIdentity)] == nil && l.Name != LinkSteps {
		return problem.New(problem.Unsupported, "the link %.40q is unknown", l.Name).Hint("use the latest Hedgerow on both sides")
	}
	if err := l.validateSteps(outputs); err != nil {
		return err
	}
	classes, fits := 0, l.Task == ""
	switch l.Task {
	case Binary:
		classes, fits = 2, l.Width(outputs) == 1
	case MultiClass:
		classes, fits = l.Width(outputs), true
	}
	switch {
	case outputs < 1 || !fits:
		return modelfile.Damaged("the task %.40q cannot have %d outputs", l.Task, outputs)
	case len(l.Classes) != 0 && len(l.Classes) != classes:
		return modelfile.Damaged("%d labels name %d classes", len(l.Classes), classes)
	case slices.ContainsFunc(l.Classes, func(class string) bool { return len(class) > modelfile.MaxClassBytes }):
		return modelfile.Within("bytes in the label of a class", modelfile.MaxClassBytes+1, modelfile.MaxClassBytes)
	case l.Scale < 0 || !modelfile.Finite(l.Scale, l.Cut):
		return modelfile.Damaged("the link's scale or cut is out of range")
	}
	return modelfile.Within("outputs", outputs, modelfile.MaxOutputs)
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

func heaviside(m float64) float64 {
	if m > 0 {
		return 1
	}
	return 0
}

// UnmarshalJSON bounds a link, which the other party may have written, before it decodes it.
func (l *Link) UnmarshalJSON(data []byte) error {
	const otherFields = 16
	values := modelfile.CountValues(data, modelfile.MaxNesting) - otherFields
	if err := modelfile.Within("classes, steps and numbers in its link", values, modelfile.MaxOutputs+modelfile.MaxLinkValues); err != nil {
		return err
	}
	type fields Link
	return modelfile.DecodeStrictly(data, (*fields)(l))
}
