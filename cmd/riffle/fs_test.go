package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/internal/compress"
	"github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

func runFS(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	var out bytes.Buffer
	root := rootCommand()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetArgs(respellFS(append([]string{"fs"}, args...)))
	root.SetIn(stdin)
	root.SetOut(&out)
	root.SetErr(&out)
	err := root.ExecuteContext(ctx)
	return out.String(), err
}

// fsSession runs command lines in which @ stands for a directory on the store under
// test, and ~ for a local one.
type fsSession struct {
	*testing.T
	fs    storage.FS
	paths *strings.Replacer
}

func newFSSession(t *testing.T, dir string) fsSession {
	return fsSession{t, cli.Storage(), strings.NewReplacer("@", dir, "~", t.TempDir())}
}

func (s fsSession) run(line string) (string, error) {
	args := strings.Fields(line)
	for i := range args {
		args[i] = s.paths.Replace(args[i])
	}
	return runFS(s.Context(), strings.NewReader("piped"), args...)
}

func (s fsSession) prints(line, want string) {
	s.Helper()
	if got, err := s.run(line); err != nil || got != s.paths.Replace(want) {
		s.Fatalf("%s: printed %q, want %q; %v", line, got, want, err)
	}
}

func (s fsSession) fails(line, want string) {
	s.Helper()
	if _, err := s.run(line); err == nil || !strings.Contains(err.Error(), s.paths.Replace(want)) {
		s.Fatalf("%s: got %v, want %q", line, err, want)
	}
}

func (s fsSession) put(dir string, files map[string]string) {
	storagetest.Put(s, s.fs, s.paths.Replace(dir), files)
}

func (s fsSession) holds(dir string, want map[string]string) {
	s.Helper()
	if got := storagetest.Files(s, s.fs, s.paths.Replace(dir)); !maps.Equal(got, want) {
		s.Fatalf("%s holds %q, want %q", dir, got, want)
	}
}

func checkFS(t *testing.T, dir string) {
	s := newFSSession(t, dir)
	job := map[string]string{"_SUCCESS": "", "_rejected/bad": "?\n", "k=%2F/part-2": "ccc\n", "part-0": "a\n", "part-1": ""}
	s.put("~/job", job)

	s.prints("mkdir @/in", "")
	s.fails("-mkdir @/in", "already exists")
	s.prints("-mkdir -p @/in", "")
	s.prints("-copyFromLocal ~/job @/in", "")
	s.prints("put ~/job @/out", "")
	s.holds("@/in/job", job)
	s.holds("@/out", job)

	s.prints("ls -C @/out", "@/out/_SUCCESS\n@/out/_rejected\n@/out/k=%2F\n@/out/part-0\n@/out/part-1\n")
	s.prints("-ls -C -d @/{in,out}", "@/in\n@/out\n")
	s.prints("-lsr -C -r @/out/k*", "@/out/k=%2F/part-2\n")
	if out, err := s.run("-ls -h -S @/out"); !regexp.MustCompile(`^Found 5 items\n-\S{9}( +\S+){3} +2B \d{4}-\d\d-\d\d \d\d:\d\d \S+/part-0\n(\S+( +\S+){7}\n){4}$`).MatchString(out) {
		t.Fatalf("ls printed %q, %v", out, err)
	}
	if out, err := s.run("cat @/none @/out/part-0"); out != "a\n" || !errors.Is(err, os.ErrNotExist) {
		t.Fatalf("cat of a missing and a present file: %q, %v", out, err)
	}
	s.prints("cat @/out", "ccc\na\n")
	s.prints("-cat @/out/part-*", "a\n")

	s.prints("-copyToLocal @/out ~/back", "")
	s.holds("~/back", job)
	s.prints("get @/out/part-* ~/parts/", "")
	s.holds("~/parts", map[string]string{"part-0": "a\n", "part-1": ""})
	s.fails("get @/out/part-* ~/one", "must be a directory")
	s.fails("get @/{out,in/job}/part-0 ~", "would both be copied")
	s.prints("getmerge @/out ~/m/all", "")
	s.prints("-getmerge -nl @/out ~/m/nl", "")
	s.prints("-getmerge -nl -skip-empty-file @/out ~/m/all", "")
	s.holds("~/m", map[string]string{"all": "ccc\n\na\n\n", "nl": "ccc\n\na\n\n\n"})
	s.fails("getmerge @/out @/out/part-0", "one of the files")

	s.prints("put - @/f/file", "")
	s.fails("put ~/job/part-0 @/f/file", "add -f")
	s.fails("put -f ~/job @/f/file", "one is a directory")
	if _, err := runFS(t.Context(), io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrClosedPipe)), "put", "-f", "-", dir+"/f/file"); err == nil {
		t.Fatal("the source failed, and put succeeded")
	}
	s.holds("@/f", map[string]string{"file": "piped"})
	s.prints("-put -f ~/job/part-0 @/f/file", "")
	s.holds("@/f", map[string]string{"file": "a\n"})

	s.prints("put -f ~/job @/in", "")
	s.prints("put -f @/in/job @/in", "")
	s.holds("@/in/job", job)
	s.put("@/in/job", map[string]string{"part-9": "stale"})
	s.fails("put -f ~/job @/in", "part-9 would be mixed")

	s.fails("rm @/out", "add -r")
	s.fails("rm @/none", "@/none")
	s.prints("rm -f @/none", "")
	s.prints("-rm -R -skipTrash @/out/*", "")
	s.holds("@/out", nil)
	s.prints("-rmr @/in", "")
	s.holds("@", map[string]string{"f/file": "a\n"})
}

