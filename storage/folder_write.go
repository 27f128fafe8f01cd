package storage

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/cenkalti/backoff/v5"
)

// putAttempts bounds how often a write makes its folder again after a concurrent Delete has pruned it.
const putAttempts = 100

func (s folderStore) Put(ctx context.Context, name string, data []byte) error {
	return s.write(ctx, name, data, (*os.Root).Rename)
}

func (s folderStore) Create(ctx context.Context, name string, data []byte) error {
	return s.write(ctx, name, data, linkIfAbsent)
}

// A publisher gives a finished temporary file its object's name.
type publisher func(root *os.Root, temp, name string) error

func (s folderStore) write(ctx context.Context, name string, data []byte, publish publisher) error {
	if err := cmp.Or(checkName(name), ctx.Err()); err != nil {
		return err
	}
	_, err := backoff.Retry(context.WithoutCancel(ctx), func() (struct{}, error) {
		err := s.explain("write", name, os.MkdirAll(s.dir, 0o777))
		if err == nil {
			err = s.inRoot("write", name, func(root *os.Root) error { return writeAtomically(ctx, root, name, data, publish) })
		}
		if errors.Is(err, errTaken) {
			return struct{}{}, backoff.Permanent(alreadyExists(filepath.Join(s.dir, name)))
		}
		if raced := errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist); !raced {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(&backoff.ZeroBackOff{}), backoff.WithMaxTries(putAttempts))
	return err
}

func writeAtomically(ctx context.Context, root *os.Root, name string, data []byte, publish publisher) (err error) {
	dir := path.Dir(name)
	temp := path.Join(dir, tempPrefix+rand.Text())
	defer func() {
		if err != nil {
			_ = root.Remove(temp)
			prune(root, dir)
		}
	}()
	if err := root.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	file, err := root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err := cmp.Or(err, file.Sync(), file.Close(), ctx.Err()); err != nil {
		return err
	}
	if err := publish(root, temp, name); err != nil {
		return err
	}
	return syncFolders(root, dir)
}

// syncFolders makes a rename durable, with the folders that may have been made for it.
func syncFolders(root *os.Root, dir string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot sync a folder
	}
	file, err := root.Open(dir)
	if err == nil {
		err = cmp.Or(file.Sync(), file.Close())
	}
	// Someone may have deleted the object already, and some network file systems refuse the call.
	if err != nil && !absent(err) && !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	if dir == "." {
		return nil
	}
	return syncFolders(root, path.Dir(dir))
}
