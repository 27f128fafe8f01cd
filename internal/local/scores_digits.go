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
	resolutions  []float64
	moved, blurs []float64
}

func newTrimmer(resolutions []float64) *trimmer {
	return &trimmer{resolutions, make([]float64, len(resolutions)), make([]float64, len(resolutions))}
}

// trim rounds each of a row's scores by as much as the raw scores' resolution would move it,
// so that a probability near 0 or 1 keeps the digits that tell it from its neighbours.
func (t *trimmer) trim(link model.Link, raw, scores []float64) {
	floats.AddTo(t.blurs, raw, t.resolutions)
	link.Apply(t.blurs, t.blurs)
	// Moving all scores together leaves a softmax as it is, so move the largest alone too.
	top := floats.MaxIdx(raw)
	copy(t.moved, raw)
	t.moved[top] += t.resolutions[top]
	link.Apply(t.moved, t.moved)
	for i, score := range scores {
		scores[i] = roundWithin(score, max(math.Abs(t.blurs[i]-score), math.Abs(t.moved[i]-score)))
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
