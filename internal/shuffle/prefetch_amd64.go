//go:build !purego

package shuffle

import "unsafe"

// prefetch starts loading the cache lines at base plus each offset.
//
//go:noescape
func prefetch(base unsafe.Pointer, offsets []uint32)

// prefetchAhead starts loading p's cache line and the two after it.
//
//go:noescape
func prefetchAhead(p unsafe.Pointer)

// hashAndPrefetch sets each of offsets to its key's getRowOffset, and prefetches that row.
//
//go:noescape
func hashAndPrefetch(rows unsafe.Pointer, slotCount, rowSize uint64, keys []fingerprint, offsets []uint32)

// compareAndCount increments the pairCount of each row at offsets that has its key, and
// returns a mask of the others. It takes 1 to 64 keys, and has no branch on a match.
//
//go:noescape
func compareAndCount(rows unsafe.Pointer, keys []fingerprint, offsets []uint32) (missMask uint64)
