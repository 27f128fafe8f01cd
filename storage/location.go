package storage

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/minio/minio-go/v7/pkg/s3utils"

	"hedgerow/internal/problem"
)

const s3Scheme = "s3://"

// A place is a prefix in a bucket or, without a bucket, an absolute path.
type place struct {
	bucket, path string
}

// looksLikeURL also catches slips such as s3:/bucket, which must not become a local folder.
var looksLikeURL = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]+:/|[sS]3:)`)

func parseLocation(location string) (place, error) {
	if rest, ok := strings.CutPrefix(location, s3Scheme); ok {
		bucket, prefix, _ := strings.Cut(strings.TrimRight(rest, "/"), "/")
		if err := s3utils.CheckValidBucketNameStrict(bucket); err != nil {
			return place{}, problem.New(problem.Usage, "%.200q names no valid bucket: %w", location, err).
				Hint("write s3://bucket/prefix, with the bucket in lower case")
		}
		return place{bucket, prefix}, checkFolder(prefix)
	}
	if location == "" || looksLikeURL.MatchString(location) {
		return place{}, problem.New(problem.Usage, "%.200q is not a storage location", location).
			Hint("give a folder or s3://bucket/prefix; an S3 server's address goes in AWS_ENDPOINT_URL")
	}
	path, err := filepath.Abs(location)
	return place{path: path}, err
}

// Contains reports whether the location inner is outer or lies below it, after following
// symbolic links. It is false if either is a location that [Open] refuses to parse.
func Contains(outer, inner string) bool {
	out, errOuter := parseLocation(outer)
	in, errInner := parseLocation(inner)
	switch {
	case errOuter != nil || errInner != nil || out.bucket != in.bucket:
		return false
	case out.bucket != "":
		return out.path == "" || strings.HasPrefix(in.path+"/", out.path+"/")
	}
	top := resolve(out.path)
	for path := resolve(in.path); !sameFolder(top, path); path = filepath.Dir(path) {
		if path == filepath.Dir(path) {
			return false
		}
	}
	return true
}

// Overlap reports whether either location contains the other.
func Overlap(a, b string) bool { return Contains(a, b) || Contains(b, a) }

const maxLinks = 40

// resolve follows the links in a path that need not exist yet, dangling ones included.
func resolve(path string) string {
	missing := ""
	for links := 0; path != filepath.Dir(path); {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return filepath.Join(resolved, missing)
		}
		target, err := os.Readlink(path)
		if err != nil || links == maxLinks {
			path, missing = filepath.Dir(path), filepath.Join(filepath.Base(path), missing)
			continue
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(resolve(filepath.Dir(path)), target)
		}
		path, links = filepath.Clean(target), links+1
	}
	return filepath.Join(path, missing)
}

// sameFolder also sees through bind mounts and file systems that ignore letter case.
func sameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return a == b || errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
