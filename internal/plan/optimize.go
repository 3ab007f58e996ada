package plan

// Options are what Optimize needs to know of the run.
type Options struct {
	// BroadcastLimit is the most memory that the broadcast sides of joins may take together.
	// With 0, every join shuffles.
	BroadcastLimit int64
}

// Optimize rewrites the plan in place. Its output stays the same.
func (p *Plan) Optimize(options Options) {
	p.pruneColumns() // so that unused declarations share nothing, and sizes count only what is read
	p.countSmallJoins()
	p.pushFiltersBelowJoins()
	p.pushDownFilters()
	p.shareSubexpressions()
	p.pruneColumns()
	p.markOrder()
	chooseCountedJoins(p.Root, false)
	p.chooseJoinStrategies(options.BroadcastLimit)
	p.deferSort()
	p.pruneColumns()
	p.markOrder()
	p.addScanFilters()
}

// walk calls visit with each node at or below node, inputs first.
func walk(node *Node, visit func(*Node)) {
	if node == nil {
		return
	}
	walk(node.Input, visit)
	if join, ok := node.Operator.(*Join); ok {
		walk(join.Right, visit)
	}
	visit(node)
}
