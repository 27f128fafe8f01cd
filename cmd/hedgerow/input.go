package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hedgerow"
	"hedgerow/internal/problem"
	"hedgerow/internal/scratch"
	"hedgerow/storage"
)

func isURL(name string) bool { return strings.Contains(name, "://") }

// requestBytes is how much of a file in S3 is asked for at once.
const requestBytes = 8 << 20

// open opens the file that a flag names, here or in S3.
func (s *session) open(flag, name string) (io.Reader, error) {
	if !isURL(name) {
		return s.openLocal(flag, name)
	}
	if flag == "--key" || flag == "--new-key" || flag == "--public" {
		return nil, keyNotLocal(flag, name)
	}
	remote, err := storage.ReadFile(s.cmd.Context(), name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, problem.New(problem.BadInput, "%w", err).Hint("check the URL given to %s", flag)
	} else if err != nil {
		return nil, err
	}
	s.sources = append(s.sources, name)
	return bufio.NewReaderSize(remote, int(min(remote.Size(), requestBytes))), nil
}

func (s *session) openLocal(flag, name string) (*os.File, error) {
	file := os.Stdin
	if pipe := inherited(name); pipe != nil {
		file = pipe
	} else if name != standardStream {
		var err error
		if file, err = os.Open(name); err != nil {
			return nil, problem.New(problem.BadInput, "cannot %w", err).Hint("check the path given to %s", flag)
		}
	} else if slices.Contains(s.inputs, file) {
		return nil, problem.New(problem.Usage, "only one file can come from standard input").Hint("give %s a file", flag)
	}
	s.inputs = append(s.inputs, file)
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return nil, problem.New(problem.BadInput, "%s is a folder", name).Hint("give %s a file", flag)
	}
	return file, nil
}

func keyNotLocal(flag, name string) error {
	return problem.New(problem.Usage, "%s is %s, but a key stays on this machine", flag, name).Hint("give a path, or - for a pipe")
}

// isFolder tells a folder or an S3 prefix from a file. It asks S3, where only the content shows which a URL names.
func (s *session) isFolder(name string) (bool, error) {
	if !storage.NamesFile(name) {
		return isLocation(name), nil
	}
	remote, err := storage.ReadFile(s.cmd.Context(), name)
	// Amazon denies an absent file to those who may not list the bucket.
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, problem.Denied) {
		return true, nil
	}
	return err == nil && remote.Size() == 0, err
}

// load opens a file and reads it, and names it in any error.
func load[T any](s *session, flag, name string, read func(io.Reader) (T, error)) (value T, err error) {
	file, err := s.open(flag, name)
	if err != nil {
		return value, err
	}
	if value, err = read(file); err != nil {
		return value, fmt.Errorf("%s: %w", inputName(name), err)
	}
	return value, nil
}

func inputName(name string) string {
	if name == standardStream {
		return "standard input"
	}
	return name
}

// openTable gives a table the rows of the files, folders and URLs that a flag names.
func (s *session) openTable(flag string, names []string, t hedgerow.Table) (_ hedgerow.Table, err error) {
	if len(names) == 1 && !isLocation(names[0]) { // it may be a live stream
		t.Name = inputName(names[0])
		t.Data, err = s.openLocal(flag, names[0])
		return t, err
	}
	t.Name = few(names)
	seen := map[string]bool{}
	for _, name := range names {
		parts, err := s.findParts(flag, name)
		if err != nil {
			return t, err
		}
		for _, part := range parts {
			place, _ := filepath.Abs(part.Name())
			if seen[place] {
				return t, problem.New(problem.Usage, "%s names %s twice", flag, part.Name()).Hint("give each file once")
			}
			seen[place] = true
		}
		t.Parts = append(t.Parts, parts...)
	}
	return t, nil
}

func (s *session) findParts(flag, name string) ([]hedgerow.Part, error) {
	if info, err := os.Stat(name); name != standardStream && (err != nil || info.IsDir() || info.Mode().IsRegular()) {
		s.sources = append(s.sources, name)
		return hedgerow.FindParts(s.cmd.Context(), name)
	}
	// A part is read more than once, so a pipe is copied.
	pipe, err := s.openLocal(flag, name)
	if err != nil {
		return nil, err
	}
	spool, remove, err := scratch.Unnamed()
	if err != nil {
		return nil, err
	}
	s.spools = append(s.spools, remove)
	copied := make(chan struct{})
	var size int64
	go func() {
		size, err = io.Copy(spool, pipe)
		close(copied)
	}()
	select {
	case <-s.cmd.Context().Done():
		return nil, s.cmd.Context().Err()
	case <-copied:
	}
	open := func() (io.ReadCloser, error) { return spooled{io.NewSectionReader(spool, 0, size)}, nil }
	return []hedgerow.Part{hedgerow.NewPart(inputName(name), open)}, err
}

// A spooled pipe stays open until the session ends.
type spooled struct{ *io.SectionReader }

func (spooled) Close() error { return nil }
