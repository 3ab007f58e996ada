package s3

import (
	"bytes"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	. "github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

func getClient(t *testing.T, s *FS, path string) *client {
	c, _, err := s.resolvePath(t.Context(), path)
	Check(t, err)
	return c
}

// The HTTP client is replaced, so no request leaves the process.
func TestEndpoints(t *testing.T) {
	for _, test := range []struct{ bucket, variables, profile, expected string }{
		{"logs", "", "", "https://logs.s3.us-east-1.amazonaws.com"},
		{"logs", "AWS_REGION=eu-west-1", "", "https://logs.s3.eu-west-1.amazonaws.com"},
		{"my.logs", "", "", "https://s3.us-east-1.amazonaws.com/my.logs"},
		{"logs", "", "region = cn-north-1", "https://logs.s3.cn-north-1.amazonaws.com.cn"},
		{"logs", "AWS_USE_FIPS_ENDPOINT=true", "", "https://logs.s3-fips.us-east-1.amazonaws.com"},
		{"logs", "AWS_USE_DUALSTACK_ENDPOINT=true", "", "https://logs.s3.dualstack.us-east-1.amazonaws.com"},
		{"logs", "", "use_fips_endpoint = true\nuse_dualstack_endpoint = true", "https://logs.s3-fips.dualstack.us-east-1.amazonaws.com"},
		{"logs", "AWS_USE_FIPS_ENDPOINT=false", "use_fips_endpoint = true", "https://logs.s3.us-east-1.amazonaws.com"},
		{"logs", "AWS_USE_FIPS_ENDPOINT=true", "endpoint_url = http://localhost:1/base/", "http://localhost:1/base/logs"},
		{"logs", "AWS_ENDPOINT_URL=http://localhost:2", "endpoint_url = http://localhost:1", "http://localhost:2/logs"},
		{"logs", "AWS_ENDPOINT_URL=http://localhost:2 AWS_ENDPOINT_URL_S3=http://localhost:3", "", "http://localhost:3/logs"},
		{"logs", "AWS_ENDPOINT_URL=http://localhost:2 RIFFLE_S3_VIRTUAL_HOSTED=true", "", "http://logs.localhost:2"},
		{"logs", "AWS_ENDPOINT_URL=http://localhost:2", "ignore_configured_endpoint_urls = true", "https://logs.s3.us-east-1.amazonaws.com"},
	} {
		t.Run("", func(t *testing.T) {
			s, directory := mock(t, nil), t.TempDir()
			Put(t, storage.Local{}, directory, map[string]string{"config": "[default]\n" + test.profile})
			for _, variable := range strings.Fields("AWS_ENDPOINT_URL= AWS_CONFIG_FILE=" + directory + "/config " + test.variables) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, value)
			}
			c := getClient(t, s, "s3://"+test.bucket)
			var actual string
			_, _ = sendRequest(t.Context(), c, c.api.HeadObject, &awss3.HeadObjectInput{Bucket: c.bucket, Key: new("a b/+")}, func(settings *awss3.Options) {
				settings.HTTPClient = smithyhttp.ClientDoFunc(func(request *http.Request) (*http.Response, error) {
					actual = request.URL.String()
					return nil, errors.ErrUnsupported
				})
			})
			if actual != test.expected+"/a%20b/%2B" || c.isAmazon != strings.Contains(actual, "amazonaws") {
				t.Errorf("%+v: got %s, isAmazon=%t", test, actual, c.isAmazon)
			}
		})
	}
}

func TestSuiteOnFlatBucket(t *testing.T) {
	s, _ := newMockBucket(t, map[string]string{})
	Suite(t, s, "s3://bucket/a", 300_000)
	CheckReplacedWhileRead(t, s, "s3://bucket/a")
}

func TestUploadHeaders(t *testing.T) {
	defer func(size int64) { copyPartSize = size }(copyPartSize)
	copyPartSize = 9 << 20
	for _, test := range []struct {
		encryption, keyID, expectedEncryption string
		isAmazon                              bool
	}{{"sse-s3", "", "AES256", false}, {"", "alias/logs", "aws:kms", true}} {
		s, bucket := newMockBucket(t, map[string]string{})
		t.Setenv("RIFFLE_S3_ENCRYPTION", test.encryption)
		t.Setenv("RIFFLE_S3_KMS_KEY", test.keyID)
		t.Setenv("RIFFLE_S3_REQUESTER_PAYS", "other, s3://bucket/")
		getClient(t, s, "s3://bucket").isAmazon = test.isAmazon
		bucket.intercept = func(operation string, _ http.ResponseWriter, r *http.Request) bool {
			actual, expected := r.Header.Get("X-Amz-Server-Side-Encryption")+r.Header.Get("X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id"), ""
			if operation == "PutObject" || operation == "CopyObject" || operation == "CreateMultipartUpload" {
				expected = test.expectedEncryption + test.keyID
			}
			hasWrongChecksum := r.Header.Get(map[bool]string{true: "Content-Md5", false: "X-Amz-Checksum-Crc32"}[test.isAmazon]) != ""
			if actual != expected || hasWrongChecksum || !strings.Contains(r.Header.Get("Authorization"), "x-amz-request-payer") {
				t.Errorf("%+v: %s has the headers %v", test, operation, r.Header)
			}
			return false
		}
		for _, size := range []int{0, 10, bufferSize + 1, firstPartSize + 1} {
			data := Noise(size)
			Check(t, storage.WriteFile(t.Context(), s, "s3://bucket/d/a", bytes.NewReader(data)))
			Check(t, s.Copy(t.Context(), "s3://bucket/d/a", "s3://bucket/d/b"))
			if actual, err := storage.ReadFile(t.Context(), s, "s3://bucket/d/b"); !bytes.Equal(actual, data) {
				t.Errorf("read %d of %d bytes: %v", len(actual), size, err)
			}
		}
		Check(t, s.Remove(t.Context(), "s3://bucket/d"))
		if counts := bucket.takeRequestCounts(); counts["UploadPart"] != 2 || (counts["UploadPartCopy"] == 2) != test.isAmazon || counts["DeleteObjects"] != 1 || counts["DeleteObject"] > 1 {
			t.Errorf("%+v: got %v", test, counts)
		}
	}
}

