// Package s3 gives access to s3:// and s3a:// paths, on Amazon S3 or any server
// that speaks its protocol. A directory is the keys that share a prefix up to a
// slash.
package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/riffle-mr/riffle/storage"
	"github.com/riffle-mr/riffle/storage/internal/remote"
)

// maxRequests bounds the concurrent requests of one call.
const maxRequests = 16

// FS is S3. It implements storage.FS, storage.Copier, storage.Namer and storage.ObjectStore.
type FS struct {
	// TempDir holds parts while they wait to be uploaded. Empty means
	// storage.DefaultTempDir.
	TempDir string

	uploads chan struct{}
	mu      sync.Mutex
	clients map[[2]string]*client // by scheme and bucket
}

// New returns S3 as the standard AWS settings describe it: the AWS_* variables,
// the shared files in ~/.aws, and the role of the container or instance. A
// bucket's settings are read when a path first names it.
func New(context.Context) (*FS, error) {
	return &FS{uploads: make(chan struct{}, maxUploads), clients: map[[2]string]*client{}}, nil
}

// Close ends the connections that are not in use.
func (s *FS) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.clients {
		c.transport.CloseIdleConnections()
	}
	return nil
}

// object is a key in a bucket. With no key, it is the bucket.
type object struct{ scheme, bucket, key string }

func parse(path string) (object, error) {
	scheme, bucket, key := storage.SplitURL(path)
	switch {
	case strings.ContainsAny(bucket, ":@"):
		// The path is omitted from the message, because it contains a secret.
		return object{}, errors.New("an S3 path is s3://bucket/key: give credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and a server in AWS_ENDPOINT_URL_S3")
	case scheme == "" || bucket == "":
		return object{}, fmt.Errorf("%s names no bucket: write s3://bucket/key", path)
	}
	return object{scheme, bucket, strings.Trim(key, "/")}, nil
}

