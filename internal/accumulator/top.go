package accumulator

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

// topAlgorithm keeps each group's items with the least keys: several for top, and one for
// first, last, and min and max of any type. An item's key starts with the inverted score of its
// row. A score is an ordinal that is greater for a better row, so one comparison rejects most rows.
var topAlgorithm = algorithm{
	isChunked: true,
	newPartial: func(s *state, rows *stateRows) partialAccumulator {
		return &partialTop{state: s, rows: rows, field: rows.addField(view.SizeOf[topSlot]()), selector: newSelector(s)}
	},
	newFinal: func(s *state, resources *Resources) finalAccumulator {
		return &finalTop{selector: newSelector(s), maxBytes: resources.MaxResultBytes}
	},
}

// A selector drops all but the best items of a buffer.
type selector struct {
	limit int
	refs  []itemRef
	kept  []byte
}

func newSelector(s *state) selector { return selector{limit: max(s.getFunction().limit, 1)} }

// trim sorts and truncates items in place, and returns how many are left, and the key of the last.
func (s *selector) trim(items []byte) (_ []byte, count int, lastKey []byte) {
	s.refs, s.kept = sortItems(s.refs, items), s.kept[:0]
	count, lastStart := min(len(s.refs), s.limit), 0
	for _, ref := range s.refs[:count] {
		lastStart, s.kept = len(s.kept), append(s.kept, items[ref.start:ref.end]...)
	}
	if items = items[:copy(items, s.kept)]; count > 0 {
		lastKey, _ = cutCounted(items[lastStart:])
	}
	return items, count, lastKey
}

// A topSlot is a group's fields. Its items are in partialTop.arena.
type topSlot struct {
	// minScore is the score below which a row cannot be among the best.
	minScore uint64
	// textTag, for min and max, is the getTextTag of the best value.
	textTag                         uint64
	offset, length, capacity, count uint32
}

type partialTop struct {
	inRowState
	selector
	state *state
	rows  *stateRows
	field uintptr
	arena memory.Array[byte]

	scores           []uint64
	candidateRows    []int32
	key, value, item []byte
}

func (t *partialTop) update(in *input) {
	args, name := t.state.args, t.state.getFunction().Name
	values, ranks, base := in.Get(args[0]), in.Get(args[len(args)-1]), t.rows.getBase(t.field)
	if name == "first" || name == "last" {
		t.scores = in.order.computeOrdinals(t.scores, in.Batch)
	} else {
		t.scores, _ = computeOrdinals(t.scores, ranks)
	}
	inversion, isExtremum := t.state.getInversion(), name == "min" || name == "max"
	hasTextTags := isExtremum && (values.Type.Kind == vector.Text || values.Type.Kind == vector.JSON)
	t.candidateRows = selectCandidates(vector.ResizeSlice(t.candidateRows, in.Len), base, in.offsets, t.scores, inversion)
	// Rising scores, as for last, would replace a group's item at every row.
	first, step := 0, 1
	if name == "last" || name == "max" {
		first, step = len(t.candidateRows)-1, -1
	}
	for i := first; uint(i) < uint(len(t.candidateRows)); i += step {
		row := int(t.candidateRows[i])
		slot, score := view.At[topSlot](base.Add(uintptr(in.offsets[row]))), t.scores[row]^inversion
		var textTag uint64
		if hasTextTags {
			textTag = getTextTag(values, row)
		}
		if score < slot.minScore || textTag != 0 && textTag == slot.textTag || values.IsEmpty(row) || ranks.IsEmpty(row) {
			continue
		}
		key := binary.BigEndian.AppendUint64(t.key[:0], ^score)
		switch {
		case isExtremum:
			key = appendTieBreaker(ranks.AppendKey(key, row), values, row)
		case name != "top":
			key = in.order.appendKey(key, row)
		case !isOneWord(ranks.Type.Kind):
			key = ranks.AppendKey(key, row)
		}
		if inversion == 0 {
			codec.Invert(key[8:])
		}
		if name == "top" {
			key = in.order.appendKey(key, row)
		}
		if t.key = key; t.limit == 1 && slot.count > 0 {
			if score == slot.minScore {
				if bestKey, _ := cutCounted(t.getItems(slot)); bytes.Compare(key, bestKey) >= 0 {
					continue
				}
			}
			slot.length, slot.count = 0, 0
		}
		t.value = values.AppendValue(t.value[:0], row)
		if t.addItem(slot); t.limit == 1 {
			slot.minScore, slot.textTag = score, textTag
		} else if int(slot.count) >= 2*t.limit {
			t.trimSlot(slot)
		}
	}
}

