package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hedgerow"
	"hedgerow/internal/problem"
	"hedgerow/jobs"
)

func clientsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "clients",
		Short: "Register clients, whose datasets are scored as they land",
		Long: `A client has a standing job: a model, a prefix for its datasets and one for its results.
The coordinator scores each dataset that lands at DATASETS/NAME into RESULTS/NAME.

These commands exit with 3 if there is no such client, and 8 if the cluster does not answer.`,
		Example: `  export HEDGEROW_NATS=nats://127.0.0.1:4222
  hedgerow clients add acme --model model.txt --datasets s3://in/acme --results s3://out/acme --daily-rows 1000000
  hedgerow clients update acme --model retrained.txt`,
	}
	pause := func(paused bool) func(jobsSession, context.Context, string) (jobs.StandingStatus, error) {
		return func(s jobsSession, ctx context.Context, name string) (jobs.StandingStatus, error) {
			return s.UpdateClient(ctx, name, nil, jobs.Change{Paused: &paused})
		}
	}
	cmd.AddCommand(
		addClientCommand(),
		listCommand("list", "List the clients, and what each has used today", "no clients", jobsSession.Clients, printClients),
		updateClientCommand(),
		oneClientCommand("pause", "Start no more of a client's datasets", pause(true)),
		oneClientCommand("resume", "Score a paused client's datasets again", pause(false)),
		oneClientCommand("remove", "Forget a client, and cancel its unfinished jobs", jobsSession.RemoveClient),
	)
	return cmd
}

func oneClientCommand(name, short string, ask func(jobsSession, context.Context, string) (jobs.StandingStatus, error)) *cobra.Command {
	cmd := &cobra.Command{Use: name + " NAME", Short: short, Args: cobra.ExactArgs(1)}
	return clusterCommand(cmd, func(s jobsSession, args []string) error {
		status, err := ask(s, cmd.Context(), args[0])
		switch {
		case err != nil:
			return err
		case s.json:
			return printJSON(cmd, status)
		case name == "remove":
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "Removed", printable(status.Client))
			return err
		}
		return printClients(cmd.OutOrStdout(), []jobs.StandingStatus{status})
	})
}

// standingFlags are those that add and update have in common.
type standingFlags struct {
	jobs.StandingJob
	model  *modelFlags
	reveal string
	bands  *cuts
}

func (f *standingFlags) addTo(s *session) {
	flags := s.cmd.Flags()
	f.model = s.modelFlags().orSealed().withSample()
	s.requiredRevealFlag(&f.reveal)
	s.requiredReasonsFlag()
	f.bands = s.bandsFlag()
	flags.StringVar(&f.Label, "label", "", "a `TEXT` that tells the client which model made each result")
	flags.IntVar(&f.DailyRows, "daily-rows", 0, "score at most `N` rows a day, in UTC (0: no quota)")
	flags.IntVar(&f.Priority, "priority", 0, "serve the client before those with a lower `N`, from -100 to 100")
	flags.BoolVar(&f.DeleteDataset, "delete-dataset", false, "remove each dataset once its result is complete")
}

// modelFile is nil without --model.
func (f *standingFlags) modelFile(quiet bool) ([]byte, error) {
	flags := f.model.cmd.Flags()
	if err := refuseEmpty(flags); err != nil {
		return nil, usageError(f.model.cmd, err)
	}
	if !flags.Changed("model") && slices.ContainsFunc([]string{"trees", "sample", "reveal", reasonsFlagName, "bands"}, flags.Changed) {
		return nil, problem.New(problem.Usage, "--trees, --sample, --reveal, --reasons and --bands are kept with the model").Hint("give --model too")
	} else if !flags.Changed("model") {
		return nil, nil
	}
	f.model.quiet, f.model.meter = quiet, newMeter(quiet)
	defer f.model.close()
	m, err := f.model.load()
	if err != nil {
		return nil, err
	}
	reasons, err := f.model.reasons()
	if err != nil {
		return nil, err
	}
	return m.JobFile(hedgerow.ScoreOptions{Reveal: f.reveal, Reasons: reasons, Bands: *f.bands})
}

func addClientCommand() *cobra.Command {
	var f standingFlags
	var datasets, results *string
	s := newSession(oneClientCommand("add", "Register a client", func(s jobsSession, ctx context.Context, name string) (jobs.StandingStatus, error) {
		model, err := f.modelFile(s.quiet)
		if err != nil {
			return jobs.StandingStatus{}, err
		}
		f.Client, f.Datasets, f.Results = name, *datasets, *results
		return s.AddClient(ctx, model, f.StandingJob)
	}))
	f.addTo(s)
	datasets = s.locationFlag("datasets", "", "the `PREFIX` below which the client's datasets land")
	results = s.locationFlag("results", "", "the `PREFIX` below which their results go")
	s.require("model", "datasets", "results")
	return s.cmd
}

func updateClientCommand() *cobra.Command {
	var f standingFlags
	cmd := oneClientCommand("update", "Give a client a new model, quota or priority", func(s jobsSession, ctx context.Context, name string) (jobs.StandingStatus, error) {
		model, err := f.modelFile(s.quiet)
		if err != nil {
			return jobs.StandingStatus{}, err
		}
		flags := f.model.cmd.Flags()
		change := jobs.Change{
			Label: ifGiven(flags, "label", &f.Label), DailyRows: ifGiven(flags, "daily-rows", &f.DailyRows),
			Priority: ifGiven(flags, "priority", &f.Priority), DeleteDataset: ifGiven(flags, "delete-dataset", &f.DeleteDataset),
		}
		if model == nil && change == (jobs.Change{}) {
			return jobs.StandingStatus{}, problem.New(problem.Usage, "there is nothing to change").Hint("give --model, --label, --daily-rows, --priority or --delete-dataset")
		}
		return s.UpdateClient(ctx, name, model, change)
	})
	f.addTo(newSession(cmd))
	return cmd
}

func ifGiven[T any](flags *pflag.FlagSet, name string, value *T) *T {
	if flags.Changed(name) {
		return value
	}
	return nil
}

func printClients(w io.Writer, all []jobs.StandingStatus) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CLIENT\tSTATE\tMODEL\tPRIORITY\tROWS TODAY\tJOBS\tWAITING\tDATASETS\tRESULTS")
	var troubles strings.Builder
	for _, s := range all {
		state, rows := "active", humanize.Comma(int64(s.RowsToday))
		if s.Paused {
			state = "paused"
		}
		if s.DailyRows > 0 {
			rows += " of " + humanize.Comma(int64(s.DailyRows))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\t%d\t%d\t%s\t%s\n", printable(s.Client), state, s.Fingerprint, s.Priority,
			rows, s.Running, s.Waiting, printable(s.Datasets), printable(s.Results))
		if s.Trouble != "" {
			fmt.Fprintf(&troubles, "\n%s\n", printable(s.Client+": "+s.Trouble))
		}
	}
	fmt.Fprint(table, troubles.String())
	return table.Flush()
}
