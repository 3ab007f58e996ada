package remote

import (
	"context"
	"errors"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// outage returns how long a call takes when it fails with err for a given time.
func outage(ctx context.Context, r *Retrier, err error, length time.Duration) (time.Duration, error) {
	start := time.Now()
	err = r.Retry(ctx, func() error {
		if time.Since(start) < length {
			return Transient(err)
		}
		return nil
	})
	return time.Since(start), err
}

func TestPatience(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r Retrier
		for _, step := range []struct {
			why           string
			length, limit time.Duration
			survives      bool
		}{
			{"a wrong address", time.Hour, 2 * time.Second, false},
			{"the server is up", 0, 0, true},
			{"a restart", 55 * time.Second, 62 * time.Second, true},
			{"the server is gone", time.Hour, 67 * time.Second, false},
			{"cleaning up", time.Hour, 0, false},
			{"the server is back", 0, 0, true},
			{"a blip", time.Second, 3 * time.Second, true},
		} {
			took, err := outage(t.Context(), &r, syscall.ECONNREFUSED, step.length)
			if _, again := errors.AsType[transient](err); (err == nil) != step.survives || took > step.limit || again {
				t.Errorf("%s: %v after %v", step.why, err, took)
			}
		}
	})
}

func TestFirstCallSurvivesThrottling(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		err := new(Retrier).Retry(t.Context(), func() error {
			if time.Since(start) < 50*time.Second {
				return MarkThrottled(errors.New("SlowDown"))
			}
			return nil
		})
		if err != nil {
			t.Errorf("%v after %v", err, time.Since(start))
		}
	})
}

func TestCancelDuringOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r Retrier
		r.answered.Store(true)
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		if took, err := outage(ctx, &r, syscall.ECONNRESET, time.Hour); took != 5*time.Second || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%v after %v", err, took)
		}
		if took, err := outage(t.Context(), &r, syscall.ECONNRESET, time.Hour); took > 0 || err == nil {
			t.Errorf("cleaning up: %v after %v", err, took)
		}
	})
}
