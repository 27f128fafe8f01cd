package storage

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func wantData(t testing.TB, store Store, name, want string) {
	t.Helper()
	if got, err := store.Get(t.Context(), name, 100); err != nil || string(got) != want {
		t.Errorf("Get(%q) = %q, %v, want %q", name, got, err, want)
	}
}

func wantOneWinner(t *testing.T, store Store, create func(context.Context, string, []byte) error) {
	t.Helper()
	var errs [6]error
	var group sync.WaitGroup
	for writer := range errs {
		group.Go(func() { errs[writer] = create(t.Context(), "a/claim", fmt.Append(nil, writer)) })
	}
	group.Wait()
	winners := 0
	for writer, err := range errs {
		if err != nil {
			wantError(t, "a loser", err, fs.ErrExist)
			continue
		}
		winners++
		wantData(t, store, "a/claim", fmt.Sprint(writer))
	}
	if winners != 1 {
		t.Errorf("%d winners", winners)
	}
}

func TestOneCreatorWinsWithoutHardLinks(t *testing.T) {
	for range 20 {
		store := folderStore{t.TempDir()}
		wantOneWinner(t, store, func(ctx context.Context, name string, data []byte) error {
			return store.write(ctx, name, data, renameIfAbsent)
		})
		must(t, store.Delete(t.Context(), "a/claim"))
		wantEmpty(t, store.dir)
	}
}

func TestARetriedCreateKnowsItsOwnObject(t *testing.T) {
	for landed, want := range map[string]error{"mine": nil, "hers": fs.ErrExist, "a longer one": fs.ErrExist} {
		s3 := fakeS3(t)
		var puts atomic.Int32
		serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodPut || puts.Add(1) > 1 {
				s3.ServeHTTP(w, r)
				return
			}
			put := httptest.NewRequest(http.MethodPut, r.URL.Path, strings.NewReader(landed))
			put.Header.Set("Content-Length", fmt.Sprint(len(landed)))
			s3.ServeHTTP(httptest.NewRecorder(), put)
			w.WriteHeader(http.StatusBadGateway)
		}))
		store := open(t, "s3://bucket")
		wantError(t, landed, store.Create(t.Context(), "a", []byte("mine")), want)
		wantData(t, store, "a", landed)
	}
}

func TestCreateLooksFirstWhereConditionsDoNotWork(t *testing.T) {
	for _, refuses := range []bool{false, true} {
		s3 := fakeS3(t)
		serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if refuses && r.Header.Get("If-None-Match") != "" {
				w.WriteHeader(http.StatusNotImplemented)
				return
			}
			r.Header.Del("If-None-Match")
			s3.ServeHTTP(w, r)
		}))
		store := open(t, "s3://bucket")
		must(t, store.Create(t.Context(), "a", []byte("first")))
		wantError(t, "Create", store.Create(t.Context(), "a", []byte("second")), fs.ErrExist)
		wantData(t, store, "a", "first")
	}
}
