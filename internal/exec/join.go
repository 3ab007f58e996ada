package exec

import (
	"slices"

	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/vector"
)

// A joinSide is one input of a join.
type joinSide struct {
	node *plan.Node
	keys []*vector.Column
	// columns are those that the join's result needs of this side.
	columns []*vector.Column
	// isOuter says that a row is kept even if it has no match.
	isOuter bool
}

func newJoinSide(node *plan.Node, keys, live []*vector.Column, isOuter bool) joinSide {
	columns := slices.DeleteFunc(slices.Clone(live), func(column *vector.Column) bool { return !slices.Contains(node.Live, column) })
	return joinSide{node, keys, columns, isOuter}
}

// hasEmptyKey reports whether a part of a row's key is empty. As in SQL, it then matches nothing.
func hasEmptyKey(keys []*vector.Vector, row int) bool {
	for _, key := range keys {
		if key.IsEmpty(row) {
			return true
		}
	}
	return false
}

// countUnmatched adds rowCount to counter, which is one of join's, if join counts.
func (w *worker) countUnmatched(join *plan.Join, counter string, rowCount int) {
	if join.CountMode == plan.CountAlways {
		w.addToCounter(stats.UnmatchedGroup, counter, int64(rowCount))
	}
}

// A keyView presents the keys of either side under the types of one side, so that equal
// values have equal encodings.
type keyView struct {
	types   []*vector.Column
	vectors []*vector.Vector
}

func newKeyView(types []*vector.Column) *keyView {
	k := &keyView{types: types}
	for range types {
		k.vectors = append(k.vectors, new(vector.Vector))
	}
	return k
}

// get returns views of the key columns of b, which are valid until the next call.
func (k *keyView) get(b *vector.Batch, keys []*vector.Column) []*vector.Vector {
	for i, key := range keys {
		*k.vectors[i] = *b.Get(key)
		k.vectors[i].Type = k.types[i].Type
	}
	return k.vectors
}

func newJoinSides(node *plan.Node, join *plan.Join) (left, right joinSide) {
	return newJoinSide(node.Input, join.LeftKeys, node.Live, join.Type != plan.Inner && join.Type != plan.Right && join.Type != plan.Semi),
		newJoinSide(join.Right, join.RightKeys, node.Live, join.Type == plan.Right || join.Type == plan.Full)
}

func (l *lowering) lowerJoin(node *plan.Node, join *plan.Join) *program {
	left, right := newJoinSides(node, join)
	if join.Broadcast == plan.NoSide {
		e := newShuffleJoin(join, left, right)
		// The right side's splits come first, and so do its values for each key.
		return l.newShuffle(e, node.Live, l.lowerToChain(right.node), l.lowerToChain(left.node))
	}
	j := &broadcastJoin{node: join, probe: left, build: right}
	if join.Broadcast == plan.LeftSide {
		j.probe, j.build = right, left
	}
	j.stage = l.finishIntermediate(l.lower(j.build.node), j.build.node.Live)
	j.stage.RunsOnClient = join.Type == plan.Lookup && j.stage.Partitions == 0
	p := l.lower(j.probe.node)
	c := p.getLastChain()
	c.operators, c.broadcasts, c.steps = append(c.operators, j.bind), append(c.broadcasts, j.stage), append(c.steps, join.String())
	return p
}
