package s3

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

var secrets = map[string]string{"AWS_ACCESS_KEY_ID": "hush-id", "AWS_SECRET_ACCESS_KEY": "hush-secret", "AWS_SESSION_TOKEN": "hush-token"}

func connect(t *testing.T) *FS {
	s, err := New(t.Context())
	Check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// mock returns a client of a server that misbehaves as no real one does on demand.
func mock(t *testing.T, serve http.HandlerFunc) *FS {
	server := httptest.NewServer(serve)
	t.Cleanup(server.Close)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "RIFFLE_S3_") {
			t.Setenv(name, "")
		}
	}
	for name, value := range secrets {
		t.Setenv(name, value)
	}
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	return connect(t)
}

func TestNoCredentialIsPrinted(t *testing.T) {
	s := mock(t, func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		echo := r.Header.Get("Authorization") + r.Header.Get("X-Amz-Security-Token")
		fmt.Fprintf(w, "<Error><Code>InvalidToken</Code><Message>%s</Message><CanonicalRequest>%[1]s</CanonicalRequest></Error>", echo)
	})
	_, denied := s.List(t.Context(), "s3://bucket/a")
	if !errors.Is(denied, fs.ErrPermission) || !strings.Contains(denied.Error(), "InvalidToken") {
		t.Errorf("got %v", denied)
	}
	_, inPath := s.Stat(t.Context(), "s3://id:hush@bucket/a")
	_, inOldPath := new(storage.Mux).Stat(t.Context(), "s3n://id:hush@bucket/a")

	dir := t.TempDir()
	Put(t, storage.Local{}, dir, map[string]string{"config": "[default]\ncredential_process = echo hush\n"})
	for name := range secrets {
		t.Setenv(name, "")
	}
	t.Setenv("AWS_CONFIG_FILE", dir+"/config")
	_, fromProcess := connect(t).List(t.Context(), "s3://bucket/a")

	t.Setenv("AWS_ENDPOINT_URL", "http://id:hush@localhost")
	_, inEndpoint := connect(t).List(t.Context(), "s3://bucket/a")
	for i, err := range []error{denied, inPath, inOldPath, fromProcess, inEndpoint} {
		if err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("case %d: %v", i, err)
		}
	}
}

func TestRetriesAndRegions(t *testing.T) {
	var tries atomic.Int64
	s := mock(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/") {
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
			w.WriteHeader(http.StatusMovedPermanently)
		} else if r.Method == http.MethodHead {
			w.Header().Set("Content-Length", "1")
		} else if n := tries.Add(1); n == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else if n == 2 {
			fmt.Fprint(w, "<Error><Code>InternalError</Code></Error>") // with status 200
		} else {
			fmt.Fprint(w, "<CopyObjectResult/>")
		}
	})
	if err := s.Copy(t.Context(), "s3://bucket/a", "s3://bucket/b"); err != nil || tries.Load() != 3 {
		t.Errorf("%v after %d tries", err, tries.Load())
	}
}

func TestBadListings(t *testing.T) {
	for listing, want := range map[string]string{
		"<IsTruncated>true</IsTruncated>":                         "part of a listing",
		"<CommonPrefixes><Prefix>a/../</Prefix></CommonPrefixes>": `named ".."`,
		"<CommonPrefixes><Prefix>a//</Prefix></CommonPrefixes>":   "no name",
	} {
		s := mock(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, "<R>%s</R>", listing) })
		err := storage.Walk(t.Context(), s, "s3://bucket/a", func(name string, _ storage.Info) error { return errors.New("visited " + name) })
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", listing, err)
		}
	}
}

func TestRangeIgnored(t *testing.T) {
	s := mock(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "0123456789") })
	f, err := s.Open(t.Context(), "s3://bucket/a")
	Check(t, err)
	defer f.Close()
	if _, err := f.ReadAt(make([]byte, 2), 5); err == nil || !strings.Contains(err.Error(), "range") {
		t.Errorf("got %v", err)
	}
}
