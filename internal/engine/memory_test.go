package engine

import (
	"slices"
	"testing"

	"hedgerow/internal/model"
)

func TestOnlyAModelThatOutgrowsItsShareTakesFromTheCiphertexts(t *testing.T) {
	const task = 1536 << 20
	left := func(trees int) int64 {
		m := Model{Model: &model.Model{Trees: slices.Repeat([]model.Tree{{Splits: make([]model.Split, 30)}}, trees)}}
		return m.CiphertextMemory(task)
	}
	if got := left(1000); got != task {
		t.Errorf("1,000 trees leave %d of %d", got, task)
	}
	if got := left(20_000); got >= task-200<<20 || got <= task/2 {
		t.Errorf("20,000 trees leave %d of %d", got, task)
	}
	if got := left(200_000); got != task/2 {
		t.Errorf("200,000 trees leave %d of %d", got, task)
	}
}
