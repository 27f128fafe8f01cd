package local

import (
	"math"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"hedgerow/internal/model"
)

// A trimmer drops the decimal digits that lie below a decrypted score's precision.
type trimmer struct {
	// resolutions holds what each raw score was rounded to.
	resolutions          []float64
	moved, blurs, nudged []float64
}

func newTrimmer(resolutions []float64) *trimmer {
	return &trimmer{resolutions: resolutions, nudged: make([]float64, len(resolutions))}
}

// trim rounds each of a row's scores by as much as the raw scores' resolution would move it,
// so that a probability near 0 or 1 keeps the digits that tell it from its neighbours.
func (t *trimmer) trim(link model.Link, raw, scores []float64) {
	if link.Groups == nil {
		t.trimGroup(link, t.resolutions, raw, scores)
	}
	resolutions := t.resolutions
	for g, own := range link.ByGroup(raw) {
		width := g.Link.Width(g.Outputs)
		t.trimGroup(g.Link, resolutions[:g.Outputs], own, scores[:width])
		resolutions, scores = resolutions[g.Outputs:], scores[width:]
	}
}

func (t *trimmer) trimGroup(link model.Link, resolutions, raw, scores []float64) {
	t.nudged = t.nudged[:len(raw)]
	t.blurs, t.moved = append(t.blurs[:0], scores...), append(t.moved[:0], scores...)
	link.Apply(floats.AddTo(t.nudged, raw, resolutions), t.blurs)
	// Moving all scores together leaves a softmax as it is, so move the largest alone too.
	top := floats.MaxIdx(raw)
	copy(t.nudged, raw)
	t.nudged[top] += resolutions[top]
	link.Apply(t.nudged, t.moved)
	for i, score := range scores {
		blur := max(math.Abs(t.blurs[i]-score), math.Abs(t.moved[i]-score))
		if link.Name == model.LinkSteps { // a step may jump, and the score on this side of it is no less precise for that
			blur = min(blur, math.Abs(score)*1e-5)
		}
		scores[i] = roundWithin(score, blur)
	}
}

// roundWithin rounds x to the largest power of ten that moves it by at most an eighth of blur.
func roundWithin(x, blur float64) float64 {
	exponent := math.Floor(math.Log10(blur / 4))
	units := math.Round(x / math.Pow(10, exponent))
	if !(math.Abs(exponent) < 300 && math.Abs(units) < 1<<53) {
		return x
	}
	// Parsing gives the float that prints as this decimal, which multiplying might miss.
	rounded, _ := strconv.ParseFloat(strconv.FormatInt(int64(units), 10)+"e"+strconv.Itoa(int(exponent)), 64)
	return rounded
}