// resolvePath returns the client for path's bucket, and path's key.
func (s *FS) resolvePath(ctx context.Context, path string) (c *client, key string, err error) {
	o, err := parse(path)
	if err != nil {
		return nil, "", err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	id := [2]string{o.scheme, o.bucket}
	if s.clients[id] == nil {
		options, err := resolveOptions(context.WithoutCancel(ctx), o.scheme, o.bucket)
		if err == nil {
			c, err = newClient(o.bucket, options)
		}
		if err != nil {
			// Not wrapped: a missing settings file must not match fs.ErrNotExist.
			return nil, "", errors.New(err.Error())
		}
		s.clients[id] = c
	}
	return s.clients[id], o.key, nil
}

// runOperation calls run for the object at path, and names the operation and path in its error.
func (s *FS) runOperation(ctx context.Context, name, path string, run func(c *client, key string) error) error {
	c, key, err := s.resolvePath(ctx, path)
	if err != nil {
		return err
	}
	if err := run(c, key); err != nil {
		return &fs.PathError{Op: name, Path: path, Err: err}
	}
	return nil
}

// getPrefix returns the prefix of all keys in the directory key.
func getPrefix(key string) string {
	if key == "" {
		return ""
	}
	return key + "/"
}

// Canonical implements storage.Namer. It keeps the scheme, which selects the settings.
func (s *FS) Canonical(_ context.Context, path string) (string, error) {
	o, err := parse(path)
	if err != nil {
		return "", err
	}
	return o.scheme + "://" + o.bucket + "/" + o.key, nil
}

// Stat implements storage.FS. A key can be both an object and the prefix of
// others. path then names the directory if it ends in a slash or if the object is
// empty, which is how some tools mark a directory; otherwise it names the object.
func (s *FS) Stat(ctx context.Context, path string) (info storage.Info, err error) {
	err = s.runOperation(ctx, "stat", path, func(c *client, key string) error {
		if key == "" {
			info.Dir = true
			_, err := c.findFirstKey(ctx, "")
			return err
		}
		var headErr error
		info, headErr = c.headObject(ctx, key)
		info, err = c.resolveEntry(ctx, key, strings.HasSuffix(path, "/"), info, headErr)
		return err
	})
	info.Path = path
	return info, err
}

// resolveEntry completes Stat, given the results of headObject for key.
func (c *client) resolveEntry(ctx context.Context, key string, prefersDirectory bool, head storage.Info, headErr error) (storage.Info, error) {
	// S3 answers 403 for a missing key unless the role may list the whole bucket.
	isDenied := getStatus(headErr) == http.StatusForbidden
	if headErr != nil && !isDenied && getStatus(headErr) != http.StatusNotFound || head.Size > 0 && !prefersDirectory {
		return head, headErr
	}
	switch firstKey, err := c.findFirstKey(ctx, getPrefix(key)); {
	case headErr == nil && !prefersDirectory && getStatus(err) == http.StatusForbidden:
		return head, nil // the role may read objects, but not list them
	case err != nil || firstKey != "":
		return storage.Info{Dir: true}, err
	case headErr == nil:
		return head, nil
	}
	if isDenied {
		// A role that may list key+"/" but not key has no access to an object of that name.
		if firstKey, err := c.findFirstKey(ctx, key); firstKey == key {
			return head, headErr
		} else if err != nil && getStatus(err) != http.StatusForbidden {
			return head, err
		}
	}
	return head, fs.ErrNotExist
}

func (c *client) headObject(ctx context.Context, key string) (storage.Info, error) {
	output, err := sendWithRetries(ctx, c, c.api.HeadObject, &awss3.HeadObjectInput{Bucket: c.bucket, Key: &key})
	if err != nil {
		return storage.Info{}, err
	}
	if output.ContentLength == nil {
		return storage.Info{}, errors.New("the server's response has no Content-Length")
	}
	return storage.Info{Size: *output.ContentLength, ModTime: aws.ToTime(output.LastModified), Version: getVersion(output.ETag)}, nil
}

func getVersion(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

// Open implements storage.FS.
func (s *FS) Open(ctx context.Context, path string) (storage.File, error) {
	info, err := s.Stat(ctx, path)
	if err != nil {
		return nil, err
	}
	c, key, _ := s.resolvePath(ctx, path) // Stat has checked it
	file, err := remote.NewFile(ctx, s, &c.retrier, info, func(offset, end int64) (io.ReadCloser, error) {
		byteRange := fmt.Sprintf("%d-%d", offset, end-1)
		output, err := sendRequest(ctx, c, c.api.GetObject, &awss3.GetObjectInput{Bucket: c.bucket, Key: &key, Range: new("bytes=" + byteRange)})
		if getStatus(err) == http.StatusRequestedRangeNotSatisfiable {
			return nil, remote.ErrChanged
		} else if err != nil {
			return nil, err
		}
		isWholeObject := offset == 0 && output.ContentRange == nil
		switch {
		case getVersion(output.ETag) != info.Version:
			err = remote.ErrChanged
		case !isWholeObject && !strings.HasPrefix(aws.ToString(output.ContentRange), "bytes "+byteRange+"/"):
			err = fmt.Errorf("the server did not send the requested byte range %s", byteRange)
		default:
			return output.Body, nil
		}
		return nil, errors.Join(err, output.Body.Close())
	})
	if err != nil {
		return nil, err
	}
	return pinnedFile{file, info}, nil
}

// pinnedFile is one immutable version of an object. Every read checks the ETag,
// so Stat needs no request.
type pinnedFile struct {
	storage.File
	info storage.Info
}

func (f pinnedFile) Stat() (storage.Info, error) { return f.info, nil }

// Mkdir implements storage.FS, with an empty object whose key ends in a slash.
func (s *FS) Mkdir(ctx context.Context, path string) error {
	info, err := s.Stat(ctx, path)
	if !errors.Is(err, fs.ErrNotExist) && (err != nil || info.Dir) {
		return err
	}
	return s.runOperation(ctx, "mkdir", path, func(c *client, key string) error {
		switch {
		case err == nil:
			return fs.ErrExist
		case key == "":
			return errors.New("there is no such bucket")
		}
		return c.putObject(ctx, getPrefix(key), c.newPayload(nil))
	})
}
