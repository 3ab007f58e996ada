package memory

import "unsafe"

// An Array is a growable slice of T, which holds no pointers. A large one is outside the
// Go heap, on huge pages. Its owner reserves its memory from a Pool, and calls Free. The zero
// value is empty.
type Array[T any] struct {
	// Items is valid until the next call of Extend or Free. The items beyond its length are zero.
	Items []T
	block []byte
}

// minOffHeapArray is the size in bytes from which an Array is worth a system call.
const minOffHeapArray = 256 << 10

// Extend raises the length of Items to at least length. The new items are zero. While it
// copies, twice Size is resident.
func (a *Array[T]) Extend(length int) {
	if length > cap(a.Items) {
		a.grow(length)
	}
	a.Items = a.Items[:max(length, len(a.Items))]
}

func (a *Array[T]) grow(length int) {
	old, capacity := *a, max(length, 2*cap(a.Items))
	a.block = nil
	if size := capacity * int(unsafe.Sizeof(*new(T))); size >= minOffHeapArray {
		a.block, _ = Alloc(size) // on failure the Go heap is tried
	}
	if a.Items = As[T](a.block); a.block == nil {
		a.Items = make([]T, capacity)
	}
	a.Items = a.Items[:copy(a.Items, old.Items)]
	old.Free()
}

// Size returns the bytes that Items holds.
func (a *Array[T]) Size() int { return len(a.Items) * int(unsafe.Sizeof(*new(T))) }

// Reset empties the array, and keeps its memory.
func (a *Array[T]) Reset() {
	clear(a.Items)
	a.Items = a.Items[:0]
}

// Free empties the array, and releases its memory.
func (a *Array[T]) Free() {
	Free(a.block)
	*a = Array[T]{}
}
