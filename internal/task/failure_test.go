package task

import (
	"cmp"
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/riffle-mr/riffle/internal/memory"
)

func TestEarlierWorkTimeout(t *testing.T) {
	failure := errors.New("failure")
	for _, timeoutErr := range []error{nil, errors.New("timeout")} {
		for _, isEarlierWorkFinished := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithCancelCause(t.Context())
				tracker := newFailureTracker(2, cancel, timeoutErr)
				tracker.fail(1, memory.Position{1, 0}, failure)
				expected := cmp.Or(timeoutErr, failure)
				if isEarlierWorkFinished {
					tracker.advance(0, memory.Idle)
					expected = failure
				}
				<-ctx.Done()
				tracker.finish()
				if got := context.Cause(ctx); !errors.Is(got, expected) {
					t.Errorf("earlier work finished %t: got %v, expected %v", isEarlierWorkFinished, got, expected)
				}
			})
		}
	}
}
