package task

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/liveness"
	"github.com/riffle-mr/riffle/internal/stats"
)

type locator interface {
	Locate(i int) (format.Position, string)
	Close() error
}

// Batches yields the records of the task's work. The caller keeps t.Record at
// the index of the current one. A failure to read ends it, and stops the job.
func Batches[T any](t *Task, in format.Input[T]) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		var skippedRows int64
		isRepeated := t.Stage.Sources[t.Work.Source].Repeated
		defer func() {
			if skippedRows > 0 && !isRepeated {
				t.stats.Counters.Add(stats.RiffleGroup, stats.SkippedRows, skippedRows)
			}
		}()
		for section, err := range t.Work.Sections() {
			if err != nil {
				t.Stop(err)
				return
			}
			t.closeReader()
			t.Section, section.SkippedRows = section, &skippedRows
			section.Reject = func(at format.Position, record string, reason error) {
				if isRepeated {
					return
				}
				t.recordsRead++
				t.stats.Reject(t.phase, reason.Error(), func() stats.Sample { return t.sampleAt(at, record) })
			}
			r, err := in.NewReader(t, section)
			if err == nil {
				t.reader = r
			}
			for err == nil {
				var batch []T
				t.Record = -1
				batch, err = r.Read()
				t.CountRecords(len(batch))
				if len(batch) > 0 && !yield(batch) {
					return
				}
				if err == nil {
					err = t.Err()
				}
			}
			t.Record = -1
			if !errors.Is(err, io.EOF) {
				t.Stop(err)
				return
			}
		}
	}
}

// CountRecords adds to the records that the task has read. Batches counts each item
// of a batch as one, so this is for items that stand for more.
func (t *Task) CountRecords(recordCount int) {
	liveness.Report()
	t.recordsRead += int64(recordCount)
	if source := &t.Stage.Sources[t.Work.Source]; source.Upstream != nil || source.Repeated {
		t.stats.UpstreamRecords += int64(recordCount)
	}
}

func (t *Task) closeReader() {
	if t.reader != nil {
		_ = t.reader.Close() // it only frees buffers
	}
	t.reader, t.Record = nil, -1
}

// Position returns where the current record starts, and its text.
func (t *Task) Position() (at format.Position, record string, ok bool) {
	if t.reader == nil || t.Record < 0 {
		return at, "", false
	}
	at, record = t.reader.Locate(t.Record)
	return at, record, true
}

func (t *Task) sampleRecord() (stats.Sample, bool) {
	at, record, ok := t.Position()
	if !ok {
		return stats.Sample{}, false
	}
	return t.sampleAt(at, record), true
}

func (t *Task) sampleAt(at format.Position, record string) stats.Sample {
	s := stats.Sample{File: input.Name(t.Section.Path), Record: stats.Clip(record), Split: t.Work.Split, Offset: at.Offset}
	switch source := &t.Stage.Sources[t.Work.Source]; {
	case source.Upstream != nil: // the reader gives the upstream key as the record
		s.File, s.Key, s.Record, s.FindLine = "", s.Record, "", func() int64 { return 0 }
		return s
	case source.Unnamed:
		s.File, s.FindLine = "", func() int64 { return at.Line }
		return s
	}
	ctx, plan, section := context.WithoutCancel(t.Context), t.pass.plan, t.Section.ID
	s.FindLine = func() int64 { return plan.Line(ctx, section, at) }
	return s
}
