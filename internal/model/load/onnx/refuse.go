package onnx

import (
	"cmp"
	"slices"
	"strings"

	"hedgerow/internal/model/internal/modelfile"
)

const (
	onTheTable = "train without it, or have it done to the table, which shows the step to the data owner"
	otherModel = "train trees, a linear model or a small network in its place"
)

// A userStep is what a user wrote in scikit-learn, known by operators that skl2onnx spells it with.
type userStep struct{ operators, name, remedy string }

// The first to match names a graph's fault, so steps of telltale operators come first.
var userSteps = []userStep{
	{"TfIdfVectorizer StringNormalizer com.microsoft.Tokenizer StringSplit", "CountVectorizer or TfidfVectorizer", onTheTable},
	{"Compress NonZero", "KNNImputer", "use SimpleImputer in its place"},
	{"com.microsoft.MurmurHash3", "FeatureHasher", "use OneHotEncoder or TargetEncoder in its place"},
	{"DictVectorizer", "DictVectorizer", "use OneHotEncoder on the table's columns in its place"},
	{"CumSum", "AdaBoostRegressor", "train gradient boosting in its place"},
	{"SVMClassifier SVMRegressor", "SVC, SVR or OneClassSVM", "train LinearSVC, LinearSVR or trees in its place"},
	{"Scan com.microsoft.CDist TopK", "KNeighbors or GaussianProcess", otherModel},
	{"ReduceSumSquare", "KMeans or GaussianMixture", onTheTable},
	{"ReduceLogSumExp", "naive Bayes", otherModel},
	{"ReduceProd", "PolynomialFeatures", onTheTable},
	{"OneHotEncoder", "OneHotEncoder or KBinsDiscretizer", onTheTable},
	{"LabelEncoder CategoryMapper", "OrdinalEncoder or TargetEncoder", onTheTable},
	{"Imputer", "SimpleImputer", onTheTable},
	{"Binarizer", "Binarizer", onTheTable},
	{"Normalizer", "Normalizer", onTheTable},
	{"MatMul Gemm", "PCA, TruncatedSVD or another projection", onTheTable},
	{"Log Pow", "PowerTransformer or FunctionTransformer", onTheTable},
	{"Relu Tanh", "MLPClassifier or MLPRegressor", "score the network alone, with nothing but a scaler before it"},
}

// substitutes are the remedies for operators that a network's author chose by name.
var substitutes = []userStep{
	{operators: "MaxPool GlobalMaxPool ReduceMax LpPool", remedy: "train with average pooling or a strided convolution in its place"},
	{operators: "LayerNormalization InstanceNormalization GroupNormalization RMSNormalization LpNormalization LRN", remedy: "train with batch normalisation in its place"},
	{operators: "Elu Selu Celu PRelu Softplus Softsign Mish HardSwish HardSigmoid Clip Abs Max Min",
		remedy: "train with a square, a learned quadratic, ReLU, GELU, SiLU, Sigmoid or Tanh in its place"},
	{operators: "Softmax LogSoftmax", remedy: "apply it only as the last step, along a row"},
	{operators: "Div Pow Sqrt", remedy: "divide only by constants, and raise only to whole powers from 0 to 8"},
	{operators: "BatchNormalization Dropout", remedy: "call model.eval() before exporting"},
	{operators: "Pad", remedy: "pad with zeros, through the convolution's own padding"},
	{operators: "Normalizer", remedy: onTheTable},
}

func (s userStep) uses(op string) bool { return slices.Contains(strings.Fields(s.operators), op) }

func find(steps []userStep, op string) userStep {
	if i := slices.IndexFunc(steps, func(s userStep) bool { return s.uses(op) }); i >= 0 {
		return steps[i]
	}
	return userStep{}
}

// stepName returns the user's word for an operator.
func (g *Graph) stepName(op string) string {
	if g.producer != "skl2onnx" {
		return op
	}
	return cmp.Or(find(userSteps, op).name, op)
}

func remedyFor(op string) string {
	return cmp.Or(find(substitutes, op).remedy, "build the model from the steps and layers that docs/models.md and docs/networks.md list")
}

func refuseUse(op string) error {
	return modelfile.Unsupported("this use of the ONNX operator %.60q", op).Hint("%s", remedyFor(op))
}

// refuseUnknown names the step behind an operator that the reader does not know, if the graph has one.
func (g *Graph) refuseUnknown(known func(op string) bool, context string) error {
	var unknown []string
	for _, n := range g.nodes {
		if !known(n.op) {
			unknown = append(unknown, n.op)
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	for _, s := range userSteps {
		if i := slices.IndexFunc(unknown, s.uses); i >= 0 && g.producer == "skl2onnx" {
			return modelfile.Unsupported("%s (the ONNX operator %q)%s", s.name, unknown[i], context).Hint("%s", s.remedy)
		}
	}
	return modelfile.Unsupported("the ONNX operator %.60q", unknown[0]).Hint("%s", remedyFor(unknown[0]))
}
