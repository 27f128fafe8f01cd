package jobs

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"
	"testing"
	"time"

	"hedgerow/internal/problem"
)

func TestIDFollowsWhatIsScoredAndWhere(t *testing.T) {
	spec := Spec{Dataset: "/d", Result: "/r", Label: "l"}
	ids := []string{
		Identify("m", "d", spec).ID,
		Identify("m2", "d", spec).ID,
		Identify("m", "d2", spec).ID,
		Identify("m", "d", Spec{Result: "/r2", Label: "l"}).ID,
		Identify("m", "d", Spec{Result: "/r", Label: "l2"}).ID,
		Identify("m", "d", Spec{Result: "/rl"}).ID,
	}
	if same := Identify("m", "d", Spec{Dataset: "/moved", Result: "/r", Label: "l", Follow: true}).ID; same != ids[0] {
		t.Errorf("the same scoring is both %s and %s", same, ids[0])
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(ids))); len(distinct) != len(ids) {
		t.Errorf("different scorings share an id: %v", ids)
	}
}

func TestOutagesAreToldFromOtherFailures(t *testing.T) {
	for err, want := range map[error]bool{
		fmt.Errorf("reading: %w", markOutage(syscall.ENOSPC)): true,
		markOutage(fs.ErrNotExist):                            false,
		markOutage(problem.New(problem.Denied, "no")):         false,
		errors.New("a bug"):                                   false,
	} {
		if got := FailureOf(err).Outage; got != want {
			t.Errorf("%v is an outage: %t, want %t", err, got, want)
		}
	}
}

func TestRetryDelayDoublesUpToHalfTheLease(t *testing.T) {
	for failures, want := range map[int]time.Duration{1: 1, 2: 2, 4: 8, 5: 15, 1000: 15} {
		if got := RetryDelay(30*time.Second, failures); got != want*time.Second {
			t.Errorf("after %d failures: %s, want %ds", failures, got, want)
		}
	}
}

func TestDefaultAllowList(t *testing.T) {
	for work, want := range map[string]string{"s3://bucket/a/work": "s3://bucket", "/srv/scoring/work": "/srv/scoring"} {
		if got, err := Around(work); err != nil || !slices.Equal(got, AllowList{want}) {
			t.Errorf("around %s: %v, %v; want %s", work, got, err, want)
		}
	}
	if got, err := Around("/work"); !errors.Is(err, problem.Usage) {
		t.Errorf("around /work: %v, %v; want a refusal", got, err)
	}
	if err := (AllowList{"s3://bucket"}).Check("s3://bucket-2/rows"); !errors.Is(err, problem.Denied) {
		t.Errorf("another bucket gave %v", err)
	}
}
