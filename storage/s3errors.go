package storage

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"syscall"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"hedgerow/internal/problem"
)

var (
	errTooShort = fmt.Errorf("the object is too short: %w", io.ErrUnexpectedEOF)
	errCut      = errors.New("the connection was cut")
	errNotS3    = errors.New("the server said 404, but not as S3 does; is it down behind its proxy, or AWS_ENDPOINT_URL wrong?")
)

// A 3xx or 4xx answer blames the request, so repeating it is futile. These are the exceptions.
var (
	passingStatuses = []int{http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests, statusClientClosed}
	passingCodes    = []string{
		"RequestTimeout", "IncompleteBody", "BadDigest", "XAmzContentSHA256Mismatch", // harmed in transit
		"SlowDown", "Throttling", "ThrottlingException", "RequestLimitExceeded", "RequestThrottled", "KMS.ThrottlingException",
		"KMS.KMSInternalException", "KMS.DependencyTimeoutException", "KMS.KeyUnavailableException", "IDPCommunicationError",
	}
)

// statusClientClosed is what nginx and MinIO answer to a connection that was cut.
const statusClientClosed = 499

// explain sorts failures into absent objects, problems that a person must fix, and outages.
func (s bucketStore) explain(verb, name string, err error) error {
	if err == nil {
		return nil
	}
	failed := func(cause error) error { return fmt.Errorf("cannot %s %s: %w", verb, s.url(name), cause) }
	if file, ok := errors.AsType[*fs.PathError](err); ok { // not wrapped, or it would pass for an absent object
		return problem.New(problem.Denied, "%w", failed(errors.New(file.Error()))).Hint("check that the cloud role's token is mounted and readable")
	}
	response, _ := errors.AsType[minio.ErrorResponse](err)
	switch {
	case errors.Is(err, errTooShort), response.StatusCode == http.StatusRequestedRangeNotSatisfiable, response.Code == minio.InvalidRange:
		return failed(errTooShort)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF): // must not pass for a truncated object
		return failed(errCut)
	case response.StatusCode == http.StatusNotFound && response.XMLName.Local == "": // minio takes any 404 for an absent object
		return failed(errNotS3)
	case response.Code == minio.NoSuchKey, response.Code == minio.NoSuchVersion:
		return failed(fs.ErrNotExist)
	case response.StatusCode == http.StatusInsufficientStorage:
		return failed(fmt.Errorf("%w: %w", err, syscall.ENOSPC))
	}
	kind, remedy := diagnoseConnection(err)
	if kind == "" {
		kind, remedy = diagnoseAnswer(verb, response)
	}
	if kind == "" {
		return failed(err)
	}
	return problem.New(kind, "%w", failed(err)).Hint("%s", remedy)
}

const schemeRemedy = "check whether AWS_ENDPOINT_URL should start with http:// or https://"

// diagnoseConnection returns the kind and remedy of a permanent failure before S3 answered, or nothing.
func diagnoseConnection(err error) (kind problem.Kind, remedy string) {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return problem.Denied, "check AWS_ENDPOINT_URL, and name the server's certificate authority in AWS_CA_BUNDLE"
	}
	if sts, _ := errors.AsType[credentials.ErrorResponse](err); sts.STSError.Type == "Sender" && !slices.Contains(passingCodes, sts.STSError.Code) {
		return problem.Denied, "check that AWS_ROLE_ARN names a role that trusts this service account"
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return problem.Usage, schemeRemedy
	}
	return "", ""
}

// diagnoseAnswer returns the kind and remedy of a permanent refusal, or nothing.
func diagnoseAnswer(verb string, response minio.ErrorResponse) (kind problem.Kind, remedy string) {
	status := response.StatusCode
	if slices.Contains(passingStatuses, status) || slices.Contains(passingCodes, response.Code) {
		return "", ""
	}
	switch response.Code {
	case minio.NoSuchBucket:
		return problem.Usage, "create the bucket, or check its name and AWS_ENDPOINT_URL"
	case minio.AuthorizationHeaderMalformed, minio.InvalidRegion, "IllegalLocationConstraintException":
		return problem.Usage, regionRemedy(response.Region)
	case minio.InvalidAccessKeyID, minio.SignatureDoesNotMatch, "InvalidToken", "ExpiredToken", "TokenRefreshRequired":
		return problem.Denied, "check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN"
	case "RequestTimeTooSkewed":
		return problem.Denied, "set this machine's clock"
	case "InvalidObjectState":
		return problem.Denied, "restore the object from its archive storage class"
	}
	switch {
	case strings.HasPrefix(response.Code, "KMS."), status == http.StatusForbidden && strings.Contains(response.Message, "kms:"):
		return problem.Denied, "check that the KMS key (" + kmsKeyVariable + " or the bucket's) is enabled, and allow kms:GenerateDataKey and kms:Decrypt on it"
	case status == http.StatusForbidden && verb == "write":
		return problem.Denied, "use credentials whose policy allows this; if the bucket demands encryption, set " + encryptionVariable + " or " + kmsKeyVariable
	case status == http.StatusForbidden, status == http.StatusUnauthorized:
		return problem.Denied, "use credentials whose policy allows this, or another location"
	case status == http.StatusRequestEntityTooLarge, response.Code == minio.EntityTooLarge:
		return problem.TooLarge, "raise the limit on a request's size at the S3 server, or at the proxy in front of it"
	case status == http.StatusMethodNotAllowed, status == http.StatusNotImplemented:
		return problem.Usage, "check that AWS_ENDPOINT_URL names an S3 server"
	case strings.Contains(response.Message, "HTTP request to an HTTPS server"):
		return problem.Usage, schemeRemedy
	case status/100 == 3:
		return problem.Usage, regionRemedy(response.Region)
	case status/100 == 4:
		return problem.Usage, "the server will refuse this again: check AWS_REGION, AWS_ENDPOINT_URL and " + encryptionVariable + " against the bucket's settings"
	}
	return "", ""
}

func regionRemedy(region string) string {
	if region == "" {
		return "set AWS_REGION to the bucket's region, and check AWS_ENDPOINT_URL"
	}
	return fmt.Sprintf("set AWS_REGION to the bucket's region, %.40q", region)
}
