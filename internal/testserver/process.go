package testserver

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// A Process is a running program whose output is kept.
type Process struct {
	cmd         *exec.Cmd
	log, stdout output
	done        chan struct{}
}

// Command prepares a program with env added to the environment. It inherits no setting for
// AWS, NATS, Hedgerow or a proxy, so it reaches only the servers that the test names.
func Command(env []string, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), isOutsideSetting), env...)
	return cmd
}

func isOutsideSetting(variable string) bool {
	name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
	family, _, _ := strings.Cut(name, "_")
	return slices.Contains([]string{"AWS", "NATS", "HEDGEROW", "WEED"}, family) || strings.HasSuffix(name, "_PROXY")
}

// Start starts a command. When the test ends it is killed, and its output is shown if the test failed.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := start(t, cmd)
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Log(p.report())
		}
	})
	return p
}

func start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{cmd: cmd, done: make(chan struct{})}
	p.stdout.also = &p.log
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.log
	cmd.WaitDelay = time.Second
	dieWithParent(cmd)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait() // Wait reports the exit code
		close(p.done)
	}()
	return p
}

// Log returns all that the process has written so far, to either stream.
func (p *Process) Log() string { return p.log.String() }

// Stdout returns what the process has written to standard output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Done is closed once the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// PID is the id by which the system knows the process.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill is kill -9, and returns once the process is gone.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.done
}

// Wait returns the exit code, or -1 if a signal ended the process. It fails the test after three minutes.
func (p *Process) Wait(t testing.TB) int {
	t.Helper()
	select {
	case <-p.done:
	case <-time.After(timeout):
		t.Fatalf("still running: %s", p.report())
	}
	return p.cmd.ProcessState.ExitCode()
}

// WaitFor polls until ready, and fails the test if the process ends first.
func (p *Process) WaitFor(t testing.TB, what string, ready func() bool) {
	t.Helper()
	for deadline := time.Now().Add(timeout); !ready(); {
		select {
		case <-p.done:
			if !ready() {
				t.Fatalf("ended before %s: %s", what, p.report())
			}
			return
		case <-time.After(20 * time.Millisecond):
		}
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s: %s", what, p.report())
		}
	}
}

// WaitForLog waits until the process has written text.
func (p *Process) WaitForLog(t testing.TB, text string) {
	t.Helper()
	p.WaitFor(t, "the text "+text, func() bool { return strings.Contains(p.Log(), text) })
}

func (p *Process) report() string {
	const tail = 4000
	log := p.Log()
	return filepath.Base(p.cmd.Path) + " " + strings.Join(p.cmd.Args[1:], " ") + "\n" + log[max(0, len(log)-tail):]
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
	also *output
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.text.Write(p)
	if o.also != nil {
		return o.also.Write(p)
	}
	return len(p), nil
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
