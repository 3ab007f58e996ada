package exec

import (
	"context"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/intermediate"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/table"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/vector"
)

// newScanReader returns the function that reads the task's Work of a scan into next.
func (w *worker) newScanReader(c *chain, next consumer) func() {
	batch, request := w.newBatch(), c.scan.Request
	request.SkipBad, request.Filters, request.CountFilteredRows = w.program.skips(c), newScanFilters(c.scan), w.CountRecords
	in := explainedInput{c.scan.Source.NewInput(request, batch, w.countForCheck), w, c}
	limit, rowCount := c.scan.RowLimit, 0
	return func() {
		if limit > 0 && rowCount >= limit {
			return
		}
		for range task.Batches(w.Task, in) {
			if limit > 0 && rowCount+batch.Len > limit {
				next(w.getFirstRows(batch, c.scan, limit-rowCount))
			} else {
				next(batch)
			}
			if rowCount += batch.Len; limit > 0 && rowCount >= limit {
				return
			}
		}
	}
}

// newScanFilters returns one worker's filters for scan, whose joins must have their tables.
func newScanFilters(scan *plan.Scan) (filters []table.Filter) {
	for _, filter := range scan.Filters {
		evaluate := expr.NewConjunction(filter.Conditions).NewEvaluator(func(string, int64) {})
		filters = append(filters, table.Filter{Columns: filter.Columns, Evaluate: func(b *vector.Batch) []int64 { return evaluate(b).Ints }})
	}
	for _, filter := range scan.KeyFilters {
		if keys := filter.Keys.Load(); keys != nil {
			var results []int64
			filters = append(filters, table.Filter{Columns: []*vector.Column{filter.Column}, Evaluate: func(b *vector.Batch) []int64 {
				results = keys.TestMembership(results, b.Get(filter.Column))
				return results
			}})
		}
	}
	return filters
}

// getFirstRows returns a batch with the first rowCount rows of a batch of scan.
func (w *worker) getFirstRows(b *vector.Batch, scan *plan.Scan, rowCount int) *vector.Batch {
	var columns []*vector.Column
	for _, binding := range scan.Request.Bindings {
		columns = append(columns, binding.Column)
	}
	first := w.newBatch()
	first.Gather(b, columns, getRowIndexes(rowCount))
	return first
}

// explainedInput treats the malformed records that a reader finds as operators' invalid rows are.
type explainedInput struct {
	format.Input[struct{}]
	worker *worker
	chain  *chain
}

func (in explainedInput) NewReader(ctx context.Context, s *format.Section) (format.Reader[struct{}], error) {
	w, reject, fail := in.worker, s.Reject, s.Fail
	if name := in.chain.scan.Source.Schema.Format; name != "parquet" && name != "avro" && name != "seqfile" { // there the file is at fault, not one record
		s.Fail = func(at format.Position, reason error) error { return fail(at, w.program.explain(in.chain, reason)) }
	}
	s.Reject = func(at format.Position, record string, reason error) {
		w.saveRejectedRecord(record)
		reject(at, record, w.program.explain(in.chain, reason))
	}
	return in.Input.NewReader(ctx, s)
}

// rowInput reads the payloads that newRowSink wrote.
type rowInput struct{}

func (rowInput) Layout() (format.Layout, error) { return intermediate.Layout(), nil }

func (rowInput) NewReader(_ context.Context, s *format.Section) (format.Reader[string], error) {
	return &intermediate.Reader{Next: s.Next}, nil
}

// newUpstreamReader is newScanReader for the result of an earlier stage.
func (w *worker) newUpstreamReader(c *chain, next consumer) func() {
	rows := w.newRowBuilder(c.entry, next)
	return func() {
		for payloads := range task.Batches(w.Task, rowInput{}) {
			for _, payload := range payloads {
				rows.add(payload)
			}
		}
		if !w.Stopped() {
			rows.flush()
		}
	}
}

// A rowBuilder gathers the rows of Batch.AppendRow into batches.
type rowBuilder struct {
	batch   *vector.Batch
	columns []*vector.Column
	next    consumer
	// copies holds the rows given to addCopy, and byteCount measures all rows.
	copies    *vector.Vector
	byteCount int
}

// maxBatchBytes ends a batch of long rows early.
const maxBatchBytes = 1 << 20

func (w *worker) newRowBuilder(columns []*vector.Column, next consumer) *rowBuilder {
	r := &rowBuilder{batch: w.newBatch(), columns: columns, next: next, copies: vector.New(vector.Of(vector.Bytes))}
	r.reset()
	return r
}

func (r *rowBuilder) reset() {
	for _, column := range r.columns {
		r.batch.Reset(column)
	}
	r.batch.Len, r.byteCount = 0, 0
	r.copies.Reset()
}

// add takes a row that stays valid until the next flush.
func (r *rowBuilder) add(row string) {
	r.batch.ReadRow(row, r.columns)
	r.endRow(len(row))
}

// endRow completes a row of about byteCount bytes, whose values have been appended to the batch.
func (r *rowBuilder) endRow(byteCount int) {
	r.batch.Len++
	if r.byteCount += byteCount; r.batch.Len >= vector.BatchSize || r.byteCount >= maxBatchBytes {
		r.flush()
	}
}

// addCopy takes a row that is valid only during the call, such as a value of a shuffle.
func (r *rowBuilder) addCopy(row []byte) { r.add(r.copies.Keep(row)) }

func (r *rowBuilder) flush() {
	if r.batch.Len > 0 {
		r.next(r.batch)
		r.reset()
	}
}
