package reveal

import (
	"slices"
	"strings"
	"testing"

	"hedgerow/internal/model"
)

var threeFeatures = []model.Feature{{Name: "a"}, {Name: "b_c"}, {Name: "d"}}

func groupThree(file string) (Grouping, error) {
	reasons, err := ParseReasons([]byte(file))
	if err != nil {
		return Grouping{}, err
	}
	return Contributions.Group(reasons, threeFeatures)
}

func TestReasonsComeInTheOrderOfTheirFirstFeatures(t *testing.T) {
	g, err := groupThree("\ufeffFeature,Reason\r\nd, why \r\nB c,why\r\n")
	if err != nil || !slices.Equal(g.Reasons, []string{"a", "why"}) || !slices.Equal(g.Of, []int{0, 1, 1}) {
		t.Errorf("got %+v, %v", g, err)
	}
}

func TestBadReasonsAreRefused(t *testing.T) {
	const header = "feature,reason\n"
	for file, want := range map[string]string{
		"":                                       "do not start with",
		"a,why\n":                                "do not start with",
		header:                                   "list no feature",
		header + "a,why,not\n":                   "two columns",
		header + "a,\n":                          "a reason of 1 to",
		header + "a,\"two\nlines\"\n":            "on one line",
		header + "a," + strings.Repeat("x", 257): "a reason of 1 to",
		header + "a,why\na,because\n":            "twice",
		header + "a,why\nA,because\n":            "twice",
		header + "e,why\n":                       "not one of the features",
	} {
		if _, err := groupThree(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gives %v, want %q", file, err, want)
		}
	}
}

func FuzzReasons(f *testing.F) {
	f.Add("feature,reason\na,why\nd,\"why, really\"\n")
	f.Fuzz(func(t *testing.T, file string) {
		if g, err := groupThree(file); err == nil && (len(g.Of) != len(threeFeatures) || slices.Max(g.Of) != len(g.Reasons)-1) {
			t.Errorf("a feature or a reason is left out of %+v", g)
		}
	})
}
