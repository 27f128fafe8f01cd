//go:build unix

package storage

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// lockUntilClosed waits for an exclusive lock on a file, if its file system has locks.
func lockUntilClosed(file *os.File) {
	for {
		if err := unix.Flock(int(file.Fd()), unix.LOCK_EX); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}
