package storage

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"hedgerow/internal/problem"
)

func wantEmpty(t *testing.T, dir string) {
	t.Helper()
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		t.Errorf("left behind: %v, %v", entries, err)
	}
}

func TestOnlyPutCreatesTheFolder(t *testing.T) {
	dir := t.TempDir()
	store := open(t, filepath.Join(dir, "a", "b"))
	wantNames(t, store, "")
	_, err := store.Get(t.Context(), "x", 1)
	wantError(t, "Get", err, fs.ErrNotExist)
	must(t, RemoveAll(t.Context(), store, ""))
	wantEmpty(t, dir)
}

func TestEmptiedFoldersGoAway(t *testing.T) {
	dir := t.TempDir()
	store := open(t, dir)
	putAll(t, store, "a/b/c")
	must(t, store.Delete(t.Context(), "a/b/c"))
	wantEmpty(t, dir)
}

func TestAKilledWritersFileIsHiddenThenRemoved(t *testing.T) {
	dir := t.TempDir()
	store := open(t, filepath.Join(dir, "store"))
	putAll(t, store, "job/a/b", "kept")
	must(t, os.WriteFile(filepath.Join(dir, "store/job/a", tempPrefix+"1"), nil, 0o600))
	wantNames(t, store, "", "job/a/b", "kept")
	must(t, RemoveAll(t.Context(), Sub(store, "job"), ""))
	_, err := os.Stat(filepath.Join(dir, "store/job"))
	wantError(t, "the job's folder", err, fs.ErrNotExist)
	must(t, RemoveAll(t.Context(), store, ""))
	wantEmpty(t, dir)
}

func TestAWriteCancelledMidwayLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	root, err := os.OpenRoot(dir)
	must(t, err)
	defer root.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	wantError(t, "write", writeAtomically(ctx, root, "a/b/c", noise(100), (*os.Root).Rename), context.Canceled)
	wantEmpty(t, dir)
}

func TestPutOutrunsPruning(t *testing.T) {
	store := open(t, t.TempDir())
	var group errgroup.Group
	for writer := range 4 {
		group.Go(func() error {
			name := fmt.Sprint("a/b/", writer)
			for range 100 {
				if err := store.Put(t.Context(), name, nil); err != nil {
					return err
				}
				if _, err := store.List(t.Context(), ""); err != nil {
					return err
				}
				if err := store.Delete(t.Context(), name); err != nil {
					return err
				}
			}
			return nil
		})
	}
	must(t, group.Wait())
}

func TestLinksDoNotLeadOut(t *testing.T) {
	dir, outside := t.TempDir(), open(t, t.TempDir())
	putAll(t, outside, "secret")
	must(t, os.Symlink(outside.Location(), filepath.Join(dir, "link")))
	store := open(t, dir)
	_, err := store.Get(t.Context(), "link/secret", 100)
	wantError(t, "Get", err, problem.Denied)
	wantError(t, "Put", store.Put(t.Context(), "link/new", nil), problem.Denied)
	wantError(t, "Delete", store.Delete(t.Context(), "link/secret"), problem.Denied)
	wantError(t, "RemoveAll", RemoveAll(t.Context(), store, "link"), problem.Denied)
	must(t, RemoveAll(t.Context(), store, ""))
	wantNames(t, outside, "", "secret")
}

func TestSomethingInTheWayIsAProblem(t *testing.T) {
	store := open(t, t.TempDir())
	putAll(t, store, "folder/file")
	wantError(t, "over a folder", store.Put(t.Context(), "folder", nil), problem.Exists)
	wantError(t, "below a file", store.Put(t.Context(), "folder/file/x", nil), problem.Exists)
	_, err := Open(store.Location() + "/folder/file")
	wantError(t, "Open", err, problem.Usage)
	wantNames(t, store, "", "folder/file")
}

func TestCallersCanRecogniseAFullDisk(t *testing.T) {
	for _, errno := range []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT} {
		for _, failure := range []error{&fs.PathError{Op: "write", Err: errno}, &os.LinkError{Op: "link", Err: errno}} {
			store := folderStore{t.TempDir()}
			wantError(t, "write", store.write(t.Context(), "a/b", nil, func(*os.Root, string, string) error { return failure }), errno)
			wantEmpty(t, store.dir)
		}
	}
	serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInsufficientStorage) }))
	bucket, err := openBucket("bucket", time.Minute)
	must(t, err)
	cache, err := NewCache("", 1)
	must(t, err)
	store := cache.Wrap(Sub(retrying{bucket, time.Millisecond}, "p"), "")
	wantError(t, "Put", store.Put(t.Context(), "a", nil), syscall.ENOSPC)
	wantError(t, "Create", store.Create(t.Context(), "a", nil), syscall.ENOSPC)
}

func TestAFullDiskIsTransientAndAForbiddenOneIsNot(t *testing.T) {
	for errno, want := range map[syscall.Errno]problem.Kind{syscall.ENOSPC: "", syscall.EDQUOT: "", syscall.EACCES: problem.Denied, syscall.EROFS: problem.Denied} {
		err := folderStore{"/store"}.explain("write", "a", &fs.PathError{Op: "write", Path: "temp", Err: errno})
		if problem.KindOf(err) != want {
			t.Errorf("%v has kind %q, want %q", err, problem.KindOf(err), want)
		}
	}
}
