package deploy

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"hedgerow/internal/problem"
	"hedgerow/internal/testserver"
	"hedgerow/storage"
)

const dataOwner, submitter, runner, coordinator, worker = "data-owner", "submitter", "runner", "coordinator", "worker"

var roles = []string{dataOwner, submitter, runner, worker, coordinator}

func (s *stack) open(t *testing.T, role, location string) storage.Store {
	t.Helper()
	testserver.Setenv(t, s.env(t, role)...)
	store, err := storage.Open(location)
	must(t, err)
	return store
}

func (s *stack) trust(t *testing.T) *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(read(t, s.Secrets["ca.crt"].File)))
	return &tls.Config{RootCAs: roots}
}

func (s *stack) checkS3Policies(t *testing.T) {
	const all = "get put list delete"
	for location, may := range map[string]map[string]string{
		"s3://hedgerow-datasets/probe":              {dataOwner: all, coordinator: "get list delete", worker: "get list"},
		"s3://hedgerow-datasets/probe/exchange/job": {dataOwner: all, coordinator: "get list delete", worker: all},
		"s3://hedgerow-sealed/probe":                {submitter: all, coordinator: "list", worker: "get list"},
		"s3://hedgerow-results/probe":               {dataOwner: "get list", coordinator: "get put list"},
		"s3://hedgerow-staging/probe/exchange/job":  {runner: all, coordinator: all, worker: "get list"},
		"s3://hedgerow-staging/probe":               {runner: all, coordinator: "get put list", worker: "get list"},
		"s3://hedgerow-work/uploads/probe":          {coordinator: all, submitter: "put", runner: "put", worker: "list"},
		"s3://hedgerow-work/models/probe":           {coordinator: all, worker: "get list"},
		"s3://hedgerow-work/masks/probe":            {coordinator: all, worker: "get list"},
		"s3://hedgerow-results/probe/exchange/job":  {dataOwner: "get list", coordinator: all},
		"s3://hedgerow-work/lifts/probe":            {coordinator: all, worker: "put get list"},
		"s3://hedgerow-work/sums/probe":             {coordinator: all, worker: "put list"},
		"s3://hedgerow-work/jobs/probe":             {coordinator: all, worker: "list"},
	} {
		writer := s.open(t, coordinator, location)
		for _, owner := range []string{dataOwner, submitter, runner} {
			if may[owner] == all {
				writer = s.open(t, owner, location)
			}
		}
		for _, role := range roles {
			must(t, writer.Put(t.Context(), "a", []byte("secret")))
			checkVerbs(t, tryVerbs(t, s.open(t, role, location)), may[role], role+" in "+location)
		}
	}
}

// tryVerbs does each thing that a store can to the object "a".
func tryVerbs(t *testing.T, store storage.Store) map[string]error {
	got := map[string]error{}
	_, got["get"] = store.Get(t.Context(), "a", 100)
	_, got["list"] = store.List(t.Context(), "")
	got["put"] = store.Put(t.Context(), "a", []byte("other"))
	got["delete"] = store.Delete(t.Context(), "a")
	return got
}

func checkVerbs(t *testing.T, got map[string]error, may, who string) {
	t.Helper()
	for verb, err := range got {
		if allowed := strings.Contains(may, verb); allowed && err != nil || !allowed && !errors.Is(err, problem.Denied) {
			t.Errorf("%s, %s: got %v, want allowed = %v", who, verb, err, allowed)
		}
	}
}

func (s *stack) checkVersionedDeletes(t *testing.T) {
	const script = `printf 's3.bucket.versioning -name hedgerow-%s -enable\n' datasets sealed staging work | weed shell -master="$0"`
	succeed(t, testserver.Start(t, testserver.Command(nil, "sh", "-c", script, s.addresses["127.0.0.1:9333.19333"])))
	for _, tt := range []struct{ bucket, folder, writer, deleter string }{
		{"hedgerow-work", "uploads/versioned", submitter, coordinator},
		{"hedgerow-sealed", "versioned", submitter, submitter},
		{"hedgerow-staging", "versioned", runner, runner},
		{"hedgerow-datasets", "versioned", dataOwner, dataOwner},
		{"hedgerow-datasets", "versioned", dataOwner, coordinator},
		{"hedgerow-datasets", "versioned/exchange/job", worker, worker},
	} {
		location := "s3://" + tt.bucket + "/" + tt.folder
		for range 2 {
			must(t, s.open(t, tt.writer, location).Put(t.Context(), "a", []byte("secret")))
		}
		store := s.open(t, tt.deleter, location)
		client := s.client(t, credentials.NewEnvAWS())
		versions := func() []string {
			return slices.DeleteFunc(testserver.Versions(t, client.Client, tt.bucket), func(key string) bool { return key != tt.folder+"/a" })
		}
		before := versions()
		must(t, store.Delete(t.Context(), "a"))
		if after := versions(); len(before) != 2 || len(after) != 0 {
			t.Errorf("the %s deleted %v, and left %v", tt.deleter, before, after)
		}
	}
}

func (s *stack) client(t *testing.T, creds *credentials.Credentials) *minio.Core {
	client, err := minio.NewCore(s.s3, &minio.Options{
		Creds: creds, Secure: true, Region: "us-east-1", Transport: &http.Transport{TLSClientConfig: s.trust(t)},
	})
	must(t, err)
	return client
}

