package table

import (
	"slices"

	"hedgerow/internal/problem"
)

// openParts starts on a table of several files.
func openParts(opts Options) (*Reader, error) {
	t := &Reader{parts: opts.Parts, release: func() {}}
	if err := t.startPart(&featureBinder{opts}); err != nil {
		return nil, err
	}
	// Later files bind to the first one's names, also if the model has none.
	if !opts.Named {
		opts.Named, opts.Features = true, slices.Clone(opts.Features)
		for i := range opts.Features {
			opts.Features[i].Name = t.binding.columns[i].name
		}
	}
	t.later = &featureBinder{opts}
	t.ids = slices.Clone(t.binding.ids)
	// Reading every header now finds a stray file before any work is done, and a type that suits all the ids.
	for rest := (Reader{parts: t.parts, release: func() {}}); len(rest.parts) > 0; rest.Close() {
		if err := rest.startPart(t.later); err != nil {
			t.Close()
			return nil, err
		}
		for i, id := range rest.binding.ids {
			t.ids[i].Type = t.ids[i].Type.common(id.Type)
		}
	}
	return t, nil
}

// startPart closes the present file and opens the next.
func (t *Reader) startPart(b binder) error {
	t.release()
	part := t.parts[0]
	t.name, t.parts, t.release = part.Name, t.parts[1:], func() {}
	file, err := part.Open()
	if err != nil {
		return err
	}
	err = t.start(file, b, part.partitions)
	release := t.release
	t.release = func() {
		release()
		file.Close()
	}
	if err != nil {
		t.Close()
	}
	return err
}

// nextPart goes on to the next file, and keeps what has been seen of each column.
func (t *Reader) nextPart() error {
	previous := t.binding
	if err := t.startPart(t.later); err != nil {
		return err
	}
	for i, id := range t.binding.ids {
		if t.ids[i].Type.common(id.Type) != t.ids[i].Type {
			return problem.New(problem.Mismatch, "%s changed while it was being read", t.name).Hint("wait until it is completely written, then start again")
		}
	}
	for i, c := range previous.columns {
		t.binding.columns[i].codes = c.codes
	}
	t.rowsBefore = t.rows
	return nil
}
