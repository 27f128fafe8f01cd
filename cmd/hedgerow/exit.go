package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"unicode"

	"hedgerow"
	"hedgerow/internal/problem"
)

var errInterrupted = errors.New("interrupted")

// errDiffers is the outcome of a verify that did not pass.
const errDiffers problem.Kind = "the scores differ"

// exitCodes is documented in docs/commands.md. Any other failure exits with 1.
var exitCodes = []struct {
	err  error
	code int
}{
	{errInterrupted, 130},
	{hedgerow.ErrPaused, 143},
	{hedgerow.ErrUsage, 2},
	{hedgerow.ErrBadInput, 3},
	{hedgerow.ErrUnsupported, 3},
	{hedgerow.ErrTooLarge, 3},
	{hedgerow.ErrMismatch, 4},
	{hedgerow.ErrWrongKey, 4},
	{hedgerow.ErrDamaged, 5},
	{hedgerow.ErrExists, 6},
	{hedgerow.ErrDenied, 7},
	{hedgerow.ErrUnreachable, 8},
	{hedgerow.ErrCancelled, 9},
	{errDiffers, 10},
}

// failureFacts is the JSON of a command that fails before it has any other.
type failureFacts struct {
	Error    string `json:"error"`
	Hint     string `json:"hint,omitempty"`
	ExitCode int    `json:"exit_code"`
}

// printFailure prints a failure with its remedy, and returns the exit code.
func printFailure(w io.Writer, err error) int {
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == os.Stdout.Name() && errors.Is(err, syscall.EPIPE) {
		return 141 // as head expects of what feeds it, without a word
	}
	fmt.Fprintln(w, "error:", printable(err.Error()))
	if hint := hedgerow.Hint(err); hint != "" {
		fmt.Fprintln(w, "hint:", printable(hint))
	}
	if kind := problem.KindOf(err); kind != "" {
		err = kind // the outermost problem decides
	}
	for _, exit := range exitCodes {
		if errors.Is(err, exit.err) {
			return exit.code
		}
	}
	return 1
}

// printable keeps text from a file from moving the cursor or starting a line of its own.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, text)
}
