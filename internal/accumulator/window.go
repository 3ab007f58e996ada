package accumulator

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

// WindowNames lists the window functions.
var WindowNames = []string{"rowNumber", "rank", "denseRank", "lag", "lead", "count", "sum", "mean", "stddev", "min", "max", "first", "last"}

// MaxWindowRows is the largest offset of lag and lead, and the largest frame.
const MaxWindowRows = 1_000_000

// A WindowFunction computes a value for each row from the rows of its key. The Args of rank and
// denseRank are the columns of the order, which the caller sets.
type WindowFunction struct {
	Function
	// RowCount is the offset of lag and lead, or the size of an aggregate's frame. It is 0 for
	// a frame that starts at the key's first row.
	RowCount int
}

// BindWindow returns the window function name(args...), for one of WindowNames. The default
// value of lag and lead is left to the caller.
func BindWindow(compiler *expr.Compiler, name string, args []*expr.Expr) (*WindowFunction, error) {
	f := &WindowFunction{Function: Function{Name: name, Type: vector.Of(vector.Int)}}
	var err error
	switch name {
	case "rowNumber", "rank", "denseRank":
		if len(args) > 0 {
			err = fmt.Errorf("%s() takes no arguments, got %d; it follows the stage's order", name, len(args))
		}
	case "lag", "lead":
		if len(args) < 1 || len(args) > 3 {
			return nil, fmt.Errorf("%s is written like %[1]s(amount), %[1]s(amount, 2) or, with a default, %[1]s(amount, 2, 0)", name)
		}
		if f.Args, f.Type, f.RowCount = args[:1], args[0].Type, 1; args[0].Column != nil {
			f.OrderedKind = args[0].Column.OrderedKind
		}
		if len(args) > 1 {
			f.RowCount, err = parseRowCount(args[1], "offset of "+name)
		}
	default:
		if len(args) > 2 || len(args) == 0 && name != "count" {
			return nil, fmt.Errorf("in a window, %s is written like %[1]s(amount) or, for the last 7 rows, %[1]s(amount, 7)", name)
		}
		var aggregate *Function
		if aggregate, err = Bind(compiler, name, args[:min(len(args), 1)]); err != nil {
			return nil, err
		}
		if f.Function = *aggregate; len(args) == 2 {
			f.RowCount, err = parseRowCount(args[1], "frame size of "+name)
		}
	}
	return f, err
}

func parseRowCount(arg *expr.Expr, parameter string) (int, error) {
	if n := arg.Constant; n != nil && n.Type.Kind == vector.Int && n.Ints[0] >= 1 && n.Ints[0] <= MaxWindowRows {
		return int(n.Ints[0]), nil
	}
	return 0, fmt.Errorf("the %s must be a constant integer from 1 to %d, got %v", parameter, MaxWindowRows, arg)
}

// A WindowState evaluates a function for one worker, over consecutive batches of sorted rows.
type WindowState interface {
	// Evaluate fills out, which is empty, and may call b.Fail. rowNumbers is 1 at the first row
	// of each key.
	Evaluate(b *vector.Batch, rowNumbers []int64, args []*vector.Vector, out *vector.Vector)
	// GetSize estimates the bytes that the state retains.
	GetSize() int
}

// NewState returns a state of f, which is neither rowNumber nor lead. Those two come from the
// reader of the sorted rows.
func (f *WindowFunction) NewState() WindowState {
	switch f.Name {
	case "rank", "denseRank":
		return &rankState{isDense: f.Name == "denseRank"}
	case "lag":
		return &lagState{offset: int64(f.RowCount)}
	case "min", "max", "first", "last":
		return &extremumState{function: f}
	}
	return newMomentsState(f)
}

type rankState struct {
	isDense          bool
	rank             int64
	key, previousKey []byte
}

func (s *rankState) Evaluate(b *vector.Batch, rowNumbers []int64, args []*vector.Vector, out *vector.Vector) {
	ranks := out.Resize(b.Len).Ints
	for row, number := range rowNumbers {
		s.key, s.previousKey = s.previousKey[:0], s.key
		for _, arg := range args {
			s.key = arg.AppendKey(s.key, row)
		}
		switch {
		case number == 1:
			s.rank = 1
		case bytes.Equal(s.key, s.previousKey):
		case s.isDense:
			s.rank++
		default:
			s.rank = number
		}
		ranks[row] = s.rank
	}
}

func (s *rankState) GetSize() int { return cap(s.key) + cap(s.previousKey) }

// A ByteQueue is a double-ended queue of byte strings, in a ring that reuses their memory. The zero
// value is empty.
type ByteQueue struct {
	Len int

	items     [][]byte // whose length is a power of two
	head      int
	byteCount int
}

// Get returns the item at an index from the front. It is valid until the next PushBack.
func (q *ByteQueue) Get(index int) []byte { return q.items[(q.head+index)&(len(q.items)-1)] }

// PushBack adds a copy of item.
func (q *ByteQueue) PushBack(item []byte) {
	if q.Len == len(q.items) {
		q.items, q.head = slices.Concat(q.items[q.head:], q.items[:q.head], make([][]byte, max(q.Len, 1))), 0
	}
	slot := &q.items[(q.head+q.Len)&(len(q.items)-1)]
	if q.byteCount -= cap(*slot); cap(*slot) > 4*len(item)+64 { // a long item must not pin memory in every slot
		*slot = nil
	}
	*slot = append((*slot)[:0], item...)
	q.byteCount += cap(*slot)
	q.Len++
}

// PopFront removes the first item.
func (q *ByteQueue) PopFront() { q.head, q.Len = (q.head+1)&(len(q.items)-1), q.Len-1 }

// GetSize returns the bytes that q retains.
func (q *ByteQueue) GetSize() int { return q.byteCount + len(q.items)*int(view.SizeOf[[]byte]()) }

type lagState struct {
	ByteQueue // of the previous rows' values
	offset    int64
	scratch   []byte
}

func (s *lagState) Evaluate(_ *vector.Batch, rowNumbers []int64, args []*vector.Vector, out *vector.Vector) {
	for row, number := range rowNumbers {
		if number == 1 {
			s.Len = 0
		}
		if number <= s.offset {
			out.AppendNull()
		} else {
			out.ReadValue(out.Keep(s.Get(0)))
			s.PopFront()
		}
		s.scratch = args[0].AppendValue(s.scratch[:0], row)
		s.PushBack(s.scratch)
	}
}
