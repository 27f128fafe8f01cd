// Hedgerow scores encrypted tables with a model that the data's owner never sees.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"hedgerow"
)

func main() { os.Exit(execute()) }

// execute runs the command line and returns its exit code.
func execute() int {
	ctx := signalContext()
	err := rootCommand().ExecuteContext(ctx)
	if cause := context.Cause(ctx); err != nil && cause != nil && !errors.Is(err, cause) {
		err = cause
	}
	return report(os.Stderr, err)
}

// signalContext ends at the first signal, for a tidy stop. A second one ends the process at once.
func signalContext() context.Context {
	signal.Ignore(syscall.SIGPIPE) // dying of it would leave temporary files
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() {
		cause := errInterrupted
		if <-signals == syscall.SIGTERM {
			cause = hedgerow.ErrPaused
		}
		signal.Stop(signals)
		cancel(cause)
	}()
	return ctx
}