func TestFS(t *testing.T) {
	t.Setenv("HADOOP_CONF_DIR", hadoopConfWith(t, "file:///"))
	checkFS(t, t.TempDir())
}

func hadoopConfWith(t *testing.T, defaultFS string) string {
	dir := t.TempDir()
	storagetest.Put(t, storage.Local{}, dir, map[string]string{
		"core-site.xml": "<configuration><property><name>fs.defaultFS</name><value>" + defaultFS + "</value></property></configuration>",
	})
	return dir
}

func TestFSText(t *testing.T) {
	s := newFSSession(t, t.TempDir())
	for name, codec := range map[string]string{"a.gz": "gzip", "a.zst": "zstd", "a.bz2": "bzip2", "a.deflate": "deflate", "a.snappy": "snappy", "a.lz4": "lz4", "unnamed": "gzip"} {
		var packed strings.Builder
		c, err := compress.Named(codec)
		storagetest.Check(t, err)
		w, err := c.NewWriter(&packed)
		storagetest.Check(t, err)
		_, err = io.WriteString(w, "text\n")
		storagetest.Check(t, errors.Join(err, w.Close()))
		s.put("@", map[string]string{name: packed.String(), "cut-" + name: packed.String()[:packed.Len()-2]})
		s.prints("text @/"+name, "text\n")
		s.fails("text @/cut-"+name, "@/cut-"+name)
	}
	s.put("@", map[string]string{"plain": "SEQUENCE\n", "short": "S"})
	s.prints("text @/plain @/short", "SEQUENCE\nS")
	if out, err := s.run("text ../../format/seqfile/testdata/long_bytes_block_lz4.seq"); err != nil || !regexp.MustCompile(`^(-?\d+\t([0-9a-f]{2} ?)*\n){80}$`).MatchString(out) {
		t.Errorf("a SequenceFile gives %.80q, %v", out, err)
	}
}

func TestFSGuards(t *testing.T) {
	s := newFSSession(t, t.TempDir())
	files := map[string]string{"out/_SUCCESS": "", "out/.git": "", "\x1b[2J\nname": ""}
	s.put("@", files)
	t.Chdir(s.paths.Replace("@"))
	s.prints("ls -C", "?[2J?name\nout\n")
	storagetest.Check(t, os.Symlink("out", "link"))
	s.prints("rm -r link/", "")
	s.fails("rm -r out/..", "not deleting")
	s.fails("rm -r .", "not deleting")
	s.fails("-du out", `no command "du"`)
	if _, err := runFS(t.Context(), nil, "rm", "-r", ""); err == nil {
		t.Error("an empty path is taken")
	}
	// In Hadoop's spelling, a plain path is never local when Hadoop's would not be.
	t.Setenv("HADOOP_CONF_DIR", hadoopConfWith(t, "viewfs://cluster"))
	s.fails("-rm -r @/out", "viewfs")
	s.holds("@", files)
	s.prints("rm out/*", "")
	s.holds("out", map[string]string{".git": ""})
}

func TestFSPutEndsWhileInputWaits(t *testing.T) {
	s := newFSSession(t, t.TempDir())
	ctx, cancel := context.WithCancel(t.Context())
	r, w := io.Pipe()
	defer w.Close()
	go func() {
		_, _ = io.WriteString(w, "half")
		cancel()
	}()
	if _, err := runFS(ctx, r, "put", "-", s.paths.Replace("@/f")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	s.holds("@", nil)
}
