package exec

import (
	"slices"

	"github.com/riffle-mr/riffle/internal/grouptable"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/table"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/vector"
)

// A renderedJoin is a shuffleJoin that is the last node of a plan. Mappers render each left row as
// the prefix of an output record and each right row as the suffix, and reducers concatenate them.
// A row is therefore rendered and shuffled once, however many matches it has, and never decoded.
type renderedJoin struct {
	*shuffleJoin
	sink *table.SplitSink
}

// getFinalJoin returns the inner or left join whose rows, in key order, are those of root, or nil.
func getFinalJoin(root *plan.Node) (*plan.Node, *plan.Join) {
	node, broadcast := root, plan.NoSide
	sort, isSorted := root.Operator.(*plan.Sort)
	if isSorted {
		node, broadcast = root.Input, plan.RightSide
	}
	join, ok := node.Operator.(*plan.Join)
	if !ok || join.Broadcast != broadcast || join.Type != plan.Inner && join.Type != plan.Left || isSorted && sort != join.KeySort {
		return nil, nil
	}
	return node, join
}

// lowerRenderedJoin returns the last program of p, or nil unless p ends in a join whose output
// has fields of the left side and then fields of the right.
func (l *lowering) lowerRenderedJoin(p *plan.Plan) *program {
	node, join := getFinalJoin(p.Root)
	if join == nil {
		return nil
	}
	left, right := newJoinSides(node, join)
	prefixCount := slices.IndexFunc(p.Sink.Fields, func(field *vector.Column) bool { return !slices.Contains(left.columns, field) })
	if prefixCount <= 0 || slices.ContainsFunc(p.Sink.Fields[prefixCount:], func(field *vector.Column) bool { return !slices.Contains(right.columns, field) }) {
		return nil
	}
	sink := table.NewSplitSink(p.Sink, prefixCount)
	if sink == nil {
		return nil
	}
	var rightChain, leftChain *chain
	if join.Broadcast == plan.NoSide {
		rightChain, leftChain = l.lowerToChain(right.node), l.lowerToChain(left.node)
	} else {
		stage := l.finishIntermediate(l.lower(right.node), right.node.Live)
		rightChain, leftChain = &chain{upstream: stage, entry: right.node.Live}, l.lowerToChain(left.node)
		if join.Type == plan.Inner {
			filter := &broadcastJoin{node: join, probe: left, build: right, stage: stage}
			leftChain.operators, leftChain.broadcasts = append(leftChain.operators, filter.bindSemiJoin), append(leftChain.broadcasts, stage)
			leftChain.steps = append(leftChain.steps, "keep rows that have a match")
		}
	}
	rightChain.operators = append(rightChain.operators, newTextLimit(right.node.Live))
	leftChain.operators = append(leftChain.operators, newTextLimit(left.node.Live))
	shuffled := *join
	shuffled.Broadcast = plan.NoSide
	return l.newShuffle(renderedJoin{newShuffleJoin(&shuffled, left, right), sink}, nil, rightChain, leftChain)
}

// bindSemiJoin is the operator that keeps the probe rows whose keys the build side has.
func (j *broadcastJoin) bindSemiJoin(w *worker, next consumer) consumer {
	findKeys, keyView, matched := j.acquireTable(w).newFinder(), newKeyView(j.build.keys), w.newBatch()
	rows := make([]int32, 0, vector.BatchSize)
	return func(b *vector.Batch) {
		rows = rows[:0]
		for row, key := range findKeys(keyView.get(b, j.probe.keys)) {
			if key != grouptable.NotFound {
				rows = append(rows, int32(row))
			}
		}
		w.countUnmatched(j.node, j.node.LeftCounter, b.Len-len(rows))
		if len(rows) == b.Len {
			next(b)
		} else if len(rows) > 0 {
			matched.Gather(b, j.probe.node.Live, rows)
			next(matched)
		}
	}
}

func (j renderedJoin) String() string { return j.node.String() + ", as output records" }

func (j renderedJoin) newWriter(w *worker) exchangeWriter {
	router := j.newJoinRouter(w)
	renderers := [...]func(*vector.Batch) ([]byte, []int){leftRow: newRenderer(j.sink.NewPrefixRenderer), rightRow: newRenderer(j.sink.NewSuffixRenderer)}
	return streamingWriter(func(input int, b *vector.Batch) {
		side := &j.sides[input]
		keys := router.setKeys(b, side.keys)
		text, ends := renderers[input](b)
		start, droppedCount := 0, 0
		for row, end := range ends {
			if side.isOuter || !hasEmptyKey(keys, row) {
				router.add(row, text[start:end])
			} else {
				droppedCount++
			}
			start = end
		}
		if input == leftRow {
			w.countUnmatched(j.node, j.node.LeftCounter, droppedCount)
		}
	})
}

func (j renderedJoin) newReader(w *worker, groups *task.Groups, _ consumer) func() error {
	out, suffixes, isOuter := w.GetOutput(w.Stage.Output), w.newRowSpool(), j.sides[leftRow].isOuter
	var prefix []byte
	emit := func(suffix []byte) {
		out.Commit(j.sink.AppendRecord(out.Data, prefix, suffix), 1)
		if w.Ended() {
			w.ExitIfStopped()
		}
	}
	return func() (err error) {
		unmatchedCount := 0
		for err == nil && groups.Next() {
			suffixes.reset()
			for value, ok := groups.NextValue(); ok && err == nil; value, ok = groups.NextValue() {
				if j.sink.IsSuffix(value) {
					err = suffixes.add(value)
				} else if prefix = value; !suffixes.isEmpty() {
					err = suffixes.visitRows(emit)
				} else if unmatchedCount++; isOuter {
					emit(j.sink.NullSuffix)
				}
			}
		}
		w.countUnmatched(j.node, j.node.LeftCounter, unmatchedCount)
		return err
	}
}
