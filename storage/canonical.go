package storage

import (
	"path/filepath"
	"strings"
)

// Canonical spells a location with its links followed, in lower case and with a final slash.
// Locations that [Overlap] have spellings of which one starts the other, bind mounts aside,
// so one location can be compared with thousands without asking the file system each time.
func Canonical(location string) string {
	if !strings.HasPrefix(location, s3Scheme) {
		location = filepath.ToSlash(resolve(location))
	}
	return strings.ToLower(strings.TrimRight(location, "/")) + "/"
}
