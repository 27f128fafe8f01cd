package storage

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"slices"

	"github.com/minio/minio-go/v7"

	"hedgerow/internal/problem"
)

// Delete costs one request, unless the answer shows that the bucket keeps versions.
// Such a bucket only hides the object behind a delete marker.
func (s bucketStore) Delete(ctx context.Context, name string) error {
	if err := checkName(name); err != nil {
		return err
	}
	marked := false
	if err := s.remove(context.WithValue(ctx, markedKey{}, &marked), name, ""); err != nil || !marked {
		return err
	}
	versions, err := s.hiddenVersions(ctx, minio.ListObjectsOptions{Prefix: name})
	if err == nil {
		err = s.removeVersions(ctx, slices.DeleteFunc(versions, func(v minio.ObjectInfo) bool { return v.Key != name }))
	}
	return s.explainKeptVersions(name, err)
}

// sweep removes the versions that an interrupted Delete, or another program's, left hidden.
func (s bucketStore) sweep(ctx context.Context, folder string) error {
	versions, err := s.hiddenVersions(ctx, below(folder))
	if permanent(err) {
		return nil // without versioning, neither the server nor the policy need allow this listing
	}
	if err == nil {
		err = s.removeVersions(ctx, versions)
	}
	return s.explainKeptVersions(folder, err)
}

func (s bucketStore) explainKeptVersions(name string, err error) error {
	if !errors.Is(err, problem.Denied) {
		return err
	}
	return problem.New(problem.Denied, "the bucket keeps old versions of %s: %w", s.url(name), err).
		Hint("allow s3:ListBucketVersions and s3:DeleteObjectVersion, or use a bucket without versioning and object lock")
}

// nullVersion is the id of an object that was stored without versioning.
const nullVersion = "null"

// hiddenVersions lists every version and delete marker but the objects that a read would return.
func (s bucketStore) hiddenVersions(ctx context.Context, options minio.ListObjectsOptions) ([]minio.ObjectInfo, error) {
	options.WithVersions = true
	var versions, markers []minio.ObjectInfo
	latest := map[string]string{} // a version id for each key
	err := s.list(ctx, options, func(info minio.ObjectInfo) {
		// SeaweedFS also calls a version latest that was stored before versioning began.
		if info.IsLatest && (latest[info.Key] == "" || latest[info.Key] == nullVersion) {
			latest[info.Key] = info.VersionID
		}
		switch {
		case info.VersionID == "": // the server knows no versions
		case info.IsDeleteMarker:
			markers = append(markers, info)
		default:
			versions = append(versions, info)
		}
	})
	versions = slices.DeleteFunc(versions, func(v minio.ObjectInfo) bool { return v.VersionID == latest[v.Key] })
	// Markers come last, as removing one brings back the version below it.
	return append(versions, markers...), s.explain("list the versions of", options.Prefix, err)
}

func (s bucketStore) removeVersions(ctx context.Context, versions []minio.ObjectInfo) error {
	for _, version := range versions {
		if err := s.remove(ctx, version.Key, version.VersionID); err != nil {
			return err
		}
	}
	return nil
}

// remove sends one DELETE, for a version or, with "", for the object.
func (s bucketStore) remove(ctx context.Context, name, version string) error {
	client, err := s.connect(ctx)
	if err == nil {
		err = client.RemoveObject(ctx, s.bucket, name, minio.RemoveObjectOptions{VersionID: version})
	}
	if err = s.explain("delete", name, err); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// markedKey holds a *bool in a request's context, which a markerSpotter sets.
type markedKey struct{}

// A markerSpotter reports whether a request made a delete marker, which minio's RemoveObject does not.
type markerSpotter struct{ http.RoundTripper }

func (t markerSpotter) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(request)
	if marked, ok := request.Context().Value(markedKey{}).(*bool); ok && err == nil && request.Method == http.MethodDelete {
		*marked = response.Header.Get("X-Amz-Delete-Marker") == "true"
	}
	return response, err
}
