package plan

import "math"

// CountMode says whether a join counts its unmatched rows. The count is that of the job as it is
// written, so a join that counts must see every row of both sides: no filter moves below it, no scan
// drops rows for it or for a later operator, and its left side is not broadcast.
type CountMode uint8

// The modes. Optimize replaces CountIfCheap with one of the others. That choice does not depend on
// Options, so it is the same for every strategy.
const (
	CountIfCheap CountMode = iota
	CountAlways
	CountNever
)

// countSmallJoins makes the joins count whose inputs are too small for any rule to save time.
func (p *Plan) countSmallJoins() {
	walk(p.Root, func(node *Node) {
		if join, ok := node.Operator.(*Join); ok && join.CountMode == CountIfCheap && estimateInputSize(node) <= smallSide {
			join.CountMode = CountAlways
		}
	})
}

// estimateInputSize returns the sum of estimateSize over the scans at or below node.
func estimateInputSize(node *Node) (size float64) {
	walk(node, func(node *Node) {
		if node.Input == nil {
			size += estimateSize(node)
		}
	})
	return size
}

// chooseCountedJoins makes the remaining joins count, unless they would lose a key filter or the
// broadcast of a smaller left side. isBelowKeyFilter says that a later join may filter node's scans.
func chooseCountedJoins(node *Node, isBelowKeyFilter bool) {
	for ; node != nil; node = node.Input {
		switch op := node.Operator.(type) {
		case *Sort, *Aggregate:
			isBelowKeyFilter = false
		case *Join:
			isBelowKeyFilter = isBelowKeyFilter || op.hasKeyFilter()
			if op.CountMode == CountIfCheap {
				op.CountMode = CountAlways
				if isBelowKeyFilter && hasFilteringReader(node.Input) || mayBroadcastLeft(node, op) {
					op.CountMode = CountNever
				}
			}
			chooseCountedJoins(op.Right, isBelowKeyFilter)
		}
	}
}

// hasFilteringReader reports whether a scan at or below node applies its Filters and KeyFilters.
func hasFilteringReader(node *Node) (isFound bool) {
	walk(node, func(node *Node) {
		scan, ok := node.Operator.(*Scan)
		isFound = isFound || ok && scan.Source.Schema.Format == "parquet"
	})
	return isFound
}

// mayBroadcastLeft reports whether chooseJoinStrategies picks the left side for some limit.
func mayBroadcastLeft(node *Node, join *Join) bool {
	sizes, isLeftLikelySmaller := estimateBroadcastSizes(node, join)
	return sizes[LeftSide] < sizes[RightSide] || isLeftLikelySmaller && !math.IsInf(sizes[LeftSide], 1)
}
