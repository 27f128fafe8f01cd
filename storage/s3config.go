package storage

import (
	"cmp"
	"context"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"hedgerow/internal/problem"
)

// stallTimeout is how long a connection may move no byte before it counts as dead.
const stallTimeout = 30 * time.Second

const amazonEndpoint = "https://s3.amazonaws.com"

var addressingStyles = map[string]minio.BucketLookupType{
	"":        minio.BucketLookupAuto,
	"auto":    minio.BucketLookupAuto,
	"path":    minio.BucketLookupPath,
	"virtual": minio.BucketLookupDNS,
}

func openBucket(bucket string, stall time.Duration) (Store, error) {
	endpoint, err := findEndpoint()
	if err != nil {
		return nil, err
	}
	transport, err := newTransport(endpoint.Scheme == "https", stall)
	if err != nil {
		return nil, err
	}
	return newBucketStore(bucket, endpoint, transport)
}

// badEndpoint does not repeat the address, in case it holds a password.
func badEndpoint() error {
	return problem.New(problem.Usage, "AWS_ENDPOINT_URL is not a server's address").
		Hint("write https://host or https://host:port, without a bucket or credentials")
}

func findEndpoint() (*url.URL, error) {
	address := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), amazonEndpoint)
	endpoint, err := url.Parse(address)
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" ||
		endpoint.User != nil || strings.Trim(endpoint.Path, "/") != "" {
		return nil, badEndpoint()
	}
	return endpoint, nil
}

// newBucketStore takes every setting but the endpoint and the transport from the environment.
func newBucketStore(bucket string, endpoint *url.URL, transport http.RoundTripper) (Store, error) {
	options := minio.Options{
		Secure:     endpoint.Scheme == "https",
		Region:     cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), s3utils.GetRegionFromURL(*endpoint)),
		Transport:  markerSpotter{transport},
		MaxRetries: 1, // retrying does the rest
	}
	style, known := os.Getenv("AWS_S3_ADDRESSING_STYLE"), false
	if options.BucketLookup, known = addressingStyles[style]; !known {
		return nil, problem.New(problem.Usage, "AWS_S3_ADDRESSING_STYLE is %q", style).Hint("set it to path, virtual or auto")
	}
	encryption, err := findEncryption(bucket)
	if err != nil {
		return nil, err
	}
	if options.Creds, err = findCredentials(); err != nil {
		return nil, err
	}
	connect, err := newConnector(bucket, endpoint, options)
	if err != nil {
		return nil, badEndpoint()
	}
	return bucketStore{bucket, connect, encryption}, nil
}

func isSet(variable string) bool {
	set, _ := strconv.ParseBool(os.Getenv(variable))
	return set
}

// findCredentials avoids minio's provider chain, which turns anonymous when it runs out.
func findCredentials() (*credentials.Credentials, error) {
	id, secret := os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY")
	if id != "" && secret != "" {
		return credentials.NewStaticV4(id, secret, os.Getenv("AWS_SESSION_TOKEN")), nil
	}
	if isSet("HEDGEROW_CLOUD_CREDENTIALS") && id == "" && secret == "" {
		return credentials.New(&credentials.IAM{Client: &http.Client{Timeout: stallTimeout}}), nil
	}
	return nil, problem.New(problem.Usage, "no S3 credentials are set").
		Hint("set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or HEDGEROW_CLOUD_CREDENTIALS=true for this machine's cloud role")
}

func newTransport(secure bool, stall time.Duration) (*http.Transport, error) {
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	dial := transport.DialContext
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return watchedConn{conn, stall}, nil
	}
	transport.IdleConnTimeout = stall / 2
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns // a worker reads on more connections than it has threads
	if bundle := os.Getenv("AWS_CA_BUNDLE"); bundle != "" && secure {
		const remedy = "name a file of PEM certificates in AWS_CA_BUNDLE"
		pem, err := os.ReadFile(bundle)
		if err != nil {
			return nil, problem.New(problem.Usage, "cannot read the certificate authority: %w", err).Hint(remedy)
		}
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return nil, problem.New(problem.Usage, "%s holds no certificate", bundle).Hint(remedy)
		}
	}
	return transport, nil
}

// A watchedConn fails once nothing has moved either way for a while. A deadline
// on the whole request would instead punish a large object on a slow link.
type watchedConn struct {
	net.Conn
	stall time.Duration
}

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.stall)) // fails only when closed, as the read then will
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.stall))
	return c.Conn.Write(p)
}
