//go:build integration

package s3

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	. "github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

func TestServer(t *testing.T) {
	defer func(size int64) { copyPartSize = size }(copyPartSize)
	copyPartSize = 6 << 20
	s := connect(t)
	dir := ServerDir(t, s, "RIFFLE_TEST_S3")
	Suite(t, s, dir, 2*firstPartSize+77)
	for _, name := range []string{"large", "a copy+%"} {
		if info, err := s.Stat(t.Context(), dir+"/"+name); !strings.Contains(info.Version, "-") {
			t.Errorf("%s was not put together from parts: %+v, %v", name, info, err)
		}
	}
	t.Run("s3a", func(t *testing.T) { Suite(t, s, strings.Replace(dir, "s3:", "s3a:", 1)+"/a", 100_000) })
	t.Run("long listing", func(t *testing.T) { CheckLongListing(t, s, dir+"/many") })
	t.Run("replaced", func(t *testing.T) { CheckReplacedWhileRead(t, s, dir) })
}

func TestCRC32AndEncryptionOnServer(t *testing.T) {
	defer func(size int64) { copyPartSize = size }(copyPartSize)
	copyPartSize = 6 << 20
	for encryption, isAmazon := range map[string]bool{"": true, "AES256": false} {
		t.Setenv("RIFFLE_S3_ENCRYPTION", encryption)
		s := connect(t)
		dir := ServerDir(t, s, "RIFFLE_TEST_S3")
		c, key, err := s.resolvePath(t.Context(), dir)
		Check(t, err)
		c.isAmazon = isAmazon
		for _, size := range []int{1000, firstPartSize + 77} {
			data := Noise(size)
			Check(t, storage.WriteFile(t.Context(), s, dir+"/a", bytes.NewReader(data)))
			Check(t, s.Copy(t.Context(), dir+"/a", dir+"/b"))
			for _, name := range []string{"/a", "/b"} {
				head, err := sendRequest(t.Context(), c, c.api.HeadObject, &awss3.HeadObjectInput{Bucket: c.bucket, Key: new(key + name)})
				Check(t, err)
				if actual, err := storage.ReadFile(t.Context(), s, dir+name); !bytes.Equal(actual, data) || string(head.ServerSideEncryption) != encryption {
					t.Errorf("encryption %q, %s: read %d of %d bytes with encryption %q: %v", encryption, name, len(actual), size, head.ServerSideEncryption, err)
				}
			}
		}
	}
}

// integration/servers/s3.sh defines the role and its bucket.
func TestLimitedRoleOnServer(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "riffle-limited-key")
	s := connect(t)
	for _, name := range []string{"data/", "out/"} {
		Check(t, s.Remove(t.Context(), "s3://limited/"+name))
	}
	checkLimitedRole(t, s, "s3://limited")
}

func TestNoUploadIsLeft(t *testing.T) {
	s := connect(t)
	dir := ServerDir(t, s, "RIFFLE_TEST_S3")
	c, key, err := s.resolvePath(t.Context(), dir)
	Check(t, err)
	var writers [2]storage.Writer
	for i := range writers {
		writers[i], err = s.Create(t.Context(), dir+"/f")
		Check(t, err)
		defer writers[i].Abort()
		_, err = writers[i].Write(make([]byte, firstPartSize))
		Check(t, err)
		writers[i].(*writer).sending.Wait()
	}
	// The second is a dead run's, which goes with its folder.
	for i, step := range []func(){func() {}, writers[0].Abort, func() { Check(t, s.Remove(t.Context(), dir)) }} {
		step()
		output, err := sendRequest(t.Context(), c, c.api.ListMultipartUploads, &awss3.ListMultipartUploadsInput{Bucket: c.bucket, Prefix: new(getPrefix(key))})
		if Check(t, err); len(output.Uploads) != 2-i {
			t.Errorf("step %d: %d uploads", i, len(output.Uploads))
		}
	}
}

func TestWrongSecret(t *testing.T) {
	dir := os.Getenv("RIFFLE_TEST_S3")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "hush")
	if _, err := connect(t).List(t.Context(), dir); !errors.Is(err, fs.ErrPermission) || strings.Contains(err.Error(), "hush") {
		t.Errorf("got %v", err)
	}
}

func TestDroppedConnections(t *testing.T) {
	proxy := NewProxy(t, strings.TrimPrefix(os.Getenv("AWS_ENDPOINT_URL_S3"), "http://"))
	t.Setenv("AWS_ENDPOINT_URL_S3", "http://"+proxy.Address)
	s := connect(t)
	dir := ServerDir(t, s, "RIFFLE_TEST_S3")
	cuts := []int64{1, 150, 900, 300_000, firstPartSize + 5000}
	for _, at := range cuts {
		data := Noise(int(at) + 100_000)
		proxy.CutAfter(at, 0)
		Check(t, storage.WriteFile(t.Context(), s, dir+"/f", bytes.NewReader(data)))
		proxy.CutAfter(0, at)
		if got, err := storage.ReadFile(t.Context(), s, dir+"/f"); err != nil || !bytes.Equal(got, data) {
			t.Fatalf("cut after %d bytes: read %d, or the wrong ones: %v", at, len(got), err)
		}
	}
	if n := proxy.Cuts.Load(); n != int64(2*len(cuts)) {
		t.Errorf("%d connections were cut", n)
	}
}
