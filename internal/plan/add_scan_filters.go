package plan

import (
	"slices"
	"sync/atomic"

	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/grouptable"
	"github.com/riffle-mr/riffle/internal/vector"
)

// A KeyFilter passes the key set of an inner or semi join's build side to the scan of its probe side.
type KeyFilter struct {
	// Column is the key of the probe side.
	Column *vector.Column
	// Keys is set at run time, while the join has a table that is indexed by a bitmap.
	Keys atomic.Pointer[grouptable.Bitmap]
}

// addScanFilters copies conditions and join keys to the scans below them, so that a reader can
// drop rows before it decodes their other columns. The original operators remain.
func (p *Plan) addScanFilters() {
	walk(p.Root, func(node *Node) {
		switch op := node.Operator.(type) {
		case *Filter:
			if scan := findFilterableScan(node); scan != nil {
				for _, condition := range splitConjuncts(op.Condition) {
					scan.addFilter(condition)
				}
			}
		case *Join:
			if scan := findFilterableScan(node); scan != nil && op.hasKeyFilter() {
				op.KeyFilter = &KeyFilter{Column: op.LeftKeys[0]}
				if op.Broadcast == LeftSide {
					op.KeyFilter.Column = op.RightKeys[0]
				}
				scan.KeyFilters = append(scan.KeyFilters, op.KeyFilter)
			}
		}
	})
}

func (j *Join) hasKeyFilter() bool {
	return (j.Type == Inner || j.Type == Semi) && len(j.LeftKeys) == 1
}

// findFilterableScan returns the scan whose rows reach node in the same task. It returns nil if
// an operator between them, or node's own, can fail or counts rows: dropping a row must not hide
// an error or change a counter.
func findFilterableScan(node *Node) *Scan {
	switch op := node.Operator.(type) {
	case *Scan:
		if op.RowLimit == 0 {
			return op
		}
	case *Compute:
		if !op.Expr.CanFail() {
			return findFilterableScan(node.Input)
		}
	case *Filter:
		if op.Reason == nil && !op.Condition.CanFail() {
			return findFilterableScan(node.Input)
		}
	case *Join:
		if op.CountMode == CountAlways {
			return nil
		}
		switch op.Broadcast {
		case LeftSide:
			return findFilterableScan(op.Right)
		case RightSide:
			return findFilterableScan(node.Input)
		}
	}
	return nil
}

// A ScanFilter is the conditions that read the same columns.
type ScanFilter struct {
	Columns    []*vector.Column
	Conditions []*expr.Expr
}

// addFilter ignores a condition that computes text, since a reader does not bound its size.
func (s *Scan) addFilter(condition *expr.Expr) {
	computesText := false
	condition.Walk(func(e *expr.Expr) { computesText = computesText || e.Op != "" && e.Type.Kind >= vector.Text })
	columns := slices.Compact(slices.SortedFunc(slices.Values(getColumns(condition)), func(a, b *vector.Column) int { return a.ID - b.ID }))
	if computesText || len(columns) == 0 {
		return
	}
	index := slices.IndexFunc(s.Filters, func(filter ScanFilter) bool { return slices.Equal(filter.Columns, columns) })
	if index < 0 {
		index, s.Filters = len(s.Filters), append(s.Filters, ScanFilter{Columns: columns})
	}
	s.Filters[index].Conditions = append(s.Filters[index].Conditions, condition)
}
