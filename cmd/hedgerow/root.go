package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hedgerow"
	"hedgerow/internal/problem"
)

func rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "hedgerow",
		Short: "Score encrypted tables",
		Long: `Hedgerow scores a table with a model, while the model's owner sees no row
and the table's owner sees no model.

Any flag can come from a variable instead: --nats-user is HEDGEROW_NATS_USER.`,
		Example:           "  hedgerow run --model model.txt --data rows.csv --out scores.csv",
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: prepare,
	}
	root.SetFlagErrorFunc(usageError)
	root.Version = currentVersion().String()
	root.SetVersionTemplate("hedgerow {{.Version}}\n")
	addGroup(root, "On one machine:", runCommand(), predictCommand())
	addGroup(root, "Between two parties, in this order:", schemaCommand(), keygenCommand(), encryptCommand(), scoreCommand(), decryptCommand())
	addGroup(root, "To retire a key:", rekeyCommand())
	addGroup(root, "With a rented cloud that sees neither rows nor model:", sealCommand(), assistCommand())
	addGroup(root, "Before you rely on it:", inspectCommand(), verifyCommand(), benchCommand(), convertCommand())
	addGroup(root, "On a cluster:", coordinatorCommand(hedgerow.Engine{}), workerCommand(hedgerow.Engine{}), jobsCommand(), clientsCommand())
	root.AddCommand(versionCommand())
	root.InitDefaultCompletionCmd()
	completeFlags(root)
	checkArguments(root)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// checkArguments makes stray or missing arguments usage errors, in cmd and all below it.
// A command that declares no Args takes none.
func checkArguments(cmd *cobra.Command) {
	check := cmd.Args
	if check == nil {
		check = noArguments
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error { return usageError(cmd, check(cmd, args)) }
	if !cmd.Runnable() { // cobra would show the help for a misspelt command too, and exit with 0
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	for _, child := range cmd.Commands() {
		checkArguments(child)
	}
}

func noArguments(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return nil
	case !cmd.HasSubCommands():
		return problem.New(problem.Usage, "%s takes only flags, but was given %q", cmd.Name(), args[0])
	}
	unknown := problem.New(problem.Usage, "unknown command %q", args[0])
	cmd.SuggestionsMinimumDistance = 2
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return unknown.Hint("did you mean %s %s?", cmd.CommandPath(), near[0])
	}
	return unknown
}

func usageError(cmd *cobra.Command, err error) error {
	if err == nil {
		return nil
	}
	help := "see " + cmd.CommandPath() + " --help"
	if cmd.Use != cmd.Name() {
		help = "write " + strings.TrimSuffix(cmd.UseLine(), " [flags]") + ", or " + help
	}
	return problem.New(problem.Usage, "%w", err).Hint("%s", cmp.Or(problem.HintOf(err), help))
}

// prepare completes the flags from the environment, and checks that none that is required is absent.
func prepare(cmd *cobra.Command, _ []string) (err error) {
	err = refuseRepeats(cmd, os.Args[1:])
	var absent []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		err = cmp.Or(err, setFromEnvironment(cmd.Flags(), flag))
		if flag.Annotations[cobra.BashCompOneRequiredFlag] != nil && !flag.Changed {
			absent = append(absent, "--"+flag.Name)
		}
	})
	if err == nil && absent != nil {
		err = fmt.Errorf("%s %s required", english.WordSeries(absent, "and"), english.PluralWord(len(absent), "is", "are"))
	}
	return usageError(cmd, err)
}

// refuseRepeats refuses a second value for a flag that is no list. Otherwise the
// last would win, and --model a --model b would pass one over in silence.
func refuseRepeats(cmd *cobra.Command, args []string) error {
	if cmd.DisableFlagParsing { // as when the shell asks for completions
		return nil
	}
	flags, seen := pflag.NewFlagSet("", pflag.ContinueOnError), map[string]bool{}
	flags.SetOutput(io.Discard)
	flags.AddFlagSet(cmd.Flags())
	return flags.ParseAll(args, func(flag *pflag.Flag, _ string) error {
		if _, list := flag.Value.(pflag.SliceValue); seen[flag.Name] && !list {
			return problem.New(problem.Usage, "--%s is given twice", flag.Name).Hint("give it once: it takes only one value")
		}
		seen[flag.Name] = true
		return nil
	})
}

const fromEnvironment = "environment"

// typed reports whether a flag is on the command line, and not a variable that may be meant for other commands.
func (s *session) typed(name string) bool {
	flag := s.cmd.Flags().Lookup(name)
	return flag.Changed && flag.Annotations[fromEnvironment] == nil
}

// setFromEnvironment reads --some-flag from HEDGEROW_SOME_FLAG, with commas between a repeated flag's values.
func setFromEnvironment(flags *pflag.FlagSet, flag *pflag.Flag) error {
	name := "HEDGEROW_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
	values := []string{os.Getenv(name)}
	if flag.Changed || values[0] == "" || flag.Annotations[cobra.FlagSetByCobraAnnotation] != nil {
		return nil
	}
	if _, repeated := flag.Value.(pflag.SliceValue); repeated {
		values = strings.Split(values[0], ",")
	}
	_ = flags.SetAnnotation(flag.Name, fromEnvironment, values) // fails only for a flag that does not exist
	for _, value := range values {
		if err := flags.Set(flag.Name, value); err != nil {
			return problem.New(problem.Usage, "%s: %w", name, err)
		}
	}
	return nil
}
