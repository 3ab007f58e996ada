package plan

import (
	"fmt"
	"strings"

	"github.com/riffle-mr/riffle/internal/accumulator"
	"github.com/riffle-mr/riffle/internal/vector"
)

// Window is a Sort that adds columns computed from the rows of each group. They are computed
// before Limit applies.
type Window struct {
	Sort
	// RowNumber is an Int that counts the rows of each group from 1.
	RowNumber *vector.Column
	Calls     []WindowCall
}

// WindowCall is one window function. Args hold the values of Function.Args.
type WindowCall struct {
	Function *accumulator.WindowFunction
	Args     []*vector.Column
	Result   *vector.Column
}

func (w *Window) getReads() []*vector.Column {
	columns := w.Sort.getReads()
	for _, call := range w.Calls {
		columns = append(columns, call.Args...)
	}
	return columns
}

func (w *Window) getWrites() []*vector.Column {
	columns := []*vector.Column{w.RowNumber}
	for _, call := range w.Calls {
		columns = append(columns, call.Result)
	}
	return columns
}

func (w *Window) String() string {
	calls := []string{w.RowNumber.Name + " = rowNumber()"}
	for _, call := range w.Calls {
		args := joinNames(call.Args)
		if call.Function.RowCount > 0 {
			args += fmt.Sprint(", ", call.Function.RowCount)
		}
		calls = append(calls, fmt.Sprintf("%s = %s(%s)", call.Result.Name, call.Function.Name, args))
	}
	return "window [" + strings.Join(calls, ", ") + "]" + strings.TrimPrefix(w.Sort.String(), "sort")
}

// FindFinalWindow returns the node of the Window that only row-wise operators follow, or nil.
func (p *Plan) FindFinalWindow() *Node {
	node := p.Root
	for isRowwise(node.Operator) {
		node = node.Input
	}
	if _, ok := node.Operator.(*Window); ok {
		return node
	}
	return nil
}

// SetLiveColumns prunes an optimized plan again, for a sink that reads only columns.
func (p *Plan) SetLiveColumns(columns []*vector.Column) { prune(p.Root, columnSet{}.add(columns...)) }
