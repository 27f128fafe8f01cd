package sealed

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/dataset"
	"hedgerow/internal/exchange"

	"hedgerow/internal/model"

	"hedgerow/internal/ckks"
	"hedgerow/internal/layout"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A lab asks about one difference in every slot.
type lab struct {
	params  *ckks.Params
	secret  *ckks.Secret
	blinder *blinder
}

func newLab(backend string) *lab {
	l := &lab{params: must(ckks.Derive([]int{50, 50, 36, 36, 36, 36, 36}))}
	l.secret = ckks.NewSecret(l.params)
	keys := must(ckks.ParseKeys(l.params, l.secret.PublicKeys()))
	l.blinder = newBlinder(keys, must(keys.NewBackend(backend)), l.params.Slots())
	return l
}

func (l *lab) encrypt(value float64) ckks.Ciphertext {
	data := make([]byte, l.params.FreshSize(0))
	must(l.secret.NewEncryptor("")).Encrypt(data, slices.Repeat([]float64{value}, l.params.Slots()), 0, layout.RankScale, nil)
	return must(l.blinder.evaluator.Load(data, 0, nil))
}

// sumTag lets the test decrypt a question as a sum, as a curious data owner could.
var sumTag = []byte("sum")

func (l *lab) ask(rank, threshold ckks.Ciphertext, secret blinding, rows int) []byte {
	question := make([]byte, l.params.SumSize())
	l.blinder.ask(question, sumTag, rank, threshold, secret, rows)
	return question
}

func TestSignsAreExactAtTheExtremes(t *testing.T) {
	for _, backend := range []string{"", ckks.LattigoBackend} {
		l := newLab(backend)
		answers, signs := make([]float64, l.params.Slots()), make([]float64, l.params.Slots())
		for _, pair := range [][2]float64{{0, 0.5}, {1, 0.5}, {maxCuts, maxCuts - 0.5}, {0, maxCuts + 0.5}, {maxCuts, -0.5}} {
			for _, rows := range []int{1, 1, 1, 2, 1000, len(signs), len(signs)} {
				secret := blinding(newSeed())
				if err := l.secret.NewSignReader().Read(answers, l.ask(l.encrypt(pair[0]), l.encrypt(pair[1]), secret, rows), sumTag); err != nil {
					t.Fatal(err)
				}
				secret.signs(signs)
				for i := range rows {
					if answers[i]*signs[i] != math.Copysign(1, pair[0]-pair[1]) {
						t.Fatalf("back end %q: slot %d of %d has the wrong sign for %v", backend, i, rows, pair)
					}
				}
			}
		}
	}
}

func TestQuestionsAreBlinded(t *testing.T) {
	l := newLab("")
	const rows = 8192
	look := func(difference float64) []float64 {
		return must(l.secret.Decrypt(l.ask(l.encrypt(difference), l.encrypt(0), newSeed(), rows), ckks.Rows{Count: l.params.Slots()}, layout.RankScale, 1))
	}
	near, far := look(0.5), look(60)
	positive, powers := 0, map[int]int{}
	for _, x := range near[:rows] {
		if powers[math.Ilogb(x)]++; x > 0 {
			positive++
		}
	}
	if positive < rows*45/100 || positive > rows*55/100 || len(powers) < multiplierSpanBits {
		t.Errorf("one difference gave %d positive slots of %d, over %d powers of two", positive, rows, len(powers))
	}
	size := func(slots []float64) (sum float64) {
		for _, x := range slots {
			sum += math.Abs(x)
		}
		return sum
	}
	if ratio := size(far[rows:]) / size(near[rows:]); ratio < 0.85 || ratio > 1.15 {
		t.Errorf("slots without rows are %.2f times as large for a far threshold as for a near one", ratio)
	}
	rank, threshold, secret := l.encrypt(3), l.encrypt(0.5), blinding(newSeed())
	a, b := l.ask(rank, threshold, secret, rows), l.ask(rank, threshold, secret, rows)
	if half := len(a) / 2; bytes.Equal(a[:64], b[:64]) || bytes.Equal(a[half:][:64], b[half:][:64]) {
		t.Error("a question is not re-randomised")
	}
}

func TestARedoneTaskDrawsEverythingAfresh(t *testing.T) {
	const trees, size = 4, 16
	l := &layout.Layout{Params: newLab("").params, Schema: &layout.Schema{Profile: layout.Profile{Depth: 1, Precision: 36}}}
	task := &Task{
		Model:  &Model{Shapes: &model.Model{Trees: []model.Tree{{Splits: make([]model.Split, size)}}}},
		Commit: &dataset.Commit{}, Dataset: &dataset.Dataset{Origin: dataset.Origin{Layout: l}}, Exchange: exchange.OfSealed(nil, "dataset", "result"),
	}
	a, b := task.newRound(circuit.Span{To: trees}), task.newRound(circuit.Span{To: trees})
	distinct := map[blinding]bool{}
	for _, secret := range slices.Concat(a.blindings, b.blindings) {
		distinct[secret] = true
	}
	if len(distinct) != 2*trees*size || a.attempt == b.attempt || slices.Equal(a.places, b.places) {
		t.Errorf("two attempts have %d blindings, the folders %s and %s, and the orders %v and %v", len(distinct), a.attempt.Folder, b.attempt.Folder, a.places, b.places)
	}
}
