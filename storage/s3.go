package storage

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"

	"github.com/minio/minio-go/v7"

	"hedgerow/internal/problem"
)

// A bucketStore is a whole bucket. It makes one attempt at each operation.
type bucketStore struct {
	client minio.Core
	bucket string
}

func (s bucketStore) Location() string { return s3Scheme + s.bucket }

func (s bucketStore) url(name string) string { return s.Location() + "/" + name }

func (s bucketStore) Put(ctx context.Context, name string, data []byte) error {
	if err := checkName(name); err != nil {
		return err
	}
	return s.explain("write", name, s.upload(ctx, name, data, minio.PutObjectOptions{}))
}

func (s bucketStore) Create(ctx context.Context, name string, data []byte) error {
	if err := checkName(name); err != nil {
		return err
	}
	// Some servers ignore the condition, so look first. Amazon answers 403 for an absent
	// object to those who may not list the bucket; the upload then shows what is allowed.
	_, err := s.client.StatObject(ctx, s.bucket, name, minio.StatObjectOptions{})
	if err == nil {
		return alreadyExists(s.url(name))
	}
	if status := minio.ToErrorResponse(err).StatusCode; status != http.StatusNotFound && !lasting(s.explain("write", name, err)) {
		return s.explain("write", name, err)
	}
	var ifAbsent minio.PutObjectOptions
	ifAbsent.SetMatchETagExcept("*")
	err = s.upload(ctx, name, data, ifAbsent)
	switch minio.ToErrorResponse(err).StatusCode {
	case http.StatusPreconditionFailed:
		return alreadyExists(s.url(name))
	case http.StatusNotImplemented: // the server refuses conditions
		return s.Put(ctx, name, data)
	}
	return s.explain("write", name, err)
}

func (s bucketStore) upload(ctx context.Context, name string, data []byte, options minio.PutObjectOptions) error {
	options.DisableContentSha256 = true
	// Content-MD5 is the one check against damage in transit that every server honours.
	sum := md5.Sum(data)
	_, err := s.client.PutObject(ctx, s.bucket, name, bytes.NewReader(data), int64(len(data)),
		base64.StdEncoding.EncodeToString(sum[:]), "", options)
	return err
}

func (s bucketStore) Get(ctx context.Context, name string, limit int64) ([]byte, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	body, info, _, err := s.client.GetObject(ctx, s.bucket, name, minio.GetObjectOptions{})
	if err != nil {
		return nil, s.explain("read", name, err)
	}
	defer body.Close()
	if info.Size > limit {
		return nil, tooLarge(s.url(name), info.Size, limit)
	}
	if info.Size < 0 {
		return nil, s.explain("read", name, errors.New("the server gave no length"))
	}
	data := make([]byte, info.Size)
	_, err = io.ReadFull(body, data)
	return data, s.explain("read", name, err)
}

func (s bucketStore) ReadAt(ctx context.Context, name string, into []byte, offset int64) error {
	if err := checkName(name); err != nil {
		return err
	}
	return s.explain("read", name, s.readRange(ctx, name, into, offset))
}

func (s bucketStore) readRange(ctx context.Context, name string, into []byte, offset int64) error {
	if len(into) == 0 { // HTTP has no empty range
		info, err := s.client.StatObject(ctx, s.bucket, name, minio.StatObjectOptions{})
		switch {
		case minio.ToErrorResponse(err).Code == minio.NoSuchKey:
			return fs.ErrNotExist
		case err == nil && (offset < 0 || offset > info.Size):
			return errTooShort
		}
		return err
	}
	var options minio.GetObjectOptions
	if offset < 0 || options.SetRange(offset, offset+int64(len(into))-1) != nil {
		return errTooShort
	}
	body, info, _, err := s.client.GetObject(ctx, s.bucket, name, options)
	if err != nil {
		return err
	}
	defer body.Close()
	if info.Size != int64(len(into)) {
		return errTooShort
	}
	_, err = io.ReadFull(body, into)
	return err
}

