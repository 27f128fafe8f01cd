package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"hedgerow"
)

// version is set by a release's linker flags.
var version string

type versionFacts struct {
	Version string `json:"version"`
	// Format is the version of the datasets that this release writes.
	Format   int    `json:"format"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func currentVersion() versionFacts {
	built := "unknown"
	if info, ok := debug.ReadBuildInfo(); ok {
		built = info.Main.Version
	}
	return versionFacts{cmp.Or(version, built), hedgerow.FormatVersion(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
}

func (v versionFacts) String() string {
	return fmt.Sprintf("%s (format %d, %s, %s)", v.Version, v.Format, v.Go, v.Platform)
}

func versionCommand() *cobra.Command {
	s := newSession(&cobra.Command{Use: "version", Short: "Print the version"})
	return s.does(func(context.Context) error {
		if s.json {
			return printJSON(s.cmd, currentVersion())
		}
		_, err := fmt.Println("hedgerow", currentVersion())
		return err
	})
}
