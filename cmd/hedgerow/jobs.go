package main

import (
	"cmp"
	"context"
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
		Short: "List, wait for, cancel, retry and prune a cluster's jobs",
		Long: `These commands ask the coordinator about its jobs. The start of an ID will do.

They exit with 0 on success, 3 if there is no such job or it is in the wrong
state, and 8 if the cluster does not answer. "jobs wait" exits as "score" would
have: with 0 if the job is done, 9 if it was cancelled, or the code of its failure.`,
		Example: "  export HEDGEROW_NATS=nats://127.0.0.1:4222\n  hedgerow jobs list\n  hedgerow jobs wait 3f9a",
	}
	cmd.AddCommand(
		manyJobsCommand("list", "List the jobs, newest first", "no jobs", (*jobs.Client).List),
		oneJobCommand("show", "Show a job's progress, or why it failed", (*jobs.Client).Show),
		waitCommand(),
		oneJobCommand("cancel", "Stop a job, keeping its finished blocks", (*jobs.Client).Cancel),
		oneJobCommand("retry", "Resume a failed or cancelled job", (*jobs.Client).Retry),
		pruneCommand(),
	)
	return cmd
}

// clientCommand gives cmd the flags to reach a cluster, and runs do once it is connected.
func clientCommand(cmd *cobra.Command, do func(client *jobs.Client, args []string, asJSON bool) error) *cobra.Command {
	endpoint, asJSON := natsFlags(cmd.Flags()), jsonFlag(cmd)
	_ = cmd.MarkFlagRequired("nats")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
		conn, err := endpoint.Connect(cmd.Context(), jobs.Submitter, log)
		if err != nil {
			return err
		}
		defer conn.Close()
		return do(jobs.NewClient(conn), args, *asJSON)
	}
	return cmd
}

func oneJobCommand(name, short string, ask func(*jobs.Client, context.Context, string) (jobs.Status, error)) *cobra.Command {
	cmd := &cobra.Command{Use: name + " ID", Short: short, Args: cobra.ExactArgs(1)}
	return clientCommand(cmd, func(client *jobs.Client, args []string, asJSON bool) error {
		status, err := ask(client, cmd.Context(), args[0])
		if status.State == "" || status.State == jobs.Running && err != nil {
			return err
		}
		if asJSON {
			return cmp.Or(printJSON(cmd, status), err)
		}
		return cmp.Or(printJob(cmd.OutOrStdout(), status), err)
	})
}

func manyJobsCommand(name, short, none string, ask func(*jobs.Client, context.Context) ([]jobs.Status, error)) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short}
	return clientCommand(cmd, func(client *jobs.Client, _ []string, asJSON bool) error {
		all, err := ask(client, cmd.Context())
		switch {
		case err != nil:
			return err
		case asJSON:
			return printJSON(cmd, all)
		case len(all) == 0:
			cmd.PrintErrln(none)
			return nil
		}
		return printJobs(cmd.OutOrStdout(), all)
	})
}

func waitCommand() *cobra.Command {
	return oneJobCommand("wait", "Wait for a job to end, and exit as it did", func(client *jobs.Client, ctx context.Context, id string) (jobs.Status, error) {
		status, err := client.Show(ctx, id)
		if err != nil {
			return status, err
		}
		meter := newMeter(false)
		defer meter.clear()
		return client.Wait(ctx, status.ID, func(s jobs.Status) {
			meter.show(hedgerow.Progress{Stage: "scoring", Done: int(s.Share * float64(s.Rows)), Total: s.Rows, Left: s.TimeLeft(), Trouble: s.Trouble})
		})
	})
}

func pruneCommand() *cobra.Command {
	var olderThan time.Duration
	cmd := manyJobsCommand("prune", "Forget ended jobs, and delete what is left of them in WORK", "no job ended that long ago",
		func(client *jobs.Client, ctx context.Context) ([]jobs.Status, error) {
			if olderThan < 0 {
				return nil, problem.New(problem.Usage, "--older-than is negative").Hint("give an age such as 24h, or 0 for every ended job")
			}
			return client.Prune(ctx, olderThan)
		})
	cmd.Flags().DurationVar(&olderThan, "older-than", 7*24*time.Hour, "keep jobs that ended more recently than this")
	return cmd
}
