package local

import (
	"bytes"
	"errors"
	"testing"

	"hedgerow/internal/model"
	"hedgerow/internal/owner"
	"hedgerow/internal/reveal"
	"hedgerow/internal/table"
)

func TestOnlyClassifiersWriteAClass(t *testing.T) {
	for want, link := range map[string]model.Link{
		"id,score\na,-1\nb,-0.25\nc,\n":                  {},
		"id,score,class\na,-1,0\nb,-0.25,0\nc,,\n":       {Task: model.Binary},
		"id,score,class\na,-1,fail\nb,-0.25,pass\nc,,\n": {Task: model.Binary, Cut: -0.5, Classes: []string{"fail", "pass"}},
	} {
		var out bytes.Buffer
		w, err := NewScoreWriter(Destination{To: &out, Name: "-", Raw: true}, []table.IDColumn{{Name: "id"}}, reveal.Form{Link: link, Outputs: 1})
		if err != nil {
			t.Fatal(err)
		}
		err = errors.Join(w.Write(owner.Entry{ID: "a"}, []float64{-1}), w.Write(owner.Entry{ID: "b"}, []float64{-0.25}),
			w.Write(owner.Entry{ID: "c", Rejected: true}, nil), w.Close())
		if err != nil || out.String() != want {
			t.Errorf("got %q, %v; want %q", &out, err, want)
		}
	}
}
