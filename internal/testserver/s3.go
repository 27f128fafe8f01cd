package testserver

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// S3 is a SeaweedFS process with one administrator.
type S3 struct {
	*Process
	// Addr is 127.0.0.1:PORT, and speaks plain HTTP.
	Addr                 string
	AccessKey, SecretKey string
}

var sharedS3Lock sync.Mutex

// SharedS3 returns the test binary's SeaweedFS, which is slow to start. Do not kill it:
// put a [Proxy] in front. It needs weed on PATH, in the way of [Require].
func SharedS3(t testing.TB) *S3 {
	t.Helper()
	needMain(t)
	weed := Require(t, "weed")
	sharedS3Lock.Lock()
	defer sharedS3Lock.Unlock()
	if shared.s3 == nil {
		dir, err := os.MkdirTemp(shared.dir, "s3-")
		if err != nil {
			t.Fatal(err)
		}
		port := FreePort(t)
		s := &S3{Addr: loopback(port), AccessKey: rand.Text(), SecretKey: rand.Text()}
		args := append([]string{"-logtostderr=true", "server", "-s3", "-s3.port.iceberg=0", "-master.telemetry=false", "-master.peers=none",
			"-master.volumeSizeLimitMB=1024", "-volume.max=1000", "-volume.minFreeSpace=0"}, SeaweedFlags(t, dir, port)...)
		s.Process = start(t, Command(s.Env(), weed, args...))
		shared.s3 = s
	}
	return shared.s3
}

// SeaweedFlags confines "weed server" to a folder and to free loopback ports. They override earlier flags.
func SeaweedFlags(t testing.TB, dir string, s3Port int) []string {
	flags := []string{"-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1", flagValue("s3.port", s3Port),
		"-filer.localSocket=" + filepath.Join(dir, "filer.sock"), "-s3.localSocket=" + filepath.Join(dir, "s3.sock")}
	for _, part := range []string{"master", "volume", "filer", "s3"} {
		if part != "s3" {
			flags = append(flags, flagValue(part+".port", FreePort(t)))
		}
		port := FreePort(t)
		flags = append(flags, flagValue(part+".port.grpc", port))
		shared.sockets.Store(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", part, port), true) // no flag moves it
	}
	return flags
}

// Env returns the AWS_* variables that reach the server as its administrator.
// To go through a proxy, append another AWS_ENDPOINT_URL.
func (s *S3) Env() []string {
	return []string{"AWS_ENDPOINT_URL=http://" + s.Addr, "AWS_REGION=us-east-1",
		"AWS_ACCESS_KEY_ID=" + s.AccessKey, "AWS_SECRET_ACCESS_KEY=" + s.SecretKey}
}

// Setenv gives this process the settings that [Command] would give a child, until the test ends.
func Setenv(t testing.TB, env ...string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); isOutsideSetting(name) && !strings.HasPrefix(name, "HEDGEROW_TEST_") {
			t.Setenv(name, "")
		}
	}
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

// Client returns the administrator's client.
func (s *S3) Client(t testing.TB) *minio.Client {
	t.Helper()
	client, err := minio.New(s.Addr, &minio.Options{
		Creds: credentials.NewStaticV4(s.AccessKey, s.SecretKey, ""), Region: "us-east-1", MaxRetries: 1,
	})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// Versions returns a key for each version and delete marker in a bucket, sorted.
func Versions(t testing.TB, client *minio.Client, bucket string) (keys []string) {
	t.Helper()
	for info := range client.ListObjectsIter(t.Context(), bucket, minio.ListObjectsOptions{WithVersions: true, Recursive: true}) {
		if info.Err != nil {
			t.Fatal(info.Err)
		}
		if !strings.HasSuffix(info.Key, "/") { // SeaweedFS lists its folders too
			keys = append(keys, info.Key)
		}
	}
	slices.Sort(keys)
	return keys
}

// Bucket makes a new bucket, waits until it takes writes, and returns s3://NAME.
func (s *S3) Bucket(t testing.TB) string {
	t.Helper()
	client := s.Client(t)
	name := strings.ToLower(rand.Text())
	probe := make([]byte, 1<<20) // a small object is taken even while the server warms up
	s.WaitFor(t, "a bucket that takes writes", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		_ = client.MakeBucket(ctx, name, minio.MakeBucketOptions{}) // an earlier round may have made it
		_, err := client.PutObject(ctx, name, "probe", bytes.NewReader(probe), int64(len(probe)), minio.PutObjectOptions{})
		return err == nil && client.RemoveObject(ctx, name, "probe", minio.RemoveObjectOptions{}) == nil
	})
	return "s3://" + name
}
