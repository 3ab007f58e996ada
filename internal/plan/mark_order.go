package plan

import "slices"

// markOrder sets each node's NeedsOrder.
func (p *Plan) markOrder() { markOrder(p.Root, true) }

func markOrder(node *Node, needsOrder bool) {
	for ; node != nil; node = node.Input {
		node.NeedsOrder = needsOrder
		switch op := node.Operator.(type) {
		case *Aggregate:
			needsOrder = slices.ContainsFunc(op.Calls, func(call Call) bool { return call.Function.DependsOnOrder })
		case *Sort:
			needsOrder = needsOrder || op.Limit > 0 // the order of the input breaks ties
		case *Window:
			needsOrder = true
		case *Transform:
			needsOrder = needsOrder || len(op.Writes) == 0 // it only watches rows, as a preview does
		case *Join:
			markOrder(op.Right, needsOrder)
		}
	}
}
