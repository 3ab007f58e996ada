package cluster

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/riffle-mr/riffle/internal/awsrole"
	"github.com/riffle-mr/riffle/storage"
	"github.com/riffle-mr/riffle/storage/hdfs"
	"github.com/riffle-mr/riffle/storage/s3"
)

const (
	minGrantPollInterval, maxGrantPollInterval = 200 * time.Millisecond, time.Minute
	// grantRequestTimeout allows for a slow credential_process on the client.
	grantRequestTimeout = 2 * time.Minute
	// expiredGrantTimeout is how long a request waits for the renewal of expired credentials.
	expiredGrantTimeout = 10 * time.Second
)

// A grantCache holds a task's grants, and updates them from the credentials directory.
type grantCache struct {
	spec *credentialsSpec
	// taskDirectory is the working directory that the backend made for the task.
	taskDirectory string
	fs            storage.FS
	nodeRole      func() aws.CredentialsProvider

	mutex  sync.Mutex
	grants grantSet
}

// grantReadKey marks the context of a request that reads the grants file.
type grantReadKey struct{}

// useClientS3Options makes all S3 requests of this process use the client's grants.
func (t *Task) useClientS3Options() {
	// The job's own S3 file system is locked while it waits for a grant.
	fsys := new(storage.Mux)
	fsys.Register(func() (storage.FS, error) { return hdfs.New() }, "hdfs")
	fsys.Register(func() (storage.FS, error) { return s3.New(context.Background()) }, "s3", "s3a")
	c := &grantCache{
		spec: &t.spec.Credentials, taskDirectory: filepath.Dir(t.bundle),
		fs: fsys, nodeRole: sync.OnceValue(awsrole.NewProvider), grants: grantSet{},
	}
	_ = json.Unmarshal(c.spec.Grants, &c.grants) // the client encoded it
	s3.SetTaskResolver(c.resolveOptions)
	for bucketURL := range maps.Clone(c.grants) {
		go c.followRenewals(bucketURL)
	}
}

func (c *grantCache) getGrant(bucketURL string) (g grant, exists bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	g, exists = c.grants[bucketURL]
	return g, exists
}

// updateGrants never replaces credentials by older ones, which the file may still have.
func (c *grantCache) updateGrants(ctx context.Context) error {
	grants, err := c.spec.readGrants(context.WithValue(ctx, grantReadKey{}, true), c.fs)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for bucketURL, g := range grants {
		current, exists := c.grants[bucketURL]
		if !g.Credentials.Expires.Before(current.Credentials.Expires) || !exists {
			c.grants[bucketURL] = g
		}
		if !exists {
			go c.followRenewals(bucketURL)
		}
	}
	return err
}

// followRenewals runs until the process exits. Renewing on demand would be too late
// for a task that sends no request until the credentials for the grants file expire.
func (c *grantCache) followRenewals(bucketURL string) {
	for g, _ := c.getGrant(bucketURL); g.Credentials.CanExpire; g, _ = c.getGrant(bucketURL) {
		time.Sleep(min(max(time.Until(g.Credentials.Expires).Abs()/4, minGrantPollInterval), maxGrantPollInterval))
		ctx, cancel := context.WithTimeout(context.Background(), credentialsTimeout)
		_ = c.updateGrants(ctx) // a request reports the error once the credentials expire
		cancel()
	}
}

// resolveOptions asks the client for a grant that the task does not have.
func (c *grantCache) resolveOptions(scheme, bucket string) (s3.Options, error) {
	bucketURL := scheme + "://" + bucket
	ctx, cancel := context.WithTimeout(context.Background(), grantRequestTimeout)
	defer cancel()
	g, exists := c.getGrant(bucketURL)
	for isRequested := false; !exists; isRequested = true {
		err := c.updateGrants(ctx)
		if g, exists = c.getGrant(bucketURL); exists {
			break
		}
		if !isRequested { // it may fail because another task is writing the same request
			err = errors.Join(err, storage.WriteFile(ctx, c.fs, storage.Join(c.spec.Directory, requestsName, hex.EncodeToString([]byte(bucketURL))), strings.NewReader("")))
		}
		if !sleepContext(ctx, minGrantPollInterval) {
			return s3.Options{}, fmt.Errorf("the client did not answer a request for the options of %s in %s within %v (last error: %v)", bucketURL, c.spec.Directory, grantRequestTimeout, err) // it must not match fs.ErrNotExist
		}
	}
	if !g.Options.IsResolved {
		return s3.Options{}, fmt.Errorf("the client could not resolve the options and credentials of %s: %s", bucketURL, g.Error)
	}
	if g.CABundle != nil {
		g.Options.CABundlePath = filepath.Join(c.taskDirectory, "riffle-ca-"+rand.Text()+".pem")
		if err := os.WriteFile(g.Options.CABundlePath, g.CABundle, 0o600); err != nil {
			return s3.Options{}, err
		}
	}
	g.Options.Credentials = aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) { return c.retrieveCredentials(ctx, bucketURL) })
	return g.Options, nil
}

func (c *grantCache) retrieveCredentials(ctx context.Context, bucketURL string) (aws.Credentials, error) {
	g, _ := c.getGrant(bucketURL)
	if !g.Credentials.Expired() {
		return g.Credentials, nil
	}
	if ctx.Value(grantReadKey{}) != nil {
		// The node's role signs nothing but this read of an encrypted file.
		return c.nodeRole().Retrieve(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, expiredGrantTimeout)
	defer cancel()
	for {
		err := c.updateGrants(ctx)
		if g, _ = c.getGrant(bucketURL); !g.Credentials.Expired() {
			return g.Credentials, nil
		}
		cause := "the client has not renewed them"
		if g.Error != "" {
			cause = "the client could not renew them: " + g.Error
		} else if err != nil {
			cause = "reading their renewal failed: " + err.Error()
		}
		// On S3 a read is atomic and already retried, so its failure is final.
		if g.Error != "" || err != nil && getBucketURL(c.spec.Directory) != "" || !sleepContext(ctx, minGrantPollInterval) {
			return aws.Credentials{}, fmt.Errorf("the credentials of %s expired at %s, and %s", bucketURL, formatExpiry(g.Credentials), cause)
		}
	}
}
