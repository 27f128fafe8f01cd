package main

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"hedgerow"
	"hedgerow/internal/problem"
	"hedgerow/jobs"
)

func jobsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "jobs",
		Short: "List, wait for, cancel, retry, prune and account for a cluster's jobs",
		Long: `These commands ask the coordinator about its jobs. The start of an ID will do.

They exit with 0 on success, 3 if there is no such job or it is in the wrong
state, and 8 if the cluster does not answer. "jobs wait" exits as "score" would
have: with 0 if the job is done, 9 if it was cancelled, or the code of its failure.`,
		Example: "  export HEDGEROW_NATS=nats://127.0.0.1:4222\n  hedgerow jobs list\n  hedgerow jobs wait 3f9a",
	}
	cmd.AddCommand(
		listCommand("list", "List the jobs, newest first", "no jobs", jobsSession.List, printJobs),
		oneJobCommand("show", "Show a job's progress, or why it failed", jobsSession.Show),
		oneJobCommand("wait", "Wait for a job to end, and exit as it did", jobsSession.await),
		oneJobCommand("cancel", "Stop a job, keeping its finished blocks", jobsSession.Cancel),
		oneJobCommand("retry", "Resume a failed or cancelled job", jobsSession.Retry),
		pruneCommand(),
		usageCommand(),
	)
	return cmd
}

// A jobsSession is a connection to a cluster, and how its answers are shown.
type jobsSession struct {
	*jobs.Client
	json, quiet bool
}

// clusterCommand gives cmd the flags to reach a cluster, and runs do once it is connected.
func clusterCommand(cmd *cobra.Command, do func(s jobsSession, args []string) error) *cobra.Command {
	var s jobsSession
	flags := cmd.Flags()
	endpoint := natsFlags(flags)
	flags.BoolVar(&s.json, "json", false, "print JSON on standard output")
	flags.BoolVarP(&s.quiet, "quiet", "q", false, "print no progress or warning on standard error")
	_ = cmd.MarkFlagRequired("nats")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var log *slog.Logger
		if !s.quiet {
			log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
		}
		conn, err := endpoint.Connect(cmd.Context(), jobs.Submitter, log)
		if err != nil {
			return err
		}
		defer conn.Close()
		s.Client = jobs.NewClient(conn)
		return do(s, args)
	}
	return cmd
}

func oneJobCommand(name, short string, ask func(jobsSession, context.Context, string) (jobs.Status, error)) *cobra.Command {
	cmd := &cobra.Command{Use: name + " ID", Short: short, Args: cobra.ExactArgs(1)}
	return clusterCommand(cmd, func(s jobsSession, args []string) error {
		status, err := ask(s, cmd.Context(), args[0])
		if status.State == "" || status.State == jobs.Running && err != nil {
			return err
		}
		if s.json {
			return cmp.Or(printJSON(cmd, status), err)
		}
		return cmp.Or(printJob(cmd.OutOrStdout(), status), err)
	})
}

func listCommand[T any](name, short, none string, ask func(jobsSession, context.Context) ([]T, error), show func(io.Writer, []T) error) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short}
	return clusterCommand(cmd, func(s jobsSession, _ []string) error {
		all, err := ask(s, cmd.Context())
		switch {
		case err != nil:
			return err
		case s.json:
			return printJSON(cmd, all)
		case len(all) > 0:
			return show(cmd.OutOrStdout(), all)
		case !s.quiet:
			cmd.PrintErrln(none)
		}
		return nil
	})
}

func (s jobsSession) await(ctx context.Context, id string) (jobs.Status, error) {
	status, err := s.Show(ctx, id)
	if err != nil {
		return status, err
	}
	meter := newMeter(s.quiet)
	defer meter.clear()
	return s.Wait(ctx, status.ID, func(s jobs.Status) {
		meter.show(hedgerow.Progress{Stage: "scoring", Done: int(s.Share * float64(s.Rows)), Total: s.Rows, Left: s.TimeLeft(), Trouble: s.Trouble})
	})
}

func pruneCommand() *cobra.Command {
	var olderThan time.Duration
	cmd := listCommand("prune", "Forget ended jobs, and delete what is left of them in WORK", "no job ended that long ago",
		func(s jobsSession, ctx context.Context) ([]jobs.Status, error) {
			if olderThan < 0 {
				return nil, problem.New(problem.Usage, "--older-than is negative").Hint("give an age such as 24h, or 0 for every ended job")
			}
			return s.Prune(ctx, olderThan)
		}, printJobs)
	cmd.Flags().DurationVar(&olderThan, "older-than", 7*24*time.Hour, "keep jobs that ended more recently than this")
	return cmd
}
