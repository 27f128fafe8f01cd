package table

import (
	"fmt"
	"io"

	"hedgerow/internal/scratch"
)

// randomAccess returns the unread part of r if that can be read in place, and otherwise nil.
func randomAccess(r io.Reader) *io.SectionReader {
	file, ok := r.(interface {
		io.ReaderAt
		io.Seeker
	})
	if !ok {
		return nil
	}
	start, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil
	}
	end, err := file.Seek(0, io.SeekEnd)
	if _, back := file.Seek(start, io.SeekStart); err != nil || back != nil || end <= start {
		return nil
	}
	return io.NewSectionReader(file, start, end-start)
}

// Spool copies a stream to a private file, in which it can be read again until remove is called.
func Spool(name string, r io.Reader) (_ *io.SectionReader, remove func(), _ error) {
	file, remove, err := scratch.Unnamed()
	if err != nil {
		return nil, nil, fmt.Errorf("copying %s to a temporary file: %w", name, err)
	}
	size, err := io.Copy(file, r)
	if err != nil {
		remove()
		return nil, nil, fmt.Errorf("copying %s to a temporary file: %w", name, err)
	}
	return io.NewSectionReader(file, 0, size), remove, nil
}
