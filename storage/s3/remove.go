package s3

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"golang.org/x/sync/errgroup"
)

// maxBatchKeys is S3's limit for one DeleteObjects request.
const maxBatchKeys = 1000

// Remove implements storage.FS. It also aborts the unfinished uploads in a directory,
// which S3 would otherwise store indefinitely. Of a non-empty object and a
// directory with the same name, it deletes only the one that Stat describes.
func (s *FS) Remove(ctx context.Context, path string) error {
	return s.runOperation(ctx, "remove", path, func(c *client, key string) error {
		if key == "" {
			return errors.New("a whole bucket is never deleted")
		}
		head, headErr := c.headObject(ctx, key)
		var markers []string
		if head.Size == 0 && (headErr == nil || getStatus(headErr) == http.StatusNotFound) {
			markers = append(markers, key)
		} else if info, err := c.resolveEntry(ctx, key, strings.HasSuffix(path, "/"), head, headErr); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		} else if err == nil && !info.Dir {
			return c.deleteObject(ctx, key)
		}
		for page, err := range c.listPages(ctx, awss3.ListObjectsV2Input{Prefix: new(getPrefix(key))}) {
			if err != nil {
				return err
			}
			var keys []string
			for _, entry := range page.Contents {
				if strings.HasSuffix(*entry.Key, "/") {
					markers = append(markers, *entry.Key)
				} else {
					keys = append(keys, *entry.Key)
				}
			}
			if err := c.deleteObjects(ctx, keys, maxRequests); err != nil {
				return err
			}
		}
		// Servers with real directories delete only empty ones, so the deepest go first.
		slices.Reverse(markers)
		if err := c.deleteObjects(ctx, markers, 1); err != nil {
			return err
		}
		c.abortUploads(ctx, getPrefix(key))
		return nil
	})
}

// RemoveObjects implements storage.ObjectStore.
func (s *FS) RemoveObjects(ctx context.Context, dir string, names []string) error {
	return s.runOperation(ctx, "remove", dir, func(c *client, directoryKey string) error {
		keys := make([]string, len(names))
		for i, name := range names {
			keys[i] = getPrefix(directoryKey) + name
		}
		return c.deleteObjects(ctx, keys, maxRequests)
	})
}

// deleteObjects deletes keys in batches. A key that its batch did not delete gets
// a request of its own, with at most concurrency of those at a time.
func (c *client) deleteObjects(ctx context.Context, keys []string, concurrency int) error {
	for batch := range slices.Chunk(keys, maxBatchKeys) {
		remainingKeys, err := c.deleteBatch(ctx, batch)
		if err != nil {
			return err
		}
		// Requests are not cancelled after a failure, so that none takes effect during a rollback.
		group, failed := errgroup.WithContext(ctx)
		group.SetLimit(concurrency)
		for _, key := range remainingKeys {
			if failed.Err() == nil {
				group.Go(func() error { return c.deleteObject(ctx, key) })
			}
		}
		if err := cmp.Or(group.Wait(), context.Cause(ctx)); err != nil {
			return err
		}
	}
	return nil
}

// deleteBatch sends one DeleteObjects request, and returns the keys that it did not delete.
func (c *client) deleteBatch(ctx context.Context, keys []string) (remainingKeys []string, err error) {
	var objects []types.ObjectIdentifier
	for _, key := range keys {
		if len(keys) > 1 && isXMLSafe(key) {
			objects = append(objects, types.ObjectIdentifier{Key: &key})
		} else {
			remainingKeys = append(remainingKeys, key)
		}
	}
	if len(objects) == 0 {
		return keys, nil
	}
	input := &awss3.DeleteObjectsInput{Bucket: c.bucket, Delete: &types.Delete{Objects: objects, Quiet: new(true)}}
	output, err := sendWithRetries(ctx, c, c.api.DeleteObjects, input, awss3.WithAPIOptions(c.selectBatchChecksum))
	if status := getStatus(err); status/100 == 4 || status == http.StatusNotImplemented {
		return keys, nil // some servers lack the operation, or authorize it for the whole bucket
	} else if err != nil {
		return nil, err
	}
	for _, failure := range output.Errors {
		if !slices.Contains(keys, aws.ToString(failure.Key)) {
			return keys, nil
		}
		remainingKeys = append(remainingKeys, *failure.Key)
	}
	return remainingKeys, nil
}

// isXMLSafe reports whether every XML parser reads key back unchanged.
func isXMLSafe(key string) bool {
	return strings.TrimSpace(key) == key && !strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || utf8.RuneError <= r && r <= 0xffff })
}

// selectBatchChecksum replaces the SDK's CRC32 with Content-MD5 unless c.isAmazon is set.
func (c *client) selectBatchChecksum(stack *middleware.Stack) error {
	if c.isAmazon {
		return nil
	}
	if _, err := stack.Initialize.Remove("AWSChecksum:SetupInputContext"); err != nil {
		return err
	}
	return smithyhttp.AddContentChecksumMiddleware(stack)
}

func (c *client) deleteObject(ctx context.Context, key string) error {
	_, err := sendWithRetries(ctx, c, c.api.DeleteObject, &awss3.DeleteObjectInput{Bucket: c.bucket, Key: &key})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// abortUploads ignores errors, because many roles may not list uploads.
func (c *client) abortUploads(ctx context.Context, prefix string) {
	for {
		output, err := sendWithRetries(ctx, c, c.api.ListMultipartUploads, &awss3.ListMultipartUploadsInput{Bucket: c.bucket, Prefix: &prefix})
		if err != nil {
			return
		}
		abortedCount := 0
		for _, upload := range output.Uploads {
			if strings.HasPrefix(aws.ToString(upload.Key), prefix) && c.abortUpload(ctx, upload.Key, upload.UploadId) == nil {
				abortedCount++
			}
		}
		if !aws.ToBool(output.IsTruncated) || abortedCount == 0 {
			return
		}
	}
}
