package pipeline

import (
	"fmt"
	"slices"

	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/typed"
)

// A join streams one side past a lookup in the stored pairs of the other, so it is fused like
// any map. In a merge, both sides are sorted and the lookup moves through files. Where no output
// depends on the order, the smaller side is instead a hash table, if it turns out to fit.
type joinKind[K, L, R, Out any] struct {
	name       string
	rightOrder orderUse
	probeRight probe[K, L, R, Out]
	// probeLeft is nil unless the sides can be swapped.
	probeLeft probe[K, R, L, Out]
}

// A probe returns, for one worker, the function that joins a pair of the streamed side.
type probe[K, Streamed, Stored, Out any] = func(stored *typed.Lookup[K, Stored], emit func(K, Out)) func(K, *Streamed)

func newJoin[K, L, R, Out any](leftInput Collection[Pair[K, L]], rightInput Collection[Pair[K, R]], kind joinKind[K, L, R, Out]) KeyedCollection[K, Out] {
	left, right := newEdge(leftInput, preservesOrder), newEdge(rightInput, kind.rightOrder)
	n := newNode[Pair[K, Out]](kind.name, left.link, right.link)
	if err := typed.CheckKey[K](); err != nil {
		n.pipeline.setError(fmt.Errorf("the key of a %s: %w", kind.name, err))
	}
	merge := func(lefts []stream[Pair[K, L]], sortedRight *storedResult) []stream[Pair[K, Out]] {
		return fuseProbe(lefts, n.name, kind.probeRight, typed.NewMergeLookup, sortedRight.stage)
	}
	n.lower = func(b *builder, mayReduce bool) []stream[Pair[K, Out]] {
		if b.uses[&n.step].needsOrder || left.isSorted && right.isSorted {
			return merge(openSorted(b, left, mayReduce), storeSorted(b, right))
		}
		b.joinCount++
		buildsRight := &task.Choice{Test: func(m task.Measurements) bool {
			return kind.probeLeft == nil || estimateSize(&right.step, m) <= estimateSize(&left.step, m)
		}}
		onRight, onLeft := task.Condition{Choice: buildsRight, Expected: true}, task.Condition{Choice: buildsRight}
		l, r := newJoinSide(b, left, onLeft, onRight, kind.probeLeft != nil), newJoinSide(b, right, onRight, onLeft, true)
		mergeAll := merge([]stream[Pair[K, L]]{readStored[Pair[K, L]](l.sorted, false)}, r.sorted)
		streams := slices.Concat(
			restrict(fuseProbe(l.streams, n.name, kind.probeRight, typed.NewHashLookup, r.stored.stage), onRight, r.getFitCondition(true)),
			restrict(mergeAll, onRight, r.getFitCondition(false)))
		if kind.probeLeft != nil {
			streams = slices.Concat(streams,
				restrict(fuseProbe(r.streams, n.name, kind.probeLeft, typed.NewHashLookup, l.stored.stage), onLeft, l.getFitCondition(true)),
				restrict(mergeAll, onLeft, l.getFitCondition(false)))
		}
		return streams
	}
	return KeyedCollection[K, Out]{n}
}

func fuseProbe[K, Streamed, Stored, Out any](streams []stream[Pair[K, Streamed]], name string, newProbe probe[K, Streamed, Stored, Out],
	newLookup func(*typed.Worker, *task.Stage) *typed.Lookup[K, Stored], stored *task.Stage,
) []stream[Pair[K, Out]] {
	return fuse(streams, name, func(w *typed.Worker, out consumer[Pair[K, Out]]) consumer[Pair[K, Streamed]] {
		return newPairPointerConsumer(typed.NormalizeKeys(w, newProbe(newLookup(w, stored), getPairEmit(out))))
	}, stored)
}

// A joinSide holds the forms in which a side may be read. Only those that a choice selects are run.
type joinSide[K, V any] struct {
	streams        []stream[Pair[K, V]]
	stored, sorted *storedResult
	fits           *task.Choice
}

// newJoinSide returns a side that is stored and measured on isBuilt, and streamed on isStreamed.
func newJoinSide[K, V any](b *builder, in edge[Pair[K, V]], isBuilt, isStreamed task.Condition, mayBuild bool) (s joinSide[K, V]) {
	if s.streams = in.open(b, false); !mayBuild {
		s.sorted = storeSorted(b, in)
		return s
	}
	s.stored = storeStreams(b, &in.step, s.streams)
	s.fits = &task.Choice{Measured: s.stored.stage, Test: func(m task.Measurements) bool {
		// All joins together may take a third of the pool.
		return typed.EstimateHashTable(m.ResultSize, m.RecordCount) <= m.Budget.Pool.Capacity()/3/int64(b.joinCount)
	}}
	if in.isSorted || b.needsStorage(&in.step) {
		s.sorted = storeSorted(b, in)
	} else {
		stored := []stream[Pair[K, V]]{readStored[Pair[K, V]](s.stored, false)}
		s.sorted = sortAndStore(b, in, slices.Concat(restrict(stored, isBuilt), restrict(s.streams, isStreamed)))
	}
	return s
}

func (s joinSide[K, V]) getFitCondition(expected bool) task.Condition {
	return task.Condition{Choice: s.fits, Expected: expected}
}

// openSorted returns the streams of a side in the order of a merge.
func openSorted[K, V any](b *builder, in edge[Pair[K, V]], mayReduce bool) []stream[Pair[K, V]] {
	switch {
	case in.isSorted:
		return in.open(b, mayReduce)
	case mayReduce && !b.uses[&in.step].isLoopInvariant:
		return []stream[Pair[K, V]]{shuffleSpec[K, V]{}.sortStreams(b, "", in.open(b, false))}
	}
	return []stream[Pair[K, V]]{readStored[Pair[K, V]](storeSorted(b, in), false)}
}

// storeSorted returns the stage that stores a side in the order of a merge. All joins share it.
func storeSorted[K, V any](b *builder, in edge[Pair[K, V]]) *storedResult {
	if in.isSorted {
		return in.store(b)
	}
	use := b.uses[&in.step]
	if use.sorted == nil {
		use.sorted = sortAndStore(b, in, in.open(b, false))
	}
	return use.sorted
}

func sortAndStore[K, V any](b *builder, in edge[Pair[K, V]], streams []stream[Pair[K, V]]) *storedResult {
	return storeStreams(b, &in.step, []stream[Pair[K, V]]{shuffleSpec[K, V]{}.sortStreams(b, "sort for join", streams)})
}

// estimateSize returns the size of the inputs from which a step's records come.
func estimateSize(s *step, m task.Measurements) (size int64) {
	visited := map[*step]bool{}
	for queue := []*step{s}; len(queue) > 0; queue = queue[1:] {
		if s = queue[0]; !visited[s] {
			visited[s], size = true, size+m.InputSizes[s.inputName]
			for _, l := range s.links {
				queue = append(queue, l.source)
			}
		}
	}
	return size
}
