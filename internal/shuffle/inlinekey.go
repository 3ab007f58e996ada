package shuffle

import "github.com/riffle-mr/riffle/internal/view"

// This file offers the Table's key packing and prefetching to other hash tables.

// MaxInlineKey is the length of the longest key that an InlineKey holds.
const MaxInlineKey = maxInline

// An InlineKey holds a key's bytes in little-endian order, and its length plus one in the
// highest byte of Hi.
type InlineKey struct{ Lo, Hi uint64 }

// PackInlineKeys sets dst[i] for each of keys of up to MaxInlineKey bytes, and reports whether
// any key is longer.
func PackInlineKeys(dst []InlineKey, keys []string) (hasLongKey bool) {
	dst = dst[:len(keys)]
	for i, key := range keys {
		var f fingerprint
		switch {
		case quickInline(key):
			f = inline(key)
		case len(key) > maxInline:
			hasLongKey = true
		default:
			f = fingerprintOf(key)
		}
		dst[i] = InlineKey{f.lo, f.hi}
	}
	return hasLongKey
}

// Unpack returns the key, stored in buf.
func (k InlineKey) Unpack(buf *[16]byte) []byte { return fingerprint{k.Lo, k.Hi}.inlineKey(buf) }

// Hash returns a 32-bit hash of k that also depends on seed.
func (k InlineKey) Hash(seed uint32) uint32 {
	return uint32(fingerprint{k.Lo ^ uint64(seed)*0xc2b2ae3d27d4eb4f, k.Hi}.hash())
}

// Prefetch starts loading the cache lines at base plus each of offsets.
func Prefetch(base view.Pointer, offsets []uint32) { prefetch(base.Raw(), offsets) }
