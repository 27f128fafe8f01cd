// Package description reads the flat format's description of a pipeline, which docs/flat-format.md specifies.
//
// Start with [Read]. It only parses: package fold does the folding, as it does for ONNX.
package description

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/model/load/internal/fold"
)

const firstLine = "hedgerow-model 3"

const (
	maxSteps = 1_000_000
	// maxLineValues bounds what one line decodes to. It is room for four million nodes of trees.
	maxLineValues = 25_000_000
	// maxHeaderValues is room for every feature, score and class.
	maxHeaderValues = 4*modelfile.MaxFeatures + 3*modelfile.MaxOutputs
)

type header struct {
	Source   string `json:"source"`
	Named    bool   `json:"named"`
	Features []struct {
		Name string `json:"name"`
		Text bool   `json:"text"`
	} `json:"features"`
	Scores    []int      `json:"scores"`
	Task      model.Task `json:"task"`
	Classes   []string   `json:"classes"`
	Threshold *float64   `json:"threshold"`
}

// A MemberReader imports a library's own file, up to so many boosting rounds.
type MemberReader func(file []byte, rounds int) (*model.Model, error)

// Recognises reports whether flat text is a description, whose header names its scores, and not a folded model.
func Recognises(text []byte) bool {
	first, second, _ := firstLines(text)
	var h struct{ Scores *json.RawMessage }
	return first == firstLine && json.Unmarshal(second, &h) == nil && h.Scores != nil
}

func firstLines(text []byte) (first string, second, rest []byte) {
	line, rest, _ := bytes.Cut(text, []byte("\n"))
	second, rest, _ = bytes.Cut(rest, []byte("\n"))
	return string(bytes.TrimSpace(line)), second, rest
}

// A reader replays a description's steps.
type reader struct {
	*fold.Builder
	readMember MemberReader
	values     []fold.Input
}

// Read folds a description into a model, which the caller must validate.
func Read(text []byte, readMember MemberReader) (*model.Model, error) {
	size := modelfile.Size{FileSize: len(text)}
	text, complete := bytes.CutSuffix(text, []byte("\nend"))
	if !complete {
		return nil, modelfile.Damaged("its last line is not \"end\"")
	}
	_, second, steps := firstLines(text)
	var h header
	if err := decode(second, 2, maxHeaderValues, &h); err != nil {
		return nil, err
	}
	if err := modelfile.Within("steps", bytes.Count(steps, []byte("\n")), maxSteps-1); err != nil {
		return nil, err
	}
	b, err := fold.New(len(h.Features), nil, size)
	if err != nil {
		return nil, err
	}
	r := reader{Builder: b, readMember: readMember}
	b.Source, b.Named = h.Source, h.Named
	for i, f := range h.Features {
		b.Features[i].Name = cmp.Or(f.Name, b.Features[i].Name)
		if r.values = append(r.values, fold.Input{Value: b.Cell(i), Text: f.Text}); f.Text {
			b.TextCell(i)
		}
	}
	number := 2
	for line := range bytes.Lines(steps) {
		if number++; len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var s step
		if err := decode(line, number, maxLineValues, &s); err != nil {
			return nil, err
		}
		if err := r.add(&s); err != nil {
			return nil, modelfile.Damaged("line %d: the step %.40q %w", number, s.Op, err)
		}
		if b.Err != nil {
			return nil, b.Err
		}
	}
	return r.finish(&h)
}

func decode[T header | step](line []byte, number, limit int, into *T) error {
	if err := modelfile.Within("values in one line", modelfile.CountValues(line, math.MaxInt), limit); err != nil {
		return err
	}
	if err := modelfile.DecodeStrictly(line, into); err != nil {
		return modelfile.JSONError(fmt.Sprintf("line %d: ", number), err)
	}
	return nil
}

func (r *reader) finish(h *header) (*model.Model, error) {
	scores, err := r.numbers(h.Scores)
	if err != nil {
		return nil, modelfile.Damaged("line 2: the list of scores %w", err)
	}
	d := fold.Decision{Task: h.Task, Classes: h.Classes}
	if h.Task == model.Binary {
		d.Cut = *cmp.Or(h.Threshold, new(0.5))
	}
	return r.Finish(scores, d)
}
