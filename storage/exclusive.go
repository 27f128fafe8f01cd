package storage

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"syscall"
)

var errTaken = errors.New("the name is taken")

// linkIfAbsent publishes a file by a hard link, which unlike a rename replaces nothing.
func linkIfAbsent(root *os.Root, temp, name string) error {
	err := root.Link(temp, name)
	switch {
	case errors.Is(err, fs.ErrExist):
		// NFS reports this for a link that it made, when it had to send the request twice.
		if !sameFile(root, temp, name) {
			return errTaken
		}
	case errors.Is(err, syscall.EPERM), errors.Is(err, errors.ErrUnsupported): // no hard links here
		return renameIfAbsent(root, temp, name)
	case err != nil:
		return err
	}
	_ = root.Remove(temp) // the object is stored, and a leftover is hidden from listings
	return nil
}

func sameFile(root *os.Root, a, b string) bool {
	infoA, errA := root.Lstat(a)
	infoB, errB := root.Lstat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// renameIfAbsent looks and renames under a lock on the folder. It is atomic
// among the processes that see each other's locks: at least those of one machine.
func renameIfAbsent(root *os.Root, temp, name string) error {
	folder, err := root.Open(path.Dir(name))
	if err != nil {
		return err
	}
	defer folder.Close()
	lockUntilClosed(folder)
	if _, err := root.Lstat(name); err == nil {
		return errTaken
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return root.Rename(temp, name)
}
