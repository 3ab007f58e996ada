package hdfs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/riffle-mr/riffle/internal/storagetest"
)

// configured returns HDFS with the given settings, each as "key=value".
func configured(t *testing.T, settings ...string) (*FS, error) {
	text := "<configuration>"
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		text += "<property><name>" + key + "</name><value>" + value + "</value></property>"
	}
	dir := t.TempDir()
	Check(t, os.WriteFile(filepath.Join(dir, "core-site.xml"), []byte(text+"</configuration>"), 0o600))
	t.Setenv("HADOOP_CONF_DIR", dir)
	h, err := New()
	if err == nil {
		t.Cleanup(func() { _ = h.Close() })
	}
	return h, err
}

func TestAddresses(t *testing.T) {
	h, err := configured(t, "name=prod", "fs.defaultFS= hdfs://${name} ", "dfs.nameservices=prod",
		"dfs.ha.namenodes.prod=a", "dfs.namenode.rpc-address.prod.a=localhost:1", "dfs.blocksize=2M")
	Check(t, err)
	for url, want := range map[string]string{
		"hdfs:///a/../b/": "hdfs://prod/b", "hdfs:/b": "hdfs://prod/b", "HDFS://prod": "hdfs://prod/",
		"hdfs://localhost/a%20b": "hdfs://localhost:8020/a%20b", "hdfs://localhost:9000//a": "hdfs://localhost:9000/a",
	} {
		if got, err := h.Canonical(t.Context(), url); got != want {
			t.Errorf("%s is %s, %v", url, got, err)
		}
	}
	if h.blockSize != 2<<20 {
		t.Errorf("the block size is %d", h.blockSize)
	}
}

func TestBadSettings(t *testing.T) {
	t.Setenv("KRB5CCNAME", filepath.Join(t.TempDir(), "none"))
	for want, settings := range map[string][]string{
		"names no NameNode": {"fs.defaultFS=file:///"},
		"not a size":        {"dfs.blocksize=big"},
		"must be octal":     {"fs.permissions.umask-mode=9"},
		"XML syntax":        {"a=<"},
		"run kinit":         {"fs.defaultFS=hdfs://localhost:1", "hadoop.security.authentication=kerberos"},
	} {
		h, err := configured(t, settings...)
		if err == nil {
			_, err = h.Stat(t.Context(), "hdfs:///a")
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}
