package main

import (
	"time"

	"github.com/spf13/cobra"

	"hedgerow/coordinator"
	"hedgerow/internal/problem"
	"hedgerow/jobs"
	"hedgerow/worker"
)

func coordinatorCommand(engine jobs.Engine) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "coordinator --nats URL --store WORK",
		Short: "Split jobs among workers, and merge their sums",
		Long: `The coordinator takes jobs from "score --nats", splits them into tasks and adds
the workers' encrypted partial sums. Everything that it knows is kept in WORK, so it
may be restarted at any time, and a second one stands by until it is needed.

With --listen it also serves a read-only status page.`,
		Example: "  hedgerow coordinator --nats nats://127.0.0.1:4222 --store s3://scoring/work --listen 8080",
	}
	config := coordinator.Config{Engine: engine, Attempts: coordinator.DefaultAttempts}
	flags := cmd.Flags()
	flags.StringVar(&config.Work, "store", "", "private folder or s3://bucket/prefix for models and partial sums (`WORK`)")
	flags.StringArrayVar((*[]string)(&config.Allow), "allow", nil,
		"`LOCATION` under which datasets and results may be; repeatable (default: the bucket of WORK, or the folder that holds it)")
	flags.DurationVar(&config.Lease, "lease", coordinator.DefaultLease, "how long a worker or coordinator may be silent before it is replaced")
	flags.Var((*positive)(&config.Attempts), "attempts", "fail a job when one task has failed or lost its worker `N` times")
	flags.DurationVar(&config.OutageLimit, "outage-limit", coordinator.DefaultOutageLimit, "fail a job when storage has been down or full for this long")
	flags.Var((*positive)(&config.Replicas), "replicas", "keep the queue on `N` servers of a NATS cluster (default: 3 if it has that many, else 1)")
	_ = cmd.MarkFlagRequired("store")
	s := serviceFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if min(config.Lease, config.OutageLimit) < time.Second {
			return problem.New(problem.Usage, "--lease and --outage-limit must be at least 1s").Hint("write them with a unit, such as 30s or 6h")
		}
		limitHeap(worker.MemoryLimit())
		return s.run(cmd, jobs.CoordinatorRole, func() error {
			config.Conn, config.Monitor, config.Log = s.conn, s.monitor, s.log
			return coordinator.Run(cmd.Context(), config)
		})
	}
	return cmd
}
