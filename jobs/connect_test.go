package jobs

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"hedgerow/internal/problem"
)

const password = "s3cret-word"

func startNATS(t *testing.T, options server.Options) *server.Server {
	options.Host, options.Port, options.NoSigs, options.NoLog = "127.0.0.1", server.RANDOM_PORT, true, true
	nats, err := server.NewServer(&options)
	if err != nil {
		t.Fatal(err)
	}
	if nats.Start(); !nats.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	t.Cleanup(nats.Shutdown)
	return nats
}

func tempFile(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestConnect(t *testing.T) {
	donor := httptest.NewTLSServer(nil) // for its loopback certificate
	donor.Close()
	ca := tempFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}))
	plain := startNATS(t, server.Options{Username: "u", Password: password}).Addr().String()
	secure := startNATS(t, server.Options{TLSConfig: &tls.Config{Certificates: donor.TLS.Certificates}, TLSTimeout: 60}).Addr().String()
	der, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	key := tempFile(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
	demanding := &tls.Config{Certificates: donor.TLS.Certificates, ClientAuth: tls.RequireAnyClientCert}
	mutual := startNATS(t, server.Options{TLSConfig: demanding, TLSTimeout: 60}).Addr().String()
	gone := startNATS(t, server.Options{})
	closed := gone.Addr().String()
	gone.Shutdown()

	for _, tt := range []struct {
		name     string
		endpoint Endpoint
		want     error
	}{
		{"a password", Endpoint{URL: plain, User: "u", Password: password}, nil},
		{"a password file", Endpoint{URL: plain, User: "u", PasswordFile: tempFile(t, []byte(password+"\r\n"))}, nil},
		{"a password in the URL", Endpoint{URL: "nats://u:" + password + "@" + plain}, nil},
		{"the second of two servers", Endpoint{URL: closed + ", " + secure, CA: ca}, nil},
		{"a client certificate", Endpoint{URL: mutual, CA: ca, Cert: ca, Key: key}, nil},
		{"no client certificate", Endpoint{URL: mutual, CA: ca}, problem.Denied},
		{"a missing credentials file", Endpoint{URL: plain, Creds: ca + ".missing"}, problem.Usage},
		{"a wrong password", Endpoint{URL: "nats://v:" + password + "@" + plain}, problem.Denied},
		{"an unknown authority", Endpoint{URL: secure}, problem.Denied},
		{"no TLS where it is required", Endpoint{URL: plain, CA: ca, User: "u", Password: password}, problem.Denied},
		{"a missing file", Endpoint{URL: secure, CA: ca + ".missing"}, problem.Usage},
		{"a bad URL", Endpoint{URL: "nats://u:" + password + "%zz@" + plain}, problem.Usage},
		{"a slash in the password", Endpoint{URL: "nats://u:12/" + password + "@" + plain}, problem.Usage},
		{"another scheme", Endpoint{URL: "http://" + plain}, problem.Usage},
		{"no server", Endpoint{URL: "nats://u:" + password + "@" + closed, Timeout: 200 * time.Millisecond}, ErrUnreachable},
	} {
		t.Run(tt.name, func(t *testing.T) {
			var log bytes.Buffer
			conn, err := tt.endpoint.Connect(t.Context(), Submitter, slog.New(slog.NewTextHandler(&log, nil)))
			if err == nil {
				defer conn.Close()
			}
			if !errors.Is(err, tt.want) {
				t.Errorf("got %v, want %v", err, tt.want)
			}
			if said := fmt.Sprint(err, problem.HintOf(err), &log); strings.Contains(said, password) {
				t.Errorf("the password shows in %s", said)
			}
		})
	}
}

func TestClientSaysWhyNobodyAnswers(t *testing.T) {
	mute := &server.Permissions{Publish: &server.SubjectPermission{Deny: []string{">"}}}
	nats := startNATS(t, server.Options{Users: []*server.User{{Username: "free"}, {Username: "mute", Permissions: mute}}})
	for user, want := range map[string]error{"free": ErrUnreachable, "mute": problem.Denied} {
		conn, err := Endpoint{URL: nats.ClientURL(), User: user, Timeout: 300 * time.Millisecond}.Connect(t.Context(), Submitter, nil)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		if _, err := NewClient(conn).List(t.Context()); !errors.Is(err, want) {
			t.Errorf("%s got %v, want %v", user, err, want)
		}
	}
}
