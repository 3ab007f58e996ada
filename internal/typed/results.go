package typed

import (
	"context"
	"errors"
	"io"
)

// StreamPairs calls run on another goroutine, and yields the pairs that it writes with
// PairsOutput. If yield returns false, run is cancelled, and that is no error.
func StreamPairs[K, V any](ctx context.Context, run func(ctx context.Context, w io.Writer) error, yield func(K, V) bool) (failure error) {
	r, w := io.Pipe()
	reader, err := Pairs[K, V]{}.newStreamReader(ctx, r)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan error, 1)
	go func() {
		err := run(ctx, w)
		w.CloseWithError(err)
		done <- err
	}()
	hasEnded := false
	defer func() {
		cancel()
		r.CloseWithError(context.Canceled)
		if err := <-done; failure == nil && (hasEnded || !errors.Is(err, context.Canceled)) {
			failure = err
		}
	}()
	for {
		batch, err := reader.Read()
		if hasEnded = err != nil; err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
			return nil
		} else if err != nil {
			return err
		}
		for _, pair := range batch {
			if !yield(pair.Key, pair.Value) {
				return nil
			}
		}
	}
}
