package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"

	"github.com/riffle-mr/riffle/storage"
	"github.com/riffle-mr/riffle/storage/s3"
)

const (
	// credentialsDirectorySetting names a directory for renewed credentials that is not on S3.
	credentialsDirectorySetting = "riffle.credentials.dir"

	requestPollInterval = time.Second
	// maxRenewalRetryDelay is the delay after a renewal that failed or gave expired credentials.
	maxRenewalRetryDelay = 30 * time.Second
	credentialsTimeout   = 20 * time.Second
)

// A credentialsBackend is a Backend that supplies S3 grants to the tasks of each stage.
type credentialsBackend struct {
	Backend
	fs   storage.FS
	spec *spec

	grants       grantSet
	renewalTimes map[string]time.Time
	// samplePaths has a path of the job in each bucket that was known at submission.
	samplePaths map[string]string
	// isDirty is set if grants has changed since it was written to the credentials directory.
	isDirty bool
	// ownsDirectory is set if the credentials directory is outside the work directory.
	ownsDirectory bool
}

// packCredentials resolves a grant for each bucket in paths, and makes r.Backend renew them.
func (r *run) packCredentials(ctx context.Context, s *spec, paths []string) error {
	b := &credentialsBackend{Backend: r.Backend, fs: r.Env.FS, spec: s, grants: grantSet{}, renewalTimes: map[string]time.Time{}, samplePaths: map[string]string{}}
	for _, path := range paths {
		bucketURL := getBucketURL(path)
		if bucketURL == "" || b.samplePaths[bucketURL] != "" {
			continue
		}
		b.samplePaths[bucketURL] = path
		if err := b.resolveGrant(ctx, bucketURL); err != nil {
			return fmt.Errorf("resolving the credentials of %s for the cluster's tasks: %w", bucketURL, err)
		}
		if credentials := b.grants[bucketURL].Credentials; credentials.SessionToken != "" && b.renewalTimes[bucketURL].IsZero() {
			r.Logger.WarnContext(ctx, "the session token for "+bucketURL+" is static, so the job fails if it expires; "+staticTokenRemedy)
		}
	}
	_, _ = rand.Read(s.Credentials.Key[:]) // never fails
	if err := b.selectDirectory(ctx, r.Env.Settings[credentialsDirectorySetting]); err != nil {
		return err
	}
	b.isDirty, r.Backend = false, b
	return nil
}

const staticTokenRemedy = "use an AWS profile that renews it (role_arn, SSO or credential_process), or an instance role"

// selectDirectory prefers the work directory. If that is on S3 and its credentials
// expire, a task that starts late could not read their replacement, so it prefers HDFS.
func (b *credentialsBackend) selectDirectory(ctx context.Context, parent string) error {
	b.spec.Credentials.Directory = storage.Join(b.spec.AttemptsDirectory, "credentials")
	isExplicit := parent != ""
	if !isExplicit {
		if b.renewalTimes[getBucketURL(b.spec.AttemptsDirectory)].IsZero() || !isDefaultHDFSUsable() {
			return nil
		}
		parent = "hdfs:///tmp"
	} else if scheme, _, _ := storage.SplitURL(parent); getBucketURL(parent) != "" || scheme == "" && !filepath.IsAbs(parent) {
		return fmt.Errorf("-D %s=%s: expected a directory on HDFS, or an absolute path on a shared disk", credentialsDirectorySetting, parent)
	} else if err := checkKerberos([]string{parent}); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, credentialsTimeout)
	defer cancel()
	directory := storage.Join(parent, ".riffle-credentials-"+rand.Text())
	// This only tests access. Each stage creates and removes the directory, so a failed submission leaves nothing.
	err := b.fs.Mkdir(ctx, directory)
	if err == nil {
		err = b.fs.Remove(ctx, directory)
	}
	if err == nil {
		b.spec.Credentials.Directory, b.ownsDirectory = directory, true
	} else if isExplicit {
		return fmt.Errorf("-D %s: %w", credentialsDirectorySetting, err)
	}
	return nil
}

