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

func TestSignalEndsALiveStreamAfterItsLastWholeRow(t *testing.T) {
	// More than a pipe holds, so that the command has started once it is written, and some rows still wait there.
	const count = 8000
	stream := "id,age,plan\n" + strings.Repeat("someone,50,basic\n", count) + "half,5"
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"model.txt": tinyModel, "types.json": `{"*": "uint8"}`} {
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		out := filepath.Join(t.TempDir(), "scores.csv")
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
		_, _ = io.WriteString(feed, stream) // a failure shows below
		_ = cmd.Process.Signal(signal)
		err = cmd.Wait()
		scores, _ := os.ReadFile(out)
		if got := strings.Count(string(scores), "\nsomeone,0.8175"); err != nil || got != count || strings.Contains(string(scores), "half") {
			t.Errorf("after %v: %d of %d rows, with %v: %s", signal, got, count, err, &said)
		}
	}
}
