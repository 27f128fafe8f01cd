package hedgerow

import (
	"hedgerow/internal/local"
	"hedgerow/internal/problem"
	"hedgerow/jobs"
)

// Failures that a person must fix match one of these under [errors.Is], and have a [Hint].
var (
	ErrUsage       error = problem.Usage       // the options are wrong, or do not go together
	ErrBadInput    error = problem.BadInput    // a model, table, schema or key is invalid
	ErrUnsupported error = problem.Unsupported // it is valid, but cannot be scored exactly, or has a newer format
	ErrTooLarge    error = problem.TooLarge    // it is over a stated limit
	ErrMismatch    error = problem.Mismatch    // the inputs do not belong together
	ErrWrongKey    error = problem.WrongKey    // it was encrypted for another key
	ErrDamaged     error = problem.Damaged     // a file is missing, cut short or changed
	ErrExists      error = problem.Exists      // the output's location holds something else
	ErrDenied      error = problem.Denied      // storage or the cluster does not allow it
)

// A cluster has two failures of its own.
var (
	ErrUnreachable = jobs.ErrUnreachable
	ErrCancelled   = jobs.ErrCancelled
)

// ErrPaused asks for a stop that loses nothing. As the cause with which a context is cancelled, it makes [Run]
// keep its finished blocks as a crash would. From a live stream's reader, it ends the table at the last whole row.
var ErrPaused = local.ErrPaused

// Hint returns the remedy for an error, or "" if none is known.
func Hint(err error) string { return problem.HintOf(err) }
