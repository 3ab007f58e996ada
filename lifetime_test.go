package riffle_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/format/csv"
	"github.com/riffle-mr/riffle/format/jsonl"
	"github.com/riffle-mr/riffle/format/text"
)

// retainedText records every string that its MarshalText receives.
type retainedText string

var retained struct {
	sync.Mutex
	texts []string
}

func (r retainedText) MarshalText() ([]byte, error) {
	retained.Lock()
	defer retained.Unlock()
	retained.texts = append(retained.texts, string(r))
	return []byte(r), nil
}

func TestMarshalTextMayKeepItsReceiver(t *testing.T) {
	const lineCount = 20_000
	type value struct{ Text retainedText }
	for _, output := range []format.Output{text.Output{}, csv.Output{}, jsonl.Output{}} {
		for _, memory := range []int64{0, 1 << 20} {
			retained.texts = nil
			job := riffle.Job[retainedText, value]{
				Map: riffle.Lines(func(_ *riffle.Context, line string, emit func(retainedText, value)) error {
					emit(retainedText(line), value{retainedText(line)})
					return nil
				}),
				Output: output,
			}
			config := configFor(t, numbers(0, lineCount))
			config.Memory = memory
			if _, err := job.Run(t.Context(), config); err != nil {
				t.Fatal(err)
			}
			runtime.GC()
			slices.Sort(retained.texts)
			expected := strings.Fields(numbers(0, lineCount))
			slices.Sort(expected)
			if !slices.Equal(slices.Compact(retained.texts), expected) {
				t.Errorf("%T with memory %d: the retained strings changed", output, memory)
			}
		}
	}
}

func TestStaleValuesIteratorFails(t *testing.T) {
	for _, distance := range []int{1, 64, 128, 1024} {
		var first iter.Seq[int64]
		groupCount := 0
		job := riffle.Job[string, int64]{Map: wordCount.Map, Reduce: reducing(func(_ string, values iter.Seq[int64]) error {
			switch groupCount {
			case 0:
				first = values
			case distance:
				for range first {
					t.Errorf("distance %d: a stale iterator yielded a value", distance)
				}
			}
			groupCount++
			return nil
		})}
		config := configFor(t, numbers(0, 2000))
		config.Workers = 1
		_, err := job.Run(t.Context(), config)
		wantError(t, err, "only before the next key")
	}
}

func TestPullIteratorResumedAfterItsKeyFails(t *testing.T) {
	var next func() (int64, bool)
	job := riffle.Job[string, int64]{Map: wordCount.Map, Reduce: reducing(func(key string, values iter.Seq[int64]) error {
		if next == nil {
			next, _ = iter.Pull(values)
		}
		if _, ok := next(); ok && key != "a" {
			t.Error("the iterator of key a yielded a value of key", key)
		}
		return nil
	})}
	_, err := job.Run(t.Context(), configFor(t, "a a b b\n"))
	wantError(t, err, "only before the next key")
}

func TestCallbacksKeptAfterRunPanic(t *testing.T) {
	var keptValues iter.Seq[int64]
	var keptEmit func(string, int64)
	job := riffle.Job[string, int64]{Map: wordCount.Map, Reduce: riffle.Reduce(func(_ *riffle.Context, _ string, values iter.Seq[int64], emit func(string, int64)) error {
		keptValues, keptEmit = values, emit
		return errors.New("stop")
	})}
	_, err := job.Run(t.Context(), configFor(t, "a\n"))
	wantError(t, err, "stop")
	for expected, call := range map[string]func(){
		"only before the next key": func() { _ = slices.Collect(keptValues) },
		"after its task had ended": func() { keptEmit("a", 1) },
	} {
		func() {
			defer func() { wantError(t, fmt.Errorf("%v", recover()), expected) }()
			call()
		}()
	}
}

// A loopProbe records how a loop over records, groups or values ended.
type loopProbe struct {
	endedNormally bool
	deferredErr   error
}

func (p *loopProbe) run(c *riffle.Context, loop func()) error {
	defer func() { p.deferredErr = c.Err() }()
	func() {
		defer func() { _ = recover() }()
		loop()
	}()
	p.endedNormally = true
	return nil
}

