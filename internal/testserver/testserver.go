// Package testserver starts real servers and programs for tests, on loopback only.
//
// A package that uses [Hedgerow], [StartNATS] or [SharedS3] calls [Main] from its TestMain.
package testserver

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// timeout bounds every wait. It is long, because a busy machine must not fail a test.
const timeout = 3 * time.Minute

// shared is what outlives a single test.
var shared struct {
	dir     string
	s3      *S3
	sockets sync.Map // paths that a killed SeaweedFS leaves behind
}

// Main runs a package's tests, then stops the shared server and removes the built programs.
func Main(m *testing.M) {
	var err error
	if shared.dir, err = os.MkdirTemp("", "hedgerow-test-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(shared.dir)
	m.Run()
	if shared.s3 != nil {
		shared.s3.Kill()
	}
	for path := range shared.sockets.Range {
		os.Remove(path.(string))
	}
}

func needMain(t testing.TB) {
	t.Helper()
	if shared.dir == "" {
		t.Fatal("call testserver.Main from this package's TestMain")
	}
}

// Require returns a program's path. If there is none it skips the test,
// or fails it where HEDGEROW_TEST_SERVICES=1 says that nothing may be skipped.
func Require(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil && os.Getenv("HEDGEROW_TEST_SERVICES") == "1" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
	return path
}

var buildHedgerow, buildNATS = builder("hedgerow/cmd/hedgerow", "hedgerow"), builder("github.com/nats-io/nats-server/v2", "nats-server")

func builder(pkg, name string) func(testing.TB) string {
	build := sync.OnceValues(func() ([]byte, error) {
		return exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", filepath.Join(shared.dir, name), pkg).CombinedOutput()
	})
	return func(t testing.TB) string {
		t.Helper()
		needMain(t)
		if output, err := build(); err != nil {
			t.Fatalf("building %s: %v\n%s", pkg, err, output)
		}
		return filepath.Join(shared.dir, name)
	}
}

// Hedgerow builds the command, once for each test binary, and returns its path.
func Hedgerow(t testing.TB) string {
	t.Helper()
	// Looking at the sources tells go test that its cached result depends on them.
	err := filepath.WalkDir(Root(t), func(_ string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return buildHedgerow(t)
}

var goModPath = sync.OnceValues(func() ([]byte, error) { return exec.Command("go", "env", "GOMOD").Output() })

// Root returns the module's folder.
func Root(t testing.TB) string {
	t.Helper()
	path, err := goModPath()
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Dir(strings.TrimSpace(string(path)))
}

var takenPorts sync.Map

// FreePort returns an unused port. It lies below those that the system gives to
// outgoing connections, so that it is still free when a killed server comes back.
func FreePort(t testing.TB) int {
	t.Helper()
	for range 100 {
		port := 10000 + rand.IntN(22000)
		if _, taken := takenPorts.LoadOrStore(port, true); taken {
			continue
		}
		if listener, err := net.Listen("tcp", loopback(port)); err == nil {
			listener.Close()
			return port
		}
	}
	t.Fatal("no free port")
	return 0
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func flagValue(name string, value int) string { return fmt.Sprintf("-%s=%d", name, value) }
