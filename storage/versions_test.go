package storage

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"

	"hedgerow/internal/problem"
	"hedgerow/internal/testserver"
)

func TestDeletingLeavesNoVersionBehind(t *testing.T) {
	server := testserver.SharedS3(t)
	testserver.Setenv(t, server.Env()...)
	location, admin := server.Bucket(t), server.Client(t)
	bucket, store := strings.TrimPrefix(location, s3Scheme), open(t, location+"/p")
	wantVersions := func(want ...string) {
		t.Helper()
		if got := testserver.Versions(t, admin, bucket); !slices.Equal(got, want) {
			t.Errorf("the bucket holds %v, want %v", got, want)
		}
	}
	putAll(t, store, "model") // this one gets the null version
	must(t, admin.EnableVersioning(t.Context(), bucket))
	putAll(t, store, "model", "model", "model2", "model2", "job/a", "job/b")
	must(t, store.Delete(t.Context(), "model"))
	must(t, store.Delete(t.Context(), "absent"))
	wantVersions("p/job/a", "p/job/b", "p/model2", "p/model2")

	must(t, admin.RemoveObject(t.Context(), bucket, "p/job/a", minio.RemoveObjectOptions{})) // as an interrupted Delete leaves it
	must(t, RemoveAll(t.Context(), store, "job/"))
	wantVersions("p/model2", "p/model2")

	must(t, admin.SuspendVersioning(t.Context(), bucket))
	must(t, store.Delete(t.Context(), "model2"))
	wantVersions()
}

func TestOnlyAVersionedBucketNeedsTheVersionPermissions(t *testing.T) {
	for marker, want := range map[string]error{"": nil, "true": problem.Denied} {
		store := mockBucket(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.RawQuery != "" {
				refuse(w, http.StatusForbidden, "AccessDenied")
				return
			}
			w.Header().Set("X-Amz-Delete-Marker", marker)
			w.WriteHeader(http.StatusNoContent)
		}, "AWS_REGION=eu-west-1")
		err := store.Delete(t.Context(), "model")
		wantError(t, "Delete", err, want)
		if want != nil && !strings.Contains(problem.HintOf(err), "s3:DeleteObjectVersion") {
			t.Errorf("the hint is %q", problem.HintOf(err))
		}
		must(t, sweep(t.Context(), store, "job"))
	}
}
