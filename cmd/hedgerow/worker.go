package main

import (
	"cmp"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"hedgerow/internal/problem"
	"hedgerow/jobs"
	"hedgerow/storage"
	"hedgerow/worker"
)

func workerCommand(engine jobs.Engine) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "worker --nats URL",
		Short: "Evaluate the coordinator's tasks",
		Long: `A worker evaluates one task at a time, with all of its threads. Start or stop
workers whenever you like. On SIGTERM or Ctrl-C one finishes its task and exits;
a second signal ends it at once, and another worker redoes the task.`,
		Example: "  hedgerow worker --nats nats://127.0.0.1:4222 --threads 8 --memory 16GiB",
	}
	config := worker.Config{Engine: engine}
	flags := cmd.Flags()
	limits := resourceFlags(flags)
	flags.StringArrayVar((*[]string)(&config.Allow), "allow", nil,
		"`LOCATION` under which WORK and datasets must be, besides the coordinator's own list; repeatable")
	cacheDir := flags.String("cache", "", "`FOLDER` for columns read from S3 (default: the temporary folder)")
	cacheSize := byteSize(2 << 30)
	flags.Var(&cacheSize, "cache-size", "the most that the cache holds, as a `SIZE`; 0 turns it off")
	flags.DurationVar(&config.Drain, "drain", 5*time.Minute, "how long a task may go on after SIGTERM before it is handed back")
	flags.DurationVar(&config.Stall, "stall-limit", worker.DefaultStall, "fail an attempt at a task that has made no progress for this long")
	s := serviceFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if config.Stall < time.Second {
			return problem.New(problem.Usage, "--stall-limit must be at least 1s").Hint("write it with a unit, such as 15m")
		}
		config.Threads, config.Memory = limits.threads, cmp.Or(int64(limits.memory), worker.MemoryLimit())
		// The garbage collector must keep to both limits too.
		runtime.GOMAXPROCS(config.Threads)
		limitHeap(config.Memory)
		if cacheSize > 0 {
			if config.Cache, err = storage.NewCache(*cacheDir, int64(cacheSize)); err != nil {
				return err
			}
			defer config.Cache.Close()
		}
		return s.run(cmd, jobs.WorkerRole, func() error {
			config.Conn, config.Monitor, config.Log = s.conn, s.monitor, s.log
			return worker.Run(cmd.Context(), config)
		})
	}
	return cmd
}
