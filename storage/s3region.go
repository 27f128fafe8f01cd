package storage

import (
	"cmp"
	"context"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

const defaultRegion = "us-east-1"

// A connector returns a client for the bucket's region.
type connector func(context.Context) (*minio.Core, error)

// newConnector asks Amazon for the region on first use, if options name none. It sends
// HeadBucket, whose answer names the region even when access is denied. Left to itself,
// minio would send GetBucketLocation, which takes a permission and fails across accounts.
func newConnector(bucket string, endpoint *url.URL, options minio.Options) (connector, error) {
	initial, err := newClient(endpoint, options, cmp.Or(options.Region, defaultRegion))
	if err != nil {
		return nil, err
	}
	var found atomic.Pointer[minio.Core]
	if options.Region != "" || !s3utils.IsAmazonEndpoint(*endpoint) {
		found.Store(initial)
	}
	return func(ctx context.Context) (*minio.Core, error) {
		if client := found.Load(); client != nil {
			return client, nil
		}
		_, err := initial.BucketExists(ctx, bucket)
		region := minio.ToErrorResponse(err).Region
		if err != nil && region == "" {
			return nil, err
		}
		client, err := newClient(endpoint, options, cmp.Or(region, defaultRegion))
		found.Store(client)
		return client, err
	}, nil
}

func newClient(endpoint *url.URL, options minio.Options, region string) (*minio.Core, error) {
	options.Region = region
	client, err := minio.NewCore(endpoint.Host, &options)
	if err != nil {
		return nil, err
	}
	// minio's default is Amazon's dual-stack host, which a private endpoint's DNS may not cover.
	client.SetS3EnableDualstack(isSet("AWS_USE_DUALSTACK_ENDPOINT") || strings.Contains(endpoint.Host, "dualstack."))
	return client, nil
}