// resolveGrant adds or renews a grant. It uses a new provider each time, because
// the SDK's cache returns the same credentials until they expire.
func (b *credentialsBackend) resolveGrant(ctx context.Context, bucketURL string) error {
	options, err := s3.ResolvePathOptions(ctx, bucketURL)
	var credentials aws.Credentials
	if err == nil && !options.IsAnonymous {
		credentials, err = options.Credentials.Retrieve(ctx)
	}
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok { // its message quotes the program's output
		err = errors.New("the credential_process of the AWS profile failed, or printed no valid credentials")
	}
	if err == nil && credentials.Expired() {
		if credentials.Source == processcreds.ProviderName {
			err = fmt.Errorf("the credential_process of the AWS profile printed credentials that expired at %s", formatExpiry(credentials))
		}
		// For other providers the SDK's cache reports the expiry early, by a minute or more.
		credentials.Expires = time.Now().Add(time.Minute)
	}
	var caBundle []byte
	if err == nil && options.CABundlePath != "" {
		caBundle, err = os.ReadFile(options.CABundlePath)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	current, exists := b.grants[bucketURL]
	if current.Error = ""; err != nil {
		current.Error = err.Error()
	} else if current.Credentials = credentials; !exists { // a renewal never changes the endpoint
		options.Credentials, options.Profile = nil, ""
		current.Options, current.CABundle = options, caBundle
	}
	b.grants[bucketURL], b.isDirty = current, true
	if current.Credentials.CanExpire {
		delay := time.Until(current.Credentials.Expires) / 4
		if delay <= 0 || err != nil {
			delay = min(delay.Abs(), maxRenewalRetryDelay)
		}
		b.renewalTimes[bucketURL] = time.Now().Add(delay)
	}
	return err
}

// renewGrants renews each grant that has used a quarter of its remaining lifetime.
func (b *credentialsBackend) renewGrants(ctx context.Context, warn func(string)) {
	for bucketURL, renewalTime := range b.renewalTimes {
		if time.Now().Before(renewalTime) {
			continue
		}
		hasFailed := b.grants[bucketURL].Error != ""
		if err := b.resolveGrant(ctx, bucketURL); err != nil && !hasFailed && ctx.Err() == nil {
			warn(fmt.Sprintf("renewing the credentials of %s, which expire at %s: %v", bucketURL, formatExpiry(b.grants[bucketURL].Credentials), err))
		}
	}
}

// serveGrants answers requests and publishes renewals until ctx ends. A failed
// storage operation is repeated in the next iteration.
func (b *credentialsBackend) serveGrants(ctx context.Context, warn func(string)) {
	for {
		if b.isDirty {
			b.isDirty = b.writeGrants(ctx) != nil
		}
		if !sleepContext(ctx, requestPollInterval) {
			return
		}
		requests, _ := b.fs.List(ctx, storage.Join(b.spec.Credentials.Directory, requestsName))
		for _, request := range requests {
			name, _ := hex.DecodeString(storage.Base(request.Path))
			bucketURL := getBucketURL(string(name))
			if _, exists := b.grants[bucketURL]; !exists && bucketURL != "" {
				_ = b.resolveGrant(ctx, bucketURL) // the task reports the grant's error
			}
		}
		b.renewGrants(ctx, warn)
	}
}

// writeGrants ignores cancellation, since an abandoned write could complete after the directory is removed.
func (b *credentialsBackend) writeGrants(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), credentialsTimeout)
	defer cancel()
	data, err := json.Marshal(b.grants)
	if err != nil {
		return err
	}
	s := &b.spec.Credentials
	return storage.WriteFile(ctx, b.fs, storage.Join(s.Directory, grantsName), bytes.NewReader(s.newCipher().Seal(nil, nil, data, nil)))
}

// Run implements Backend.
func (b *credentialsBackend) Run(ctx context.Context, bundle *JobBundle, stageSpec StageSpec) (err error) {
	b.renewGrants(ctx, stageSpec.Warn)
	if b.spec.Credentials.Grants, err = json.Marshal(b.grants); err != nil {
		return err
	}
	if err := b.spec.writeFile(filepath.Join(bundle.Dir, SpecFile)); err != nil {
		return err
	}
	bootstrapGrant := b.grants[getBucketURL(b.spec.Credentials.Directory)]
	serveContext, stopServing := context.WithCancel(ctx)
	var server sync.WaitGroup
	server.Go(func() { b.serveGrants(serveContext, stageSpec.Warn) })
	err = b.Backend.Run(ctx, bundle, stageSpec)
	stopServing()
	server.Wait()

	cleanupContext, cancel := context.WithTimeout(context.WithoutCancel(ctx), credentialsTimeout)
	defer cancel()
	if b.ownsDirectory {
		_ = b.fs.Remove(cleanupContext, b.spec.Credentials.Directory) // what remains is encrypted
		b.isDirty = true
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	return b.explainExpiry(cleanupContext, err, bootstrapGrant)
}

// explainExpiry replaces backendErr if expired credentials caused it, as a task
// without credentials cannot write its error to S3. bootstrapGrant is the grant
// that the spec had for the credentials directory.
func (b *credentialsBackend) explainExpiry(ctx context.Context, backendErr error, bootstrapGrant grant) error {
	for bucketURL, g := range b.grants {
		if g.Credentials.Expired() && g.Error != "" {
			return fmt.Errorf("the credentials of %s expired at %s, and renewing them failed: %s", bucketURL, formatExpiry(g.Credentials), g.Error)
		}
		if path := b.samplePaths[bucketURL]; path != "" && g.Credentials.SessionToken != "" && !g.Credentials.CanExpire {
			// A reply to HEAD has no error code, so this lists.
			if _, err := b.fs.List(ctx, path); err != nil && strings.Contains(err.Error(), "ExpiredToken") {
				return fmt.Errorf("the static session token for %s expired during the job; %s", bucketURL, staticTokenRemedy)
			}
		}
	}
	if bootstrapGrant.Credentials.Expired() && strings.Contains(backendErr.Error(), "failed with code "+strconv.Itoa(exitUnreachable)) {
		return fmt.Errorf("a task started after its stage's credentials expired at %s, so it could not read the renewed ones from S3; set -D %s to a directory on HDFS or a shared disk, or use a longer session duration",
			formatExpiry(bootstrapGrant.Credentials), credentialsDirectorySetting)
	}
	return backendErr
}