func TestInterruptedLoopDoesNotEndNormally(t *testing.T) {
	type job = riffle.Job[string, int64]
	type row struct{ N int }
	readErr := errors.New("connection reset")
	for name, test := range map[string]struct {
		build    func(p *loopProbe, cancel func()) job
		expected string
	}{
		"malformed row": {func(p *loopProbe, _ func()) job {
			return job{Map: riffle.MapTask(csv.Input[row]{}, func(c *riffle.Context, rows iter.Seq[row], _ func(string, int64)) error {
				return p.run(c, func() { _ = slices.Collect(rows) })
			})}
		}, "in.txt:4"},
		"malformed row, pulled": {func(p *loopProbe, _ func()) job {
			return job{Map: riffle.MapTask(csv.Input[row]{}, func(c *riffle.Context, rows iter.Seq[row], _ func(string, int64)) error {
				next, stop := iter.Pull(rows)
				defer stop()
				return p.run(c, func() {
					for ok := true; ok; {
						_, ok = next()
					}
				})
			})}
		}, "in.txt:4"},
		"read error": {func(p *loopProbe, _ func()) job {
			return job{Map: riffle.MapTask(text.Lines{}, func(c *riffle.Context, lines iter.Seq[string], _ func(string, int64)) error {
				return p.run(c, func() { _ = slices.Collect(lines) })
			}).FromReader(io.MultiReader(strings.NewReader("a\n"), iotest.ErrReader(readErr)))}
		}, readErr.Error()},
		"map cancelled": {func(p *loopProbe, cancel func()) job {
			return job{Map: riffle.MapTask(text.Lines{}, func(c *riffle.Context, lines iter.Seq[string], _ func(string, int64)) error {
				return p.run(c, func() {
					for range lines {
						cancel()
					}
				})
			})}
		}, "canceled"},
		"reduce task cancelled": {func(p *loopProbe, cancel func()) job {
			return job{Map: wordCount.Map, Reduce: riffle.ReduceTask(func(c *riffle.Context, groups iter.Seq2[string, iter.Seq[int64]], _ func(string, int64)) error {
				return p.run(c, func() {
					for range groups {
						cancel()
					}
				})
			})}
		}, "canceled"},
		"values cancelled": {func(p *loopProbe, cancel func()) job {
			return job{Map: wordCount.Map, Reduce: riffle.Reduce(func(c *riffle.Context, _ string, values iter.Seq[int64], _ func(string, int64)) error {
				return p.run(c, func() {
					for range values {
						cancel()
						<-c.Done()
						time.Sleep(20 * time.Millisecond) // the task polls a flag that is set asynchronously
					}
				})
			})}
		}, "canceled"},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			config := configFor(t, "N\n1\n1\nx\n3\n")
			var probe loopProbe
			job := test.build(&probe, cancel)
			if name == "read error" {
				config.Inputs = nil
			}
			_, err := job.Run(ctx, config)
			wantError(t, err, test.expected)
			if probe.endedNormally || name != "read error" && probe.deferredErr == nil {
				t.Errorf("got %+v, expected only the deferred call to run, with an error", probe)
			}
		})
	}
}

func TestFirstFailureInInputOrderIsReported(t *testing.T) {
	// The earliest invalid record takes the longest to reach.
	check := func(line string) error {
		n, _ := strconv.Atoi(line)
		if n == 10_000 {
			time.Sleep(20 * time.Millisecond)
		}
		if n >= 10_000 && n%500 == 0 {
			return errors.New("invalid")
		}
		return nil
	}
	for expected, job := range map[string]riffle.Job[string, int64]{
		"in.txt:1: invalid": {Map: riffle.Lines(func(_ *riffle.Context, line string, _ func(string, int64)) error { return check(line) })},
		`key "10000": invalid`: {
			Map:       wordCount.Map,
			Partition: riffle.Ranges(strings.ToLower, "12", "14", "16"),
			Reduce:    reducing(func(key string, _ iter.Seq[int64]) error { return check(key) }),
		},
	} {
		config := configFor(t, numbers(10_000, 20_000))
		config.Workers, config.SplitSize = 8, 1000
		_, err := job.Run(t.Context(), config)
		wantError(t, err, expected)
	}
}
