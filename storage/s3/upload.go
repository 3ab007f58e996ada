package s3

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5" //nolint:gosec // S3's Content-MD5 checksum
	"encoding/base64"
	"hash"
	"hash/crc32"
	"io"
	"slices"
	"sync"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// payload is a request body with one base64 checksum, which Object Lock requires.
type payload struct {
	data       *io.SectionReader
	crc32, md5 *string
}

func (c *client) newChecksum() hash.Hash {
	if c.isAmazon {
		return crc32.NewIEEE()
	}
	return md5.New() //nolint:gosec // S3's Content-MD5 checksum
}

func (c *client) newPayload(data []byte) payload {
	checksum := c.newChecksum()
	checksum.Write(data)
	return c.newSpooledPayload(bytes.NewReader(data), int64(len(data)), checksum)
}

// newSpooledPayload returns the first size bytes of data, which checksum has consumed.
func (c *client) newSpooledPayload(data io.ReaderAt, size int64, checksum hash.Hash) payload {
	section, encoded := io.NewSectionReader(data, 0, size), base64.StdEncoding.EncodeToString(checksum.Sum(nil))
	if c.isAmazon {
		return payload{data: section, crc32: &encoded}
	}
	return payload{data: section, md5: &encoded}
}

// skipPayloadHash keeps the SDK from reading a body twice. The signature covers its checksum header.
func skipPayloadHash(settings *awss3.Options) {
	settings.APIOptions = append(settings.APIOptions, v4.SwapComputePayloadSHA256ForUnsignedPayloadMiddleware)
}

// getEncryption returns the values of the server-side encryption headers for a new object.
func (c *client) getEncryption() (method types.ServerSideEncryption, keyID *string) {
	if c.options.EncryptionKey != "" {
		keyID = &c.options.EncryptionKey
	}
	return types.ServerSideEncryption(c.options.Encryption), keyID
}

func (c *client) putObject(ctx context.Context, key string, body payload) error {
	input := &awss3.PutObjectInput{Bucket: c.bucket, Key: &key, Body: body.data, ChecksumCRC32: body.crc32, ContentMD5: body.md5}
	input.ServerSideEncryption, input.SSEKMSKeyId = c.getEncryption()
	if body.crc32 != nil {
		input.ChecksumAlgorithm = types.ChecksumAlgorithmCrc32
	}
	_, err := sendWithRetries(ctx, c, c.api.PutObject, input, skipPayloadHash)
	return err
}

// upload is a multipart upload.
type upload struct {
	client     *client
	key, id    *string
	algorithm  types.ChecksumAlgorithm
	isComplete bool

	mu    sync.Mutex
	parts []types.CompletedPart
}

// startUpload starts an upload. If usesCRC32 is set, each part must have that checksum.
func (c *client) startUpload(ctx context.Context, key string, usesCRC32 bool) (*upload, error) {
	input := &awss3.CreateMultipartUploadInput{Bucket: c.bucket, Key: &key}
	input.ServerSideEncryption, input.SSEKMSKeyId = c.getEncryption()
	if usesCRC32 {
		input.ChecksumAlgorithm = types.ChecksumAlgorithmCrc32
	}
	output, err := sendWithRetries(ctx, c, c.api.CreateMultipartUpload, input)
	if err != nil {
		return nil, err
	}
	return &upload{client: c, key: &key, id: output.UploadId, algorithm: input.ChecksumAlgorithm}, nil
}

func (u *upload) putPart(ctx context.Context, number int32, body payload) error {
	output, err := sendWithRetries(ctx, u.client, u.client.api.UploadPart, &awss3.UploadPartInput{
		Bucket: u.client.bucket, Key: u.key, UploadId: u.id, PartNumber: &number,
		Body: body.data, ChecksumAlgorithm: u.algorithm, ChecksumCRC32: body.crc32, ContentMD5: body.md5,
	}, skipPayloadHash)
	if err == nil {
		u.recordPart(types.CompletedPart{PartNumber: &number, ETag: output.ETag, ChecksumCRC32: body.crc32})
	}
	return err
}

func (u *upload) recordPart(part types.CompletedPart) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.parts = append(u.parts, part)
}

func (u *upload) complete(ctx context.Context) error {
	slices.SortFunc(u.parts, func(a, b types.CompletedPart) int { return cmp.Compare(*a.PartNumber, *b.PartNumber) })
	_, err := sendWithRetries(ctx, u.client, u.client.api.CompleteMultipartUpload, &awss3.CompleteMultipartUploadInput{
		Bucket: u.client.bucket, Key: u.key, UploadId: u.id, MultipartUpload: &types.CompletedMultipartUpload{Parts: u.parts},
	})
	u.isComplete = err == nil
	return err
}

// abort frees the parts of an incomplete upload. If it fails, removing the
// object's directory frees them.
func (u *upload) abort(ctx context.Context) {
	if !u.isComplete {
		_ = u.client.abortUpload(context.WithoutCancel(ctx), u.key, u.id)
	}
}

func (c *client) abortUpload(ctx context.Context, key, id *string) error {
	_, err := sendWithRetries(ctx, c, c.api.AbortMultipartUpload, &awss3.AbortMultipartUploadInput{Bucket: c.bucket, Key: key, UploadId: id})
	return err
}
