// Package memory keeps a run within its budget. Every large buffer, on or off the
// Go heap, is reserved from one Pool, in one of three ways:
//
//   - [Account.Resize] is for memory without which a worker cannot continue. It waits,
//     so that fewer workers run when memory is short.
//   - [Pool.TryResize] is for memory that only makes a worker faster.
//   - [Pool.TryCache] is for data that could be on disk, and is evicted for the other two.
package memory

import (
	"slices"
	"sync"
)

// A Pool counts reserved bytes. It is safe for concurrent use.
type Pool struct {
	capacity int64

	mu      sync.Mutex
	changed sync.Cond // used fell, or a group's leader changed
	used    int64
	// headroom is kept free for the leaders of all groups.
	headroom int64
	evictors []*Evictor
}

// A Reservation is some bytes of a pool, and is used by one goroutine at a time. The
// zero value is empty.
type Reservation struct {
	pool *Pool
	size int64
}

// An Evictor moves some cached data to disk, and reports whether it released any
// memory. It may be called from any goroutine, with no lock of the pool held.
type Evictor func() bool

// NewPool returns a pool of capacity bytes.
func NewPool(capacity int64) *Pool {
	p := &Pool{capacity: capacity}
	p.changed.L = &p.mu
	return p
}

// Capacity returns the size of the pool.
func (p *Pool) Capacity() int64 { return p.capacity }

// Used returns the bytes that are reserved.
func (p *Pool) Used() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.used
}

// TryResize sets r to size bytes if they are free or can be evicted. Shrinking
// always succeeds.
func (p *Pool) TryResize(r *Reservation, size int64) bool {
	for !p.resizeLeaving(r, size, 0) {
		if size > p.capacity || !p.evict() {
			return false
		}
	}
	return true
}

// TryCache sets r to size bytes if that leaves enough for workers. It evicts
// nothing, so the caller may hold the lock that its Evictor takes.
func (p *Pool) TryCache(r *Reservation, size int64) bool {
	return p.resizeLeaving(r, size, p.capacity/4)
}

// ForceResize sets r to size bytes even if that overdraws the pool. It is for the
// small, bounded minimum of a buffer whose owner cannot wait.
func (p *Pool) ForceResize(r *Reservation, size int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.setSize(r, size)
}

func (p *Pool) resizeLeaving(r *Reservation, size, freeBytes int64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	fits := p.fits(r, size, max(freeBytes, p.headroom))
	if fits {
		p.setSize(r, size)
	}
	return fits
}

func (p *Pool) fits(r *Reservation, size, freeBytes int64) bool {
	return size <= r.size || p.used-r.size+size+freeBytes <= p.capacity
}

func (p *Pool) setSize(r *Reservation, size int64) {
	if size < r.size {
		p.changed.Broadcast()
	}
	p.used += size - r.size
	r.pool, r.size = p, size
}

// Size returns the bytes that r holds.
func (r *Reservation) Size() int64 { return r.size }

// Release returns all of r to its pool.
func (r *Reservation) Release() {
	if r.size > 0 {
		r.pool.ForceResize(r, 0)
	}
}

// AddEvictor registers evict until remove is called. A call that has already begun
// may outlast remove.
func (p *Pool) AddEvictor(evict Evictor) (remove func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.evictors = append(p.evictors, &evict)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.evictors = slices.DeleteFunc(p.evictors, func(e *Evictor) bool { return e == &evict })
	}
}

func (p *Pool) evict() bool {
	p.mu.Lock()
	evictors := slices.Clone(p.evictors)
	p.mu.Unlock()
	return slices.ContainsFunc(evictors, func(evict *Evictor) bool { return (*evict)() })
}
