package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"hedgerow/internal/problem"
)

// tempPrefix marks a file that is still being written. No object's name may use it.
const tempPrefix = ".hedgerow-tmp-"

// A folderStore keeps each object in a file. All access goes through [os.Root], so no link leads out.
type folderStore struct {
	dir string
}

func openFolder(dir string) (Store, error) {
	if info, err := os.Stat(dir); errors.Is(err, syscall.ENOTDIR) || err == nil && !info.IsDir() {
		return nil, problem.New(problem.Usage, "%s is not a folder", dir).Hint("give a folder or s3://bucket/prefix")
	}
	return folderStore{dir}, nil
}

// Reserve makes a location's folder, if it is absent, closed to all but this user and its group. S3 is left to its policies.
func Reserve(location string) error {
	at, err := parseLocation(location)
	if err != nil || at.bucket != "" {
		return err
	}
	if err = os.MkdirAll(filepath.Dir(at.path), 0o777); err == nil {
		err = os.MkdirAll(at.path, 0o770)
	}
	return folderStore{at.path}.explain("make", "", err)
}

func (s folderStore) Location() string { return s.dir }

// inRoot runs do on the store's folder, and explains its failure.
func (s folderStore) inRoot(verb, name string, do func(*os.Root) error) error {
	root, err := os.OpenRoot(s.dir)
	if err == nil {
		defer root.Close()
		err = do(root)
	}
	return s.explain(verb, name, err)
}

func (s folderStore) explain(verb, name string, err error) error {
	if err == nil || problem.KindOf(err) != "" {
		return err
	}
	cause, fromFile := err, false
	for {
		inner, ok := errors.AsType[*fs.PathError](cause)
		if !ok {
			break
		}
		cause, fromFile = inner.Err, true
	}
	err = fmt.Errorf("cannot %s %s: %w", verb, filepath.Join(s.dir, name), cause)
	_, fromSystem := errors.AsType[syscall.Errno](cause)
	switch {
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return problem.New(problem.Denied, "%w", err).Hint("check the folder's permissions, or choose another")
	case errors.Is(err, syscall.ELOOP), fromFile && !fromSystem: // os.Root exports no error for an escape
		return problem.New(problem.Denied, "%w", err).Hint("replace the symbolic link with what it points to")
	case errors.Is(err, syscall.ENOTDIR), errors.Is(err, syscall.EISDIR), errors.Is(err, fs.ErrExist):
		return problem.New(problem.Exists, "%w", err).Hint("move away what is in the way, or choose another folder")
	}
	return err
}

// prune removes dir and its parents for as long as they are empty folders.
func prune(root *os.Root, dir string) {
	for ; dir != "."; dir = path.Dir(dir) {
		if info, err := root.Lstat(dir); err != nil || !info.IsDir() || root.Remove(dir) != nil {
			return
		}
	}
}

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func (s folderStore) read(ctx context.Context, name string, do func(file *os.File, size int64) error) error {
	if err := cmp.Or(checkName(name), ctx.Err()); err != nil {
		return err
	}
	return s.inRoot("read", name, func(root *os.Root) error {
		// Without O_NONBLOCK, a named pipe in the folder would hang the reader.
		file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if absent(err) {
			return fs.ErrNotExist
		} else if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() {
			return fs.ErrNotExist
		}
		return do(file, info.Size())
	})
}

func (s folderStore) Get(ctx context.Context, name string, limit int64) (data []byte, err error) {
	err = s.read(ctx, name, func(file *os.File, size int64) error {
		if size > limit {
			return tooLarge(filepath.Join(s.dir, name), size, limit)
		}
		data = make([]byte, size)
		_, err := io.ReadFull(file, data)
		return err
	})
	return data, err
}

func (s folderStore) ReadAt(ctx context.Context, name string, into []byte, offset int64) error {
	return s.read(ctx, name, func(file *os.File, size int64) error {
		if offset < 0 || int64(len(into)) > size-offset {
			return io.ErrUnexpectedEOF
		}
		_, err := file.ReadAt(into, offset)
		return err
	})
}

// walk visits everything below a folder, children first, and passes over what vanishes meanwhile.
func walk(root *os.Root, dir string, visit func(name string, info fs.FileInfo) error) error {
	entries, err := fs.ReadDir(root.FS(), dir)
	if err != nil && !absent(err) {
		return err
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		info, err := entry.Info()
		if err == nil && info.IsDir() {
			err = walk(root, name, visit)
		}
		if err == nil {
			err = visit(name, info)
		}
		if err != nil && !absent(err) {
			return err
		}
	}
	return nil
}

func (s folderStore) List(ctx context.Context, folder string) ([]Object, error) {
	folder = strings.TrimSuffix(folder, "/")
	if err := cmp.Or(checkFolder(folder), ctx.Err()); err != nil {
		return nil, err
	}
	var objects []Object
	err := s.inRoot("list", folder, func(root *os.Root) error {
		return walk(root, path.Clean(folder), func(name string, info fs.FileInfo) error {
			if info.Mode().IsRegular() && checkName(name) == nil {
				objects = append(objects, Object{name, info.Size(), info.ModTime()})
			}
			return ctx.Err()
		})
	})
	if err != nil && !absent(err) {
		return nil, err
	}
	return sorted(objects), nil
}

func sorted(objects []Object) []Object {
	slices.SortFunc(objects, func(a, b Object) int { return strings.Compare(a.Name, b.Name) })
	return objects
}

func (s folderStore) Delete(ctx context.Context, name string) error {
	if err := cmp.Or(checkName(name), ctx.Err()); err != nil {
		return err
	}
	err := s.inRoot("delete", name, func(root *os.Root) error {
		defer prune(root, path.Dir(name))
		if info, err := root.Lstat(name); err != nil || info.IsDir() {
			return err
		}
		return root.Remove(name)
	})
	if absent(err) {
		return nil
	}
	return err
}

// sweep removes temporary files and empty folders: the store's own too, if asked for everything.
func (s folderStore) sweep(_ context.Context, folder string) error {
	folder = path.Clean(folder)
	err := s.inRoot("clean", folder, func(root *os.Root) error {
		defer prune(root, folder)
		return walk(root, folder, func(name string, info fs.FileInfo) error {
			if strings.HasPrefix(info.Name(), tempPrefix) {
				return root.Remove(name)
			}
			if info.IsDir() {
				_ = root.Remove(name) // fails unless it is empty
			}
			return nil
		})
	})
	if folder == "." {
		_ = syscall.Rmdir(s.dir) // fails for a mount point or a link, which should stay
	}
	if absent(err) {
		return nil
	}
	return err
}
