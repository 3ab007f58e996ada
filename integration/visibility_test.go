//go:build integration

package integration

import (
	"strings"
	"testing"

	"github.com/colinmarc/hdfs/v2"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/cli"
	. "github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

// assertSortedLines sorts the lines of input into output, and checks the result.
func assertSortedLines(t *testing.T, input, output, expected string) {
	t.Helper()
	job := riffle.Job[string, struct{}]{
		Map: riffle.Lines(func(_ *riffle.Context, line string, emit func(string, struct{})) error {
			emit(line, struct{}{})
			return nil
		}),
	}
	fsys := cli.Storage()
	_, err := job.Run(t.Context(), riffle.Config{Storage: fsys, Inputs: []string{input}, Output: output, Overwrite: true, SplitSize: 700})
	Check(t, err)
	if actual := Files(t, fsys, output)["part-r-00000"]; actual != expected {
		t.Errorf("%s: got %d bytes (%.40q), expected %d (%.40q)", input, len(actual), actual, len(expected), expected)
	}
}

// SeaweedFS turns each marker into a directory. storage/s3 tests a flat key space.
func TestS3ObjectNamedLikeDirectory(t *testing.T) {
	fsys := cli.Storage()
	root := ServerDir(t, fsys, "RIFFLE_TEST_S3")
	for _, object := range [][2]string{
		{"data", ""}, {"data/a.csv", "a\n"}, {"data/sub", ""}, {"data/sub/b.csv", "b\n"},
		{"out", ""}, {"out/_SUCCESS", ""},
	} {
		Put(t, fsys, root, map[string]string{object[0]: object[1]})
	}
	for input, expected := range map[string]string{
		"data": "a\nb\n", "data/": "a\nb\n", "da*": "a\nb\n", "data/*": "a\nb\n", "{data,none}": "a\nb\n",
		"data/sub": "b\n", "d*/s*/*.csv": "b\n",
	} {
		assertSortedLines(t, root+"/"+input, root+"/out", expected)
	}
	assertSortedLines(t, root+"/out", t.TempDir()+"/copy", Files(t, fsys, root+"/out")["part-r-00000"])
}

func TestHDFSFileOpenForWriting(t *testing.T) {
	const blockSize = 1024
	fsys := cli.Storage()
	root := ServerDir(t, fsys, "RIFFLE_TEST_HDFS")
	Put(t, fsys, root, map[string]string{"logs/closed": "a\n"})
	_, nameNode, directory := storage.SplitURL(root)
	client, err := hdfs.New(nameNode)
	Check(t, err)
	defer client.Close()
	writer, err := client.CreateFile("/"+strings.TrimPrefix(directory, "/")+"/logs/open", 1, blockSize, 0o644)
	Check(t, err)
	defer writer.Close()

	// The tail is empty, in the first block, fills it, and is in later blocks.
	var expected string
	for _, size := range []int{0, 8, 600, blockSize, blockSize + 8, 3*blockSize + 16} {
		lines := strings.Repeat("flushed\n", (size-len(expected))/8)
		_, err := writer.Write([]byte(lines))
		Check(t, err)
		Check(t, writer.Sync())
		expected += lines
		output := t.TempDir() + "/out"
		assertSortedLines(t, root+"/logs/open", output, expected)
		for _, input := range []string{root, root + "/logs", root + "/logs/*"} {
			assertSortedLines(t, input, output, "a\n"+expected)
		}
	}
}
