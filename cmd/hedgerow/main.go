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
	ctx, root, out := signalContext(), rootCommand(), &watchedOutput{}
	root.SetOut(out)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	// A signal is a live stream's usual end, and must not hide what failed after it.
	ownFailure := cmd.Annotations[liveAnnotation] != "" && !errors.Is(err, hedgerow.ErrPaused)
	if cause := context.Cause(ctx); cause != nil && !errors.Is(err, cause) && !ownFailure {
		err = cause
	}
	code := printFailure(os.Stderr, err)
	if asked, _ := cmd.Flags().GetBool("json"); asked && !out.used {
		_ = printJSON(cmd, failureFacts{err.Error(), hedgerow.Hint(err), code}) // standard error has it too
	}
	return code
}

// A watchedOutput is standard output, where --json promises exactly one value.
type watchedOutput struct{ used bool }

func (w *watchedOutput) Write(p []byte) (int, error) {
	w.used = true
	return os.Stdout.Write(p)
}

// signalContext ends at the first signal, for a clean stop. A second one ends the process at once.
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
	if supervised() {
		go stopWithSupervisor(cancel)
	}
	return ctx
}
