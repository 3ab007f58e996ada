package plan

import (
	"math"

	"github.com/riffle-mr/riffle/internal/vector"
)

// chooseJoinStrategies sets each join's Broadcast, while limit bytes last. Above a join that
// broadcasts and NeedsOrder, it adds the Sort that a shuffle would have made.
func (p *Plan) chooseJoinStrategies(limit int64) {
	availableBytes := float64(limit)
	walk(p.Root, func(node *Node) {
		join, ok := node.Operator.(*Join)
		if !ok {
			return
		}
		if join.Type == Lookup {
			join.Broadcast = RightSide
			return
		}
		sizes, isLeftLikelySmaller := estimateBroadcastSizes(node, join)
		if join.CountMode == CountAlways {
			sizes[LeftSide] = math.Inf(1)
		}
		side := RightSide
		if sizes[RightSide] > availableBytes || sizes[LeftSide] <= availableBytes && isLeftLikelySmaller {
			side = LeftSide
		}
		if limit == 0 || sizes[side] > availableBytes {
			return
		}
		join.Broadcast, availableBytes = side, availableBytes-sizes[side]
		if node.NeedsOrder {
			sort := &Sort{}
			for _, column := range join.LeftKeys {
				sort.Keys = append(sort.Keys, SortKey{Column: column})
			}
			if side == LeftSide {
				join.LeftIndex = p.Columns.New("left row index", vector.Of(vector.Int))
				sort.Order = []SortKey{{Column: join.LeftIndex}}
			}
			join.KeySort = sort
			joined := *node
			node.Operator, node.Input = sort, &joined
		}
	})
}

// estimateBroadcastSizes returns, by Side, the size of each side of node's join. It is infinite if
// that side cannot be broadcast, or is not worth it.
func estimateBroadcastSizes(node *Node, join *Join) (sizes [3]float64, isLeftLikelySmaller bool) {
	leftSize, rightSize, sizes := estimateSize(node.Input), estimateSize(join.Right), [...]float64{0, math.Inf(1), math.Inf(1)}
	likelyLeft, likelyRight := leftSize*guessSelectivity(node.Input), rightSize*guessSelectivity(join.Right)
	// If the result has to be sorted anyway, a broadcast saves only the sorting of one side.
	isWorthwhile := func(size, otherSize float64) bool { return !node.NeedsOrder || size <= max(otherSize/4, smallSide) }
	// Rows without a match can be found only on the side that is not broadcast.
	if (join.Type == Inner || join.Type == Right && !node.NeedsOrder) && isWorthwhile(likelyLeft, likelyRight) {
		sizes[LeftSide] = leftSize
	}
	if join.Type != Right && join.Type != Full && isWorthwhile(likelyRight, likelyLeft) {
		sizes[RightSide] = rightSize
	}
	return sizes, likelyLeft < likelyRight
}

const (
	// smallSide is the size up to which a broadcast costs next to nothing.
	smallSide = 4 << 20
	// rowOverhead is a row's share of a hash table, and valueOverhead a value's of a vector.
	rowOverhead, valueOverhead = 48, 16
	// explodeFactor is a guess at the items of a list.
	explodeFactor = 8
)

// estimateSize returns about how many bytes a hash table of node's rows would take. It assumes
// that filters and aggregates keep every row.
func estimateSize(node *Node) float64 {
	rowCount, valueSize := estimateRows(node)
	rowSize := float64(rowOverhead)
	for _, column := range node.Live {
		if rowSize += valueOverhead; column.Type.Kind >= vector.Text {
			rowSize += valueSize
		}
	}
	return rowCount * rowSize
}

// estimateRows returns about how many rows node yields, and the mean size of an input value.
func estimateRows(node *Node) (rowCount, valueSize float64) {
	if scan, ok := node.Operator.(*Scan); ok {
		var dataSize float64
		for _, file := range scan.Source.Schema.Files {
			if !scan.SkippedPaths[file.Path] {
				rowCount, dataSize = rowCount+float64(file.RowCount), dataSize+float64(file.DataSize)
			}
		}
		return max(rowCount, min(dataSize, 1)), dataSize / max(rowCount, 1) / float64(max(len(scan.Source.Schema.Fields), 1))
	}
	rowCount, valueSize = estimateRows(node.Input)
	switch op := node.Operator.(type) {
	case *Explode:
		rowCount *= explodeFactor
	case *Join:
		if !op.Type.IsFilter() {
			rightCount, rightSize := estimateRows(op.Right)
			rowCount, valueSize = max(rowCount, rightCount), max(valueSize, rightSize)
		}
	case *Aggregate:
		if len(op.Keys) == 0 {
			rowCount = 1
		}
	case *Sort:
		if len(op.Keys) == 0 && op.Limit > 0 {
			rowCount = min(rowCount, float64(op.Limit))
		}
	}
	return rowCount, valueSize
}

// guessSelectivity returns the likely share of estimateRows that node yields. It chooses only
// between sides that both fit, so a wrong guess costs time but not memory.
func guessSelectivity(node *Node) float64 {
	const equalityShare, rangeShare, groupShare = 0.1, 0.4, 0.1
	if node.Input == nil {
		return 1
	}
	share := guessSelectivity(node.Input)
	switch op := node.Operator.(type) {
	case *Filter:
		for _, condition := range splitConjuncts(op.Condition) {
			if condition.Op == "==" || condition.Op == "in" {
				share *= equalityShare
			} else if op.Reason == nil && condition.Op != "!=" {
				share *= rangeShare
			}
		}
	case *Aggregate:
		share *= groupShare
	case *Join:
		if op.Type == Inner || op.Type == Semi {
			share *= guessSelectivity(op.Right)
		}
	}
	return share
}
