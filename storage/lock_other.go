//go:build !unix

package storage

import "os"

// lockUntilClosed does nothing, as only Unix can lock a folder.
func lockUntilClosed(*os.File) {}
