package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hedgerow"
	"hedgerow/internal/problem"
)

// standardStream, as a file's name, means standard input or output.
const standardStream = "-"

// A session is one run of a command: the files that it has open, and what it tells the user.
type session struct {
	cmd                *cobra.Command
	json, quiet, force bool
	// columns holds --id, --ignore and --missing.
	columns hedgerow.Table
	started time.Time
	meter   meter
	inputs  []*os.File
	// sources are the URLs and folders that are read, and spools remove copies of pipes.
	sources []string
	spools  []func()
	outputs []*output
}

func newSession(cmd *cobra.Command) *session {
	s := &session{cmd: cmd}
	cmd.Flags().SortFlags = false
	return s
}

// does sets the command's work, and adds the flags that all commands have to the end of its help.
// Whatever the work leaves uncommitted is removed.
func (s *session) does(work func(ctx context.Context) error) *cobra.Command {
	flags := s.cmd.Flags()
	flags.BoolVar(&s.json, "json", false, "print the summary as JSON on standard output")
	flags.BoolVarP(&s.quiet, "quiet", "q", false, "print no progress or summary on standard error")
	s.cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := refuseEmpty(cmd.Flags()); err != nil {
			return usageError(cmd, err)
		}
		s.started, s.meter = time.Now(), newMeter(s.quiet)
		defer s.close()
		return work(cmd.Context())
	}
	return s.cmd
}

// refuseEmpty keeps a script's unset variable from turning off what it was meant for, such as --types or --expected.
func refuseEmpty(flags *pflag.FlagSet) (err error) {
	flags.Visit(func(flag *pflag.Flag) {
		list, isList := flag.Value.(pflag.SliceValue)
		if isList && flag.Name != "missing" && flag.Name != "ignore" && slices.Contains(list.GetSlice(), "") {
			err = errors.New("--" + flag.Name + " is empty")
		}
		// An empty --nats overrides a variable.
		if flag.Value.String() == "" && flag.Name != "label" && !strings.HasPrefix(flag.Name, "nats") {
			err = errors.New("--" + flag.Name + " is empty")
		}
	})
	return err
}

// alone refuses a flag that comes with any of the others.
func (s *session) alone(name string, others ...string) error {
	flags := s.cmd.Flags()
	if at := slices.IndexFunc(others, flags.Changed); at >= 0 && flags.Changed(name) {
		return problem.New(problem.Usage, "--%s and --%s do not go together", name, others[at]).Hint("drop one of them")
	}
	return nil
}

func (s *session) close() {
	s.meter.clear()
	for _, out := range s.outputs {
		out.discard()
	}
	for _, in := range s.inputs {
		in.Close()
	}
	for _, remove := range s.spools {
		remove()
	}
}

// commit puts the outputs in place.
func (s *session) commit() error {
	s.meter.clear()
	ctx := s.cmd.Context()
	if ctx.Err() != nil { // a live stream ends with a signal, and its scores must still be stored
		ctx = context.WithoutCancel(ctx)
	}
	for _, out := range s.outputs {
		if err := out.commit(ctx, s.force); err != nil {
			return err
		}
	}
	return nil
}

// finish commits, then gives the facts as JSON if asked, or else says the sentence.
func finish[T any](s *session, facts T, format string, args ...any) error {
	if err := s.commit(); err != nil {
		return err
	}
	if s.json {
		return printJSON(s.cmd, facts)
	}
	if s.meter.events {
		return writeEvent(s.meter.to, "summary", facts)
	}
	s.say(format, args...)
	return nil
}

func (s *session) say(format string, args ...any) {
	if s.meter.clear(); !s.quiet {
		fmt.Fprintln(os.Stderr, printable(fmt.Sprintf(format, args...)))
	}
}

// warnings is a log that shows the user what a step is waiting for.
func (s *session) warnings() *slog.Logger {
	return slog.New(slog.NewTextHandler(s.meter.to, &slog.HandlerOptions{Level: slog.LevelWarn}))
}
