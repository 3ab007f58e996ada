package memory

import (
	"runtime"
	"runtime/debug"
)

// hugeHeapSize is the part of the Go heap that gets huge pages. A budget below 16 times that
// gets none, since a huge page is resident as a whole.
const hugeHeapSize = 64 * mib

// AdviseHugeBlock asks for huge pages for a block of the Go heap that is about to be filled.
// total is the budget.
func AdviseHugeBlock(block []byte, total int64) {
	if total >= 16*hugeHeapSize {
		adviseHuge(block)
	}
}

// AdviseHugeHeap asks for huge pages for the next hugeHeapSize bytes of the Go heap, which the
// runtime never does itself. They become resident only when they are used. total is the budget.
func AdviseHugeHeap(total int64) {
	if runtime.GOOS != "linux" || total < 16*hugeHeapSize {
		return
	}
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // the allocation would start a second collection
	adviseHuge(make([]byte, hugeHeapSize))
	runtime.GC() // returns the range to the allocator
}
