package memory

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/dustin/go-humanize"
)

// A Position orders the units of work of a phase as a single worker would run
// them: split and chunk in a map phase, range index in a reduce phase.
type Position [2]int

// Idle is the position of a worker that holds no work.
var Idle = Position{math.MaxInt, 0}

// Before reports whether p comes first.
func (p Position) Before(other Position) bool { return slices.Compare(p[:], other[:]) < 0 }

// A Group is the accounts of the workers of one phase. Its leader is the one at
// the earliest position. Others may wait for the leader, to take their turn at a
// file, so the leader never waits for memory: it overdraws the pool if it must, and
// the others leave it headroom. That rules out deadlock.
type Group struct {
	pool       *Pool
	ctx        context.Context
	accounts   []*Account // those that are open; guarded by pool.mu, as is headroom
	headroom   int64
	stopWaking func() bool
}

// An Account is one worker's access to the pool. A nil Account has no limit.
type Account struct {
	// Budget is that of the run.
	Budget   Budget
	group    *Group
	position Position
}

// NewGroup returns accountCount accounts, whose waits end with ctx. Each must be
// closed.
func (b Budget) NewGroup(ctx context.Context, accountCount int) []*Account {
	g := &Group{pool: b.Pool, ctx: ctx}
	for range accountCount {
		g.accounts = append(g.accounts, &Account{Budget: b, group: g, position: Idle})
	}
	g.stopWaking = context.AfterFunc(ctx, func() {
		g.pool.mu.Lock()
		defer g.pool.mu.Unlock()
		g.pool.changed.Broadcast()
	})
	return slices.Clone(g.accounts)
}

// SetPosition records which work the worker holds.
func (a *Account) SetPosition(position Position) {
	if a == nil {
		return
	}
	pool := a.group.pool
	pool.mu.Lock()
	defer pool.mu.Unlock()
	a.position = position
	pool.changed.Broadcast()
}

func (a *Account) isLeader() bool {
	leader := a.group.accounts[0]
	for _, other := range a.group.accounts[1:] {
		if other.position.Before(leader.position) {
			leader = other
		}
	}
	return leader == a
}

// Resize sets r to size bytes, and waits for them if need be. The error is a
// [TooLargeError] if the pool could never hold them. The reservation belongs to the
// pool, so it may outlive the account or pass to another worker.
func (a *Account) Resize(r *Reservation, size int64) error {
	if a == nil {
		return nil
	}
	g, pool := a.group, a.group.pool
	if size > max(pool.capacity, getCapacity(minEnforcedTotal)) {
		return TooLargeError{size, a.Budget.Total}
	}
	pool.mu.Lock()
	defer pool.mu.Unlock()
	// The leader is likely to need what another worker does, and as much again.
	if headroom := min(2*size, pool.capacity/2); size > r.size && headroom > g.headroom && len(g.accounts) > 1 {
		pool.headroom, g.headroom = pool.headroom+headroom-g.headroom, headroom
	}
	for canEvict := true; ; {
		isLeader := a.isLeader()
		switch {
		case pool.fits(r, size, pool.headroom), isLeader && (!canEvict || pool.fits(r, size, 0)):
			pool.setSize(r, size)
			return nil
		case canEvict:
			pool.mu.Unlock()
			canEvict = pool.evict()
			pool.mu.Lock()
		case g.ctx.Err() != nil:
			return g.ctx.Err()
		default:
			pool.changed.Wait()
			canEvict = true
		}
	}
}

// TryResize is [Pool.TryResize].
func (a *Account) TryResize(r *Reservation, size int64) bool {
	return a == nil || a.group.pool.TryResize(r, size)
}

// Close removes the worker from its group.
func (a *Account) Close() {
	g, pool := a.group, a.group.pool
	pool.mu.Lock()
	defer pool.mu.Unlock()
	if g.accounts = slices.DeleteFunc(g.accounts, func(other *Account) bool { return other == a }); len(g.accounts) == 0 {
		pool.headroom, g.headroom = pool.headroom-g.headroom, 0
		g.stopWaking()
	}
	pool.changed.Broadcast()
}

// A TooLargeError refuses a reservation that exceeds the whole pool.
type TooLargeError struct{ Size, Budget int64 }

func (e TooLargeError) Error() string {
	total := max(e.Size+codeSize+minHeapSize, (e.Size+codeSize)*8/7) // inverts getCapacity
	return fmt.Sprintf("%s of memory is needed at once, which a budget of %s cannot supply; raise --memory to at least %dMiB",
		humanize.IBytes(uint64(e.Size)), humanize.IBytes(uint64(e.Budget)), total/mib+1)
}

// A Writer is the destination that the engine gives to an output format. Account is
// that of the worker that is calling the format, and changes between calls.
type Writer struct {
	io.Writer
	Account *Account
}

// GetAccount returns the account behind w, or nil if w is not the engine's. It is
// valid until the format's current call returns, on the goroutine of that call.
func GetAccount(w io.Writer) *Account {
	if w, ok := w.(*Writer); ok {
		return w.Account
	}
	return nil
}
