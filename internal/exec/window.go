package exec

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/riffle-mr/riffle/internal/accumulator"
	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/vector"
)

// A windowExchange sorts rows, and adds their row numbers and the results of lead. The other
// functions depend only on earlier rows, so they are an operator; see newWindowOperator.
//
// A shuffled value has a length of 4 bytes and the argument for each lead, and then the row.
type windowExchange struct {
	routing
	node    *plan.Window
	columns []*vector.Column // of a shuffled row
	leads   []plan.WindowCall
	// lookahead is the largest offset of leads.
	lookahead int
}

func (l *lowering) lowerWindow(node *plan.Node, window *plan.Window) *program {
	e := &windowExchange{routing: routing{window.Keys, window.Order, window.Partitioning}, node: window}
	var calls []plan.WindowCall
	for _, call := range window.Calls {
		if call.Function.Name == "lead" {
			e.leads, e.lookahead = append(e.leads, call), max(e.lookahead, call.Function.RowCount)
		} else {
			calls = append(calls, call)
		}
	}
	for _, column := range node.Input.Live {
		if slices.Contains(node.Live, column) || slices.ContainsFunc(calls, func(call plan.WindowCall) bool { return slices.Contains(call.Args, column) }) {
			e.columns = append(e.columns, column)
		}
	}
	p := l.newShuffle(e, e.columns, l.lowerToChain(node.Input))
	p.results.operators = []operator{newWindowOperator(window.RowNumber, calls, node.Live)}
	return p
}

func (e *windowExchange) String() string { return e.node.String() }

func (e *windowExchange) newWriter(w *worker) exchangeWriter {
	sort := e.node.Sort
	if sort.Limit > 0 {
		sort.Limit += min(e.lookahead, math.MaxInt-sort.Limit)
	}
	router, top := e.newRouter(w, task.CollectorConfig{}), newTopFilter(w, &sort)
	var value []byte
	return streamingWriter(func(_ int, b *vector.Batch) {
		router.setBatch(b)
		for _, row := range top.selectCandidates(b) {
			value = value[:0]
			for _, lead := range e.leads {
				start := len(value)
				value = b.Get(lead.Args[0]).AppendValue(append(value, 0, 0, 0, 0), int(row))
				binary.LittleEndian.PutUint32(value[start:], uint32(len(value)-start-4))
			}
			value = b.AppendRow(value, e.columns, int(row))
			router.add(int(row), value)
		}
	})
}

// cutLeadArgument splits a shuffled value after its first argument of lead.
func cutLeadArgument(value []byte) (argument, rest []byte) {
	end := 4 + binary.LittleEndian.Uint32(value)
	return value[4:end], value[end:]
}

func (e *windowExchange) newReader(w *worker, groups *task.Groups, next consumer) func() error {
	entry := append(slices.Clone(e.columns), e.node.RowNumber)
	for _, lead := range e.leads {
		entry = append(entry, lead.Result)
	}
	rows, reserve := w.newRowBuilder(entry, next), w.newWindowReservation()
	// pending holds the current row and up to lookahead rows after it.
	var pending accumulator.ByteQueue
	addRow := func(value []byte, rowNumber int) {
		size := len(value)
		for i, lead := range e.leads {
			_, value = cutLeadArgument(value)
			results := rows.batch.Get(lead.Result)
			if lead.Function.RowCount >= pending.Len {
				results.AppendNull()
				continue
			}
			argument, rest := cutLeadArgument(pending.Get(lead.Function.RowCount))
			for range i {
				argument, rest = cutLeadArgument(rest)
			}
			results.ReadValue(rows.copies.Keep(argument))
			size += len(argument)
		}
		rows.batch.ReadRow(rows.copies.Keep(value), e.columns)
		rows.batch.Get(e.node.RowNumber).AppendInt(int64(rowNumber))
		rows.endRow(size)
	}
	return func() error {
		for groups.Next() {
			pending.Len = 0
			for rowNumber, hasMore := 1, true; e.node.Limit == 0 || rowNumber <= e.node.Limit; rowNumber++ {
				var value []byte
				if e.leads == nil {
					if value, hasMore = groups.NextValue(); !hasMore {
						break
					}
					addRow(value, rowNumber)
					continue
				}
				for hasMore && pending.Len <= e.lookahead {
					if value, hasMore = groups.NextValue(); hasMore {
						pending.PushBack(value)
						reserve(pending.GetSize())
					}
				}
				if pending.Len == 0 {
					break
				}
				addRow(pending.Get(0), rowNumber)
				pending.PopFront()
			}
		}
		rows.flush()
		return nil
	}
}

// newWindowOperator returns the operator that evaluates calls over rows in their sorted order.
func newWindowOperator(rowNumber *vector.Column, calls []plan.WindowCall, live []*vector.Column) operator {
	return func(w *worker, next consumer) consumer {
		states, reserve := make([]accumulator.WindowState, len(calls)), w.newWindowReservation()
		for i, call := range calls {
			states[i] = call.Function.NewState()
		}
		var args []*vector.Vector
		return func(b *vector.Batch) {
			size := 0
			for i, call := range calls {
				args = args[:0]
				for _, column := range call.Args {
					args = append(args, b.Get(column))
				}
				states[i].Evaluate(b, b.Get(rowNumber).Ints[:b.Len], args, b.Reset(call.Result))
				size += states[i].GetSize()
			}
			reserve(size)
			next(w.dropFailed(b, live))
		}
	}
}

// newWindowReservation returns the function that reserves size bytes in all for buffered rows.
func (w *worker) newWindowReservation() func(size int) {
	var reservation memory.Reservation
	w.OnClose(reservation.Release)
	reservedSize := 256 << 10 // which the budget's allowance for small objects covers
	return func(size int) {
		if size <= reservedSize {
			return
		}
		reservedSize = size + size/8
		if err := w.Account.Resize(&reservation, int64(reservedSize)); err != nil {
			w.FailWithoutRecord(fmt.Errorf("the rows within a window's offset or frame: %w", err))
		}
	}
}