// selectCandidates returns the rows whose scores are high enough. It has no branch on them.
func selectCandidates(rows []int32, slots view.Pointer, offsets []uint32, ordinals []uint64, inversion uint64) []int32 {
	count := 0
	for row, ordinal := range ordinals {
		rows[count] = int32(row)
		var increment int
		if ordinal^inversion >= view.At[topSlot](slots.Add(uintptr(offsets[row]))).minScore {
			increment = 1
		}
		count += increment
	}
	return rows[:count]
}

// getTextTag returns a number that is equal only for equal text, or 0 for long or empty text.
func getTextTag(v *vector.Vector, row int) (tag uint64) {
	text := v.Strings[row]
	if len(text) > 7 || text == "" {
		return 0
	}
	if tag = 1; len(v.Tags) > 0 {
		tag += 2 * uint64(v.Tags[row])
	}
	for i := range len(text) {
		tag = tag<<8 | uint64(text[i])
	}
	return tag
}

// appendTieBreaker orders values of equal rank that are written differently.
func appendTieBreaker(dst []byte, v *vector.Vector, row int) []byte {
	switch kind := v.Type.Kind; {
	case kind == vector.Timestamp:
		return binary.BigEndian.AppendUint16(dst, uint16(v.GetClock(row).Zone))
	case kind == vector.JSON:
		return append(codec.AppendString(dst, v.Strings[row]), byte(v.Tags[row]))
	case kind == vector.Text && v.Type.Untyped != nil, kind.IsNested():
		return codec.AppendString(dst, v.GetText(row))
	}
	return dst
}

func (t *partialTop) getItems(slot *topSlot) []byte { return t.arena.Items[slot.offset:][:slot.length] }

// addItem adds t.key and t.value to a group's items, and moves those if they have no space.
func (t *partialTop) addItem(slot *topSlot) {
	t.item = appendItem(t.item[:0], t.key, t.value)
	if length := int(slot.length) + len(t.item); length > int(slot.capacity) {
		offset, capacity := len(t.arena.Items), length+length/4
		if t.limit > 1 {
			capacity = max(2*length, min(4*length+8, 256))
		}
		t.arena.Extend(offset + capacity)
		copy(t.arena.Items[offset:], t.getItems(slot))
		slot.offset, slot.capacity = uint32(offset), uint32(capacity)
	}
	slot.length += uint32(copy(t.arena.Items[slot.offset+slot.length:], t.item))
	slot.count++
}

// trimSlot must be given a slot with at least t.limit items.
func (t *partialTop) trimSlot(slot *topSlot) {
	items, count, lastKey := t.trim(t.getItems(slot))
	slot.length, slot.count, slot.minScore = uint32(len(items)), uint32(count), ^binary.BigEndian.Uint64(lastKey)
}

func (t *partialTop) appendState(dst []byte, group uint32) ([]byte, bool) {
	slot := getField[topSlot](t.rows, t.field, group)
	if int(slot.count) > t.limit {
		t.trimSlot(slot)
	}
	items := t.getItems(slot)
	rest := items
	for len(rest) > 0 && len(items)-len(rest) < maxChunkBytes {
		_, _, rest = cutItem(rest)
	}
	chunk := items[:len(items)-len(rest)]
	slot.offset, slot.length = slot.offset+uint32(len(chunk)), uint32(len(rest))
	return appendCounted(dst, chunk), len(rest) > 0
}

func (t *partialTop) getSize() int { return t.arena.Size() }
func (t *partialTop) reset()       { t.arena.Reset() }
func (t *partialTop) free()        { t.arena.Free() }

type finalTop struct {
	selector
	maxBytes int
	items    []byte
	// trimmedSize is the size of items after the last trim.
	trimmedSize int
	err         error
}

func (t *finalTop) merge(src []byte) []byte {
	chunk, rest := cutCounted(src)
	if t.err == nil {
		if t.items = append(t.items, chunk...); len(t.items) > 2*t.trimmedSize+maxChunkBytes {
			t.trimItems()
		}
	}
	return rest
}

func (t *finalTop) trimItems() {
	t.items, _, _ = t.trim(t.items)
	if t.trimmedSize = len(t.items); t.limit > 1 && len(t.items) > 2*t.maxBytes {
		t.err = fmt.Errorf("the top %d are longer than %d bytes; take fewer, or raise --memory", t.limit, t.maxBytes)
	}
}

func (t *finalTop) evaluate(f *Function, _ int64, out *vector.Vector) error {
	if t.trimItems(); t.err != nil {
		return t.err
	}
	values := out
	if f.Name == "top" {
		values = out.Children[0]
		defer out.EndRow()
	} else if len(t.items) == 0 {
		out.AppendNull()
	}
	for rest := t.items; len(rest) > 0; {
		var value []byte
		_, value, rest = cutItem(rest)
		values.ReadValue(values.Keep(value))
	}
	return nil
}

func (t *finalTop) reset() { t.items, t.trimmedSize = t.items[:0], 0 }
func (*finalTop) free()    {}
