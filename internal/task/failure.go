package task

import (
	"slices"
	"sync"
	"time"

	"github.com/riffle-mr/riffle/internal/memory"
)

// firstPosition is before all work.
var firstPosition = memory.Position{-1, 0}

// earlierWorkTimeout bounds the wait for earlier work after a failure, since user
// code may be slow and a pipe may never end.
const earlierWorkTimeout = 5 * time.Second

// A failureTracker makes the reported error independent of scheduling. After a
// failure, work at an earlier position runs on, and its failure takes precedence.
type failureTracker struct {
	cancel func(error)
	// timeoutErr is Stage.EarlierWorkTimeoutError.
	timeoutErr error

	mu        sync.Mutex
	positions []memory.Position // of each worker
	err       error
	failedAt  memory.Position
	timer     *time.Timer
}

func newFailureTracker(workerCount int, cancel func(error), timeoutErr error) *failureTracker {
	return &failureTracker{cancel: cancel, timeoutErr: timeoutErr, positions: slices.Repeat([]memory.Position{firstPosition}, workerCount)}
}

// advance records a worker's position, and reports whether the work there can
// still affect the outcome.
func (f *failureTracker) advance(worker int, at memory.Position) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.positions[worker] = at
	f.cancelIfSettled()
	return f.err == nil || at.Before(f.failedAt)
}

// fail records the error with which a worker ended.
func (f *failureTracker) fail(worker int, at memory.Position, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.positions[worker] = memory.Idle
	if f.err == nil {
		f.timer = time.AfterFunc(earlierWorkTimeout, f.expireTimeout)
	}
	if f.err == nil || at.Before(f.failedAt) {
		f.err, f.failedAt = err, at
	}
	f.cancelIfSettled()
}

func (f *failureTracker) cancelIfSettled() {
	if f.err != nil && !slices.ContainsFunc(f.positions, func(p memory.Position) bool { return p.Before(f.failedAt) }) {
		f.cancel(f.err)
	}
}

// expireTimeout cancels the phase although earlier work may still be running.
func (f *failureTracker) expireTimeout() {
	if f.timeoutErr != nil {
		f.cancel(f.timeoutErr)
	}
	f.finish()
}

// finish cancels the phase with the earliest failure so far, if there is one.
func (f *failureTracker) finish() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err != nil {
		f.timer.Stop()
		f.cancel(f.err)
	}
}
