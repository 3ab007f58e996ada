package typed

import (
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/riffle-mr/riffle/internal/heapsize"
	"github.com/riffle-mr/riffle/internal/memory"
)

// minCheckBytes is the size of a key's encoded values below which its state is not measured.
const minCheckBytes = 256 << 10

// A stateLimiter reserves the memory of the state that a reducer is merging for one key.
type stateLimiter struct {
	worker      *Worker
	meter       *heapsize.Meter
	reservation memory.Reservation
	// nextCheckBytes is the size of the key's encoded values at which reserve is next due.
	nextCheckBytes int64
}

func newStateLimiter(w *Worker, stateType reflect.Type) *stateLimiter {
	l := &stateLimiter{worker: w, meter: heapsize.NewMeter(stateType), nextCheckBytes: minCheckBytes}
	w.OnClose(l.reservation.Release)
	return l
}

// reset prepares for the next key.
func (l *stateLimiter) reset() {
	if l.nextCheckBytes != minCheckBytes {
		l.reservation.Release()
		l.nextCheckBytes = minCheckBytes
	}
}

// reserve measures *state, into which values of decodedBytes have been merged.
func (l *stateLimiter) reserve(state unsafe.Pointer, decodedBytes int64) error {
	size := int64(l.meter.Measure(state))
	l.meter.Reset()
	l.nextCheckBytes = decodedBytes + max(min(decodedBytes, size)/8, minCheckBytes)
	// A state that grows is copied, so it briefly exists twice.
	err := l.worker.Account.Resize(&l.reservation, 2*size)
	if _, isTooLarge := errors.AsType[memory.TooLargeError](err); isTooLarge {
		return fmt.Errorf("the key's combined state exceeds the memory budget: %w; or use aggregate.ApproxDistinctCount or ApproxQuantiles, or sort the key's values and reduce them as a stream", err)
	}
	return err
}
