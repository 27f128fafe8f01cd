package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"strings"

	"github.com/minio/minio-go/v7"

	"hedgerow/internal/problem"
)

// A File is one object in S3 that stands for a user's file, and so may be too large to hold in memory.
type File struct {
	bucket bucketStore
	name   string
}

// NamesFile reports whether a URL could be a file's, and not only a prefix's.
func NamesFile(url string) bool {
	at, err := parseLocation(url)
	return err == nil && at.bucket != "" && at.path != "" && !strings.HasSuffix(url, "/")
}

// OpenFile returns the file at s3://bucket/name. Like [Open], it sends no request.
func OpenFile(url string) (File, error) {
	at, err := parseLocation(url)
	if err != nil {
		return File{}, err
	}
	if !NamesFile(url) {
		return File{}, problem.New(problem.Usage, "%.200q names no file in S3", url).Hint("write s3://bucket/name")
	}
	store, err := openBucket(at.bucket, stallTimeout)
	if err != nil {
		return File{}, err
	}
	return File{store.(bucketStore), at.path}, nil
}

// Sibling returns the file at another URL in the same bucket. The two share their connections.
func (f File) Sibling(url string) File {
	return File{f.bucket, strings.TrimPrefix(url, f.bucket.url(""))}
}

func (f File) try(ctx context.Context, verb string, operation func() error) error {
	return retrying{timeout: retryTimeout}.try(ctx, func() error {
		err := operation()
		if problem.KindOf(err) != "" {
			return err
		}
		return f.bucket.explain(verb, f.name, err)
	})
}

// ReadFile is [OpenFile] and then [File.Reader].
func ReadFile(ctx context.Context, url string) (*io.SectionReader, error) {
	f, err := OpenFile(url)
	if err != nil {
		return nil, err
	}
	return f.Reader(ctx)
}

// Reader returns the file's content, with a request for each read. Reads fail once the file
// has been replaced. If there is no such file, the error matches [io/fs.ErrNotExist].
func (f File) Reader(ctx context.Context) (*io.SectionReader, error) {
	var info minio.ObjectInfo
	err := f.try(ctx, "read", func() (err error) {
		info, err = f.bucket.stat(ctx, f.name)
		return absentOnHead(err)
	})
	return io.NewSectionReader(fileVersion{f, ctx, info.ETag}, 0, info.Size), err
}

// Exists reports whether the file is there. If it is not, it makes sure that the bucket is, which HEAD does not tell.
func (f File) Exists(ctx context.Context) (bool, error) {
	_, err := f.Reader(ctx)
	if !errors.Is(err, fs.ErrNotExist) {
		return err == nil, err
	}
	_, err = retrying{f.bucket, retryTimeout}.List(ctx, f.name)
	return false, err
}

// absentOnHead takes a 404 at its word, since the answer to HEAD has no body to show that S3 gave it.
func absentOnHead(err error) error {
	response := minio.ToErrorResponse(err)
	if response.StatusCode != http.StatusNotFound {
		return err
	}
	response.XMLName.Local = "Error"
	return response
}

type fileVersion struct {
	File
	ctx  context.Context // of the call that made it, since ReadAt takes none
	etag string
}

func (v fileVersion) ReadAt(p []byte, offset int64) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	var options minio.GetObjectOptions
	if err := options.SetRange(offset, offset+int64(len(p))-1); err != nil {
		return 0, err
	}
	err := v.try(v.ctx, "read", func() error {
		body, info, err := v.bucket.download(v.ctx, v.name, options)
		if err != nil {
			return err
		}
		defer body.Close()
		if info.ETag != v.etag {
			return problem.New(problem.Mismatch, "%s changed while it was being read", v.bucket.url(v.name)).Hint("start again")
		}
		if info.Size != int64(len(p)) {
			return errTooShort
		}
		_, err = io.ReadFull(body, p)
		return err
	})
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

// maxPutBytes is the most that S3 takes in one request.
const maxPutBytes = 5 << 30

// Write stores the file whole or not at all. Unless it may replace one, it fails as [Store.Create] does if one exists.
func (f File) Write(ctx context.Context, content *io.SectionReader, replace bool) error {
	options := minio.PutObjectOptions{
		SendContentMd5: true, DisableContentSha256: true, ServerSideEncryption: f.bucket.encryption,
		DisableMultipart: content.Size() <= maxPutBytes,
	}
	plain := options
	if !replace {
		if _, err := f.Reader(ctx); err == nil { // some servers ignore the condition
			return alreadyExists(f.bucket.url(f.name))
		}
		options.SetMatchETagExcept("*")
	}
	return f.try(ctx, "write", func() error {
		err := f.upload(ctx, content, options)
		switch response, _ := errors.AsType[minio.ErrorResponse](err); response.StatusCode {
		case http.StatusPreconditionFailed:
			return alreadyExists(f.bucket.url(f.name))
		case http.StatusNotImplemented: // the server refuses conditions
			return f.upload(ctx, content, plain)
		}
		return err
	})
}

func (f File) upload(ctx context.Context, content *io.SectionReader, options minio.PutObjectOptions) error {
	client, err := f.bucket.connect(ctx)
	if err == nil {
		_, err = client.Client.PutObject(ctx, f.bucket.bucket, f.name, io.NewSectionReader(content, 0, content.Size()), content.Size(), options)
	}
	return err
}
