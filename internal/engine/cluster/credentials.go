package cluster

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"encoding/json"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/riffle-mr/riffle/storage"
	"github.com/riffle-mr/riffle/storage/s3"
)

// Tasks use the S3 options and credentials that the client resolves. The spec has
// those that are current when a stage starts. Later ones pass through the
// credentials directory:
//
//	grants       all grants, encrypted with a key that only the spec has
//	requests/    an empty file for each bucket that a task needs, named by its URL in hex
//
// So a job receives credentials only for the buckets that it uses.
const (
	grantsName   = "grants"
	requestsName = "requests"
)

// A grant is what the client resolved for one bucket.
type grant struct {
	// Options has no Credentials.
	Options     s3.Options
	Credentials aws.Credentials
	// CABundle is the content of the client's Options.CABundlePath.
	CABundle []byte
	// Error is why the client could not resolve or renew the grant.
	Error string
}

// A grantSet maps a bucket URL, such as s3a://logs, to its grant. It is encoded as
// JSON, because gob turns a pointer to false into nil.
type grantSet map[string]grant

// credentialsSpec is the part of a spec that concerns S3.
type credentialsSpec struct {
	Directory string
	Key       [32]byte
	// Grants is an encoded grantSet.
	Grants []byte
}

func (s *credentialsSpec) newCipher() cipher.AEAD {
	block, _ := aes.NewCipher(s.Key[:])            // the key size is valid
	aead, _ := cipher.NewGCMWithRandomNonce(block) // the block is AES
	return aead
}

// readGrants fails if it reads the file while the client is replacing it.
func (s *credentialsSpec) readGrants(ctx context.Context, fsys storage.FS) (grants grantSet, err error) {
	data, err := storage.ReadFile(ctx, fsys, storage.Join(s.Directory, grantsName))
	if err == nil {
		data, err = s.newCipher().Open(nil, nil, data, nil)
	}
	if err == nil {
		err = json.Unmarshal(data, &grants)
	}
	return grants, err
}

// getBucketURL returns the scheme and bucket of an S3 path, or "" for any other path.
func getBucketURL(path string) string {
	scheme, bucket, _ := storage.SplitURL(path)
	if scheme != "s3" && scheme != "s3a" {
		return ""
	}
	return scheme + "://" + bucket
}

func formatExpiry(credentials aws.Credentials) string {
	return credentials.Expires.UTC().Format(time.RFC3339)
}

// sleepContext reports false if ctx ends before the duration has passed.
func sleepContext(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