func TestInvalidEncryption(t *testing.T) {
	for _, settings := range [][2]string{{"SSE-C", ""}, {"AES256", "alias/logs"}} {
		s, _ := newMockBucket(t, nil)
		t.Setenv("RIFFLE_S3_ENCRYPTION", settings[0])
		t.Setenv("RIFFLE_S3_KMS_KEY", settings[1])
		if _, err := s.Stat(t.Context(), "s3://bucket/a"); err == nil || !strings.Contains(err.Error(), "RIFFLE_S3_ENCRYPTION") {
			t.Errorf("%q: got %v", settings, err)
		}
	}
}

func TestAnonymousAccess(t *testing.T) {
	s, bucket := newMockBucket(t, map[string]string{"a": "public"})
	bucket.intercept = func(_ string, _ http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Authorization")+r.Header.Get("X-Amz-Security-Token") != "" {
			t.Errorf("signed request: %v", r.Header)
		}
		return false
	}
	t.Setenv("RIFFLE_S3_ANONYMOUS", "bucket")
	for range 2 { // with and without credentials
		if data, err := storage.ReadFile(t.Context(), s, "s3://bucket/a"); string(data) != "public" {
			t.Errorf("got %q, %v", data, err)
		}
		for name := range secrets {
			t.Setenv(name, "")
		}
		s = connect(t)
	}
	if _, err := s.Stat(t.Context(), "s3://private/a"); err == nil || !strings.Contains(err.Error(), "RIFFLE_S3_ANONYMOUS=private") {
		t.Errorf("got %v", err)
	}
}

func TestCABundle(t *testing.T) {
	untrusting, bucket := newMockBucket(t, map[string]string{})
	server, directory := httptest.NewTLSServer(bucket), t.TempDir()
	defer server.Close()
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
	if _, err := untrusting.Stat(t.Context(), "s3://bucket/a"); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("got %v", err)
	}
	Put(t, storage.Local{}, directory, map[string]string{"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))})
	t.Setenv("AWS_CA_BUNDLE", directory+"/ca.pem")
	for _, isAmazon := range []bool{false, true} {
		s, expected := connect(t), map[string]string{"a": fmt.Sprint(isAmazon)}
		getClient(t, s, "s3://bucket").isAmazon = isAmazon
		Put(t, s, "s3://bucket", expected)
		if actual := Files(t, s, "s3://bucket"); !maps.Equal(actual, expected) {
			t.Errorf("got %q", actual)
		}
	}
}

func TestFirstResponseOfEachOperationFails(t *testing.T) {
	for name, writeFailure := range map[string]func(operation string, w http.ResponseWriter) bool{
		"SlowDown": func(_ string, w http.ResponseWriter) bool {
			writeError(w, http.StatusServiceUnavailable, "SlowDown")
			return true
		},
		"empty": func(operation string, _ http.ResponseWriter) bool {
			return operation == "CopyObject" || operation == "ListObjectsV2"
		},
	} {
		s, bucket := newMockBucket(t, map[string]string{})
		bucket.intercept = func(operation string, w http.ResponseWriter, _ *http.Request) bool {
			return bucket.requestCounts[operation] == 1 && writeFailure(operation, w)
		}
		Put(t, s, "s3://bucket/d", map[string]string{"a": "content"})
		Check(t, s.Copy(t.Context(), "s3://bucket/d/a", "s3://bucket/d/b"))
		if actual := Files(t, s, "s3://bucket/d"); !maps.Equal(actual, map[string]string{"a": "content", "b": "content"}) {
			t.Errorf("%s: got %q", name, actual)
		}
	}
}

func TestRemoveFallsBackToSingleDeletes(t *testing.T) {
	for _, batchStatus := range []int{0, http.StatusNotImplemented} {
		objects := map[string]string{"d/a": "", "d/b": "", "d/control\x01\r": "", "d/space ": "", "d/<&>": "", "d/invalid\xff": ""}
		s, bucket := newMockBucket(t, objects)
		bucket.intercept = func(operation string, w http.ResponseWriter, _ *http.Request) bool {
			isRefused := operation == "DeleteObjects" && batchStatus != 0
			if isRefused {
				writeError(w, batchStatus, "NotImplemented")
			}
			return isRefused
		}
		if Check(t, s.Remove(t.Context(), "s3://bucket/d")); len(objects) > 0 {
			t.Errorf("status %d: %q remain", batchStatus, objects)
		}
	}
}

func TestRemoveReportsDeniedKeyOfBatch(t *testing.T) {
	s, bucket := newMockBucket(t, map[string]string{"d/a": "", "d/b": ""})
	bucket.allowedPrefixes = []string{"d/a"}
	if err := s.RemoveObjects(context.Background(), "s3://bucket/d", []string{"a", "b"}); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %v", err)
	}
}
