package exec

import (
	"slices"

	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/vector"
)

// maxBatchTextSize bounds the text that one function or sink makes of a batch of several rows.
// A batch's row count does not bound it: rows can share a long string, and a function can
// make long text from short arguments.
const maxBatchTextSize = 4 << 20

// newBatchSplitter returns a consumer that halves a batch, keeping only columns, until
// tryConsume returns true for each part. tryConsume must return true for a single row.
func (w *worker) newBatchSplitter(columns []*vector.Column, tryConsume func(b *vector.Batch) bool) consumer {
	var half *vector.Batch
	var consumeHalf consumer
	return func(b *vector.Batch) {
		if tryConsume(b) {
			return
		}
		if half == nil {
			half, consumeHalf = w.newBatch(), w.newBatchSplitter(columns, tryConsume)
		}
		for rows := range slices.Chunk(getRowIndexes(b.Len), (b.Len+1)/2) {
			half.Gather(b, columns, rows)
			consumeHalf(half)
		}
	}
}

// getRowIndexes returns 0 to rowCount-1.
func getRowIndexes(rowCount int) []int32 {
	rows := make([]int32, rowCount)
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}

// newTextLimit returns the operator before a sink. It splits a batch with more than maxBatchTextSize
// in columns, and reserves the memory for the sink's copies of long rows.
func newTextLimit(columns []*vector.Column) operator {
	const copyCount = 6 // as cells, as records and in the output buffer, each with garbage from growing
	return func(w *worker, next consumer) consumer {
		var reservation memory.Reservation
		w.OnClose(reservation.Release)
		return w.newBatchSplitter(columns, func(b *vector.Batch) bool {
			textSize := 0
			for _, column := range columns {
				textSize += measureText(b.Get(column))
			}
			if textSize > maxBatchTextSize && b.Len > 1 {
				return false
			}
			if hasLongRows(textSize, b.Len) {
				if err := w.Account.Resize(&reservation, min(copyCount*int64(textSize), w.Env.Budget.Pool.Capacity()/2)); err != nil {
					w.FailWithoutRecord(err)
				}
				defer reservation.Release()
				memory.CollectBeforeAlloc(copyCount * textSize)
			}
			next(b)
			return true
		})
	}
}

// hasLongRows reports whether a batch of size bytes needs buffers that are too large to keep.
func hasLongRows(size, rowCount int) bool { return size > max(maxBatchBytes, rowCount*(64<<10)) }

func measureText(v *vector.Vector) (size int) {
	for _, text := range v.Strings {
		size += len(text)
	}
	for _, child := range v.Children {
		size += measureText(child)
	}
	return size
}

// newEvaluation returns a consumer that passes each batch and its values of e to consumeValues,
// in parts if e makes more than maxBatchTextSize. consumeValues may read the kept columns.
func (w *worker) newEvaluation(e *expr.Expr, kept []*vector.Column, consumeValues func(b *vector.Batch, values *vector.Vector)) consumer {
	columns := slices.Clone(kept)
	e.Walk(func(e *expr.Expr) {
		if e.Column != nil && !slices.Contains(columns, e.Column) {
			columns = append(columns, e.Column)
		}
	})
	// Counts are deferred so that the rows of a batch that is split count once.
	type increment struct {
		name  string
		count int64
	}
	var increments []increment
	evaluate := e.NewEvaluator(func(name string, count int64) { increments = append(increments, increment{name, count}) })
	return w.newBatchSplitter(columns, func(b *vector.Batch) bool {
		increments, b.MaxTextSize = increments[:0], maxBatchTextSize
		values := evaluate(b)
		if slices.ContainsFunc(b.Failures, func(failure vector.Failure) bool { return failure.Err == expr.ErrBatchTooLarge }) { //nolint:errorlint // it is never wrapped
			b.Failures = b.Failures[:0]
			return false
		}
		for _, increment := range increments {
			w.countForCheck(increment.name, increment.count)
		}
		consumeValues(b, values)
		return true
	})
}
