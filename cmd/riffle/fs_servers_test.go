//go:build integration

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

func TestFSOnServers(t *testing.T) {
	for _, server := range []string{"RIFFLE_TEST_HDFS", "RIFFLE_TEST_S3"} {
		t.Run(server, func(t *testing.T) { checkFS(t, storagetest.ServerDir(t, cli.Storage(), server)) })
	}
}

func TestFSMatchesHadoop(t *testing.T) {
	url := storagetest.ServerDir(t, cli.Storage(), "RIFFLE_TEST_HDFS")
	_, _, dir := storage.SplitURL(url)
	s := newFSSession(t, dir)
	s.prints("-mkdir -p @/sub", "")
	s.prints("-put ../../format/seqfile/testdata/*.seq ../../internal/compress/testdata/plain.txt.{gz,bz2,deflate,lz4,snappy} @", "")
	for _, args := range [][]string{{"-ls", dir, url + "/plain*"}, {"-text", dir + "/*.*"}} {
		want, err := exec.Command("hadoop", slices.Concat([]string{"fs"}, args)...).Output()
		storagetest.Check(t, err)
		got, err := runFS(t.Context(), nil, args...)
		if args[0] == "-ls" { // Hadoop's columns have other widths
			got, want = strings.Join(strings.Fields(got), " "), []byte(strings.Join(strings.Fields(string(want)), " "))
		}
		if err != nil || got != string(want) || len(got) < 1000 {
			t.Errorf("%s: %v\ngot  %.500q\nwant %.500q", args, err, got, want)
		}
	}
}

func TestFSHomeAndTrash(t *testing.T) {
	url := storagetest.ServerDir(t, cli.Storage(), "RIFFLE_TEST_HDFS")
	_, _, dir := storage.SplitURL(url)
	conf := hadoopConfWith(t, os.Getenv("RIFFLE_TEST_HDFS"))
	storagetest.Check(t, os.WriteFile(filepath.Join(conf, "hdfs-site.xml"), []byte(`<configuration>
		<property><name>dfs.user.home.dir.prefix</name><value>`+dir+`</value></property>
		<property><name>fs.trash.interval</name><value>60</value></property>
		<property><name>fs.permissions.umask-mode</name><value>000</value></property>
	</configuration>`), 0o600))
	t.Setenv("HADOOP_CONF_DIR", conf)
	s := newFSSession(t, url)
	s.prints("mkdir @", "")
	t.Setenv("HADOOP_USER_NAME", "ann")
	s.prints("-put - notes", "")
	s.prints("-ls -C", "notes\n")
	s.prints("-rm notes", "Moved @/ann/notes to the trash, at @/ann/.Trash/Current"+dir+"/ann/notes\n")
	s.prints("-put - notes", "")
	if out, err := s.run("rm @/ann/notes"); err != nil || !strings.Contains(out, "/notes1") {
		t.Fatalf("a second file of one name: %q, %v", out, err)
	}
	s.prints("-cat .Trash", "pipedpiped")
	s.prints("-rm -r .Trash", "")
	s.holds("@", nil)
}

func TestHDFSPermissionsAreKept(t *testing.T) {
	url := storagetest.ServerDir(t, cli.Storage(), "RIFFLE_TEST_HDFS")
	store, err := storage.Resolve(cli.Storage(), url)
	storagetest.Check(t, err)
	controller := store.(storage.AccessController)
	s := newFSSession(t, url)
	s.put("@", map[string]string{"out/_SUCCESS": "", "file": "old"})
	s.put("~", map[string]string{"new": "new"})
	expected := map[string]storage.Access{"out": {Mode: 0o750, Group: "payroll"}, "out/_SUCCESS": {Mode: 0o640, Group: "payroll"}, "file": {Mode: 0o600, Group: "payroll"}}
	for name, access := range expected {
		storagetest.Check(t, controller.SetAccess(t.Context(), storage.Join(url, name), access))
	}
	s.prints("put -f ~/new @/file", "")
	committer, err := output.Begin(t.Context(), store, url+"/out", output.Options{Overwrite: true})
	storagetest.Check(t, err)
	storagetest.Check(t, committer.Commit(t.Context()))
	for name, access := range expected {
		if got, err := controller.GetAccess(t.Context(), storage.Join(url, name)); err != nil || got.Mode != access.Mode || got.Group != access.Group {
			t.Errorf("%s: expected %+v, got %+v, %v", name, access, got, err)
		}
	}
}
