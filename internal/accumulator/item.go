package accumulator

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// An item is a sort key and a value, each after its length as a uvarint. A chunk of items is
// their size in bytes, as a uvarint, and then the items.

func appendCounted(dst, b []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

func cutCounted(src []byte) (b, rest []byte) {
	size, src := readUvarint(src)
	return src[:size], src[size:]
}

func appendItem(dst, key, value []byte) []byte { return appendCounted(appendCounted(dst, key), value) }

func cutItem(src []byte) (key, value, rest []byte) {
	key, rest = cutCounted(src)
	value, rest = cutCounted(rest)
	return key, value, rest
}

// An itemRef locates an item in a buffer.
type itemRef struct {
	// prefix holds the first bytes of the key, which decide most comparisons.
	prefix     uint64
	start, end uint32
}

const itemRefSize = 16

// sortItems returns, in refs, the items of buffer in order of key.
func sortItems(refs []itemRef, buffer []byte) []itemRef {
	refs = refs[:0]
	for rest := buffer; len(rest) > 0; {
		var prefix [8]byte
		key, _, next := cutItem(rest)
		copy(prefix[:], key)
		refs, rest = append(refs, itemRef{binary.BigEndian.Uint64(prefix[:]), uint32(len(buffer) - len(rest)), uint32(len(buffer) - len(next))}), next
	}
	slices.SortFunc(refs, func(a, b itemRef) int {
		if a.prefix < b.prefix {
			return -1
		} else if a.prefix > b.prefix {
			return 1
		}
		x, _ := cutCounted(buffer[a.start:])
		y, _ := cutCounted(buffer[b.start:])
		return bytes.Compare(x, y)
	})
	return refs
}
