package storage_test

import (
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/storage"
)

func TestPaths(t *testing.T) {
	for _, c := range []struct{ path, dir, base, joined string }{
		{"a/b/", "a", "b", "a/b/x"},
		{"b", ".", "b", "b/x"},
		{"a:b/c", "a:b", "c", "a:b/c/x"},
		{"s3://bucket/a/b%20/", "s3://bucket/a", "b%20", "s3://bucket/a/b%20/x"},
		{"S3A://bucket/a", "S3A://bucket/", "a", "S3A://bucket/a/x"},
		{"s3://bucket", "s3://bucket/", "/", "s3://bucket/x"},
		{"hdfs:///", "hdfs:///", "/", "hdfs:///x"},
		{"file:/tmp/a", "file:/tmp", "a", "file:/tmp/a/x"},
	} {
		if dir, base, joined := storage.Dir(c.path), storage.Base(c.path), storage.Join(c.path, "x"); dir != c.dir || base != c.base || joined != c.joined {
			t.Errorf("%s gives %s, %s and %s", c.path, dir, base, joined)
		}
	}
}

func TestMux(t *testing.T) {
	var mux storage.Mux
	opened := 0
	mux.Register(func() (storage.FS, error) { opened++; return storage.Local{}, nil }, "s3", "s3a")
	for path, want := range map[string]string{"gs://b/k": "file://, s3://, s3a://", "file://tmp/x": "three slashes"} {
		if _, err := mux.Stat(t.Context(), path); err == nil || !strings.Contains(err.Error(), want) || opened > 0 {
			t.Errorf("%s: %v; opened %d times", path, err, opened)
		}
	}
	for _, path := range []string{"s3://b", "S3A://b"} {
		if _, err := storage.Resolve(&mux, path); err != nil || opened != 1 {
			t.Errorf("%s: %v; opened %d times", path, err, opened)
		}
	}
}

func TestCheckNoSecret(t *testing.T) {
	for path, refused := range map[string]bool{
		"s3a://KEY:SECRET@bucket/*": true, "s3n://KEY:SECRET/+x@bucket/a": true, "s3://KEY:/SECRET@bucket": true,
		"hdfs://host:8020/user/a@b": false, "hdfs://[::1]:8020/a@b": false, "s3://bucket/a:b@c": false, "a:b@c": false,
	} {
		if err := storage.CheckNoSecret("in", path); (err != nil) != refused || refused && strings.Contains(err.Error(), ":SECRET") {
			t.Errorf("%s: %v", path, err)
		}
	}
}
