package hedgerow

import (
	"io"

	"hedgerow/internal/reveal"
)

// Reasons group features, so that "contributions" gives one column for each group. Nil leaves every feature by itself.
type Reasons struct{ byFeature reveal.Reasons }

// ReadReasons reads a CSV file with the columns feature and reason. A feature that it omits is its own reason.
func ReadReasons(r io.Reader) (*Reasons, error) {
	data, err := readAll(r, "a file of reasons", reveal.MaxReasonsFileSize)
	if err != nil {
		return nil, err
	}
	byFeature, err := reveal.ParseReasons(data)
	if err != nil {
		return nil, err
	}
	return &Reasons{byFeature}, nil
}

func (r *Reasons) listed() reveal.Reasons {
	if r == nil {
		return nil
	}
	return r.byFeature
}
