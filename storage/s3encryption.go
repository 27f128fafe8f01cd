package storage

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/minio/minio-go/v7/pkg/encrypt"

	"hedgerow/internal/problem"
)

const (
	encryptionVariable = "HEDGEROW_S3_ENCRYPTION"
	kmsKeyVariable     = "HEDGEROW_S3_KMS_KEY"

	serverKeys, kmsKeys, kmsKeysTwice = "AES256", "aws:kms", "aws:kms:dsse"
)

// serverEncryption is what an upload asks the server to encrypt it with. minio's own types lack aws:kms:dsse.
type serverEncryption struct{ algorithm, kmsKey string }

func (e serverEncryption) Type() encrypt.Type {
	if e.algorithm == serverKeys {
		return encrypt.S3
	}
	return encrypt.KMS
}

func (e serverEncryption) Marshal(header http.Header) {
	header.Set(encrypt.SseGenericHeader, e.algorithm)
	if e.kmsKey != "" {
		header.Set(encrypt.SseKmsKeyID, e.kmsKey)
	}
}

// findEncryption returns nil if the environment asks for none in this bucket.
func findEncryption(bucket string) (encrypt.ServerSide, error) {
	algorithm, err := bucketSetting(encryptionVariable, bucket)
	if err != nil {
		return nil, err
	}
	key, err := bucketSetting(kmsKeyVariable, bucket)
	switch {
	case err != nil || algorithm == "" && key == "":
		return nil, err
	case algorithm == "":
		algorithm = kmsKeys
	case !slices.Contains([]string{serverKeys, kmsKeys, kmsKeysTwice}, algorithm):
		return nil, problem.New(problem.Usage, "%s is %.200q", encryptionVariable, algorithm).
			Hint("set it to %s, %s or %s", serverKeys, kmsKeys, kmsKeysTwice)
	case algorithm == serverKeys && key != "":
		return nil, problem.New(problem.Usage, "%s names a key for %s, but %s takes none", kmsKeyVariable, bucket, serverKeys).
			Hint("set %s to %s, or name no key for this bucket", encryptionVariable, kmsKeys)
	}
	return serverEncryption{algorithm, key}, nil
}

// bucketSetting reads a variable that lists BUCKET=VALUE entries, and at most one bare VALUE for all other buckets.
func bucketSetting(variable, bucket string) (string, error) {
	values := map[string]string{}
	for entry := range strings.SplitSeq(os.Getenv(variable), ",") {
		name, value, named := strings.Cut(strings.TrimSpace(entry), "=")
		if !named {
			name, value = "", name
		}
		_, repeated := values[name]
		if repeated || strings.ContainsFunc(name+value, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
			return "", problem.New(problem.Usage, "%s has a repeated or malformed entry, %.200q", variable, entry).
				Hint("write VALUE, or BUCKET=VALUE for each bucket, with commas between them")
		}
		values[name] = value
	}
	if value, ok := values[bucket]; ok {
		return value, nil
	}
	return values[""], nil
}
