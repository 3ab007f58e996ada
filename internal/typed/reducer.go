package typed

import (
	"errors"
	"iter"
	"reflect"
	"sync/atomic"
	"unsafe"

	"github.com/riffle-mr/riffle/internal/task"
)

// A groupDecoder is the untyped half of Groups.
type groupDecoder struct {
	*codecs
	worker *Worker
	groups *task.Groups
	// decodedBytes is the total size of the values decoded since combineAll began.
	decodedBytes int64
}

// nextKey moves to the next group, and decodes its key.
func (d *groupDecoder) nextKey(key unsafe.Pointer) bool {
	return d.groups.Next() && d.check(d.worker.decode(d.key, d.groups.Key(), key))
}

// nextValue decodes the group's next value.
func (d *groupDecoder) nextValue(value unsafe.Pointer) bool {
	encoded, ok := d.groups.NextValue()
	d.decodedBytes += int64(len(encoded))
	return ok && d.check(d.worker.decode(d.value, encoded, value))
}

func (d *groupDecoder) check(err error) bool {
	if err != nil {
		d.worker.StopAtRecord(err)
	}
	return err == nil
}

// writeAll stands in for a missing reducer. If the job combines, combine must fill
// in the value.
func (d *groupDecoder) writeAll(out *encodingWriter, key, value unsafe.Pointer, combine func() bool) {
	for d.nextKey(key) {
		if d.worker.Stage.Combines {
			if combine() {
				out.write(false)
			}
			continue
		}
		for sameKey := false; d.nextValue(value); sameKey = !out.output.IgnoresKey {
			out.write(sameKey)
		}
	}
}

// Groups gives a reducer the groups of one segment of a part.
type Groups[K, V any] struct {
	groupDecoder
	merge func(state, other *V)
	// limiter is nil unless the program combines values that hold pointers.
	limiter *stateLimiter
	// sorter is nil unless the reducer sorts the values.
	sorter                 *valueSorter[V]
	currentKey             K
	currentValue, combined V
	// readable is the sequence number of the group whose values may be ranged
	// over, or 0 if there is none.
	readable, sequence uint64
}

var errStaleValues = errors.New("a key's values can be ranged over only once, and only before the next key; to use them again, collect them with slices.Collect")

// NewReducer implements task.Program.
func (p *Program[K, V]) NewReducer(t *task.Task, groups *task.Groups) func() error {
	return p.newReducer(t, groups, p.getMerge())
}

func (p *Program[K, V]) newReducer(t *task.Task, groups *task.Groups, merge func(state, other *V)) func() error {
	w := &Worker{Task: t, Output: p.Output}
	g := &Groups[K, V]{groupDecoder: groupDecoder{codecs: &p.codecs, worker: w, groups: groups}, merge: merge}
	if merge != nil && !p.value.Flat {
		g.limiter = newStateLimiter(w, reflect.TypeFor[V]())
	}
	if p.reducerOrder.IsSet() {
		g.sorter = newValueSorter(&g.groupDecoder, p.reducerOrder)
	}
	switch {
	case p.rendered:
		return groups.NewCopier()
	case p.Reduce == nil:
		out := GetWriter[K, V](w, p.Output)
		return func() error {
			g.writeAll(&out.encodingWriter, unsafe.Pointer(&out.key), unsafe.Pointer(&out.value), func() bool { return g.combineAll(&out.value) })
			return nil
		}
	}
	return func() error {
		defer func() { g.readable, g.sequence = 0, g.sequence+1 }()
		return p.Reduce(w, g)
	}
}

// Next moves to the next group. After false, the task may have stopped.
func (g *Groups[K, V]) Next() (key K, values iter.Seq[V], ok bool) {
	g.sequence++
	if g.readable = 0; g.worker.Ended() || !g.nextKey(unsafe.Pointer(&g.currentKey)) {
		return key, nil, false
	}
	// Only an iterator of its own can tell a group from a later one.
	sequence := g.sequence
	g.readable = sequence
	return g.currentKey, func(yield func(V) bool) {
		if g.readable != sequence {
			g.worker.Fail(errStaleValues)
		}
		g.readable = 0
		g.yieldValues(yield, sequence)
	}, true
}

// VisitPairs calls visit with each remaining pair or, if the job combines, with each key and
// its combined value. The value is overwritten after the call.
func (g *Groups[K, V]) VisitPairs(visit func(key K, value *V)) {
	for !g.worker.Ended() && g.nextKey(unsafe.Pointer(&g.currentKey)) {
		if g.merge == nil {
			for !g.worker.Ended() && g.nextValue(unsafe.Pointer(&g.currentValue)) {
				visit(g.currentKey, &g.currentValue)
			}
		} else if g.combineAll(&g.combined) {
			visit(g.currentKey, &g.combined)
		}
	}
	g.worker.ExitIfStopped()
}

func (g *Groups[K, V]) yieldValues(yield func(V) bool, sequence uint64) {
	if g.merge != nil {
		if g.combineAll(&g.combined) {
			yield(g.combined)
			return
		}
	} else if g.sorter != nil {
		g.yieldSorted(yield, sequence)
	} else {
		for !g.worker.Ended() && g.nextValue(unsafe.Pointer(&g.currentValue)) {
			if !yield(g.currentValue) {
				return
			}
			if g.sequence != sequence { // a pull iterator was resumed after the next key
				g.worker.Fail(errStaleValues)
			}
		}
	}
	g.worker.ExitIfStopped()
}

func (g *Groups[K, V]) yieldSorted(yield func(V) bool, sequence uint64) {
	values, isBuffered := g.sorter.sortGroup()
	if !isBuffered {
		g.sorter.visitExternal(func() bool {
			shouldContinue := yield(g.sorter.current)
			if shouldContinue && g.sequence != sequence {
				g.worker.Fail(errStaleValues)
			}
			return shouldContinue
		})
	}
	endedFlag := g.worker.GetEndedFlag()
	for i := range values {
		if atomic.LoadUint32(endedFlag) != 0 && g.worker.Ended() || !yield(values[i]) {
			return
		}
		if g.sequence != sequence {
			g.worker.Fail(errStaleValues)
		}
	}
}

// combineAll finishes what mappers began, so that a reducer sees one value however
// the input was divided.
func (g *Groups[K, V]) combineAll(result *V) bool {
	if g.groups.Combining, g.decodedBytes = true, 0; g.limiter != nil {
		g.limiter.reset()
	}
	for more := g.nextValue(unsafe.Pointer(result)); more && g.nextValue(unsafe.Pointer(&g.currentValue)); {
		if g.merge(result, &g.currentValue); g.limiter != nil && g.decodedBytes > g.limiter.nextCheckBytes {
			more = g.check(g.limiter.reserve(unsafe.Pointer(result), g.decodedBytes))
		}
	}
	g.groups.Combining = false
	return !g.worker.Stopped()
}
