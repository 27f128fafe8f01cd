package description

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/model/load/internal/fold"
)

// A step is one line. Each operation reads the keys that it needs.
type step struct {
	Op      string `json:"op"`
	Name    string `json:"name"`
	In      []int  `json:"in"`
	Float32 bool   `json:"float32"`

	By    *number  `json:"by"`
	Min   *number  `json:"min"`
	Max   *number  `json:"max"`
	X     []number `json:"x"`
	Y     []number `json:"y"`
	Edges []number `json:"edges"`
	Count int      `json:"count"`

	Fill    *scalar  `json:"fill"`
	Missing *scalar  `json:"missing"`
	Keys    []scalar `json:"keys"`
	Values  []number `json:"values"`
	Other   *number  `json:"other"`
	Refuse  bool     `json:"refuse"`

	Weights [][]number `json:"weights"`
	Bias    []number   `json:"bias"`

	Outputs int                       `json:"outputs"`
	Base    []number                  `json:"base"`
	Strict  bool                      `json:"strict"`
	Trees   modelfile.ShortList[tree] `json:"trees"`

	File   []byte `json:"file"`
	Raw    bool   `json:"raw"`
	Rounds int    `json:"rounds"`
}

// A number may also be "NaN", "Infinity" or "-Infinity", which JSON lacks.
type number float64

func (n *number) UnmarshalJSON(data []byte) error {
	if slices.Contains([]string{`"NaN"`, `"Infinity"`, `"-Infinity"`}, string(data)) {
		data = data[1 : len(data)-1]
	}
	v, err := strconv.ParseFloat(string(data), 64)
	if *n = number(v); err != nil {
		return fmt.Errorf("%.40s is not a number in range", data)
	}
	return nil
}

func (n *number) or(absent float64) float64 {
	if n == nil {
		return absent
	}
	return float64(*n)
}

func plain(numbers []number) []float64 {
	values := make([]float64, len(numbers))
	for i, n := range numbers {
		values[i] = float64(n)
	}
	return values
}

// A scalar is a label where the step's input is text, and otherwise a number.
type scalar struct{ json.RawMessage }

// scalar returns NaN for one that is absent.
func (r *reader) scalar(s *scalar, text bool) (float64, error) {
	if s == nil {
		return math.NaN(), nil
	}
	if !text {
		var n number
		err := n.UnmarshalJSON(s.RawMessage)
		return float64(n), err
	}
	var label *string
	if json.Unmarshal(s.RawMessage, &label) != nil || label == nil {
		return 0, fmt.Errorf("has %.40s where its text input calls for a string", s.RawMessage)
	}
	return r.Label(*label), nil
}

func (r *reader) inputs(ids []int) (inputs []fold.Input, err error) {
	for _, id := range ids {
		if id < 0 || id >= len(r.values) {
			return nil, fmt.Errorf("reads value %d, which does not precede it", id)
		}
		inputs = append(inputs, r.values[id])
	}
	if len(inputs) == 0 {
		return nil, errors.New("reads no value")
	}
	return inputs, nil
}

func (r *reader) numbers(ids []int) ([]*fold.Value, error) {
	inputs, err := r.inputs(ids)
	values := make([]*fold.Value, len(inputs))
	for i, input := range inputs {
		if values[i] = input.Value; input.Text {
			return nil, fmt.Errorf("reads value %d, which is text", ids[i])
		}
	}
	return values, err
}

func (r *reader) add(s *step) error {
	if r.Step = s.Name; s.Name == "" {
		r.Step = s.Op
	}
	made, text, err := r.apply(s)
	for _, v := range made {
		if s.Float32 && !text {
			v = r.Round32(v)
		}
		r.values = append(r.values, fold.Input{Value: v, Text: text})
	}
	r.Fail(modelfile.Within("values in its pipeline", len(r.values), fold.MaxValues))
	return err
}

func (r *reader) apply(s *step) (made []*fold.Value, text bool, err error) {
	inputs, err := r.inputs(s.In)
	several := slices.Contains([]string{"model", "trees", "linear", "softmax", "normalize"}, s.Op)
	switch {
	case err != nil:
		return nil, false, err
	case !several && len(inputs) != 1:
		return nil, false, fmt.Errorf("takes one input, and has %d", len(inputs))
	case s.Op == "model":
		return r.embed(s, inputs), false, nil
	case slices.Contains([]string{"impute", "is_missing", "require", "lookup"}, s.Op):
		v, err := r.onCell(s, inputs[0])
		if err != nil {
			return nil, false, err
		}
		return []*fold.Value{v}, inputs[0].Text && (s.Op == "impute" || s.Op == "require"), nil
	}
	in, err := r.numbers(s.In)
	if err != nil {
		return nil, false, err
	}
	switch s.Op {
	case "trees":
		made, err = r.trees(s, in)
	case "linear":
		made, err = r.linear(s, in)
	case "softmax":
		made = r.Link(model.LinkSoftmax, in)
	case "normalize":
		made = r.Shares(in, r.Total(in), 1/float64(len(in)))
	case "one_hot":
		r.Fail(modelfile.Within("categories in one encoder", s.Count, modelfile.MaxFeatures))
		for i := 0; i < s.Count && r.Err == nil; i++ {
			made = append(made, r.Apply(model.OpEqual, in[0], fold.Constant(float64(i))))
		}
	default:
		var v *fold.Value
		if v, err = r.onNumber(s, in[0]); err == nil {
			made = []*fold.Value{v}
		}
	}
	return made, false, err
}

