package memory

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// ioProcessorCount covers one goroutine that writes and one that syncs.
const ioProcessorCount = 2

var addedProcessors atomic.Int32

// CoreCount returns how many goroutines should compute at once.
func CoreCount() int { return max(runtime.GOMAXPROCS(0)-int(addedProcessors.Load()), 1) }

// AddIOProcessors raises GOMAXPROCS above CoreCount. While workers hold all of the scheduler's
// processors, a goroutine that waits for the disk gets one only every 10 ms, and the disk idles.
var AddIOProcessors = sync.OnceFunc(func() {
	addedProcessors.Store(ioProcessorCount)
	runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + ioProcessorCount)
})
