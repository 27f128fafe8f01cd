//go:build unix

package main

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// liveRows is more than a pipe holds, so that the command has started once they are written, and some still wait there.
const liveRows = 8000

// signalLiveRun feeds a live run, calls meanwhile and sends a signal. It returns what the command said.
func signalLiveRun(t *testing.T, out string, meanwhile func(), signal syscall.Signal) (string, error) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"model.txt": tinyModel, "types.json": `{"*": "uint8"}`} {
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.Command("hedgerow", "run", "--model", "model.txt", "--data", "-", "--id", "id", "--types", "types.json", "--flush-after", "1h", "--out", out)
	var said strings.Builder
	cmd.Stderr = &said
	feed, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	_, _ = io.WriteString(feed, "id,age,plan\n"+strings.Repeat("someone,50,basic\n", liveRows)+"half,5") // a failure shows in the scores
	meanwhile()
	_ = cmd.Process.Signal(signal)
	err = cmd.Wait()
	return said.String(), err
}

func TestSignalEndsALiveStreamAfterItsLastWholeRow(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		out := filepath.Join(t.TempDir(), "scores.csv")
		said, err := signalLiveRun(t, out, func() {}, signal)
		scores, _ := os.ReadFile(out)
		if got := strings.Count(string(scores), "\nsomeone,0.8175"); err != nil || got != liveRows || strings.Contains(string(scores), "half") {
			t.Errorf("after %v: %d of %d rows, with %v: %s", signal, got, liveRows, err, said)
		}
	}
}

func TestASignalDoesNotHideALiveStreamsFailure(t *testing.T) {
	out := filepath.Join(t.TempDir(), "scores.csv")
	said, err := signalLiveRun(t, out, func() { _ = os.WriteFile(out, nil, 0o666) }, syscall.SIGTERM)
	if err == nil || !strings.Contains(said, "partial") {
		t.Errorf("got %v, and no word of where the scores are: %s", err, said)
	}
}
