package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"hedgerow/internal/problem"
	"hedgerow/internal/testserver"
)

// inMemory is a transport that answers from a handler, and dials nothing.
type inMemory http.HandlerFunc

func (handle inMemory) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	handle(recorder, request)
	return recorder.Result(), nil
}

func mockBucket(t *testing.T, handle inMemory, settings ...string) Store {
	t.Helper()
	testserver.Setenv(t, append(settings, "AWS_ACCESS_KEY_ID=id", "AWS_SECRET_ACCESS_KEY=secret")...)
	endpoint, err := findEndpoint()
	must(t, err)
	store, err := newBucketStore("bucket", endpoint, handle)
	must(t, err)
	return retrying{store, time.Second}
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
}

func TestTheDualStackHostIsUsedOnlyOnRequest(t *testing.T) {
	const private = "bucket.vpce-1a2b.s3.eu-west-1.vpce.amazonaws.com"
	for settings, want := range map[string]string{
		"AWS_REGION=eu-west-1":                                          "bucket.s3.eu-west-1.amazonaws.com",
		"AWS_ENDPOINT_URL=https://s3.eu-west-1.amazonaws.com":           "bucket.s3.eu-west-1.amazonaws.com",
		"AWS_ENDPOINT_URL=https://s3.cn-north-1.amazonaws.com.cn":       "bucket.s3.cn-north-1.amazonaws.com.cn",
		"AWS_ENDPOINT_URL=https://" + private:                           "bucket." + private,
		"AWS_ENDPOINT_URL=https://s3.dualstack.eu-west-1.amazonaws.com": "bucket.s3.dualstack.eu-west-1.amazonaws.com",
		"AWS_REGION=eu-west-1 AWS_USE_DUALSTACK_ENDPOINT=true":          "bucket.s3.dualstack.eu-west-1.amazonaws.com",
	} {
		var hosts []string
		putAll(t, mockBucket(t, func(_ http.ResponseWriter, r *http.Request) { hosts = append(hosts, r.URL.Host) }, strings.Fields(settings)...), "a")
		if !slices.Equal(hosts, []string{want}) {
			t.Errorf("with %s, requests went to %v, want %s", settings, hosts, want)
		}
	}
}

// bucketIn answers as a bucket in a region whose policy allows only uploads, and refuses other regions with status.
func bucketIn(region string, status int, requests *[]string) inMemory {
	return func(w http.ResponseWriter, r *http.Request) {
		*requests = append(*requests, r.Method+" "+r.URL.RequestURI())
		w.Header().Set("X-Amz-Bucket-Region", region)
		switch {
		case !strings.Contains(r.URL.Host, region) || !strings.Contains(r.Header.Get("Authorization"), region):
			refuse(w, status, "IllegalLocationConstraintException")
		case r.Method != http.MethodPut:
			refuse(w, http.StatusForbidden, "AccessDenied")
		}
	}
}

func TestTheRegionIsFoundOnceAndWithoutAPermission(t *testing.T) {
	for region, status := range map[string]int{"us-east-1": 0, "eu-west-1": http.StatusMovedPermanently, "af-south-1": http.StatusBadRequest} {
		var requests []string
		putAll(t, mockBucket(t, bucketIn(region, status, &requests)), "a", "b")
		if !slices.Equal(requests, []string{"HEAD /", "PUT /a", "PUT /b"}) {
			t.Errorf("in %s: %v", region, requests)
		}
	}
}

func TestAWrongRegionIsRefusedAtOnceAndTheRightOneNamed(t *testing.T) {
	var requests []string
	err := mockBucket(t, bucketIn("af-south-1", http.StatusBadRequest, &requests), "AWS_REGION=us-east-1").Put(t.Context(), "a", nil)
	wantError(t, "Put", err, problem.Usage)
	if len(requests) != 1 || !strings.Contains(problem.HintOf(err), "af-south-1") {
		t.Errorf("after %v, the hint is %q", requests, problem.HintOf(err))
	}
}

func TestUploadsAskForTheEncryptionThatABucketDemands(t *testing.T) {
	const key = "arn:aws:kms:eu-west-1:111122223333:key/1"
	for settings, want := range map[string]serverEncryption{
		"HEDGEROW_S3_ENCRYPTION=AES256":                                  {"AES256", ""},
		"HEDGEROW_S3_ENCRYPTION=aws:kms":                                 {"aws:kms", ""},
		"HEDGEROW_S3_KMS_KEY=" + key:                                     {"aws:kms", key},
		"HEDGEROW_S3_KMS_KEY=other=x,bucket=" + key + ",y":               {"aws:kms", key},
		"HEDGEROW_S3_ENCRYPTION=aws:kms:dsse HEDGEROW_S3_KMS_KEY=" + key: {"aws:kms:dsse", key},
		"HEDGEROW_S3_KMS_KEY=x,bucket=":                                  {},
	} {
		demanding := func(w http.ResponseWriter, r *http.Request) {
			got := serverEncryption{r.Header.Get("X-Amz-Server-Side-Encryption"), r.Header.Get("X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id")}
			if r.Method != http.MethodPut || got != want {
				refuse(w, http.StatusForbidden, "AccessDenied")
			}
		}
		store := mockBucket(t, demanding, append(strings.Fields(settings), "AWS_REGION=eu-west-1")...)
		must(t, store.Put(t.Context(), "a", nil))
		must(t, store.Create(t.Context(), "a", nil))
		err := mockBucket(t, demanding, "AWS_REGION=eu-west-1").Put(t.Context(), "a", nil)
		if want.algorithm != "" && !strings.Contains(problem.HintOf(err), encryptionVariable) {
			t.Errorf("without %s: %v, with the hint %q", settings, err, problem.HintOf(err))
		}
	}
}

func TestARoleThatCannotBeAssumedIsNeitherAnOutageNorAnAbsentObject(t *testing.T) {
	var refused credentials.ErrorResponse
	refused.STSError.Type, refused.STSError.Code = "Sender", "AccessDenied"
	for _, cause := range []error{refused, &fs.PathError{Op: "open", Path: "token", Err: fs.ErrNotExist}} {
		err := bucketStore{}.explain("read", "a", cause)
		wantError(t, "read", err, problem.Denied)
		if errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%v passes for an absent object", err)
		}
	}
}
