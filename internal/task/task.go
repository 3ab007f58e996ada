package task

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/liveness"
	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/storage"
)

// Task is the state of one worker in one phase. Nothing in it is shared, so
// nothing that is done for each record needs a lock.
type Task struct {
	// Context ends when the task or the job fails.
	context.Context
	Env     *Env
	Stage   *Stage
	Account *memory.Account
	// Partition is the partition being reduced, or the split being mapped.
	Partition int
	// Work and Section are the input being mapped, and Record is the index of the
	// current record in the reader's batch, or -1.
	Work    *input.Work
	Section *format.Section
	Record  int

	pass     *Pass
	phase    string
	worker   int
	position memory.Position
	reader   locator
	writer   *output.SegmentWriter
	// collector is set in a map task that shuffles, and groups in a reduce task.
	collector *Collector
	groups    *Groups

	cancel   context.CancelCauseFunc
	failures *failureTracker
	failed   *Error
	stopped  error
	// ended has endedBit, which follows the context, and liveness.ProbeBit. It is cheap enough
	// to read for each record.
	ended uint32

	stats        stats.Stage
	recordsRead  int64
	counters     []counter
	counterIndex map[[2]string]int
	loaded       []loadedValue
	closers      []func()
}

type counter struct {
	group, name string
	value       int64
}

// Ended reports whether the job has failed or been cancelled, and if so stops the
// task. It is asked before each call of user code, which may be slow.
func (t *Task) Ended() bool { return atomic.LoadUint32(&t.ended) != 0 && t.handleEndedFlag() }

const endedBit = 1

func (t *Task) handleEndedFlag() bool {
	if atomic.AndUint32(&t.ended, ^uint32(liveness.ProbeBit))&endedBit == 0 {
		liveness.Report()
		return false
	}
	t.Stop(t.Err())
	return true
}

// GetEndedFlag returns a flag that is 0 unless Ended must be called. Generic code, into which
// Ended is not inlined, reads it with atomic.LoadUint32 to save a call for each record.
func (t *Task) GetEndedFlag() *uint32 { return &t.ended }

// searchedCounters is how many counters are found faster by search than by map.
// Names are mostly constants, which compare equal by address.
const searchedCounters = 8

// Count adds to a user counter.
func (t *Task) Count(group, name string, n int64) {
	liveness.Report()
	for i := range min(len(t.counters), searchedCounters) {
		if c := &t.counters[i]; c.name == name && c.group == group {
			c.value += n
			return
		}
	}
	i, ok := t.counterIndex[[2]string{group, name}]
	if !ok {
		if i = len(t.counters); i == stats.MaxCounters {
			t.Fail(fmt.Errorf("more than %d counters; emit what varies this much as keys", stats.MaxCounters))
		}
		// Cloned, or a name cut from a record would keep its whole block alive.
		c := counter{group: strings.Clone(group), name: strings.Clone(name)}
		t.counters, t.counterIndex[[2]string{c.group, c.name}] = append(t.counters, c), i
	}
	t.counters[i].value += n
}

func (t *Task) countBuiltin(name string, n int64) { t.stats.Counters.Add(stats.TaskGroup, name, n) }

// Reject counts the current record or key as rejected, and may keep a sample of it.
func (t *Task) Reject(reason string) {
	t.stats.Reject(t.phase, reason, func() stats.Sample {
		sample, ok := t.sampleRecord()
		if phase, key := t.getCurrentKey(); !ok && phase != "" {
			sample.Key = t.formatKey(key)
		}
		return sample
	})
}

// RejectRow is Reject for a row of a batch. Unless Record locates it, its text does.
func (t *Task) RejectRow(reason, text string) {
	t.stats.Reject(t.phase, reason, func() stats.Sample {
		if sample, ok := t.sampleRecord(); ok {
			return sample
		}
		return stats.Sample{Key: stats.Clip(text)}
	})
}

// OnClose has free called when the task ends, however it does.
func (t *Task) OnClose(free func()) { t.closers = append(t.closers, free) }

// Handle takes what user code returned for a record or group. It counts a
// Rejection, and returns any other error.
func (t *Task) Handle(err error) error {
	rejection, ok := errors.AsType[Rejection](err)
	if !ok {
		return err
	}
	t.Reject(rejection.Error())
	return nil
}

// getCurrentKey returns the sort key that a combiner, partitioner or reducer is
// working on, and which of them is. The phase is "" if there is none.
func (t *Task) getCurrentKey() (phase string, sortKey []byte) {
	switch {
	case t.collector != nil:
		return t.collector.getCurrentKey()
	case t.groups != nil:
		return t.groups.getCurrentKey()
	}
	return "", nil
}

// formatKey must not fail, since it explains failures.
func (t *Task) formatKey(sortKey []byte) (text string) {
	key := t.Stage.Keys.GetKey(sortKey)
	defer func() {
		if recover() != nil {
			text = string(key)
		}
		text = stats.Clip(text)
	}()
	memory.CollectBeforeAlloc(2 * len(key)) // the key is decoded, and then formatted
	return t.Stage.Program.FormatKey(key)
}

type loadedValue struct{ key, value any }

// Once returns what load returned when any task of the job in this process first
// asked for key.
func (t *Task) Once(key any, load func() (any, error)) any {
	for _, l := range t.loaded {
		if l.key == key {
			return l.value
		}
	}
	value, err := t.Env.Side.Once(key, load)
	if err != nil {
		t.FailWithoutRecord(err)
	}
	t.loaded = append(t.loaded, loadedValue{key, value})
	return value
}

// GetOutput returns the task's buffer for a series: Stage.Output, or a named one
// that is the same pointer in all tasks.
func (t *Task) GetOutput(series *output.Series) *output.Buffer { return t.writer.GetBuffer(series) }

// Create adds a file of the task's own to the job's output.
func (t *Task) Create(name string) (storage.Writer, error) {
	directory := t.pass.parts.Named
	if directory == nil {
		return nil, fmt.Errorf("the file %q needs an output directory, but the job writes to a stream", name)
	}
	return directory.Create(t, name)
}

// endSegment hands over what the task has written, unless that is incomplete.
func (t *Task) endSegment() {
	if t.stopped != nil || t.failed != nil {
		t.writer.Segment = nil
	}
	t.writer.EndSegment()
}

// runTimed runs one unit of work, and records it on the timeline.
func (t *Task) runTimed(run func() error) error {
	liveness.Report()
	start := time.Now()
	defer func() { t.stats.AddSpan(stats.Span{Phase: t.phase, Worker: t.worker, Start: start, End: time.Now()}) }()
	switch err := run(); {
	case err != nil:
		return err
	case t.stopped != nil:
		return t.stopped
	case t.failed != nil:
		return t.failed
	}
	return t.Err()
}
