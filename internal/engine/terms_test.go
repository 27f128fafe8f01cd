package engine

import (
	"errors"
	"testing"

	"hedgerow/internal/layout"
	"hedgerow/internal/model"
	"hedgerow/internal/problem"
	"hedgerow/internal/reveal"
)

// A dataset's header can be swapped between the model owner's look at it and the job's.
func TestAJobKeepsToTheGroupingThatWasOffered(t *testing.T) {
	grouped := func(reason string) *layout.Layout {
		return &layout.Layout{Schema: &layout.Schema{Reveal: reveal.Contributions, Features: []layout.Feature{
			{Feature: model.Feature{Name: "late"}, Reason: reason}, {Feature: model.Feature{Name: "debt"}, Reason: reason},
		}}}
	}
	offered, finer := grouped("credit"), grouped("")
	terms, _, err := unwrap(Terms{Reveal: reveal.Contributions.String(), Grouping: offered.Schema.Grouping().Digest()}.Wrap([]byte("model")))
	if err != nil {
		t.Fatal(err)
	}
	if err := terms.admit(offered); err != nil {
		t.Errorf("the offered reasons: %v", err)
	}
	if err := terms.admit(finer); !errors.Is(err, problem.Mismatch) {
		t.Errorf("a reason for each feature: %v", err)
	}
}