var (
	errTooShort = fmt.Errorf("the object is too short: %w", io.ErrUnexpectedEOF)
	errCut      = errors.New("the connection was cut")
	errNotS3    = errors.New("the server said 404, but not as S3 does; is it down behind its proxy, or AWS_ENDPOINT_URL wrong?")
)

func (s bucketStore) List(ctx context.Context, folder string) ([]Object, error) {
	folder = strings.TrimSuffix(folder, "/")
	if err := checkFolder(folder); err != nil {
		return nil, err
	}
	options := minio.ListObjectsOptions{Prefix: strings.TrimPrefix(folder+"/", "/"), Recursive: true}
	var objects []Object
	for info := range s.client.ListObjectsIter(ctx, s.bucket, options) {
		if info.Err != nil {
			return nil, s.explain("list", folder, info.Err)
		}
		if checkName(info.Key) == nil { // not, say, the marker that a console makes for a folder
			objects = append(objects, Object{info.Key, info.Size, info.LastModified})
		}
	}
	// A cancelled listing ends early without an error.
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return sorted(objects), nil
}

func (s bucketStore) Delete(ctx context.Context, name string) error {
	if err := checkName(name); err != nil {
		return err
	}
	err := s.explain("delete", name, s.client.RemoveObject(ctx, s.bucket, name, minio.RemoveObjectOptions{}))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// explain sorts failures into absent objects, problems that a person must fix, and outages.
func (s bucketStore) explain(verb, name string, err error) error {
	if err == nil {
		return nil
	}
	failed := func(cause error) error { return fmt.Errorf("cannot %s %s: %w", verb, s.url(name), cause) }
	needs := func(kind problem.Kind, remedy string) error {
		return problem.New(kind, "%w", failed(err)).Hint("%s", remedy)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return needs(problem.Denied, "check AWS_ENDPOINT_URL, and name the server's certificate authority in AWS_CA_BUNDLE")
	}
	response, _ := errors.AsType[minio.ErrorResponse](err)
	switch {
	case errors.Is(err, errTooShort):
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF): // must not pass for a truncated object
		return failed(errCut)
	case response.StatusCode == http.StatusNotFound && response.XMLName.Local == "": // minio takes any 404 for an absent object
		return failed(errNotS3)
	}
	switch response.Code {
	case minio.NoSuchKey:
		return failed(fs.ErrNotExist)
	case minio.NoSuchBucket:
		return needs(problem.Usage, "create the bucket, or check its name and AWS_ENDPOINT_URL")
	case minio.AuthorizationHeaderMalformed, minio.InvalidRegion, "PermanentRedirect":
		return needs(problem.Usage, "set AWS_REGION to the bucket's region")
	case minio.InvalidAccessKeyID, minio.SignatureDoesNotMatch, "InvalidToken", "ExpiredToken":
		return needs(problem.Denied, "check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN")
	case "RequestTimeTooSkewed":
		return needs(problem.Denied, "set this machine's clock")
	}
	switch {
	case response.StatusCode == http.StatusRequestedRangeNotSatisfiable, response.Code == minio.InvalidRange:
		return failed(errTooShort)
	case response.StatusCode == http.StatusForbidden, response.StatusCode == http.StatusUnauthorized:
		return needs(problem.Denied, "use credentials whose policy allows this, or another location")
	case response.StatusCode == http.StatusRequestEntityTooLarge, response.Code == minio.EntityTooLarge:
		return needs(problem.TooLarge, "raise the limit on a request's size at the S3 server, or at the proxy in front of it")
	case response.StatusCode == http.StatusMethodNotAllowed, response.StatusCode == http.StatusNotImplemented:
		return needs(problem.Usage, "check that AWS_ENDPOINT_URL names an S3 server")
	case errors.Is(err, http.ErrSchemeMismatch), strings.Contains(response.Message, "HTTP request to an HTTPS server"):
		return needs(problem.Usage, "check whether AWS_ENDPOINT_URL should start with http:// or https://")
	}
	return failed(err)
}
