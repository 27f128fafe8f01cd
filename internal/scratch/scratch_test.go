package scratch

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestTempReclaimsOnlyWhatNoProcessHolds(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	t.Setenv("TMP", temp)
	held, removeHeld, err := Temp()
	if err != nil {
		t.Fatal(err)
	}
	abandoned, starting := filepath.Join(temp, tempPrefix+"1"), filepath.Join(temp, tempPrefix+"2")
	if err := errors.Join(os.MkdirAll(filepath.Join(abandoned, filesName, "model"), 0o700), os.Mkdir(starting, 0o700)); err != nil {
		t.Fatal(err)
	}
	_, remove, err := Temp()
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]bool{held: true, starting: true, abandoned: false} {
		if _, err := os.Stat(path); (err == nil) != want {
			t.Errorf("%s: got %v, want it kept: %v", path, err, want)
		}
	}
	remove()
	removeHeld()
	if left, _ := os.ReadDir(temp); len(left) != 1 {
		t.Errorf("left behind: %v", left)
	}
}
