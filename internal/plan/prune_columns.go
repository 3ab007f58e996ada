package plan

import (
	"maps"
	"slices"

	"github.com/riffle-mr/riffle/internal/table"
	"github.com/riffle-mr/riffle/internal/vector"
)

type columnSet map[*vector.Column]bool

func (s columnSet) add(columns ...*vector.Column) columnSet {
	for _, column := range columns {
		if column != nil {
			s[column] = true
		}
	}
	return s
}

// pruneColumns sets each node's Live, and drops the bindings and computed columns that
// nothing needs.
func (p *Plan) pruneColumns() {
	prune(p.Root, columnSet{}.add(p.Sink.Fields...).add(p.Sink.OtherMembers...).add(p.Sink.Record))
}

// prune takes the columns that are needed of node's rows, and may change that set.
func prune(node *Node, needed columnSet) {
	for ; node != nil; node = node.Input {
		for {
			compute, ok := node.Operator.(*Compute)
			if !ok || needed[compute.Column] || !compute.IsOptional && compute.Expr.CanFail() {
				break
			}
			*node = *node.Input
		}
		node.Live = slices.SortedFunc(maps.Keys(needed), func(a, b *vector.Column) int { return a.ID - b.ID })
		if scan, ok := node.Operator.(*Scan); ok {
			scan.Request.Bindings = slices.DeleteFunc(scan.Request.Bindings, func(b table.Binding) bool { return !needed[b.Column] && !b.HasCheck() })
		}
		for _, column := range node.Operator.getWrites() {
			delete(needed, column)
		}
		if _, ok := node.Operator.(*Aggregate); ok {
			clear(needed)
		}
		needed.add(node.Operator.getReads()...)
		if join, ok := node.Operator.(*Join); ok {
			right := columnSet{}
			walk(join.Right, func(node *Node) {
				for _, column := range node.Operator.getWrites() {
					if needed[column] {
						right.add(column)
						delete(needed, column)
					}
				}
			})
			prune(join.Right, right)
		}
	}
}
