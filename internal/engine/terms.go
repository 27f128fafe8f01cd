package engine

import (
	"cmp"

	"hedgerow/internal/format"
	"hedgerow/internal/layout"
	"hedgerow/internal/problem"
	"hedgerow/internal/reveal"
)

// Terms are what a model's owner settles for one job, beside the model. They never reach the data owner.
type Terms struct {
	// Reveal, if set, is the only one that the job's dataset may have: its schema came back through the data owner's hands.
	Reveal string `json:"reveal,omitempty"`
	// Cuts part the bands, on the library's prediction.
	Cuts []float64 `json:"cuts,omitempty"`
	// Reasons, if set, are the only ones that the dataset may have.
	Reasons reveal.Reasons `json:"reasons,omitempty"`
	// Grouping, if set, is the digest of the only one that the dataset may have.
	Grouping string `json:"grouping,omitempty"`
	// Covers are as [model.Model.EncodeCovers] gives them. Only a job that gives contributions carries them.
	Covers []byte `json:"-"`
}

// Wrap returns what a job carries, given a model's file.
func (t Terms) Wrap(file []byte) []byte {
	if t.Reveal == "" && len(t.Cuts) == 0 {
		return file
	}
	if len(t.Covers) > 0 {
		return format.Encode(format.Terms, t, file, t.Covers)
	}
	return format.Encode(format.Terms, t, file)
}

// unwrap undoes [Terms.Wrap].
func unwrap(data []byte) (t Terms, file []byte, err error) {
	const where = "the job's model"
	if !format.Terms.Opens(data) {
		return t, data, nil
	}
	sections, err := format.Decode(format.Terms, where, data, &t)
	if err != nil {
		return t, nil, err
	}
	if len(sections) == 2 {
		t.Covers = sections[1]
	} else if len(sections) != 1 {
		return t, nil, format.Malformed(where)
	}
	return t, sections[0], nil
}

// admit refuses a dataset that would get something other than the model's owner means to give.
func (t Terms) admit(l *layout.Layout) error {
	found := l.Schema.Reveal
	if t.Reveal == "" && found == reveal.Contributions {
		return problem.New(problem.Mismatch, "the dataset's schema asks for contributions, and no schema with its reasons was written for this model here").
			Hint("if you mean to give them, add --reveal contributions, and any --reasons; otherwise have the table encrypted again, with your schema unedited")
	}
	if t.Reveal != "" && t.Reveal != found.String() || len(t.Cuts) > 0 && found != reveal.Bands {
		return problem.New(problem.Mismatch, "the dataset was encrypted for a schema that reveals %s, and this job is to reveal %.40s", found, cmp.Or(t.Reveal, reveal.Bands.String())).
			Hint("have the table encrypted again, with your schema unedited; or, if you mean to give that, use --reveal %s", found)
	}
	return cmp.Or(found.CheckCuts(t.Cuts), t.admitReasons(l.Schema))
}
