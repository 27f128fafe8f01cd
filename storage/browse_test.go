package storage_test

import (
	"fmt"
	"testing"

	"hedgerow/internal/testserver"
	"hedgerow/storage"
)

// listOnly hides that a store can browse.
type listOnly struct{ storage.Store }

func TestBrowseListsOneLevel(t *testing.T) {
	for name, locate := range map[string]func(*testing.T) string{
		"folder": func(t *testing.T) string { return t.TempDir() },
		"S3": func(t *testing.T) string {
			s3 := testserver.SharedS3(t)
			testserver.Setenv(t, s3.Env()...)
			return s3.Bucket(t) + "/prefix"
		},
	} {
		t.Run(name, func(t *testing.T) {
			store, err := storage.Open(locate(t))
			for _, object := range []string{"top", "a/one", "a/b/two", "a/b/three", "a b/four"} {
				if err == nil {
					err = store.Put(t.Context(), object, []byte(object))
				}
			}
			if err != nil {
				t.Fatal(err)
			}
			for folder, want := range map[string]string{"": `["a" "a b"] top:3`, "a": `["b"] one:5`, "absent": "[]"} {
				for _, store := range []storage.Store{store, listOnly{store}} {
					listing, err := storage.Browse(t.Context(), store, folder)
					got := fmt.Sprintf("%q", listing.Folders)
					for _, object := range listing.Objects {
						got += fmt.Sprintf(" %s:%d", object.Name, object.Size)
					}
					if got != want || err != nil {
						t.Errorf("%q holds %s (%v), want %s", folder, got, err, want)
					}
				}
			}
		})
	}
}
