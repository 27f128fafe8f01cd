// Package problem describes failures that a person must fix.
//
// Start with [New]. A problem has a [Kind] for errors.Is, a cause and a remedy.
// Trying again does not help, so the cluster retries every error but these.
package problem

import (
	"errors"
	"fmt"
)

// A Kind classifies a problem. It is an error, so that errors.Is can test for it.
type Kind string

func (k Kind) Error() string { return string(k) }

const (
	Usage       Kind = "invalid options"
	BadInput    Kind = "invalid input"
	Unsupported Kind = "not supported"
	TooLarge    Kind = "over a limit"
	Mismatch    Kind = "inputs do not belong together"
	WrongKey    Kind = "wrong key"
	Damaged     Kind = "damaged or incomplete"
	Exists      Kind = "already exists"
	Denied      Kind = "not allowed"
)

// An Error is a cause with its remedy.
type Error struct {
	Kind  Kind
	cause error
	hint  string
}

// New formats a cause as fmt.Errorf does.
func New(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, cause: fmt.Errorf(format, args...)}
}

// Hint sets the remedy.
func (e *Error) Hint(format string, args ...any) *Error {
	e.hint = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string { return e.cause.Error() }

func (e *Error) Unwrap() []error { return []error{e.Kind, e.cause} }

// KindOf returns the kind of the problem in err's chain, or "" if there is none.
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return ""
}

// Transient reports whether err is a failure that may pass by itself, and so is worth
// trying again. Every error is, unless it is a problem.
func Transient(err error) bool { return err != nil && !Permanent(err) }

// Permanent reports whether err is a problem, which trying again cannot cure.
// A nil error is neither permanent nor [Transient].
func Permanent(err error) bool { return KindOf(err) != "" }

// HintOf returns the outermost remedy in err's chain, or "" if there is none.
func HintOf(err error) string {
	e, ok := errors.AsType[*Error](err)
	switch {
	case !ok:
		return ""
	case e.hint == "":
		return HintOf(e.cause)
	}
	return e.hint
}
