//go:build !amd64 || purego

package shuffle

import "unsafe"

// prefetch loads the cache lines at base plus each offset. The loads do not
// depend on each other, so the processor overlaps their misses.
//
//go:noinline
func prefetch(base unsafe.Pointer, offsets []uint32) (sum byte) {
	for _, o := range offsets {
		sum += *(*byte)(unsafe.Add(base, o))
	}
	return sum
}

// prefetchAhead has no portable form: a load could fault, and would be waited for.
func prefetchAhead(unsafe.Pointer) {}

// hashAndPrefetch sets each of offsets to its key's getRowOffset, and prefetches that row.
func hashAndPrefetch(rows unsafe.Pointer, slotCount, rowSize uint64, keys []fingerprint, offsets []uint32) {
	for i, key := range keys {
		offsets[i] = key.getRowOffset(slotCount, rowSize)
	}
	prefetch(rows, offsets[:len(keys)])
}

// compareAndCount increments the pairCount of each row at offsets that has its key, and
// returns a mask of the others. It takes 1 to 64 keys.
func compareAndCount(rows unsafe.Pointer, keys []fingerprint, offsets []uint32) (missMask uint64) {
	for i, key := range keys {
		r, miss := (*row)(unsafe.Add(rows, offsets[i])), uint64(0)
		if (r.lo^key.lo)|(r.hi^key.hi) != 0 {
			miss = 1
		}
		r.pairCount += 1 - miss
		missMask |= miss << (i & 63)
	}
	return missMask
}
