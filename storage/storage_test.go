package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
	"golang.org/x/sync/errgroup"

	"hedgerow/internal/problem"
	"hedgerow/internal/testserver"
)

func TestMain(m *testing.M) { testserver.Main(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got %v, want %v", what, err, want)
	}
	if _, isKind := errors.AsType[problem.Kind](want); isKind && problem.HintOf(err) == "" {
		t.Errorf("%s: no remedy for %v", what, err)
	}
}

func open(t testing.TB, location string) Store {
	t.Helper()
	store, err := Open(location)
	must(t, err)
	return store
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}

func wantNames(t testing.TB, store Store, folder string, want ...string) {
	t.Helper()
	objects, err := store.List(t.Context(), folder)
	must(t, err)
	var names []string
	for _, object := range objects {
		names = append(names, object.Name)
	}
	if !slices.Equal(names, want) {
		t.Errorf("List(%q) = %q, want %q", folder, names, want)
	}
}

func putAll(t testing.TB, store Store, names ...string) {
	t.Helper()
	for _, name := range names {
		must(t, store.Put(t.Context(), name, []byte(name)))
	}
}

func fakeS3(t testing.TB) http.Handler {
	backend := s3mem.New()
	must(t, backend.CreateBucket("bucket"))
	return gofakes3.New(backend).Server()
}

func useEndpoint(t testing.TB, url string) {
	testserver.Setenv(t, "AWS_ENDPOINT_URL="+url, "AWS_ACCESS_KEY_ID=id", "AWS_SECRET_ACCESS_KEY=secret")
}

// serve points the AWS_* variables at a handler, and returns its address.
func serve(t testing.TB, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	useEndpoint(t, server.URL)
	return server.Listener.Addr().String()
}

func TestEveryStoreKeepsTheContract(t *testing.T) {
	for name, base := range map[string]func(*testing.T) string{
		"folder": func(t *testing.T) string { return filepath.Join(t.TempDir(), "new") },
		"gofakes3": func(t *testing.T) string {
			serve(t, fakeS3(t))
			return "s3://bucket"
		},
		"seaweedfs": func(t *testing.T) string {
			server := testserver.SharedS3(t)
			testserver.Setenv(t, server.Env()...)
			return server.Bucket(t)
		},
	} {
		t.Run(name, func(t *testing.T) {
			location := base(t)
			for i, c := range contract {
				t.Run(c.claim, func(t *testing.T) { c.check(t, open(t, fmt.Sprintf("%s/case-%d/", location, i))) })
			}
		})
	}
}

