package plan

// deferSort moves a last Sort above the operators that take rows one by one, with which it
// commutes. Rows are then filtered and rendered before they are shuffled.
func (p *Plan) deferSort() {
	for parent := p.Root; parent.Input != nil && isRowwise(parent.Operator); parent = parent.Input {
		node := parent.Input
		if sort, ok := node.Operator.(*Sort); ok && sort.Limit == 0 {
			parent.Input, node.Input, p.Root = node.Input, p.Root, node
			return
		}
	}
}

func isRowwise(operator Operator) bool {
	switch op := operator.(type) {
	case *Compute, *Filter, *Explode, *Count:
		return true
	case *Transform:
		return len(op.Writes) > 0
	case *Join:
		return op.Type == Lookup
	}
	return false
}
