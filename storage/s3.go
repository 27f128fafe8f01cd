package storage

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/encrypt"
)

// A bucketStore is a whole bucket. It makes one attempt at each operation.
type bucketStore struct {
	bucket     string
	connect    connector
	encryption encrypt.ServerSide // nil leaves it to the bucket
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
	_, err := s.stat(ctx, name)
	if err == nil {
		return alreadyExists(s.url(name))
	}
	if status := minio.ToErrorResponse(err).StatusCode; status != http.StatusNotFound && !permanent(s.explain("write", name, err)) {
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
	client, err := s.connect(ctx)
	if err != nil {
		return err
	}
	options.DisableContentSha256, options.ServerSideEncryption = true, s.encryption
	// Content-MD5 is the one check against damage in transit that every server honours.
	sum := md5.Sum(data)
	_, err = client.PutObject(ctx, s.bucket, name, bytes.NewReader(data), int64(len(data)),
		base64.StdEncoding.EncodeToString(sum[:]), "", options)
	return err
}

func (s bucketStore) stat(ctx context.Context, name string) (minio.ObjectInfo, error) {
	client, err := s.connect(ctx)
	if err != nil {
		return minio.ObjectInfo{}, err
	}
	return client.StatObject(ctx, s.bucket, name, minio.StatObjectOptions{})
}

func (s bucketStore) download(ctx context.Context, name string, options minio.GetObjectOptions) (io.ReadCloser, minio.ObjectInfo, error) {
	client, err := s.connect(ctx)
	if err != nil {
		return nil, minio.ObjectInfo{}, err
	}
	body, info, _, err := client.GetObject(ctx, s.bucket, name, options)
	return body, info, err
}

func (s bucketStore) Get(ctx context.Context, name string, limit int64) ([]byte, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	body, info, err := s.download(ctx, name, minio.GetObjectOptions{})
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
		info, err := s.stat(ctx, name)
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
	body, info, err := s.download(ctx, name, options)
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

func (s bucketStore) List(ctx context.Context, folder string) ([]Object, error) {
	folder = strings.TrimSuffix(folder, "/")
	if err := checkFolder(folder); err != nil {
		return nil, err
	}
	var objects []Object
	err := s.list(ctx, below(folder), func(info minio.ObjectInfo) {
		objects = append(objects, Object{info.Key, info.Size, info.LastModified})
	})
	if err != nil {
		return nil, s.explain("list", folder, err)
	}
	return sorted(objects), nil
}

func below(folder string) minio.ListObjectsOptions {
	return minio.ListObjectsOptions{Prefix: strings.TrimPrefix(folder+"/", "/"), Recursive: true}
}

func (s bucketStore) list(ctx context.Context, options minio.ListObjectsOptions, visit func(minio.ObjectInfo)) error {
	client, err := s.connect(ctx)
	if err != nil {
		return err
	}
	for info := range client.ListObjectsIter(ctx, s.bucket, options) {
		if info.Err != nil {
			return info.Err
		}
		if checkName(info.Key) == nil { // not, say, the marker that a console makes for a folder
			visit(info)
		}
	}
	return ctx.Err() // a cancelled listing ends early without an error
}
