package exec

import (
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/table"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

// A sortExchange shuffles whole rows.
type sortExchange struct {
	routing
	node *plan.Sort
	live []*vector.Column
}

func newSort(node *plan.Sort, live []*vector.Column) *sortExchange {
	return &sortExchange{routing{node.Keys, node.Order, node.Partitioning}, node, live}
}

func (s *sortExchange) String() string {
	if s.node.Limit > 0 {
		return s.node.String() + ", with a top N in each worker"
	}
	return s.node.String()
}

// A streamingWriter is an exchangeWriter that holds no rows.
type streamingWriter func(input int, b *vector.Batch)

func (write streamingWriter) write(input int, b *vector.Batch) { write(input, b) }
func (streamingWriter) endWork()                               {}
func (streamingWriter) flush()                                 {}

func (s *sortExchange) newWriter(w *worker) exchangeWriter {
	router, top := s.newRouter(w, task.CollectorConfig{}), newTopFilter(w, s.node)
	var value []byte
	return streamingWriter(func(_ int, b *vector.Batch) {
		router.setBatch(b)
		for _, row := range top.selectCandidates(b) {
			value = b.AppendRow(value[:0], s.live, int(row))
			router.add(int(row), value)
		}
	})
}

func (s *sortExchange) newReader(w *worker, groups *task.Groups, next consumer) func() error {
	rows := w.newRowBuilder(s.live, next)
	return func() error {
		for groups.Next() {
			for count := 0; s.node.Limit == 0 || count < s.node.Limit; count++ {
				value, ok := groups.NextValue()
				if !ok {
					break
				}
				rows.addCopy(value)
			}
		}
		rows.flush()
		return nil
	}
}

// A renderedSort is the last node of a plan, with no limit. Its values are output records.
type renderedSort struct {
	*sortExchange
	sink table.Sink
}

func newRenderedSort(node *plan.Sort, sink table.Sink) exchange {
	return renderedSort{newSort(node, nil), sink}
}

func (s renderedSort) String() string { return s.node.String() + ", as output records" }

func (s renderedSort) newWriter(w *worker) exchangeWriter {
	router, render := s.newRouter(w, task.CollectorConfig{Rendered: true}), newRenderer(s.sink.NewRenderer)
	var encoder keyEncoder
	var rows []uint32
	return streamingWriter(func(_ int, b *vector.Batch) {
		records, ends := render(b)
		router.setBatch(b)
		rows = fillIndexes(rows, 0, b.Len)
		isEncoded := encoder.encodeKeys(router, b, rows)
		start := 0
		for row, end := range ends {
			if end > start && isEncoded { // an invalid row has an empty record
				router.row = row
				router.collector.Add(encoder.getKey(row), view.String(records[start:end]))
			} else if end > start {
				router.add(row, records[start:end])
			}
			start = end
		}
		w.takeFailures(b)
	})
}

func (renderedSort) newReader(_ *worker, groups *task.Groups, _ consumer) func() error {
	return groups.NewCopier()
}
