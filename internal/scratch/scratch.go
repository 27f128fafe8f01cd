// Package scratch makes private folders that one process holds at a time.
//
// Start with [Temp]. A lock ends with its process, so what a killed one leaves can be told from work in progress.
package scratch

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

var (
	ErrInUse   = errors.New("another process holds the folder")
	ErrForeign = errors.New("it is not a folder of this user's")
)

// A Folder is one that only this user can read, and that this process holds.
type Folder struct {
	Path string
	lock *flock.Flock
}

// Claim makes a folder, or takes over the one that an ended process left.
func Claim(path string) (*Folder, error) {
	if err := os.Mkdir(path, 0o700); errors.Is(err, fs.ErrExist) {
		if info, err := os.Lstat(path); err != nil || !info.IsDir() || !ownedByUser(info) {
			return nil, ErrForeign
		}
	} else if err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(path, "lock"))
	// A file system without locks gives an error, and is no reason to stop.
	if locked, err := lock.TryLock(); !locked && err == nil {
		return nil, ErrInUse
	}
	return &Folder{path, lock}, nil
}

// Release lets go of the folder, and removes it if it is empty.
func (f *Folder) Release() {
	f.lock.Close()
	os.Remove(f.lock.Path())
	os.Remove(f.Path)
}

const (
	tempPrefix = "hedgerow-scratch-"
	// filesName is made only under the lock, so a folder without it may be one that is about to be locked.
	filesName = "files"
)

// Temp returns an empty folder under the system's temporary one. It first removes those of killed processes.
func Temp() (path string, remove func(), err error) {
	sweep()
	if path, err = os.MkdirTemp("", tempPrefix); err != nil {
		return "", nil, err
	}
	f, err := Claim(path)
	if err != nil {
		return "", nil, err
	}
	path = filepath.Join(path, filesName)
	return path, f.removeFiles, os.Mkdir(path, 0o700)
}

func (f *Folder) removeFiles() {
	os.RemoveAll(filepath.Join(f.Path, filesName))
	f.Release()
}

func sweep() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), tempPrefix) {
			continue
		}
		path := filepath.Join(os.TempDir(), entry.Name())
		if _, err := os.Lstat(filepath.Join(path, filesName)); err != nil {
			continue
		}
		if f, err := Claim(path); err == nil && f.lock.Locked() {
			f.removeFiles()
		}
	}
}
