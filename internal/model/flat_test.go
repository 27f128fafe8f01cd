package model

import (
	"errors"
	"strings"
	"testing"

	"hedgerow/internal/problem"
)

const stump = `hedgerow-model 1
{"features":[{"name":"x"}],"named":true,"float32":false,"base":[10],"link":{"name":"identity"},"trees":1}
tree 0
split 0 left -1 -2 3
leaf 1
leaf 2
end
`

func TestDecodeReadsWhatEncodeWrites(t *testing.T) {
	m, err := Decode([]byte(stump))
	if err != nil {
		t.Fatal(err)
	}
	raw := []float64{0}
	if m.Predict([]float64{4}, raw); raw[0] != 12 {
		t.Errorf("score %v, want 12", raw[0])
	}
	if got := string(m.Encode()); got != stump {
		t.Errorf("encoded again as:\n%s", got)
	}
}

func TestDecodeRefuses(t *testing.T) {
	for _, tt := range []struct {
		name, file string
		want       problem.Kind
	}{
		{"a library's file", "tree\nversion=v4\n", problem.Unsupported},
		{"a file cut short", strings.TrimSuffix(stump, "end\n"), problem.Damaged},
		{"a split on an absent feature", strings.Replace(stump, "split 0", "split 1", 1), problem.Damaged},
	} {
		if _, err := Decode([]byte(tt.file)); !errors.Is(err, tt.want) {
			t.Errorf("%s: got %v, want %s", tt.name, err, tt.want)
		}
	}
}
