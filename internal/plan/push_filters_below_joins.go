package plan

import (
	"slices"

	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/vector"
)

// pushFiltersBelowJoins moves each condition that reads one side of a join to that side. It
// moves no condition that can fail, nor past one, so the same records are invalid as before.
func (p *Plan) pushFiltersBelowJoins() {
	walk(p.Root, func(node *Node) {
		filter, ok := node.Operator.(*Filter)
		if !ok || filter.Reason != nil {
			return
		}
		conditions, isBlocked := splitConjuncts(filter.Condition), false
		var kept []*expr.Expr
		for _, condition := range conditions {
			if isBlocked = isBlocked || condition.CanFail(); !isBlocked {
				if side := findLowestSide(node.Input, getColumns(condition)); side != nil {
					*side = &Node{Operator: &Filter{Condition: condition}, Input: *side}
					continue
				}
			}
			kept = append(kept, condition)
		}
		// Fallible conditions stay as they were written, since `and` decides which rows reach them.
		if len(kept) == len(conditions) || isBlocked {
			return
		}
		input := node.Input
		for _, condition := range kept {
			input = &Node{Operator: &Filter{Condition: condition}, Input: input}
		}
		*node = *input
	})
}

// findLowestSide returns the lowest input of a join, at or below node, on which a filter of
// columns may run instead of on node's rows, or nil. The joins above that input stop counting.
func findLowestSide(node *Node, columns []*vector.Column) (side **Node) {
	switch op := node.Operator.(type) {
	case *Compute:
		if !op.Expr.CanFail() && !slices.Contains(columns, op.Column) {
			return findLowestSide(node.Input, columns)
		}
	case *Filter:
		if op.Reason == nil && !op.Condition.CanFail() {
			return findLowestSide(node.Input, columns)
		}
	case *Join:
		if op.CountMode == CountAlways {
			return nil
		} else if op.Type != Right && op.Type != Full && hasColumns(node.Input, columns) {
			side = &node.Input
		} else if (op.Type == Inner || op.Type == Right) && hasColumns(op.Right, columns) {
			side = &op.Right
		} else {
			return nil
		}
		op.CountMode = CountNever
		if lower := findLowestSide(*side, columns); lower != nil {
			return lower
		}
	}
	return side
}

// hasColumns reports whether node or its inputs write all of columns.
func hasColumns(node *Node, columns []*vector.Column) bool {
	var written []*vector.Column
	walk(node, func(node *Node) { written = append(written, node.Operator.getWrites()...) })
	return !slices.ContainsFunc(columns, func(column *vector.Column) bool { return !slices.Contains(written, column) })
}
