//go:build unix

package scratch

import (
	"io/fs"
	"os"
	"syscall"
)

// ownedByUser keeps a folder that someone else planted from receiving a key or scores.
func ownedByUser(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}
