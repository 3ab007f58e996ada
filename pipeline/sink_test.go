package pipeline_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/pipeline"
)

// A memorySink records its calls, and fails in the method named failingMethod.
type memorySink struct {
	failingMethod string
	mu            sync.Mutex
	calls         []string
	staged        map[string][]string
	published     []string
}

func (s *memorySink) recordCall(method string, apply func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.calls = slices.Compact(append(s.calls, method)); method == s.failingMethod {
		return errors.New("injected failure")
	}
	apply()
	return nil
}

func (s *memorySink) Begin(context.Context, string) error {
	return s.recordCall("Begin", func() { s.staged = map[string][]string{} })
}

func (s *memorySink) Prepare(_ context.Context, runID, batchID string, records []string) error {
	return s.recordCall("Prepare", func() { s.staged[runID+batchID] = slices.Clone(records) })
}

func (s *memorySink) Commit(_ context.Context, runID string, batchIDs []string) error {
	return s.recordCall("Commit", func() {
		for _, batchID := range batchIDs {
			s.published = append(s.published, s.staged[runID+batchID]...)
		}
	})
}

func (s *memorySink) Abort(ctx context.Context, _ string) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return s.recordCall("Abort", func() { clear(s.staged) })
}

func (s *memorySink) assertCalls(t *testing.T, expected string) {
	t.Helper()
	if actual := strings.Join(s.calls, " "); actual != expected {
		t.Errorf("expected the calls %q, got %q", expected, actual)
	}
}

// newSinkPipeline returns a pipeline that writes the lines of a new file to a sink.
func newSinkPipeline(t *testing.T, sink *memorySink, lineCount int) (p *pipeline.Pipeline, lines pipeline.Collection[string], expected []string) {
	var content strings.Builder
	for i := range lineCount {
		expected = append(expected, strconv.Itoa(i))
		content.WriteString(expected[i] + "\n")
	}
	path := filepath.Join(t.TempDir(), "lines")
	if err := os.WriteFile(path, []byte(content.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	p = pipeline.New()
	lines = pipeline.Read(p, "lines", text.Lines{}, path)
	pipeline.WriteTo(lines, "memory", sink)
	return p, lines, expected
}

func TestSinkReceivesRecordsInOrder(t *testing.T) {
	for _, lineCount := range []int{0, 1, 30_000} {
		sink := &memorySink{}
		p, _, expected := newSinkPipeline(t, sink, lineCount)
		config := riffle.Config{SplitSize: 50_000, CheckpointDir: t.TempDir(), CheckpointKey: t.Name}
		for runIndex := range 2 {
			sink.published = nil
			report, err := p.Run(t.Context(), config)
			if err != nil || !slices.Equal(sink.published, expected) {
				t.Fatalf("expected %d records in order, got %d and the error %v", lineCount, len(sink.published), err)
			}
			if report.Records.In != int64(lineCount) || report.Records.Out != int64(lineCount) || report.Stages[0].Resumed != (runIndex == 1) {
				t.Errorf("run %d of %d records: got %+v and Resumed = %v", runIndex, lineCount, report.Records, report.Stages[0].Resumed)
			}
		}
	}
}

func TestFailureAbortsSinksAndOutput(t *testing.T) {
	for _, test := range []struct{ failure, firstCalls, secondCalls, message string }{
		{"Begin", "Begin Abort", "Begin", `starting the sink "second"`},
		{"Prepare", "Begin Prepare Abort", "Begin Prepare Abort", `the sink "second": injected failure`},
		{"Commit", "Begin Prepare Commit", "Begin Prepare Commit Abort", `the sinks ["memory"] are already committed`},
		{"stage", "Begin Prepare Abort", "Begin Prepare Abort", "stage failure"},
		{"cancellation", "Begin Prepare Abort", "Begin Prepare Abort", "canceled"},
	} {
		t.Run(test.failure, func(t *testing.T) {
			first, second := &memorySink{}, &memorySink{failingMethod: test.failure}
			p, lines, _ := newSinkPipeline(t, first, 10)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			pipeline.WriteTo(lines, "second", second)
			pipeline.Write(pipeline.FlatMap(lines, func(*riffle.Context, string, func(string)) error {
				if test.failure == "cancellation" {
					cancel()
				}
				return map[string]error{"stage": errors.New("stage failure")}[test.failure]
			}), "", text.Output{})
			output := filepath.Join(t.TempDir(), "out")
			if _, err := p.Run(ctx, riffle.Config{Output: output}); err == nil || !strings.Contains(err.Error(), test.message) {
				t.Errorf("expected an error with %q, got %v", test.message, err)
			}
			first.assertCalls(t, test.firstCalls)
			second.assertCalls(t, test.secondCalls)
			if _, err := os.Stat(output); err == nil {
				t.Error("expected no output directory")
			}
		})
	}
}

func TestCheckAndCollectCallNoSink(t *testing.T) {
	sink := &memorySink{}
	p, lines, _ := newSinkPipeline(t, sink, 10)
	_, checkErr := p.Run(t.Context(), riffle.Config{Check: true})
	if _, _, err := pipeline.Collect(t.Context(), lines, riffle.Config{}); err != nil || checkErr != nil {
		t.Fatal(err, checkErr)
	}
	sink.assertCalls(t, "")
}
