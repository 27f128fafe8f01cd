package reveal

import (
	"math"
	"slices"
	"strings"
	"testing"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"
)

func modelOf(link model.Link, outputs int) *model.Model {
	return &model.Model{Link: link, Base: make([]float64, outputs)}
}

func stepped(steps ...model.Step) model.Link {
	return model.Link{Name: model.LinkSteps, Task: model.Binary, Cut: 0.5, Steps: steps, Scores: []int{len(steps)}}
}

var (
	binary = model.Link{Name: model.LinkSigmoid, Task: model.Binary, Classes: []string{"no", "yes"}}
	multi  = model.Link{Name: model.LinkSoftmax, Task: model.MultiClass}
	negate = func(input int) model.Step {
		return model.Step{Op: model.OpSum, Inputs: []int{input}, Numbers: []float64{-1, 1}}
	}
	// calibrated is 1 − sigmoid(1 − x).
	calibrated = stepped(negate(0), model.Step{Op: model.LinkSigmoid, Inputs: []int{1}, Numbers: []float64{0}}, negate(2))
)

func TestRowsAreWrittenAsTheRevealSays(t *testing.T) {
	for _, tt := range []struct {
		reveal    Reveal
		link      model.Link
		raw, cuts []float64
		want      string
	}{
		{Class, binary, []float64{0}, nil, "class=no"},
		{Class, binary, []float64{1e-9}, nil, "class=yes"},
		{Class, calibrated, []float64{0.9}, nil, "class=0"},
		{Class, calibrated, []float64{1.1}, nil, "class=1"},
		{"top:2", binary, []float64{3}, nil, "class_0=yes class_1=no"},
		{Class, multi, []float64{1, 2, 2}, nil, "class=1"},
		{"top:3", multi, []float64{1, 5, 1, 7}, nil, "class_0=3 class_1=1 class_2=0"},
		{Bands, binary, []float64{0}, []float64{0.1, 0.5, 0.6}, "band=2"},
		{Bands, model.Link{}, []float64{-1}, []float64{0}, "band=0"},
		{Bands, model.Link{Name: model.LinkProbit}, []float64{1.5}, []float64{0}, "band=1"},
	} {
		m := modelOf(tt.link, len(tt.raw))
		form := tt.reveal.Form(m).Public()
		cells := form.Labels(tt.reveal.Values(m, tt.cuts, tt.raw))
		for i, name := range form.Columns().Labels {
			cells[i] = name + "=" + cells[i]
		}
		if got := strings.Join(cells, " "); got != tt.want || tt.reveal.Check(m) != nil || form.Validate() != nil {
			t.Errorf("%s of %v is %q, want %q (%v, %v)", tt.reveal, tt.raw, got, tt.want, tt.reveal.Check(m), form.Validate())
		}
	}
}

func TestRefusalsHaveARemedy(t *testing.T) {
	for name, err := range map[string]error{
		"no classes":        Class.Check(modelOf(model.Link{}, 3)),
		"too many classes":  Class.Check(modelOf(multi, MaxClasses+1)),
		"too many places":   Reveal("top:3").Check(modelOf(binary, 1)),
		"several scores":    Bands.Check(modelOf(multi, 3)),
		"a link that falls": Class.Check(modelOf(stepped(negate(0)), 1)),
		"a link that turns": Bands.Check(modelOf(stepped(model.Step{Op: model.OpAbs, Inputs: []int{0}}), 1)),
		"no cuts":           Bands.CheckCuts(nil),
		"needless cuts":     Class.CheckCuts([]float64{1}),
		"equal cuts":        Bands.CheckCuts([]float64{1, 1}),
		"no number":         Bands.CheckCuts([]float64{math.NaN()}),
		"too many cuts":     Bands.CheckCuts(make([]float64, MaxCuts+1)),
		"offsets":           Class.CheckOffsets(1),
	} {
		if problem.HintOf(err) == "" {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	valid := []string{"", "score", "class", "bands", "top:1", "top:32"}
	for _, text := range slices.Concat(valid, []string{"top", "top:0", "top:33", "top:+3", "top:03", "class:1", ":", "Class"}) {
		if _, err := Parse(text); (err == nil) != slices.Contains(valid, text) {
			f.Errorf("%q: got %v", text, err)
		}
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if r, err := Parse(text); err == nil && text != "" && r.String() != text {
			t.Errorf("%q is read as %s", text, r)
		}
	})
}
