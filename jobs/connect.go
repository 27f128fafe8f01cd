package jobs

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"hedgerow/internal/problem"
)

// A Role decides a connection's name and the inbox in which it gets replies.
type Role string

const (
	Submitter       Role = "submitter"
	CoordinatorRole Role = "coordinator"
	WorkerRole      Role = "worker"
)

// An Endpoint says how to reach NATS.
type Endpoint struct {
	// URL may list several servers, separated by commas.
	URL string
	// CA, Cert and Key name PEM files.
	CA, Cert, Key  string
	User, Password string
	// PasswordFile holds the password, and Creds names a NATS credentials file.
	PasswordFile, Creds string
	// Timeout is how long to wait for NATS, or a coordinator, to first answer. Zero is for ever.
	Timeout time.Duration

	embedded *server.Server
}

// A Conn is a connection to NATS that reconnects for as long as it is open.
type Conn struct {
	*nats.Conn
	endpoint  Endpoint
	log       *slog.Logger
	abandoned atomic.Pointer[error]
}

// Connect waits for a server to answer. Refused credentials and certificates fail at once.
func (e Endpoint) Connect(ctx context.Context, role Role, log *slog.Logger) (*Conn, error) {
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	servers, err := e.servers()
	if err != nil {
		return nil, err
	}
	options, err := e.options(role, log)
	if err != nil {
		return nil, err
	}
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 50*time.Millisecond, time.Second
	var last string
	conn, err := backoff.Retry(ctx, func() (*nats.Conn, error) {
		conn, err := options.Connect()
		if refusal := explainRefusal(servers, err); refusal != nil {
			return nil, backoff.Permanent(refusal)
		}
		if err != nil && err.Error() != last {
			last = err.Error()
			log.Warn("waiting for NATS", "server", servers, "error", err)
		}
		return conn, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(e.Timeout))
	switch {
	case err == nil:
		return &Conn{Conn: conn, endpoint: e, log: log}, nil
	case ctx.Err() != nil || problem.Permanent(err):
		return nil, err
	}
	return nil, fmt.Errorf("%w: no NATS at %s after %s: %w", ErrUnreachable, servers, e.Timeout, err)
}

// Abandon closes the connection, and ends its client's calls with the first cause given.
func (c *Conn) Abandon(cause error) {
	c.abandoned.CompareAndSwap(nil, &cause)
	c.Close()
}

// Lost explains a closed connection. NATS's client closes one for good on any error of the server's that it does not know.
func (c *Conn) Lost() error {
	if cause := c.abandoned.Load(); cause != nil {
		return *cause
	}
	return fmt.Errorf("%w: the connection was closed: %w", ErrUnreachable, cmp.Or(c.LastError(), nats.ErrConnectionClosed))
}

// servers checks the URLs, and returns them without any password or token that they hold.
func (e Endpoint) servers() (string, error) {
	if e.embedded != nil {
		return "this process", nil
	}
	var hosts []string
	for _, address := range e.urls() {
		parsed, err := url.Parse(address)
		// A path is the mark of a password with a slash in it, which would be logged as a host.
		if err != nil || parsed.Hostname() == "" || strings.Trim(parsed.Path, "/")+parsed.RawQuery+parsed.Fragment != "" ||
			!strings.Contains(" nats tls ws wss ", " "+parsed.Scheme+" ") {
			return "", problem.New(problem.Usage, "--nats is not a NATS URL").Hint("write nats://HOST:4222, or tls://HOST:4222")
		}
		hosts = append(hosts, parsed.Host)
	}
	return strings.Join(hosts, ","), nil
}

func (e Endpoint) urls() []string {
	if e.embedded != nil {
		return nil
	}
	urls := strings.Split(e.URL, ",")
	for i := range urls {
		if urls[i] = strings.TrimSpace(urls[i]); !strings.Contains(urls[i], "://") {
			urls[i] = "nats://" + urls[i]
		}
	}
	return urls
}

func (e Endpoint) options(role Role, log *slog.Logger) (nats.Options, error) {
	options := nats.GetDefaultOptions()
	options.Servers, options.Name, options.InboxPrefix = e.urls(), "hedgerow "+string(role), "_INBOX_"+string(role)
	options.User, options.Password = e.User, e.Password
	options.MaxReconnect, options.ReconnectWait, options.IgnoreAuthErrorAbort = -1, 250*time.Millisecond, true
	options.PingInterval = 10 * time.Second
	// A message held through an outage would arrive stale, and every sender asks again anyway.
	options.ReconnectBufSize = -1
	options.AsyncErrorCB = func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Error("NATS refused", "error", err) }
	options.ReconnectedCB = func(*nats.Conn) { log.Info("NATS is back") }
	options.DisconnectedErrCB = func(_ *nats.Conn, err error) {
		if err != nil {
			log.Warn("lost NATS, reconnecting", "error", err)
		}
	}
	if e.embedded != nil {
		options.InProcessServer = e.embedded
	}
	for _, option := range e.credentials() {
		if err := option(&options); err != nil {
			return options, problem.New(problem.Usage, "cannot load the NATS credentials: %w", err).
				Hint("check --nats-ca, --nats-cert with --nats-key, --nats-creds and --nats-password-file")
		}
	}
	return options, nil
}

