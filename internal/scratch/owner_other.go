//go:build !unix

package scratch

import "io/fs"

// ownedByUser has nothing to check where a folder takes its parent's access list.
func ownedByUser(fs.FileInfo) bool { return true }
