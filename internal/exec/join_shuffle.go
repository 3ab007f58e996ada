package exec

import (
	"slices"

	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/vector"
)

// The first byte of a shuffled value. The first two are the indexes of the inputs.
const (
	rightRow = iota
	leftRow
	unmatchableRightRow // its key has an empty part
)

// A shuffleJoin sorts both sides by key, the right side's rows first.
type shuffleJoin struct {
	routing
	node  *plan.Join
	sides [2]joinSide
}

func newShuffleJoin(node *plan.Join, left, right joinSide) *shuffleJoin {
	j := &shuffleJoin{node: node, sides: [2]joinSide{rightRow: right, leftRow: left}}
	for _, column := range left.keys {
		j.keys = append(j.keys, plan.SortKey{Column: column})
	}
	return j
}

func (j *shuffleJoin) String() string { return j.node.String() }

// A joinRouter routes the rows of either side by the left side's key columns.
type joinRouter struct {
	*router
	keyView *keyView
}

func (j *shuffleJoin) newJoinRouter(w *worker) joinRouter {
	router := j.newRouter(w, task.CollectorConfig{})
	router.setBatch(w.newBatch())
	return joinRouter{router, newKeyView(j.node.LeftKeys)}
}

// setKeys starts on a batch whose key is in columns, and returns their vectors.
func (r joinRouter) setKeys(b *vector.Batch, columns []*vector.Column) []*vector.Vector {
	keys := r.keyView.get(b, columns)
	for i, key := range r.keys {
		r.batch.Vectors[key.Column.ID] = keys[i]
	}
	return keys
}

func (j *shuffleJoin) newWriter(w *worker) exchangeWriter {
	router := j.newJoinRouter(w)
	var value []byte
	return streamingWriter(func(input int, b *vector.Batch) {
		side := &j.sides[input]
		keys := router.setKeys(b, side.keys)
		droppedCount := 0
		for row := range b.Len {
			if value = append(value[:0], byte(input)); hasEmptyKey(keys, row) {
				if !side.isOuter {
					droppedCount++
					continue
				}
				if input == rightRow {
					value[0] = unmatchableRightRow
				}
			}
			value = b.AppendRow(value, side.columns, row)
			router.add(row, value)
		}
		if input == leftRow {
			w.countUnmatched(j.node, j.node.LeftCounter, droppedCount)
		}
	})
}

func (j *shuffleJoin) newReader(w *worker, groups *task.Groups, next consumer) func() error {
	left, right := &j.sides[leftRow], &j.sides[rightRow]
	columns := slices.Concat(left.columns, right.columns)
	// A null is one zero byte.
	noLeft, noRight := make([]byte, len(left.columns)), make([]byte, len(right.columns))
	var matchedValues [2][]byte // for Matched, by whether there is a left side
	if j.node.Matched != nil {
		truths := vector.New(j.node.Matched.Type)
		for i := range matchedValues {
			truths.AppendInt(int64(i))
			matchedValues[i] = truths.AppendValue(nil, i)
		}
		columns = append(columns, j.node.Matched)
	}
	rows, held := w.newRowBuilder(columns, next), w.newRowSpool()
	var leftValue, joined []byte
	var leftCount, rightCount, unmatchedLeftCount, unmatchedRightCount int
	isFilter := j.node.Type.IsFilter()
	emit := func(rightValue []byte) {
		joined = append(append(append(joined[:0], leftValue...), rightValue...), matchedValues[min(leftCount, 1)]...)
		rows.addCopy(joined)
	}
	return func() (err error) {
		for err == nil && groups.Next() {
			held.reset()
			leftValue, leftCount, rightCount = noLeft, 0, 0
			for value, ok := groups.NextValue(); ok && err == nil; value, ok = groups.NextValue() {
				switch value[0] {
				case unmatchableRightRow:
					unmatchedRightCount++
					emit(value[1:])
				case rightRow:
					if rightCount++; !isFilter {
						err = held.add(value[1:])
					}
				default:
					switch leftValue, leftCount = value[1:], leftCount+1; {
					case rightCount == 0:
						if unmatchedLeftCount++; left.isOuter {
							emit(noRight)
						}
					case !isFilter:
						err = held.visitRows(emit)
					case j.node.Type == plan.Semi:
						emit(noRight)
					}
				}
			}
			if leftCount == 0 && right.isOuter && err == nil {
				unmatchedRightCount += rightCount
				err = held.visitRows(emit)
			}
		}
		if w.countUnmatched(j.node, j.node.LeftCounter, unmatchedLeftCount); right.isOuter {
			w.countUnmatched(j.node, j.node.RightCounter, unmatchedRightCount)
		}
		unmatchedLeftCount, unmatchedRightCount = 0, 0
		if err == nil {
			rows.flush()
		}
		return err
	}
}
