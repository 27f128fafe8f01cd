package storage

import (
	"bytes"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"hedgerow/internal/problem"
	"hedgerow/internal/testserver"
)

// behindProxy returns a bucket that holds data as "a", and the proxy that it is reached through.
func behindProxy(t *testing.T, data []byte, stall, timeout time.Duration) (Store, *testserver.Proxy) {
	proxy := testserver.StartProxy(t, serve(t, fakeS3(t)))
	must(t, open(t, "s3://bucket").Put(t.Context(), "a", data))
	useEndpoint(t, "http://"+proxy.Addr)
	bucket, err := openBucket("bucket", stall)
	must(t, err)
	return retrying{bucket, timeout}, proxy
}

func TestCutAndStalledDownloadsAreRetried(t *testing.T) {
	data := noise(1 << 20)
	store, proxy := behindProxy(t, data, 300*time.Millisecond, time.Minute)
	for _, fault := range []func(int){proxy.Cut, proxy.Stall} {
		fault(100_000)
		whole, err := store.Get(t.Context(), "a", 1<<20)
		must(t, err)
		fault(100_000)
		part := make([]byte, 500_000)
		must(t, store.ReadAt(t.Context(), "a", part, 7))
		if !bytes.Equal(whole, data) || !bytes.Equal(part, data[7:][:len(part)]) {
			t.Error("wrong bytes")
		}
	}
	if proxy.Struck() != 4 {
		t.Errorf("%d faults struck, want 4", proxy.Struck())
	}
}

func TestAShortOutageIsRiddenOut(t *testing.T) {
	store, proxy := behindProxy(t, nil, time.Minute, time.Minute)
	proxy.Down()
	go func() {
		for proxy.Struck() < 3 {
			time.Sleep(time.Millisecond)
		}
		proxy.Up()
	}()
	putAll(t, store, "b")
	wantNames(t, store, "", "a", "b")
}

func TestALongOutageIsTransientAndNeverLooksLikeDamage(t *testing.T) {
	store, proxy := behindProxy(t, noise(1<<20), time.Minute, time.Millisecond)
	for _, fault := range []func(){func() { proxy.Cut(1000); proxy.Cut(1000) }, proxy.Down} {
		fault()
		err := store.ReadAt(t.Context(), "a", make([]byte, 1<<20), 0)
		if err == nil || problem.KindOf(err) != "" || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v, want a plain error", err)
		}
	}
}

func TestCancellingEndsTheRetries(t *testing.T) {
	store, proxy := behindProxy(t, nil, time.Hour, time.Hour)
	proxy.Down()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	wantError(t, "Put", store.Put(ctx, "b", nil), context.DeadlineExceeded)
}

func TestOnlyPassingFailuresAreRetried(t *testing.T) {
	for _, tt := range []struct {
		status int
		code   string
		want   problem.Kind
	}{
		{403, "AccessDenied", problem.Denied},
		{403, "SignatureDoesNotMatch", problem.Denied},
		{400, "ExpiredToken", problem.Denied},
		{404, "NoSuchBucket", problem.Usage},
		{301, "PermanentRedirect", problem.Usage},
		{413, "", problem.TooLarge},
		{405, "MethodNotAllowed", problem.Usage},
		{400, "IllegalLocationConstraintException", problem.Usage},
		{307, "TemporaryRedirect", problem.Usage},
		{400, "InvalidRequest", problem.Usage},
		{400, "InvalidArgument", problem.Usage},
		{400, "ACodeOfTomorrow", problem.Usage},
		{411, "MissingContentLength", problem.Usage},
		{400, "KMS.DisabledException", problem.Denied},
		{400, "KMS.NotFoundException", problem.Denied},
		{400, "KMS.ThrottlingException", ""},
		{400, "RequestTimeout", ""},
		{400, "IncompleteBody", ""},
		{408, "", ""},
		{409, "ConditionalRequestConflict", ""},
		{429, "", ""},
		{503, "SlowDown", ""},
		{507, "XMinioStorageFull", ""},
		{400, "BadDigest", ""},
	} {
		var requests atomic.Int32
		serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if requests.Add(1) == 1 {
				w.WriteHeader(tt.status)
				fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", tt.code)
			}
		}))
		err := open(t, "s3://bucket").Put(t.Context(), "a", nil)
		if problem.KindOf(err) != tt.want || (err == nil) != (tt.want == "") || err != nil && problem.HintOf(err) == "" {
			t.Errorf("%s: got %v, want kind %q", tt.code, err, tt.want)
		}
	}
}

