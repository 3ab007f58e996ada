package s3

import (
	"context"
	"fmt"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/encoding/httpbinding"
	"golang.org/x/sync/errgroup"

	"github.com/riffle-mr/riffle/storage"
)

// An object above this size is copied in concurrent parts.
var copyPartSize int64 = 128 << 20

// maxSingleCopySize is S3's limit for one CopyObject request.
const maxSingleCopySize = 5 << 30

// Copy implements storage.Copier.
func (s *FS) Copy(ctx context.Context, from, to string) error {
	var source storage.Info
	err := s.runOperation(ctx, "copy", from, func(c *client, key string) (err error) {
		source, err = c.headObject(ctx, key)
		return err
	})
	if source.Path = from; err != nil {
		return err
	}
	return s.CopyObject(ctx, source, to)
}

// CopyObject implements storage.ObjectStore.
func (s *FS) CopyObject(ctx context.Context, source storage.Info, to string) error {
	target, targetKey, err := s.resolvePath(ctx, to)
	if err != nil {
		return err
	}
	return s.runOperation(ctx, "copy", source.Path, func(c *client, key string) error {
		if c.options.Endpoint != target.options.Endpoint {
			// The target's server would resolve the source among its own buckets.
			return fmt.Errorf("the target %s is on another S3 endpoint", to)
		}
		copySource := httpbinding.EscapePath(*c.bucket+"/"+key, false)
		// SeaweedFS 4.18 loses the encryption of an object that is copied in parts.
		avoidsParts := !target.isAmazon && target.options.Encryption != ""
		if source.Size > maxSingleCopySize || source.Size > copyPartSize && !avoidsParts {
			return target.copyParts(ctx, copySource, targetKey, source.Size)
		}
		input := &awss3.CopyObjectInput{Bucket: target.bucket, Key: &targetKey, CopySource: &copySource}
		input.ServerSideEncryption, input.SSEKMSKeyId = target.getEncryption()
		_, err := sendWithRetries(ctx, target, target.api.CopyObject, input)
		return err
	})
}

func (c *client) copyParts(ctx context.Context, copySource, key string, size int64) error {
	u, err := c.startUpload(ctx, key, false)
	if err != nil {
		return err
	}
	defer u.abort(ctx)
	partSize := max(copyPartSize, size/maxParts+1)
	group, groupContext := errgroup.WithContext(ctx)
	group.SetLimit(maxUploads)
	for offset := int64(0); offset < size; offset += partSize {
		group.Go(func() error {
			number := int32(offset/partSize) + 1
			output, err := sendWithRetries(groupContext, c, c.api.UploadPartCopy, &awss3.UploadPartCopyInput{
				Bucket: c.bucket, Key: u.key, UploadId: u.id, PartNumber: &number, CopySource: &copySource,
				CopySourceRange: new(fmt.Sprintf("bytes=%d-%d", offset, min(offset+partSize, size)-1)),
			})
			if err == nil {
				u.recordPart(types.CompletedPart{PartNumber: &number, ETag: output.CopyPartResult.ETag})
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return u.complete(ctx)
}
