package main

import (
	"os"
	"regexp"
	"strings"

	"hedgerow/internal/problem"
)

// A location is a flag that names a folder or an S3 prefix.
type location string

// locationFlag adds one. The usage names what is there.
func (s *session) locationFlag(name, shorthand, usage string) *string {
	value := new(string)
	s.cmd.Flags().VarP((*location)(value), name, shorthand, usage+": a folder or s3://bucket/prefix")
	return value
}

func (l *location) String() string { return string(*l) }
func (l *location) Type() string   { return "LOCATION" }

func (l *location) Set(text string) error {
	if text == standardStream {
		return problem.New(problem.Usage, "it is many files, which cannot go through a pipe").Hint("give a folder or s3://bucket/prefix")
	}
	*l = location(text)
	return refuseArchive(text)
}

var archiveName = regexp.MustCompile(`(?i)\.(zip|7z|tgz|tar(\.\w+)?)$`)

func refuseArchive(path string) error {
	if isLocation(path) || !archiveName.MatchString(path) {
		return nil
	}
	return problem.New(problem.Usage, "Hedgerow reads and writes folders, not archives").
		Hint("pack the folder to send it, and unpack it on arrival, with tar or zip")
}

// isLocation tells a folder or an S3 prefix from a file.
func isLocation(path string) bool {
	info, err := os.Stat(path)
	return strings.Contains(path, "://") || err == nil && info.IsDir()
}