func TestAProxysOwn404IsNoAbsentObject(t *testing.T) {
	serve(t, http.NotFoundHandler())
	store, err := openBucket("bucket", time.Minute)
	must(t, err)
	_, getErr := store.Get(t.Context(), "a", 1)
	_, listErr := store.List(t.Context(), "")
	for _, err := range []error{getErr, listErr, store.ReadAt(t.Context(), "a", make([]byte, 1), 0), store.Delete(t.Context(), "a")} {
		if err == nil || permanent(err) {
			t.Errorf("got %v, want an outage", err)
		}
	}
}

func TestListingsCrossPages(t *testing.T) {
	serve(t, fakeS3(t))
	store := open(t, "s3://bucket/prefix")
	var names []string
	for i := range 1100 {
		names = append(names, fmt.Sprintf("%04d", i))
	}
	putAll(t, store, names...)
	wantNames(t, store, "", names...)
}

func TestARealServerRefusesAWrongSecretAndAMissingBucket(t *testing.T) {
	server := testserver.SharedS3(t)
	bucket := server.Bucket(t)
	testserver.Setenv(t, server.Env()...)
	_, err := open(t, "s3://absent").Get(t.Context(), "a", 1)
	wantError(t, "missing bucket", err, problem.Usage)
	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
	wantError(t, "wrong secret", open(t, bucket).Put(t.Context(), "a", nil), problem.Denied)
}

func TestTLSNeedsATrustedAuthority(t *testing.T) {
	server := httptest.NewUnstartedServer(fakeS3(t))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	useEndpoint(t, server.URL)
	wantError(t, "untrusted", open(t, "s3://bucket").Put(t.Context(), "a", nil), problem.Denied)

	bundle := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	t.Setenv("AWS_CA_BUNDLE", bundle)
	putAll(t, open(t, "s3://bucket"), "a")

	t.Setenv("AWS_ENDPOINT_URL", strings.Replace(server.URL, "https", "http", 1))
	_, err := open(t, "s3://bucket").Get(t.Context(), "a", 1)
	wantError(t, "plain HTTP", err, problem.Usage)
}

func TestRequestsCarryTheRegionAndToken(t *testing.T) {
	serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/bucket/p/a" || r.Header.Get("X-Amz-Security-Token") != "token" ||
			r.Header.Get("Content-Md5") == "" || !strings.Contains(r.Header.Get("Authorization"), "/eu-north-1/") {
			t.Errorf("request for %s with %v", r.URL, r.Header)
		}
	}))
	t.Setenv("AWS_REGION", "eu-north-1")
	t.Setenv("AWS_SESSION_TOKEN", "token")
	putAll(t, open(t, "s3://bucket/p"), "a")
}

func TestBadSettingsAreRefusedOnOpening(t *testing.T) {
	for _, setting := range []string{
		"AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=", "AWS_S3_ADDRESSING_STYLE=sideways", "AWS_CA_BUNDLE=absent.pem", "AWS_CA_BUNDLE=s3.go",
		"HEDGEROW_S3_ENCRYPTION=rot13", "HEDGEROW_S3_ENCRYPTION=AES256,aws:kms", "HEDGEROW_S3_KMS_KEY=a key",
		"AWS_ENDPOINT_URL=127.0.0.1:1", "AWS_ENDPOINT_URL=http://127.0.0.1:1/bucket", "AWS_ENDPOINT_URL=http://id:hunter2@127.0.0.1:1",
	} {
		testserver.Setenv(t, "AWS_ENDPOINT_URL=https://127.0.0.1:1", "AWS_ACCESS_KEY_ID=id", "AWS_SECRET_ACCESS_KEY=hunter2", setting)
		_, err := Open("s3://bucket")
		wantError(t, setting, err, problem.Usage)
		if strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%v shows a secret", err)
		}
	}
	testserver.Setenv(t, "AWS_ENDPOINT_URL=https://127.0.0.1:1")
	_, err := Open("s3://bucket")
	wantError(t, "no credentials", err, problem.Usage)
}
