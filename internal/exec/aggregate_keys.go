package exec

import (
	"math"
	"math/bits"
	"slices"

	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

// maxKeyStride bounds the keys that a keyEncoder takes. Longer ones gain nothing from it.
const maxKeyStride = 256

// A keyEncoder is router.getSortKey for many rows, a column at a time. The zero value is ready to use.
type keyEncoder struct {
	// buffer has stride bytes for each key, and ends holds the offset at which each key ends.
	buffer []byte
	stride int
	ends   []int
}

// encodeKeys reports whether it encoded the keys of rows. They must be short, and consist of
// ascending text and integers.
func (e *keyEncoder) encodeKeys(r *router, b *vector.Batch, rows []uint32) bool {
	if e.stride = 0; r.isLayered() {
		return false
	}
	for _, key := range r.keys {
		switch v := b.Get(key.Column); {
		case key.Descending:
			return false
		case v.Type.Kind == vector.Int:
			e.stride += 10
		case v.Type.Kind == vector.Text:
			maxLength := 0
			for _, s := range v.Strings {
				maxLength = max(maxLength, len(s))
			}
			e.stride += 2*maxLength + 2 // each byte may need an escape
		default:
			return false
		}
	}
	if e.stride > maxKeyStride {
		return false
	}
	e.buffer, e.ends = slices.Grow(e.buffer[:0], (len(rows)+1)*e.stride), e.ends[:0]
	for i := range rows {
		e.ends = append(e.ends, i*e.stride)
	}
	for _, key := range r.keys {
		e.appendColumn(b.Get(key.Column), rows, key.Column == r.raw)
	}
	return true
}

func (e *keyEncoder) appendColumn(v *vector.Vector, rows []uint32, isRaw bool) {
	buffer, ends := e.buffer, e.ends[:len(rows)]
	switch {
	case isRaw:
		for i, row := range rows {
			ends[i] = len(append(buffer[:ends[i]], v.Strings[row]...))
		}
	case v.Type.Kind == vector.Int:
		for i, row := range rows {
			if n := v.Ints[row]; n != math.MinInt64 && !v.IsNull(int(row)) {
				ends[i] = len(codec.AppendInt64(buffer[:ends[i]], n))
			} else {
				ends[i] = len(v.AppendKey(buffer[:ends[i]], int(row)))
			}
		}
	case v.Type.DistinctNull:
		for i, row := range rows {
			if v.IsNull(int(row)) {
				ends[i] = len(v.AppendKey(buffer[:ends[i]], int(row)))
			} else {
				ends[i] = len(codec.AppendString(codec.AppendBool(buffer[:ends[i]], true), v.Strings[row]))
			}
		}
	default:
		for i, row := range rows {
			ends[i] = len(codec.AppendString(buffer[:ends[i]], v.Strings[row]))
		}
	}
}

// getKey returns the key of rows[index]. It is valid until the next call of encodeKeys.
func (e *keyEncoder) getKey(index int) string {
	return view.String(e.buffer[index*e.stride : e.ends[index]])
}

// readKeyColumns is readKey for each of encodedKeys, which it overwrites. It decodes leading text
// and integers a column at a time.
func (a *aggregate) readKeyColumns(b *vector.Batch, encodedKeys []string) {
	remaining, raw := a.routing, a.getRawKey()
	for ; len(remaining.keys) > 0; remaining.keys = remaining.keys[1:] {
		key := remaining.keys[0]
		switch v := b.Get(key.Column); {
		case key.Column == raw:
			copy(v.Resize(len(encodedKeys)).Strings, encodedKeys)
			return
		case !key.Descending && v.Type.Kind == vector.Text && !v.Type.DistinctNull:
			strings := v.Resize(len(encodedKeys)).Strings
			for row, encoded := range encodedKeys {
				strings[row], encodedKeys[row], _ = codec.ReadString(encoded)
			}
		case !key.Descending && v.Type.Kind == vector.Text:
			strings := v.Resize(len(encodedKeys)).Strings
			for row, encoded := range encodedKeys {
				if encoded[0] == 0 { // the flag of a null
					v.SetNull(row)
					encodedKeys[row] = encoded[1:]
				} else {
					strings[row], encodedKeys[row], _ = codec.ReadString(encoded[1:])
				}
			}
		case !key.Descending && v.Type.Kind == vector.Int:
			ints := v.Resize(len(encodedKeys)).Ints
			for row, encoded := range encodedKeys {
				n, rest, _ := codec.ReadInt64(encoded)
				if ints[row] = n; n == math.MinInt64 { // a flag follows, which is 0 for null
					if rest[0] == 0 {
						v.SetNull(row)
					}
					rest = rest[1:]
				}
				encodedKeys[row] = rest
			}
		default:
			for _, encoded := range encodedKeys {
				remaining.readKey(b, encoded)
			}
			return
		}
	}
}

// A runFinder groups adjacent rows that have equal keys. The zero value is ready to use.
type runFinder struct {
	// groups holds the run number of each row, and firstRows the first row of each run.
	groups, firstRows []uint32
}

// findRuns sets f.groups and f.firstRows. b must not be empty, and the keys' values must be in
// Ints, Bigs or Strings.
func (f *runFinder) findRuns(b *vector.Batch, keys []plan.SortKey) {
	groups, firstRows := slices.Grow(f.groups[:0], b.Len)[:b.Len], append(f.firstRows[:0], 0)
	groups[0] = 0
	for first := 1; first < b.Len; first += 64 {
		end := min(first+64, b.Len)
		all := ^uint64(0) >> (64 - (end - first))
		repeats := all
		for _, key := range keys {
			v := b.Get(key.Column)
			switch {
			case v.Type.Kind.IsString():
				repeats = selectRepeats(repeats, v.Strings[first-1:end])
			case len(v.Bigs) > 0: // equal values at different addresses only end a run early
				repeats = selectRepeats(repeats, v.Bigs[first-1:end])
			case v.Type.Kind != vector.Null:
				repeats = selectRepeats(repeats, v.Ints[first-1:end])
			}
			if len(v.Nulls) > 0 {
				repeats = selectRepeats(repeats, v.Nulls[first-1:end])
			}
		}
		group, starts := groups[first-1], all&^repeats
		for row, mask := first, starts; row < end; row, mask = row+1, mask>>1 {
			group += uint32(mask & 1)
			groups[row] = group
		}
		for ; starts != 0; starts &= starts - 1 {
			firstRows = append(firstRows, uint32(first+bits.TrailingZeros64(starts)))
		}
	}
	f.groups, f.firstRows = groups, firstRows
}

// selectRepeats returns mask with only the bits i for which values[i+1] equals values[i].
func selectRepeats[T comparable](mask uint64, values []T) (repeats uint64) {
	for ; mask != 0; mask &= mask - 1 {
		i, bit := bits.TrailingZeros64(mask), uint64(0)
		if values[i+1] == values[i] {
			bit = 1
		}
		repeats |= bit << (i & 63)
	}
	return repeats
}
