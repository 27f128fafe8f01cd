package main

import (
	"log/slog"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"hedgerow/internal/problem"
	"hedgerow/jobs"
)

// A service is what the coordinator and a worker have in common: NATS, a log and perhaps a port.
type service struct {
	endpoint                    *jobs.Endpoint
	listen, logFormat, logLevel string

	log     *slog.Logger
	conn    *jobs.Conn
	monitor *jobs.Monitor
}

func serviceFlags(cmd *cobra.Command) *service {
	flags := cmd.Flags()
	s := &service{endpoint: endpointFlags(flags)}
	flags.StringVar(&s.listen, "listen", "", "serve health and metrics at this `ADDRESS`: PORT on loopback, or HOST:PORT")
	flags.StringVar(&s.logFormat, "log-format", "text", "`FORMAT` of the log: text or json")
	flags.StringVar(&s.logLevel, "log-level", "info", "least `LEVEL` to log: debug, info, warn or error")
	_ = cmd.MarkFlagRequired("nats")
	return s
}

// run connects, and calls serve. Being told to stop is no failure, even before NATS has answered.
func (s *service) run(cmd *cobra.Command, role jobs.Role, serve func() error) (err error) {
	if s.log, err = s.openLog(cmd); err != nil {
		return err
	}
	if s.listen != "" {
		if s.monitor, err = jobs.StartMonitor(s.listen); err != nil {
			return err
		}
		defer s.monitor.Close()
		s.log.Info("listening", "url", s.monitor.URL)
	}
	s.conn, err = s.endpoint.Connect(cmd.Context(), role, s.log)
	if cmd.Context().Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	defer s.conn.Close()
	return serve()
}

// limitHeap has the garbage collector keep within so much memory, unless GOMEMLIMIT says otherwise.
func limitHeap(memory int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memory / 10 * 9)
	}
}

func (s *service) openLog(cmd *cobra.Command) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(s.logLevel)) != nil {
		return nil, problem.New(problem.Usage, "unknown --log-level %q", s.logLevel).Hint("choose debug, info, warn or error")
	}
	options := &slog.HandlerOptions{Level: level}
	switch s.logFormat {
	case "text":
		return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), options)), nil
	}
	return nil, problem.New(problem.Usage, "unknown --log-format %q", s.logFormat).Hint("choose text or json")
}