func (e Endpoint) credentials() []nats.Option {
	var options []nats.Option
	if e.CA != "" {
		options = append(options, nats.RootCAs(e.CA))
	}
	if e.Cert != "" || e.Key != "" {
		options = append(options, nats.ClientCert(e.Cert, e.Key))
	}
	if e.Creds != "" {
		options = append(options, nats.UserCredentials(e.Creds))
	}
	if e.PasswordFile != "" {
		options = append(options, func(o *nats.Options) error {
			password, err := os.ReadFile(e.PasswordFile)
			o.Password = strings.TrimRight(string(password), "\r\n")
			return err
		})
	}
	return options
}

// explainRefusal returns a problem if waiting would not help.
func explainRefusal(servers string, err error) error {
	refused := func(remedy string) error {
		return problem.New(problem.Denied, "cannot connect to NATS at %s: %w", servers, err).Hint("%s", remedy)
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, unreadable := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil:
		return nil
	case untrusted:
		return refused("name the server's certificate authority with --nats-ca")
	case unreadable, errors.Is(err, nats.ErrAuthorization), errors.Is(err, nats.ErrAuthExpired), errors.Is(err, nats.ErrAuthRevoked):
		return refused("check --nats-user and the password, or --nats-creds")
	case errors.Is(err, nats.ErrSecureConnWanted):
		return refused("turn on TLS at the server")
	case strings.Contains(err.Error(), "remote error: tls:"): // crypto/tls does not export an alert that it receives
		return refused("check --nats-cert and --nats-key")
	}
	return nil
}

// embeddedBytes is room for the queue and the lease, however little of the disk is free.
const embeddedBytes = queueBytes + leaseBytes

// Embed starts a NATS server in this process, with no listening port. It keeps its queue in memory, and needs dir only to start.
func Embed(dir string) (endpoint Endpoint, stop func(), err error) {
	embedded, err := server.NewServer(&server.Options{DontListen: true, NoSigs: true, NoLog: true})
	if err != nil {
		return Endpoint{}, nil, err
	}
	embedded.Start()
	stop = func() {
		embedded.Shutdown()
		embedded.WaitForShutdown()
	}
	if err := embedded.EnableJetStream(&server.JetStreamConfig{StoreDir: dir, MaxMemory: embeddedBytes, MaxStore: embeddedBytes}); err != nil {
		stop()
		return Endpoint{}, nil, fmt.Errorf("cannot start NATS in %s: %w", dir, err)
	}
	return Endpoint{embedded: embedded}, stop, nil
}
