// Package modelfile holds what every reader of a model file needs, since none may
// trust its input: the limits on a model's size, bounded parsers, and the errors to refuse with.
package modelfile

import (
	"math"
	"slices"

	"hedgerow/internal/problem"
)

func Damaged(format string, args ...any) error {
	return problem.New(problem.Damaged, "the model is damaged: "+format, args...).
		Hint("copy the file again, or save it again from the library that trained it")
}

func Unsupported(format string, args ...any) *problem.Error {
	return problem.New(problem.Unsupported, format+" is not supported", args...)
}

func Within(what string, n, limit int) error {
	if n <= limit {
		return nil
	}
	return problem.New(problem.TooLarge, "the model has more than %d %s", limit, what).
		Hint("check that this is the right file, or train a smaller model")
}

func Finite(values ...float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) })
}
