package main

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"strconv"
	"strings"
)

// supervised is true when another program, such as the Python package, runs this one. That program then
// reads progress and the summary as lines of JSON on standard error, and uses standard input only to stop the work.
func supervised() bool { return os.Getenv("HEDGEROW_SUPERVISED") != "" }

// inherited returns the pipe that a supervisor has passed on as /dev/fd/N, or nil for any other name.
// On Windows, which has no such files, N is a handle.
func inherited(name string) *os.File {
	digits, found := strings.CutPrefix(name, "/dev/fd/")
	number, err := strconv.ParseUint(digits, 10, 32)
	if !supervised() || !found || err != nil {
		return nil
	}
	return os.NewFile(uintptr(number), name)
}

type progressFacts struct {
	Stage string `json:"stage"`
	Done  int    `json:"done"`
	Total int    `json:"total"`
}

// writeEvent writes one line for a supervisor: an object with the kind of event as its only key.
func writeEvent[T any](to io.Writer, kind string, facts T) error {
	return json.NewEncoder(to).Encode(map[string]T{kind: facts})
}

// stopWithSupervisor does as Ctrl-C would once standard input has a byte or ends.
// Unlike a signal, that works on every system, and also when the supervisor is killed.
func stopWithSupervisor(cancel context.CancelCauseFunc) {
	_, _ = os.Stdin.Read(make([]byte, 1))
	cancel(errInterrupted)
}
