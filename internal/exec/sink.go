package exec

import (
	"github.com/riffle-mr/riffle/internal/intermediate"
	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/table"
	"github.com/riffle-mr/riffle/internal/vector"
)

// newRowSink returns the sink that writes columns for a later stage.
func newRowSink(columns []*vector.Column) func(w *worker) consumer {
	return func(w *worker) consumer {
		out := w.GetOutput(w.Stage.Output)
		var payload []byte
		return func(b *vector.Batch) {
			for row := range b.Len {
				payload = b.AppendRow(payload[:0], columns, row)
				out.Commit(intermediate.AppendRecord(out.Data, payload), 1)
			}
		}
	}
}

// newFileSink returns the sink that writes the job's output.
func newFileSink(sink table.Sink) func(w *worker) consumer {
	return func(w *worker) consumer {
		out, render := w.GetOutput(w.Stage.Output), newRenderer(sink.NewRenderer)
		return func(b *vector.Batch) {
			records, _ := render(b)
			recordCount := b.Len
			for i, failure := range b.Failures {
				if i == 0 || failure.Row != b.Failures[i-1].Row {
					recordCount--
				}
			}
			w.takeFailures(b)
			out.Write(records, recordCount)
		}
	}
}

// newSinkCheck returns the operator that finds, in a dry run, the rows that sink cannot write.
func newSinkCheck(sink table.Sink) operator {
	return func(w *worker, next consumer) consumer {
		render := newRenderer(sink.NewRenderer)
		return func(b *vector.Batch) {
			if w.isDryRun {
				render(b)
				w.takeFailures(b)
			}
			next(b)
		}
	}
}

// newRenderer returns a table.Renderer with its own buffers, which are valid until its next call.
// It keeps none that long rows have grown.
func newRenderer(newSinkRenderer func() table.Renderer) func(b *vector.Batch) (records []byte, ends []int) {
	render := newSinkRenderer()
	var buffer []byte
	var ends []int
	return func(b *vector.Batch) (records []byte, _ []int) {
		records, ends = render(buffer[:0], ends[:0], b)
		if buffer = records; hasLongRows(len(records), b.Len) {
			render, buffer = newSinkRenderer(), nil
			memory.CollectBeforeAlloc(2 * len(records)) // the cells are garbage, and the caller copies the records
		}
		return records, ends
	}
}
