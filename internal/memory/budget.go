package memory

import (
	"cmp"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	mib = 1 << 20
	// codeSize is the resident part of an executable that is wholly in the page cache.
	codeSize = 24 * mib
	// minHeapSize is for what no one reserves: garbage, small objects and user code.
	minHeapSize = 16 * mib
	// minEnforcedTotal is the smallest budget that the process is held to.
	minEnforcedTotal = 128 * mib
)

// Budget is the memory and the workers of one run.
type Budget struct {
	Total   int64
	Workers int
	Pool    *Pool
}

// NewBudget fills in the defaults for zero, and allows no more workers than total
// can supply. Runs with a total of 0 share one pool.
func NewBudget(total int64, workers int) Budget {
	pool := defaultPool()
	if total == 0 {
		total = DefaultTotal()
	} else {
		pool = NewPool(getCapacity(total))
	}
	workers = cmp.Or(workers, CoreCount())
	return Budget{total, int(min(int64(workers), max(total/(16*mib), 4))), pool}
}

var defaultPool = sync.OnceValue(func() *Pool { return NewPool(getCapacity(DefaultTotal())) })

// DefaultTotal returns a quarter of the machine's memory, which other programs
// share, or half of a container's limit if that is less.
var DefaultTotal = sync.OnceValue(func() int64 {
	total := uint64(1 << 30)
	if system, err := memlimit.FromSystem(); err == nil {
		total = system / 4
	}
	if container, err := memlimit.FromCgroup(); err == nil {
		total = min(total, container/2)
	}
	return max(int64(total), 32*mib)
})

// getCapacity returns the part of total that can be reserved.
func getCapacity(total int64) int64 { return max(total-codeSize-max(total/8, minHeapSize), total/4) }

// WorkerShare is the most that one worker should take for buffers that merely make
// it faster, such as hash tables and sort arenas. The rest of the pool is for
// long records, codecs and cached data.
func (b Budget) WorkerShare() int {
	const maxWorkerShare = 1536 * mib // keeps offsets into a buffer within 32 bits
	return int(min(b.Pool.capacity*4/5/int64(b.Workers), maxWorkerShare))
}

// MaxRecord is the size of the largest input record. Several copies of one are
// alive at once.
func (b Budget) MaxRecord() int { return int(min(max(b.Total/16, 8*mib), 1024*mib)) }
