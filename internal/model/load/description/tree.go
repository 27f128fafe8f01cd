package description

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/model/load/internal/assemble"
	"hedgerow/internal/model/load/internal/fold"
)

// A tree has an entry in each list for each node.
type tree struct {
	Left        []int            `json:"left"`
	Right       []int            `json:"right"`
	Input       []int            `json:"input"`
	Threshold   []number         `json:"threshold"`
	MissingLeft []bool           `json:"missing_left"`
	Categories  map[int][]number `json:"categories"`
	Value       []number         `json:"value"`
	Output      int              `json:"output"`
}

func (r *reader) trees(s *step, in []*fold.Value) ([]*fold.Value, error) {
	if r.Fail(modelfile.CheckShape(len(in), s.Outputs)); r.Err != nil {
		return nil, nil
	}
	if len(s.Base) != 0 && len(s.Base) != s.Outputs {
		return nil, errors.New("needs one base for each output")
	}
	for i := range s.Trees {
		t := &s.Trees[i]
		if !t.fits(s.Outputs) {
			return nil, fmt.Errorf("has a tree, number %d, whose lists differ in length or overrun its outputs", i)
		}
		if r.Fail(r.AddTree(t.Output, 0, len(t.Left), func(id int) (assemble.Node, error) { return r.node(t, id, in, s.Strict) })); r.Err != nil {
			return nil, nil
		}
	}
	base := make([]float64, s.Outputs)
	copy(base, plain(s.Base))
	return r.Member(base, nil), nil
}

func (t *tree) fits(outputs int) bool {
	nodes := len(t.Left)
	return nodes > 0 && modelfile.AllEqual(nodes, len(t.Right), len(t.Input), len(t.Threshold)) && (t.MissingLeft == nil || len(t.MissingLeft) == nodes) &&
		len(t.Value) > 0 && len(t.Value)%nodes == 0 && t.Output >= 0 && t.Output <= outputs-len(t.Value)/nodes
}

func (r *reader) node(t *tree, id int, in []*fold.Value, strict bool) (assemble.Node, error) {
	if width := len(t.Value) / len(t.Left); t.Left[id] == -1 {
		return assemble.Node{Leaf: plain(t.Value[id*width:][:width])}, nil
	}
	if t.Input[id] < 0 || t.Input[id] >= len(in) {
		return assemble.Node{}, modelfile.Damaged("a tree of its step %.80q splits on input %d of %d", r.Step, t.Input[id], len(in))
	}
	set, isSet := t.Categories[id]
	if !isSet {
		set = t.Threshold[id : id+1]
	}
	values, missingLeft := slices.Sorted(slices.Values(plain(set))), t.MissingLeft != nil && t.MissingLeft[id]
	n, err := r.Split(in[t.Input[id]], values, func(x float64) bool {
		switch _, listed := slices.BinarySearch(values, x); {
		case math.IsNaN(x):
			return missingLeft
		case isSet:
			return listed
		default:
			return x < values[0] || listed && !strict
		}
	})
	n.Left, n.Right = t.Left[id], t.Right[id]
	return n, err
}
