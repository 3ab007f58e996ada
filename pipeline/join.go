package pipeline

import (
	"iter"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/typed"
)

// Joined holds a value of each side of a join.
type Joined[L, R any] struct {
	Left  L
	Right R
}

// Join returns a pair for each left and right value with the same key. Like all joins, it yields
// them in order of key, then of left, then of right, and neither side has to fit in memory.
// Workers share the left values of a hot key, so make the more skewed side the left.
func Join[K, L, R any](left Collection[Pair[K, L]], right Collection[Pair[K, R]]) KeyedCollection[K, Joined[L, R]] {
	return newJoin(left, right, joinKind[K, L, R, Joined[L, R]]{
		name: "join", rightOrder: preservesOrder,
		probeRight: func(rights *typed.Lookup[K, R], emit func(K, Joined[L, R])) func(K, *L) {
			return func(key K, l *L) {
				if !rights.Find(key) {
					return
				}
				for r, ok := rights.Next(); ok; r, ok = rights.Next() {
					emit(key, Joined[L, R]{*l, r})
				}
			}
		},
		probeLeft: func(lefts *typed.Lookup[K, L], emit func(K, Joined[L, R])) func(K, *R) {
			return func(key K, r *R) {
				if !lefts.Find(key) {
					return
				}
				for l, ok := lefts.Next(); ok; l, ok = lefts.Next() {
					emit(key, Joined[L, R]{l, *r})
				}
			}
		},
	})
}

// LeftJoin is [Join], and also yields each left value that has no match, with a nil Right.
func LeftJoin[K, L, R any](left Collection[Pair[K, L]], right Collection[Pair[K, R]]) KeyedCollection[K, Joined[L, *R]] {
	return newJoin(left, right, joinKind[K, L, R, Joined[L, *R]]{
		name: "left join", rightOrder: preservesOrder,
		probeRight: func(rights *typed.Lookup[K, R], emit func(K, Joined[L, *R])) func(K, *L) {
			return func(key K, l *L) {
				rights.Find(key)
				r, ok := rights.Next()
				if !ok {
					emit(key, Joined[L, *R]{Left: *l})
				}
				for ; ok; r, ok = rights.Next() {
					emit(key, Joined[L, *R]{*l, new(r)})
				}
			}
		},
	})
}

// FullJoin is [LeftJoin], and also yields each right value that has no match, with a nil Left.
func FullJoin[K, L, R any](left Collection[Pair[K, L]], right Collection[Pair[K, R]]) KeyedCollection[K, Joined[*L, *R]] {
	type row = Pair[K, Joined[*L, *R]]
	left, right = getSorted(left), getSorted(right)
	rows := Union(
		Map(Named("full join", LeftJoin(left, right)), func(p Pair[K, Joined[L, *R]]) row {
			return row{p.Key, Joined[*L, *R]{new(p.Value.Left), p.Value.Right}}
		}),
		Map(Named("full join", AntiJoin(right, left)), func(p Pair[K, R]) row { return row{p.Key, Joined[*L, *R]{Right: new(p.Value)}} }))
	return KeyedCollection[K, Joined[*L, *R]]{sortIfObserved(rows)}
}

// SemiJoin returns the left pairs whose key the right side has.
func SemiJoin[K, L, R any](left Collection[Pair[K, L]], right Collection[Pair[K, R]]) KeyedCollection[K, L] {
	return filterByMatch("semi join", left, right, true)
}

// AntiJoin returns the left pairs whose key the right side lacks.
func AntiJoin[K, L, R any](left Collection[Pair[K, L]], right Collection[Pair[K, R]]) KeyedCollection[K, L] {
	return filterByMatch("anti join", left, right, false)
}

func filterByMatch[K, L, R any](name string, left Collection[Pair[K, L]], right Collection[Pair[K, R]], expectsMatch bool) KeyedCollection[K, L] {
	return newJoin(left, right, joinKind[K, L, R, L]{
		name: name, rightOrder: ignoresOrder,
		probeRight: func(rights *typed.Lookup[K, R], emit func(K, L)) func(K, *L) {
			return func(key K, l *L) {
				if hasMatch := rights.Find(key) && rights.Skip(); hasMatch == expectsMatch {
					emit(key, *l)
				}
			}
		},
	})
}

// CoGroup calls fn for each key of either side, in order, and returns all that it emits. The values
// of each side are streamed in their order, and can be ranged over any number of times during
// the call. An error from fn stops the job, unless it comes from [riffle.Reject].
func CoGroup[K, L, R, U any](left Collection[Pair[K, L]], right Collection[Pair[K, R]],
	fn func(c *riffle.Context, key K, lefts iter.Seq[L], rights iter.Seq[R], emit func(U)) error,
) Collection[U] {
	left, right = getSorted(left), getSorted(right)
	keys := newEdge(Named("", getDistinctKeys(Union(getKeys(left), getKeys(right)))), preservesOrder)
	leftEdge, rightEdge := newStoredEdge(left, observesOrder), newStoredEdge(right, observesOrder)
	n := newNode[U](getFunctionName(fn, "co-group"), keys.link, leftEdge.link, rightEdge.link)
	n.lower = func(b *builder, mayReduce bool) []stream[U] {
		leftStage, rightStage := leftEdge.store(b).stage, rightEdge.store(b).stage
		return fuse(keys.open(b, mayReduce), n.name, func(w *typed.Worker, out consumer[U]) consumer[Pair[K, struct{}]] {
			getLefts, getRights := typed.NewValuesFinder[K, L](w, leftStage), typed.NewValuesFinder[K, R](w, rightStage)
			return newCaller(w, &keys.step, func(ctx *riffle.Context, p Pair[K, struct{}], emit func(U)) error {
				return fn(ctx, p.Key, getLefts(p.Key), getRights(p.Key), emit)
			}, out.emit)
		}, leftStage, rightStage)
	}
	return n
}

func getKeys[K, V any](c Collection[Pair[K, V]]) Collection[Pair[K, struct{}]] {
	return Map(c, func(p Pair[K, V]) Pair[K, struct{}] { return Pair[K, struct{}]{Key: p.Key} })
}

// getSorted returns c in the order that a merge needs.
func getSorted[K, V any](c Collection[Pair[K, V]]) Collection[Pair[K, V]] {
	if c.getStep().isSorted {
		return c
	}
	return newSort(shuffleSpec[K, V]{input: c})
}

// sortIfObserved is a sort that is left out if no output depends on it.
func sortIfObserved[K, V any](c Collection[Pair[K, V]]) *node[Pair[K, V]] {
	in := newEdge(c, preservesOrder)
	n := newNode[Pair[K, V]]("sort", in.link)
	n.lower = func(b *builder, mayReduce bool) []stream[Pair[K, V]] {
		streams := in.open(b, false)
		if !b.uses[&n.step].needsOrder {
			return streams
		}
		return finishShuffle(b, &n.step, shuffleSpec[K, V]{}.sortStreams(b, n.name, streams), mayReduce)
	}
	return n
}