var contract = []struct {
	claim string
	check func(*testing.T, Store)
}{
	{"objects of any size come back and can be replaced", func(t *testing.T, s Store) {
		for _, size := range []int{0, 1, 17 << 20, 100} {
			data := noise(size)
			must(t, s.Put(t.Context(), "a/b", data))
			got, err := s.Get(t.Context(), "a/b", int64(size))
			must(t, err)
			objects, err := s.List(t.Context(), "")
			must(t, err)
			if !bytes.Equal(got, data) || len(objects) != 1 || objects[0].Size != int64(size) || objects[0].Modified.IsZero() {
				t.Errorf("put %d bytes, got %d, listed %v", size, len(got), objects)
			}
		}
	}},
	{"Create leaves an existing object alone", func(t *testing.T, s Store) {
		must(t, s.Create(t.Context(), "a/b", []byte("first")))
		for _, data := range []string{"second", "first", ""} {
			wantError(t, "Create "+data, s.Create(t.Context(), "a/b", []byte(data)), fs.ErrExist)
		}
		wantData(t, s, "a/b", "first")
		must(t, s.Delete(t.Context(), "a/b"))
		must(t, s.Create(t.Context(), "a/b", nil))
		wantNames(t, s, "", "a/b")
	}},
	{"one of racing creators wins", func(t *testing.T, s Store) { wantOneWinner(t, s, s.Create) }},
	{"absent objects say so", func(t *testing.T, s Store) {
		wantNames(t, s, "")
		must(t, s.Delete(t.Context(), "a"))
		putAll(t, s, "folder/object")
		for _, name := range []string{"a", "a/b", "folder/object/below"} {
			_, err := s.Get(t.Context(), name, 100)
			wantError(t, "Get "+name, err, fs.ErrNotExist)
			wantError(t, "ReadAt "+name, s.ReadAt(t.Context(), name, make([]byte, 1), 0), fs.ErrNotExist)
			must(t, s.Delete(t.Context(), name))
			wantNames(t, s, name)
		}
		wantNames(t, s, "folder/object")
		wantNames(t, s, "", "folder/object")
	}},
	{"Get keeps to its limit", func(t *testing.T, s Store) {
		putAll(t, s, "four")
		_, err := s.Get(t.Context(), "four", 3)
		wantError(t, "Get", err, problem.TooLarge)
	}},
	{"ranges are exact", func(t *testing.T, s Store) {
		const size = 5 << 20
		data := noise(size)
		must(t, s.Put(t.Context(), "a", data))
		ranges := [][2]int{{0, 1}, {0, size}, {size - 1, 1}, {size, 0}, {0, 0}}
		random := rand.New(rand.NewPCG(1, 2))
		for range 10 {
			offset := random.IntN(size)
			ranges = append(ranges, [2]int{offset, random.IntN(size - offset)})
		}
		for _, r := range ranges {
			got := make([]byte, r[1])
			must(t, s.ReadAt(t.Context(), "a", got, int64(r[0])))
			if !bytes.Equal(got, data[r[0]:][:r[1]]) {
				t.Errorf("wrong bytes in range %v", r)
			}
		}
		for _, r := range [][2]int{{0, size + 1}, {size - 1, 2}, {size, 1}, {2 * size, 1}, {size + 1, 0}, {-1, 1}} {
			wantError(t, fmt.Sprint(r), s.ReadAt(t.Context(), "a", make([]byte, r[1]), int64(r[0])), io.ErrUnexpectedEOF)
		}
		must(t, s.Put(t.Context(), "empty", nil))
		wantError(t, "empty", s.ReadAt(t.Context(), "empty", make([]byte, 1), 0), io.ErrUnexpectedEOF)
	}},
	{"listings are sorted and stop at a folder's edge", func(t *testing.T, s Store) {
		putAll(t, s, "ab/x", "a/z", "a/b/c", "a.b", "a/b-c")
		wantNames(t, s, "", "a.b", "a/b-c", "a/b/c", "a/z", "ab/x")
		wantNames(t, s, "a", "a/b-c", "a/b/c", "a/z")
		wantNames(t, s, "a/b/", "a/b/c")
		must(t, RemoveAll(t.Context(), s, "a"))
		wantNames(t, s, "", "a.b", "ab/x")
		must(t, RemoveAll(t.Context(), s, ""))
		wantNames(t, s, "")
	}},
	{"odd names stay text", func(t *testing.T, s Store) {
		names := []string{"%2e%2e/x", "a b+c&d=e#f", "größe/年"}
		putAll(t, s, names...)
		wantNames(t, s, "", names...)
		for _, name := range names {
			if got, err := s.Get(t.Context(), name, 100); string(got) != name {
				t.Errorf("Get(%q) = %q, %v", name, got, err)
			}
		}
	}},
	{"no name leaves its store", func(t *testing.T, s Store) {
		putAll(t, s, "secret")
		inner := Sub(s, "inner")
		for _, name := range []string{"", ".", "..", "../secret", "a/../../secret", "/secret", "a//b", `..\secret`, "a\x00", "\xff", tempPrefix + "x", strings.Repeat("x", 256)} {
			_, err := inner.Get(t.Context(), name, 100)
			wantError(t, "Get "+name, err, problem.BadInput)
			wantError(t, "Put "+name, inner.Put(t.Context(), name, nil), problem.BadInput)
			wantError(t, "Create "+name, inner.Create(t.Context(), name, nil), problem.BadInput)
			wantError(t, "ReadAt "+name, inner.ReadAt(t.Context(), name, nil, 0), problem.BadInput)
			wantError(t, "Delete "+name, inner.Delete(t.Context(), name), problem.BadInput)
		}
		wantError(t, "RemoveAll", RemoveAll(t.Context(), inner, ".."), problem.BadInput)
		wantError(t, "Sub", Sub(inner, "..").Delete(t.Context(), "secret"), problem.BadInput)
		wantNames(t, s, "", "secret")
	}},
	{"a part's location opens that part", func(t *testing.T, s Store) {
		part := Sub(Sub(s, "a"), "b/")
		putAll(t, part, "c/d")
		wantNames(t, s, "", "a/b/c/d")
		wantNames(t, open(t, part.Location()), "c", "c/d")
	}},
	{"cancelled calls fail and change nothing", func(t *testing.T, s Store) {
		putAll(t, s, "a")
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := s.List(ctx, "")
		wantError(t, "List", err, context.Canceled)
		_, err = s.Get(ctx, "a", 1)
		wantError(t, "Get", err, context.Canceled)
		wantError(t, "Put", s.Put(ctx, "b", nil), context.Canceled)
		wantError(t, "Create", s.Create(ctx, "b", nil), context.Canceled)
		wantError(t, "Delete", s.Delete(ctx, "a"), context.Canceled)
		wantNames(t, s, "", "a")
	}},
	{"racing writers leave whole objects", func(t *testing.T, s Store) {
		var group errgroup.Group
		for writer := range 4 {
			group.Go(func() error {
				for range 5 {
					if err := s.Put(t.Context(), "a", bytes.Repeat([]byte{byte(writer)}, 1<<16)); err != nil {
						return err
					}
					got, err := s.Get(t.Context(), "a", 1<<16)
					if err != nil || bytes.Count(got, got[:1]) != 1<<16 {
						return errors.Join(errors.New("torn read"), err)
					}
				}
				return nil
			})
		}
		must(t, group.Wait())
	}},
}
