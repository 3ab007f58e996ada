package hadoopsite

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

func TestLoad(t *testing.T) {
	const start, end = `<configuration xmlns:xi="http://www.w3.org/2001/XInclude">`, `</configuration>`
	const one, two = `<property><name> a </name><value>1</value></property>`, `<property name="a" value="2"/>`
	for _, test := range []struct{ site, expected string }{
		{"\ufeff<?xml version=\"1.0\"?>\r\n" + start + one + end, "map[a:1]"},
		{`<?xml version="1.0" encoding="ISO-8859-1"?>` + start + "<property name='a' value='\xe9'/>" + end, "map[a:é]"},
		{start + one + `<property><name>a</name><value/></property>` + end, "map[a:1]"},
		{start + one + `<xi:include href="nested/first.xml"/>` + end, "map[a:2]"},
		{start + `<xi:include href="file://$DIR/nested/first.xml"/>` + one + end, "map[a:1]"},
		{start + `<xi:include href="missing.xml"><xi:fallback>` + two + `</xi:fallback></xi:include>` + end, "map[a:2]"},
		{start + `<property><name>a</name><value>0</value><final>true</final></property>` + two + end, "map[a:0]"},
		{start + `<xi:include href="missing.xml"/>` + end, "missing.xml"},
		{start + `<xi:include href="core-site.xml"/>` + end, "nested more than 16 deep"},
		{start + `<xi:include href="http://config.test/x.xml"/>` + end, "only local files"},
		{start + "\n<property><value>a&hunter2;</value></property>" + end, "core-site.xml:2: malformed XML"},
	} {
		directory := t.TempDir()
		t.Setenv("HADOOP_CONF_DIR", directory)
		storagetest.Put(t, storage.Local{}, directory, map[string]string{
			"core-site.xml":    strings.ReplaceAll(test.site, "$DIR", directory),
			"nested/first.xml": start + `<xi:include href="second.xml"/>` + end, "nested/second.xml": start + two + end,
		})
		if actual := fmt.Sprint(Load()); !strings.Contains(actual, test.expected) || strings.Contains(actual, "hunter2") {
			t.Errorf("%s: expected %q, got %q", test.site, test.expected, actual)
		}
	}
}

func TestOverrideS3AProperty(t *testing.T) {
	defer clear(overrides)
	OverrideS3AProperty("spark.hadoop.fs.s3a.endpoint", "store.test")
	OverrideS3AProperty("db.password", "x")
	if properties, err := Load(); err != nil || properties["fs.s3a.endpoint"] != "store.test" || properties["db.password"] != "" {
		t.Errorf("got %v, %v", properties, err)
	}
}

func TestMissingDirectoryIsAnError(t *testing.T) {
	t.Setenv("HADOOP_CONF_DIR", filepath.Join(t.TempDir(), "missing"))
	if _, err := Load(); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v, expected %v", err, os.ErrNotExist)
	}
}
