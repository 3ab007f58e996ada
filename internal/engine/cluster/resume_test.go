//go:build linux

package cluster_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/aggregate"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/pipeline"
)

var sampledLines = riffle.Named[string, int]("sampled", text.Output{})

func init() {
	p := pipeline.New()
	byUser := pipeline.FlatMapPairs(pipeline.Read(p, "visits", text.Lines{}), func(c *riffle.Context, line string, emit func(string, string)) error {
		user, _, _ := strings.Cut(line, " ")
		if user == "u7" {
			sampledLines.Emit(c, line, 1)
		}
		emit(user, line)
		return nil
	})
	counts := pipeline.AggregateByKey(byUser, aggregate.Count[string]())
	pipeline.Write(counts, "counts", text.Output{})
	pipeline.Write(pipeline.Aggregate(counts, aggregate.Count[pipeline.Pair[string, int64]]()), "total", text.Output{})
	jobs["resumable"] = p

	p = pipeline.New()
	pipeline.WriteTo(pipeline.Read(p, "visits", text.Lines{}), "lines", directorySink{})
	jobs["sink"] = p
}

func TestCheckpointsAreResumed(t *testing.T) {
	c := newMocked(t, "")
	args := strings.Fields("resumable --partitions=2 --checkpoint-dir=checkpoints in out")
	expected := c.yarn(args...).succeeds()
	for _, expectedResumed := range [][]bool{{true, true, false}, {false, true, false}} {
		p := c.yarn(args...)
		p.succeeds().mustEqual(t, expected)
		var resumed []bool
		for _, stage := range p.readReport().Stages {
			resumed = append(resumed, stage.Resumed)
		}
		if !slices.Equal(resumed, expectedResumed) {
			t.Errorf("expected Resumed = %v, got %v", expectedResumed, resumed)
		}
		for _, path := range must(filepath.Glob(c.path("checkpoints/*/*.data"))) {
			check(os.Truncate(path, 10))
		}
	}
}

// A directorySink stages each batch as a file in the directory of -Dsink=DIRECTORY.
type directorySink struct{}

func getSinkPath(names ...string) string {
	i := slices.IndexFunc(os.Args, func(arg string) bool { return strings.HasPrefix(arg, "-Dsink=") })
	return filepath.Join(strings.TrimPrefix(os.Args[i], "-Dsink="), filepath.Join(names...))
}

func (directorySink) Begin(_ context.Context, runID string) error {
	return os.Mkdir(getSinkPath(runID), 0o700)
}
func (directorySink) Abort(_ context.Context, runID string) error {
	return os.RemoveAll(getSinkPath(runID))
}

// Prepare kills the first attempt that has staged a batch, if the file "kill" exists.
func (directorySink) Prepare(_ context.Context, runID, batchID string, lines []string) error {
	err := os.WriteFile(getSinkPath(runID, batchID), []byte(strings.Join(lines, "\n")+"\n"), 0o600)
	if os.Remove(getSinkPath("kill")) == nil {
		check(syscall.Kill(os.Getpid(), syscall.SIGKILL))
	}
	return err
}

func (s directorySink) Commit(ctx context.Context, runID string, batchIDs []string) error {
	var content []byte
	for _, batchID := range batchIDs {
		content = append(content, must(os.ReadFile(getSinkPath(runID, batchID)))...)
	}
	return errors.Join(os.WriteFile(getSinkPath("published"), content, 0o600), s.Abort(ctx, runID))
}

func TestSinkCommitsOneAttemptOfEachTask(t *testing.T) {
	for _, fault := range []string{"kill", "repeat"} {
		t.Run(fault, func(t *testing.T) {
			c, directory := newMocked(t, fault), t.TempDir()
			check(os.WriteFile(filepath.Join(directory, fault), nil, 0o600))
			c.yarn("sink", "-Dsink="+directory, "in/a", "out").succeeds()
			actual, expected := must(os.ReadFile(filepath.Join(directory, "published"))), must(os.ReadFile(c.path("in/a")))
			if !slices.Equal(actual, expected) {
				t.Errorf("expected the %d bytes of the input, got %d", len(expected), len(actual))
			}
		})
	}
}
