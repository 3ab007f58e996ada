//go:build integration

// Package integration runs whole programs against the servers that ./run starts.
package integration

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/cli"
	. "github.com/riffle-mr/riffle/internal/storagetest"
)

func run(t *testing.T, command ...string) string {
	t.Helper()
	var log bytes.Buffer
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stderr = &log
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, &log)
	}
	return string(out)
}

func TestReferenceJobsOnEveryStore(t *testing.T) {
	fsys, programs := cli.Storage(), t.TempDir()
	stores := []string{t.TempDir(), ServerDir(t, fsys, "RIFFLE_TEST_HDFS"), ServerDir(t, fsys, "RIFFLE_TEST_S3")}
	for _, job := range []string{"wordcount", "clickstream", "decades", "weblog", "feeds"} {
		t.Run(job, func(t *testing.T) {
			run(t, "go", "build", "-ldflags=-s -w", "-o", programs, "../examples/"+job)
			samples, err := filepath.Glob("../examples/" + job + "/sample.*")
			Check(t, err)
			sample, err := os.ReadFile(samples[0])
			Check(t, err)
			var want map[string]string
			for i, from := range stores {
				Put(t, fsys, from+"/"+job, map[string]string{"small": string(sample), "sub/large": strings.Repeat(string(sample), 600_000/len(sample))})
				for _, to := range stores { // each output but the first replaces another
					run(t, filepath.Join(programs, job), "--overwrite", fmt.Sprint("--split-size=", 70_000<<i), from+"/"+job, to+"/out")
					got := Files(t, fsys, to+"/out")
					if want == nil {
						want = got
					}
					if !maps.Equal(got, want) || len(strings.Join(slices.Collect(maps.Values(got)), "")) < 100 {
						t.Fatalf("from %s to %s: got %.50q, want %.50q", from, to, got, want)
					}
				}
			}
		})
	}
}

// Hadoop has zstd only with its native library, which Maven Central lacks.
func TestHadoopReadsEveryCodec(t *testing.T) {
	// Noise makes a block grow, and it must still fit Hadoop's buffers.
	noise := strings.NewReplacer("\n", "", "\r", "", "\t", "").Replace(string(Noise(500_000)))
	var text strings.Builder
	fmt.Fprintf(&text, "a%s\n", noise)
	for i := range 60_000 {
		fmt.Fprintf(&text, "line %06d of text\n", i)
	}
	job := riffle.Job[string, struct{}]{
		Map: riffle.Lines(func(_ *riffle.Context, line string, emit func(string, struct{})) error {
			emit(line, struct{}{})
			return nil
		}),
		Partition: riffle.Modulo(2, func(string) int { return 1 }), // one part is empty
	}
	fsys := cli.Storage()
	dir := ServerDir(t, fsys, "RIFFLE_TEST_HDFS")
	Put(t, fsys, dir, map[string]string{"in": text.String()})
	codecs := []string{"gzip", "bzip2", "deflate", "snappy", "lz4"}
	for _, codec := range codecs {
		_, err := job.Run(t.Context(), riffle.Config{Storage: fsys, Inputs: []string{dir + "/in"}, Output: dir + "/out/" + codec, Compress: codec})
		Check(t, err)
	}
	if got := run(t, "hadoop", "fs", "-text", dir+"/out/*/part-r-0000[01].*"); got != strings.Repeat(text.String(), len(codecs)) {
		t.Errorf("hadoop fs -text printed %d bytes, or the wrong ones; want %d times %d", len(got), len(codecs), text.Len())
	}

	// A job also cuts bzip2 into splits.
	run(t, "mapred", "streaming", "-D", "mapreduce.framework.name=local", "-D", "mapreduce.job.maps=8",
		"-input", dir+"/out/*", "-output", dir+"/counts", "-mapper", "wc -l", "-reducer", "NONE")
	lines := 0
	for _, count := range Files(t, fsys, dir+"/counts") {
		var n int
		_, _ = fmt.Sscan(count, &n) // _SUCCESS has none
		lines += n
	}
	if want := len(codecs) * 60_001; lines != want {
		t.Errorf("a Hadoop job read %d lines, want %d", lines, want)
	}
}
