package storage

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"testing"
)

func TestCache(t *testing.T) {
	var downloads atomic.Int32
	backend := fakeS3(t)
	serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			downloads.Add(1)
		}
		backend.ServeHTTP(w, r)
	}))
	remote, dir, data := open(t, "s3://bucket"), t.TempDir(), noise(1000)
	must(t, remote.Put(t.Context(), "a", data))
	cache, err := NewCache(dir, 250)
	must(t, err)
	defer cache.Close()
	store := cache.Wrap(remote, "monday")
	read := func(store Store, offset, length int) {
		t.Helper()
		got := make([]byte, length)
		if err := store.ReadAt(t.Context(), "a", got, int64(offset)); err != nil || !bytes.Equal(got, data[offset:][:length]) {
			t.Errorf("wrong bytes at %d: %v", offset, err)
		}
	}
	costs := func(claim string, want int32, offsets ...int) {
		t.Helper()
		downloads.Store(0)
		for _, offset := range offsets {
			read(store, offset, 100)
		}
		if got := downloads.Load(); got != want || cache.used > cache.limit {
			t.Errorf("%s: %d downloads, want %d; %d bytes held", claim, got, want, cache.used)
		}
	}

	costs("repeats are free", 2, 0, 100, 0, 100, 0)
	costs("the least recent goes first", 2, 200, 0, 100)
	read(store, 0, 1000)
	costs("an oversized range displaces nothing", 0, 0, 100)
	wantEmpty(t, dir)

	for _, entry := range cache.entries.Values() {
		_, err := entry.file.WriteAt([]byte("rot"), 5)
		must(t, err)
	}
	costs("damage on disk heals", 2, 0, 100, 0, 100)

	data = noise(1001)
	must(t, remote.Put(t.Context(), "a", data))
	read(cache.Wrap(remote, "tuesday"), 100, 100)
	cache.Evict("monday")
	costs("eviction forgets", 1, 100, 100)

	data = noise(1002)
	must(t, store.Put(t.Context(), "a", data))
	costs("a write forgets", 1, 100, 100)

	var readers sync.WaitGroup
	for reader := range 4 {
		readers.Go(func() {
			for i := range 50 {
				read(cache.Wrap(remote, fmt.Sprint(reader%2)), i%3*100, 100)
			}
		})
	}
	readers.Wait()

	cache.Close()
	must(t, os.Remove(dir))
	costs("a failing disk fails no read", 2, 0, 0)
}
