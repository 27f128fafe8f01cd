package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hedgerow"
)

// choices lists the values of the flags that have few.
var choices = map[string][]string{
	"backend":    hedgerow.Backends(),
	"upload":     {"wide", "compact", "thin"},
	"format":     {"csv", "tsv", "parquet", "arrow", "xlsx"},
	"trees":      {"all"},
	"log-format": {"text", "json"},
	"log-level":  {"debug", "info", "warn", "error"},
}

// completeFlags tells the shell what may follow each flag of cmd and of all below it, by the placeholder in its help.
func completeFlags(cmd *cobra.Command) {
	if cmd.Name() != "inspect" && cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		directive := cobra.ShellCompDirectiveNoFileComp
		switch placeholder, _ := pflag.UnquoteUsage(flag); placeholder {
		case "FILE", "KEY":
			directive = cobra.ShellCompDirectiveDefault
		case "FOLDER", "LOCATION", "DATASET", "RESULT", "SEALED", "WORK":
			directive = cobra.ShellCompDirectiveFilterDirs
		}
		_ = cmd.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(choices[flag.Name], directive)) // one that is there stays
	})
	for _, child := range cmd.Commands() {
		completeFlags(child)
	}
}
