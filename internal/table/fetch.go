package table

import (
	"io"
	"os"

	"hedgerow/internal/scratch"
)

// fetchBytes is the unit in which a remote file is fetched.
const fetchBytes = 4 << 20

// A fetched file keeps the pieces that have been read on disk, so that none is asked for twice.
// Parquet's columns are read side by side, which a cache in memory could not keep up with.
type fetched struct {
	remote *io.SectionReader
	local  *os.File
	held   []bool // by piece
	piece  []byte
}

// Fetch suits a file for which each read is a request to the many small reads of a table.
func Fetch(remote *io.SectionReader) (io.ReadSeekCloser, error) {
	local, remove, err := scratch.Unnamed()
	if err != nil {
		return nil, err
	}
	f := &fetched{remote: remote, local: local, held: make([]bool, remote.Size()/fetchBytes+1)}
	return fetchedFile{io.NewSectionReader(f, 0, remote.Size()), remove}, nil
}

type fetchedFile struct {
	*io.SectionReader
	remove func()
}

func (f fetchedFile) Close() error {
	f.remove()
	return nil
}

func (f *fetched) ReadAt(p []byte, offset int64) (int, error) {
	for start := offset - offset%fetchBytes; start < offset+int64(len(p)); start += fetchBytes {
		if f.held[start/fetchBytes] {
			continue
		}
		if f.piece == nil {
			f.piece = make([]byte, min(fetchBytes, f.remote.Size()))
		}
		piece := f.piece[:min(fetchBytes, f.remote.Size()-start)]
		if _, err := f.remote.ReadAt(piece, start); err != nil {
			return 0, err
		}
		if _, err := f.local.WriteAt(piece, start); err != nil {
			return 0, err
		}
		f.held[start/fetchBytes] = true
	}
	return f.local.ReadAt(p, offset)
}
