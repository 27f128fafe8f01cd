package table

import (
	"bytes"
	"strings"
	"testing"

	"hedgerow/internal/model"
)

// hashed gives a feature, written as for [named], the hashes of its labels.
func hashed(feature string) Options {
	return with(named("", feature), func(o *Options) {
		f := &o.Features[0]
		f.Hashed = true
		for i, label := range f.Labels {
			f.Labels[i] = model.HashLabel(model.HashOf(label))
		}
	})
}

func TestCellsFindTheirHashedLabels(t *testing.T) {
	for _, tt := range []struct{ name, labels, cells, want string }{
		{"text", "gold: gold:Zürich", "gold| gold|gold |Gold|Zu\u0308rich|tin", "[0] [1] [0] [NaN] [2] [NaN]"},
		{"integers", "7:-12:0:007", "7|7.0|+7|-12|-1.2e1|-0.0|007|7.5", "[0] [0] [0] [1] [1] [2] [3] [NaN]"},
		{"floats that were made text", "2.0:2.5", "2|2.0|2.50", "[0] [0] [1]"},
		{"booleans as integers", "0:1", "False|true|TRUE", "[0] [1] [1]"},
		{"booleans as text", "False:True", "false|True|1", "[0] [1] [1]"},
		{"long integers", "9007199254740993", "9007199254740993|9007199254740992|9007199254740992.0", "[0] [NaN] !a"},
		{"missing cells that were made text", "x:nan:NA", "|nan|NaN|null|NA", "[1] [1] [1] [1] [2]"},
		{"missing cells that were left empty", "x:", "|NA", "[1] [1]"},
		{"missing cells that training never saw", "x", "|NA", "[NaN] [NaN]"},
		{"a None that may be a category", "x:None", "None|", "[1] !a"},
		{"another encoding", "é", "\xe9", "!a"},
	} {
		table := "a,b\n" + strings.ReplaceAll(tt.cells, "|", ",1\n") + ",1\n"
		if got, _ := dump(strings.NewReader(table), hashed("a:"+tt.labels)); got != tt.want {
			t.Errorf("%s: got %s, want %s", tt.name, got, tt.want)
		}
	}
}

func TestTypedCellsFindTheirHashedLabels(t *testing.T) {
	data := fixture(t, "types-snappy.parquet")
	// Each list of labels is in the order in which the column first has them.
	for feature, want := range map[string]string{
		"i64:0:7:9223372036854775807:nan:-9223372036854775808": "[0] [1] [2] [3] [4] [2] [1] [3]",
		"i8::3:-128":       "[0] [1] [0] [2] [1] [2] [1] [0]",
		"u32:1:4294967295": "[0] [1] [0] [0] [1] [1] [1] [0]",
		"flag:1:0":         "[NaN] [0] [0] [1] [1] [NaN] [NaN] [0]",
		"f64:nan:0.1:2.5":  "[0] [1] [2] [2] [NaN] [0] [0] [2]",
		"city:NA:Oslo":     "[0] [1] [0] [0] [0] [NaN] [1] [NaN]",
	} {
		if got, err := dump(bytes.NewReader(data), hashed(feature)); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s (%v), want %s", feature, got, err, want)
		}
	}
}

func TestOnlyAWholeListOfLabelsShowsUnseenOnes(t *testing.T) {
	for _, abridged := range []bool{false, true} {
		r, _ := drain(t, strings.NewReader("a\nx\ny\n"), with(hashed("a:x"), func(o *Options) { o.Features[0].Abridged = abridged }))
		if got := r.Unseen()["a"] == 0; got != abridged {
			t.Errorf("abridged %v: unseen %v", abridged, r.Unseen())
		}
	}
}
