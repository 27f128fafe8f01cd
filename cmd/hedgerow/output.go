package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/term"

	"hedgerow/internal/problem"
	"hedgerow/internal/scratch"
	"hedgerow/storage"
)

// An output is a file that appears whole or not at all. Until then it grows in a private
// folder beside its place, which the same command finds and uses again after a crash.
type output struct {
	*os.File
	name string
	// folder is nil for a stream, a device or a file in S3.
	folder *scratch.Folder
	// remote is set for a file in S3, which grows in a temporary one until remove is called.
	remote *storage.File
	remove func()
}

// create starts the file that a flag names. Call it once the inputs are open, so that none is lost.
func (s *session) create(flag, name string, mode fs.FileMode) (out *output, err error) {
	if name == standardStream || isStandardOutput(name) {
		out, err = s.standardOutput(flag)
	} else if pipe := inherited(name); pipe != nil {
		out = &output{File: pipe, name: name}
	} else if isURL(name) {
		out, err = s.createRemote(flag, name, mode)
	} else {
		out, err = s.createFile(flag, name, mode)
	}
	if err == nil {
		s.outputs = append(s.outputs, out)
	}
	return out, err
}

// isStandardOutput recognises /dev/stdout, even when that leads to a file.
func isStandardOutput(name string) bool {
	named, errNamed := os.Stat(name)
	standard, errStandard := os.Stdout.Stat()
	return errNamed == nil && errStandard == nil && named.Mode().IsRegular() && os.SameFile(named, standard)
}

func (s *session) standardOutput(flag string) (*output, error) {
	taken := s.json
	for _, out := range s.outputs {
		taken = taken || out.File == os.Stdout
	}
	if taken {
		return nil, problem.New(problem.Usage, "two things cannot both go to standard output").Hint("give %s a file", flag)
	}
	if term.IsTerminal(int(os.Stdout.Fd())) {
		s.meter.live = false // it would write over the rows
	}
	return &output{File: os.Stdout, name: "standard output"}, nil
}

func (s *session) createFile(flag, name string, mode fs.FileMode) (out *output, err error) {
	if err := s.refuseSource(flag, name); err != nil {
		return nil, err
	}
	out = &output{name: name}
	switch info, statErr := os.Stat(name); {
	case os.IsPathSeparator(name[len(name)-1]) || statErr == nil && info.IsDir():
		return nil, problem.New(problem.Usage, "%s is a folder", name).Hint("give %s the name of a file", flag)
	case statErr != nil:
		if _, err := os.Lstat(name); err == nil && !s.force { // a link that leads nowhere
			return nil, s.exists(name)
		}
	case !info.Mode().IsRegular():
		out.File, err = os.OpenFile(name, os.O_WRONLY, 0)
		return out, err
	case s.reads(info):
		return nil, problem.New(problem.Usage, "%s is also an input", name).Hint("give %s another name", flag)
	case !s.force:
		return nil, s.exists(name)
	default:
		mode = info.Mode().Perm()
		if out.name, err = filepath.EvalSymlinks(name); err != nil {
			return nil, err
		}
	}
	if err := out.begin(mode); err != nil {
		out.discard()
		if problem.KindOf(err) == "" {
			err = problem.New(problem.Denied, "cannot write %s: %w", name, cmp.Or(errors.Unwrap(err), err)).
				Hint("check that its folder exists and that you may write there")
		}
		return nil, err
	}
	return out, nil
}

func (s *session) createRemote(flag, url string, mode fs.FileMode) (*output, error) {
	if private := mode&0o077 == 0; private {
		return nil, keyNotLocal(flag, url)
	}
	remote, err := storage.OpenFile(url)
	if err := cmp.Or(err, s.refuseSource(flag, url)); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(s.outputs, func(other *output) bool { return other.name == url }) {
		return nil, problem.New(problem.Usage, "two things cannot both go to %s", url).Hint("give %s another name", flag)
	}
	// Those who may only write are denied an answer.
	switch exists, err := remote.Exists(s.cmd.Context()); {
	case exists && !s.force:
		return nil, s.exists(url)
	case err != nil && !errors.Is(err, problem.Denied):
		return nil, err
	}
	out := &output{name: url, remote: &remote}
	out.File, out.remove, err = scratch.Unnamed()
	return out, err
}

// refuseSource keeps an output from replacing an input, or from joining a folder's table.
func (s *session) refuseSource(flag, name string) error {
	for _, source := range s.sources {
		if storage.Contains(source, name) {
			return problem.New(problem.Usage, "%s is also an input, or lies in one", name).Hint("give %s a name outside %s", flag, source)
		}
	}
	return nil
}

func (s *session) reads(file fs.FileInfo) bool {
	for _, in := range s.inputs {
		if info, err := in.Stat(); err == nil && os.SameFile(info, file) {
			return true
		}
	}
	return false
}

func (s *session) exists(name string) error {
	err := problem.New(problem.Exists, "%s already exists", name)
	if s.cmd.Flags().Lookup("force") == nil {
		return err.Hint("choose another name: a key is never replaced, since what it encrypted would be lost")
	}
	return err.Hint("choose another name, or add --force to replace it")
}

func (o *output) begin(mode fs.FileMode) (err error) {
	folder := filepath.Join(filepath.Dir(o.name), "."+filepath.Base(o.name)+".hedgerow")
	switch o.folder, err = scratch.Claim(folder); {
	case errors.Is(err, scratch.ErrForeign):
		return problem.New(problem.Exists, "%s is in the way", folder).Hint("remove it, or choose another name for %s", o.name)
	case errors.Is(err, scratch.ErrInUse):
		return problem.New(problem.Exists, "%s is being written already", o.name).Hint("wait for the other command, or choose another name")
	case err != nil:
		return err
	}
	os.Remove(o.partial())
	o.File, err = os.OpenFile(o.partial(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	return err
}

func (o *output) partial() string { return filepath.Join(o.folder.Path, "partial") }

func (o *output) commit(ctx context.Context, replace bool) error {
	if o.remote != nil {
		info, err := o.Stat()
		if err != nil {
			return err
		}
		return o.remote.Write(ctx, io.NewSectionReader(o.File, 0, info.Size()), replace)
	}
	if o.folder == nil {
		return nil
	}
	if err := cmp.Or(o.Sync(), o.Close()); err != nil {
		return err
	}
	partial := o.partial()
	// A link cannot replace a file, as a rename would. Not every file system has links.
	if !replace && os.Link(partial, o.name) == nil {
		return nil
	}
	if _, err := os.Lstat(o.name); err == nil && !replace {
		o.folder = nil
		return problem.New(problem.Exists, "%s appeared meanwhile", o.name).Hint("this command's output is kept as %s", partial)
	}
	return os.Rename(partial, o.name)
}

// discard removes the private folder, unless a run has left work there to resume.
func (o *output) discard() {
	if o.remove != nil {
		o.remove()
	}
	if o.folder == nil {
		return
	}
	o.Close()
	os.Remove(o.partial())
	o.folder.Release()
}

// save writes a whole value to --out, and returns what to call that place.
func (s *session) save(path string, value io.WriterTo, mode fs.FileMode) (string, error) {
	out, err := s.create("--out", path, mode)
	if err != nil {
		return "", err
	}
	_, err = value.WriteTo(out)
	return out.name, err
}
