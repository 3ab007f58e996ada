package accumulator

import (
	"encoding/binary"

	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/vector"
)

// A groupLog collects values of many groups in order of arrival, which costs no cache miss. The
// first call of peek sorts them by group.
type groupLog[T any] struct {
	rows           *stateRows
	groups         memory.Array[uint32]
	values, sorted memory.Array[T]
	// A group's values that have not been skipped are sorted[next:end] of its range.
	ranges memory.Array[struct{ next, end uint32 }]
}

// extend adds count entries, which the caller must set.
func (l *groupLog[T]) extend(count int) (groups []uint32, values []T) {
	start := len(l.groups.Items)
	l.groups.Extend(start + count)
	l.values.Extend(start + count)
	return l.groups.Items[start:], l.values.Items[start:]
}

func (l *groupLog[T]) add(group uint32, value T) {
	groups, values := l.extend(1)
	groups[0], values[0] = group, value
}

// isFull reports whether the log has outgrown the cache, and has enough values for each group
// that their keys cost little in the shuffle.
func (l *groupLog[T]) isFull() bool { return len(l.groups.Items) >= max(1<<19, 64*l.rows.groupCount) }

func (l *groupLog[T]) sortByGroup() {
	l.ranges.Extend(l.rows.groupCount)
	l.sorted.Extend(len(l.values.Items))
	ranges, sorted, values := l.ranges.Items, l.sorted.Items, l.values.Items[:len(l.groups.Items)]
	for _, group := range l.groups.Items {
		ranges[group].end++
	}
	var start uint32
	for i, r := range ranges {
		ranges[i].next, ranges[i].end, start = start, start, start+r.end
	}
	for i, group := range l.groups.Items {
		r := &ranges[group]
		sorted[r.end] = values[i]
		r.end++
	}
}

// peek returns the values of a group that have not been skipped.
func (l *groupLog[T]) peek(group uint32) []T {
	if len(l.groups.Items) == 0 {
		return nil
	}
	if len(l.ranges.Items) == 0 {
		l.sortByGroup()
	}
	r := l.ranges.Items[group]
	return l.sorted.Items[r.next:r.end]
}

// skip drops the first count values that peek returned.
func (l *groupLog[T]) skip(group uint32, count int) {
	if count > 0 {
		l.ranges.Items[group].next += uint32(count)
	}
}

func (l *groupLog[T]) getSize() int { return l.groups.Size() + 2*l.values.Size() + 8*l.rows.groupCount }

func (l *groupLog[T]) reset() {
	l.groups.Reset()
	l.values.Reset()
	l.sorted.Reset()
	l.ranges.Reset()
}

func (l *groupLog[T]) free() {
	l.groups.Free()
	l.values.Free()
	l.sorted.Free()
	l.ranges.Free()
}

// An itemLog is a partialAccumulator, but for update, whose states are chunks of items.
type itemLog struct {
	spans groupLog[struct{ start, end uint32 }]
	bytes memory.Array[byte]
	item  []byte
}

func newItemLog(rows *stateRows) itemLog {
	var l itemLog
	l.spans.rows = rows
	return l
}

func (l *itemLog) add(group uint32, key, value []byte) {
	start := len(l.bytes.Items)
	l.item = appendItem(l.item[:0], key, value)
	l.bytes.Extend(start + len(l.item))
	copy(l.bytes.Items[start:], l.item)
	l.spans.add(group, struct{ start, end uint32 }{uint32(start), uint32(len(l.bytes.Items))})
}

func (l *itemLog) needsFlush(*vector.Batch) bool { return l.spans.isFull() }

func (l *itemLog) appendState(dst []byte, group uint32) ([]byte, bool) {
	spans, count, size := l.spans.peek(group), 0, uint32(0)
	for ; count < len(spans) && size < maxChunkBytes; count++ {
		size += spans[count].end - spans[count].start
	}
	dst = binary.AppendUvarint(dst, uint64(size))
	for _, span := range spans[:count] {
		dst = append(dst, l.bytes.Items[span.start:span.end]...)
	}
	l.spans.skip(group, count)
	return dst, count < len(spans)
}

func (l *itemLog) getSize() int { return l.spans.getSize() + l.bytes.Size() }

func (l *itemLog) reset() {
	l.spans.reset()
	l.bytes.Reset()
}

func (l *itemLog) free() {
	l.spans.free()
	l.bytes.Free()
}