// onCell applies a step that takes text as well as numbers.
func (r *reader) onCell(s *step, in fold.Input) (*fold.Value, error) {
	missing, err := r.scalar(s.Missing, in.Text && s.Op != "lookup")
	if err != nil {
		return nil, err
	}
	if in.Text && s.Op != "lookup" && missing == r.Label("") { // a table's empty cell is a missing one
		missing = math.NaN()
	}
	switch s.Op {
	case "require":
		r.Require(in.Value)
		return in.Value, nil
	case "is_missing":
		return r.IsMissing(in.Value, missing), nil
	case "impute":
		if s.Fill == nil {
			return nil, errors.New("lacks its fill")
		}
		fill, err := r.scalar(s.Fill, in.Text)
		return r.Impute(in.Value, missing, fill), err
	}
	t := fold.Table{Values: plain(s.Values), Other: s.Other.or(math.NaN()), Missing: missing, RefuseOther: s.Refuse, RefuseMissing: s.Refuse && s.Missing == nil}
	for i := range s.Keys {
		key, err := r.scalar(&s.Keys[i], in.Text)
		if t.Keys = append(t.Keys, key); err != nil {
			return nil, err
		}
	}
	return r.Lookup(in.Value, t), nil
}

var (
	// functions take no keys, and withBy a second input from "by".
	functions = []string{model.OpAbs, model.OpSqrt, model.OpLog, model.OpLog1p, model.LinkExp, model.OpExpm1, model.LinkSigmoid, model.OpFloor, model.OpTrunc}
	withBy    = map[string]string{
		"add": model.OpSum, "sub": model.OpSum, "mul": model.OpMul, "div": model.OpDiv, "power": model.OpPow, "box_cox": model.OpBoxCox, "yeo_johnson": model.OpYeoJohnson,
	}
)

func (r *reader) onNumber(s *step, x *fold.Value) (*fold.Value, error) {
	switch op := withBy[s.Op]; {
	case slices.Contains(functions, s.Op):
		return r.Apply(s.Op, x), nil
	case s.Op == "cast":
		return x, nil
	case s.Op == "clip":
		return r.Clip(x, s.Min.or(math.Inf(-1)), s.Max.or(math.Inf(1))), nil
	case s.Op == "bin":
		return r.ApplyWith(model.OpBin, plain(s.Edges), x), nil
	case len(s.X) != len(s.Y):
		return nil, errors.New("has lists of x and y that differ in length")
	case s.Op == "quantile":
		return r.Quantile(x, plain(s.X), plain(s.Y)), nil
	case s.Op == "curve":
		return r.ApplyWith(model.OpCurve, plain(slices.Concat(s.X, s.Y)), x), nil
	case op == "":
		r.Fail(modelfile.Unsupported("the operation %.40q of the step %.80q", s.Op, r.Step).Hint("use the Hedgerow that came with the program that wrote the file"))
		return x, nil
	case s.By == nil:
		return nil, errors.New(`lacks "by"`)
	case s.Op == "add":
		return r.Affine(x, 1, float64(*s.By)), nil
	case s.Op == "sub":
		return r.Affine(x, 1, -float64(*s.By)), nil
	default:
		return r.Apply(op, x, fold.Constant(float64(*s.By))), nil
	}
}

func (r *reader) linear(s *step, in []*fold.Value) (made []*fold.Value, err error) {
	if len(s.Bias) != 0 && len(s.Bias) != len(s.Weights) {
		return nil, errors.New("needs one bias for each row of weights")
	}
	for _, v := range in {
		r.Require(v)
	}
	for i, row := range s.Weights {
		if len(row) != len(in) {
			return nil, errors.New("needs one weight in each row for each input")
		}
		bias := 0.0
		if len(s.Bias) != 0 {
			bias = float64(s.Bias[i])
		}
		made = append(made, r.Linear(in, plain(row), bias))
	}
	return made, nil
}

func (r *reader) embed(s *step, inputs []fold.Input) []*fold.Value {
	m, err := r.readMember(s.File, s.Rounds)
	if r.Fail(err); err != nil {
		return nil
	}
	scores := r.Embed(m, inputs)
	if s.Raw || r.Err != nil {
		return scores
	}
	for i := 0; i < len(scores) && m.Link.Scale != 0; i++ {
		scores[i] = r.Affine(scores[i], m.Link.Scale, 0)
	}
	return r.Link(m.Link.Name, scores)
}