// checkOtherS3Clients makes requests that Hedgerow's own client never would.
func (s *stack) checkOtherS3Clients(t *testing.T) {
	work := s.open(t, coordinator, "s3://hedgerow-work")
	must(t, work.Put(t.Context(), "models/other", []byte("model")))
	defer work.Delete(t.Context(), "models/other") //nolint:errcheck // only tidying
	testserver.Setenv(t, s.env(t, dataOwner)...)
	for who, creds := range map[string]*credentials.Credentials{dataOwner: credentials.NewEnvAWS(), "anonymous": credentials.NewStaticV4("", "", "")} {
		client := s.client(t, creds)
		got := map[string]error{}
		_, _, _, got["get"] = client.GetObject(t.Context(), "hedgerow-work", "models/other", minio.GetObjectOptions{})
		_, _, _, got["get by a relative name"] = client.GetObject(t.Context(), "hedgerow-datasets", "../hedgerow-work/models/other", minio.GetObjectOptions{})
		_, got["copy"] = client.Client.CopyObject(t.Context(), minio.CopyDestOptions{Bucket: "hedgerow-datasets", Object: "copy"},
			minio.CopySrcOptions{Bucket: "hedgerow-work", Object: "models/other"})
		got["make a bucket"] = client.MakeBucket(t.Context(), "hedgerow-other", minio.MakeBucketOptions{})
		for what, err := range got {
			if minio.ToErrorResponse(err).StatusCode != http.StatusForbidden {
				t.Errorf("%s, %s: got %v, want a refusal", who, what, err)
			}
		}
	}
}

func (s *stack) checkS3Ports(t *testing.T) {
	config := s.trust(t)
	config.ServerName, config.NextProtos = "s3", []string{"h2"}
	conn, err := tls.Dial("tcp", "127.0.0.1:"+s.seaweedPort("s3.port.grpc"), config)
	must(t, err)
	defer conn.Close()
	must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	if _, err := io.ReadFull(conn, make([]byte, 1)); err == nil || !strings.Contains(err.Error(), "certificate required") {
		t.Errorf("the gRPC port: got %v, want a demand for a certificate", err)
	}
}

func (s *stack) checkNATSUsers(t *testing.T) {
	trust := s.trust(t)
	trust.ServerName = "nats"
	connect := func(user, password string) (*nats.Conn, error) {
		return nats.Connect("tls://"+s.nats, nats.Secure(trust), nats.UserInfo(user, password), nats.Timeout(time.Minute),
			nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	}
	for user, password := range map[string]string{"": "", worker: "wrong", dataOwner: ""} {
		if _, err := connect(user, password); !errors.Is(err, nats.ErrAuthorization) {
			t.Errorf("user %q without its password: got %v", user, err)
		}
	}
	for action, allowed := range map[string][]string{
		"publish hedgerow.api.probe":                               {submitter, runner},
		"publish hedgerow.task.probe":                              {coordinator},
		"publish hedgerow.report":                                  {worker},
		"publish hedgerow.changed.probe":                           {coordinator},
		"publish $KV.HEDGEROW_LEASE.probe":                         {coordinator},
		"publish $JS.API.STREAM.DELETE.HEDGEROW_TASKS":             {coordinator},
		"publish $JS.API.CONSUMER.MSG.NEXT.HEDGEROW_TASKS.workers": {coordinator, worker},
		"publish _INBOX_submitter.probe":                           {coordinator},
		"publish hedgerow.questions.probe":                         {worker},
		"publish hedgerow.answers.probe":                           {dataOwner},
		"subscribe hedgerow.questions.probe":                       {dataOwner},
		"subscribe hedgerow.answers.probe":                         {worker},
		"subscribe hedgerow.api.>":                                 {coordinator},
		"subscribe hedgerow.task.>":                                nil,
		"subscribe hedgerow.report":                                {coordinator},
		"subscribe hedgerow.changed.>":                             {submitter, runner},
		"subscribe _INBOX_submitter.>":                             {submitter, runner},
		"subscribe _INBOX_worker.>":                                {worker},
		"subscribe _INBOX_coordinator.>":                           {coordinator},
		"subscribe >":                                              nil,
	} {
		for _, role := range roles {
			conn, err := connect(role, s.natsPassword(t, role))
			must(t, err)
			if verb, subject, _ := strings.Cut(action, " "); verb == "publish" {
				err = conn.Publish(subject, nil)
			} else {
				_, err = conn.SubscribeSync(subject)
			}
			must(t, errors.Join(err, conn.Flush()))
			if denied := errors.Is(conn.LastError(), nats.ErrPermissionViolation); denied == slices.Contains(allowed, role) {
				t.Errorf("%s, %s: denied = %v", role, action, denied)
			}
			conn.Close()
		}
	}
}

// jetStream connects with the coordinator's rights.
func (s *stack) jetStream(t *testing.T) jetstream.JetStream {
	conn, err := nats.Connect("tls://"+s.nats, nats.Secure(s.trust(t)), nats.UserInfo(coordinator, s.natsPassword(t, coordinator)),
		nats.CustomInboxPrefix("_INBOX_coordinator"), nats.Timeout(time.Minute), nats.NoReconnect())
	must(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(10*time.Second))
	must(t, err)
	return js
}

func (s *stack) natsPassword(t *testing.T, role string) string {
	testserver.Setenv(t, s.env(t, role)...)
	return os.Getenv("HEDGEROW_NATS_PASSWORD")
}
