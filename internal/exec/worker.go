package exec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/riffle-mr/riffle/internal/pattern"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/table"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/vector"
)

// A consumer takes a batch, which is valid until it returns. It may be given an empty one.
// It stops the job through the worker's Task.
type consumer func(b *vector.Batch)

// An operator is bound to each worker, and passes what it makes of each batch to next.
type operator func(w *worker, next consumer) consumer

// A worker is a task that runs a program's chains.
type worker struct {
	*task.Task
	program *program
	// failures are those of the batch that the running chain was given.
	failures []recordFailure
	// isDryRun discards rows at the end of the chain, so that only their failures remain.
	isDryRun bool
}

type recordFailure struct {
	record int32
	err    error
}

func (w *worker) newBatch() *vector.Batch { return vector.NewBatch(w.program.columnCount) }

// countForCheck is the count function of evaluators and readers.
func (w *worker) countForCheck(name string, n int64) {
	if !w.isDryRun {
		w.Count(stats.CheckGroup, name, n)
	}
}

// dropFailed returns b without its invalid rows, and with only the live columns if it had any.
func (w *worker) dropFailed(b *vector.Batch, live []*vector.Column) *vector.Batch {
	if len(b.Failures) == 0 {
		return b
	}
	isFailed := make([]bool, b.Len)
	for _, failure := range b.Failures {
		isFailed[failure.Row] = true
	}
	w.takeFailures(b)
	rows := make([]int32, 0, b.Len)
	for row, failed := range isFailed {
		if !failed {
			rows = append(rows, int32(row))
		}
	}
	valid := w.newBatch()
	valid.Gather(b, live, rows)
	return valid
}

// takeFailures moves b's failures to the worker. They are reported once the whole chain has
// seen the batch, so that the first in input order comes first.
func (w *worker) takeFailures(b *vector.Batch) {
	for _, failure := range b.Failures {
		w.failures = append(w.failures, recordFailure{b.GetRecord(failure.Row), failure.Err})
	}
	b.Failures = b.Failures[:0]
}

// reportFailures stops the job at the first invalid record of entry, or rejects each once.
func (w *worker) reportFailures(c *chain, entry *vector.Batch) {
	slices.SortStableFunc(w.failures, func(a, b recordFailure) int { return cmp.Compare(a.record, b.record) })
	failures := slices.CompactFunc(w.failures, func(a, b recordFailure) bool { return a.record == b.record })
	w.failures = w.failures[:0]
	for _, failure := range failures {
		var record string
		err := w.program.explain(c, failure.err)
		if c.scan != nil {
			w.Record = int(failure.record)
			_, record, _ = w.Position()
		} else {
			record = formatRow(entry, c.entry, int(failure.record))
		}
		_, isSampleErr := errors.AsType[*table.SampleError](failure.err)
		switch {
		case w.program.skips(c) && (!isSampleErr || !w.program.CanRerun) && !errors.Is(failure.err, pattern.ErrStopped):
			w.saveRejectedRecord(record)
			w.RejectRow(err.Error(), record)
		case c.scan != nil:
			w.Fail(err)
		default:
			w.FailAtRow(err, record)
		}
	}
}

// formatRow stands in for the text of a record, which a shuffle leaves behind.
func formatRow(b *vector.Batch, columns []*vector.Column, row int) string {
	var text []byte
	for _, column := range columns {
		text = strconv.AppendQuote(fmt.Appendf(text, " %s=", column.Name), b.Get(column).GetText(row))
	}
	return string(text[min(len(text), 1):])
}

func (w *worker) saveRejectedRecord(record string) {
	if series := w.program.rejected; series != nil {
		buffer := w.GetOutput(series)
		buffer.Commit(append(append(buffer.Data, record...), '\n'), 1)
	}
}
