package memory

import (
	"fmt"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"unsafe"
)

// PageSize is the alignment of blocks, and of direct disk I/O.
const PageSize = 4096

// RoundUp returns the first multiple of PageSize at or above n.
func RoundUp(n int) int { return (n + PageSize - 1) &^ (PageSize - 1) }

// Alloc returns a zeroed, page-aligned block of at least n bytes outside the Go
// heap. The caller owns it until Free, reserves it from a Pool, and stores no Go
// pointer in it. No part of it may reach user code.
func Alloc(n int) ([]byte, error) {
	block, err := mapBlock(RoundUp(n))
	if err != nil {
		return nil, fmt.Errorf("allocating %d bytes: %w; lower --memory", n, err)
	}
	process.addOffHeap(cap(block))
	return block, nil
}

// Free returns a block from Alloc, which may have been truncated or be nil.
func Free(block []byte) {
	if cap(block) > 0 {
		unmapBlock(block[:cap(block)])
		process.addOffHeap(-cap(block))
	}
}

// As views block as a slice of T, which holds no pointers. The result is valid for
// as long as block is.
func As[T any](block []byte) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(block))), uintptr(len(block))/unsafe.Sizeof(zero))
}

// LimitProcess makes the garbage collector's limit follow what off-heap blocks leave
// of total, so that the process as a whole stays within it.
func LimitProcess(total int64) {
	process.mu.Lock()
	defer process.mu.Unlock()
	process.total = total
	process.applyHeapLimit()
}

var process processLimit

type processLimit struct {
	mu        sync.Mutex
	total     int64 // 0 until LimitProcess
	offHeap   int64
	appliedAt int64 // offHeap when the limit was last set
}

func (p *processLimit) addOffHeap(size int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.offHeap += int64(size)
	// Setting the limit stops the world, so small changes accumulate first.
	if step := p.total / 32; p.total > 0 && (p.offHeap > p.appliedAt+step || p.offHeap < p.appliedAt-step) {
		p.applyHeapLimit()
	}
}

func (p *processLimit) applyHeapLimit() {
	limit := max(p.total-codeSize-p.offHeap, minHeapSize)
	debug.SetMemoryLimit(limit)
	p.appliedAt = p.offHeap
	// The runtime enforces a lower limit only when the heap next grows.
	if getHeapSize() > limit+p.total/16 {
		debug.FreeOSMemory()
	}
}

// CollectBeforeAlloc frees garbage if size more bytes of heap would exceed the process
// limit. The runtime collects concurrently, so large allocations would overshoot it.
func CollectBeforeAlloc(size int) {
	if size < 2*mib {
		return
	}
	process.mu.Lock()
	total, offHeap := process.total, process.offHeap
	process.mu.Unlock()
	if total > 0 && codeSize+offHeap+getHeapSize()+int64(size) > total {
		debug.FreeOSMemory()
	}
}

// getHeapSize returns the bytes that the Go runtime holds and has not released.
func getHeapSize() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
