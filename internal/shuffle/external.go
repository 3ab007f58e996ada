package shuffle

import (
	"context"

	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/view"
	"github.com/riffle-mr/riffle/storage"
)

// minExternalSortBytes is the smallest reservation with which an ExternalSorter works.
const minExternalSortBytes = 4 << 20

// An ExternalSorter sorts one worker's pairs stably by key, in a Store of its own, which spills.
// The store has its own pool, reserved from the worker's, so that its runs leave space for its merge.
type ExternalSorter struct {
	reservation *memory.Reservation
	account     *memory.Account
	store       *Store
	buffer      *Buffer // nil once the store is sealed
	err         error
}

// NewExternalSorter grows reservation towards maxBytes and sorts in half of it. The other half is
// for the caller's own buffer. Close releases reservation.
func NewExternalSorter(ctx context.Context, account *memory.Account, reservation *memory.Reservation, maxBytes int,
	createTemp func() (storage.TempFile, error),
) *ExternalSorter {
	budget, size := account.Budget, int64(maxBytes)
	for size > minExternalSortBytes && !account.TryResize(reservation, size) {
		size = size * 3 / 4
	}
	size = max(size, reservation.Size(), minExternalSortBytes)
	budget.Pool.ForceResize(reservation, size)
	budget.Workers, budget.Pool = 1, memory.NewPool(size/2)
	s := &ExternalSorter{reservation: reservation, account: budget.NewGroup(ctx, 1)[0]}
	s.store = NewStore(ctx, Config{Budget: budget, Partitions: 1, Temp: createTemp})
	s.buffer = s.store.NewBuffer(s.account, nil, false)
	return s
}

// Add copies a pair. It must not follow VisitSorted, which returns any error.
func (s *ExternalSorter) Add(key, value []byte) {
	if s.err == nil {
		s.err = s.buffer.Insert(0, view.String(key), view.String(value))
	}
}

// VisitSorted calls visit with each pair in order of key, until it returns false. The bytes are
// valid during the call.
func (s *ExternalSorter) VisitSorted(visit func(key, value []byte) bool) error {
	if s.buffer != nil && s.err == nil {
		s.err = s.buffer.Flush()
		s.buffer.Close()
		if s.buffer = nil; s.err == nil {
			s.err = s.store.Seal()
		}
	}
	if s.err != nil {
		return s.err
	}
	merger := s.store.NewMerger()
	defer merger.Close()
	for merger.Seek(Range{}); merger.Next(); {
		_, key := s.store.SplitKey(merger.Key)
		for values := merger.Values; len(values) > 0; {
			var value []byte
			if value, values = NextValue(values); !visit(key, value) {
				return nil
			}
		}
	}
	return merger.Err()
}

// Close frees the sorter's memory and temporary files.
func (s *ExternalSorter) Close() {
	if s.buffer != nil {
		s.buffer.Close()
	}
	s.store.Close()
	s.account.Close()
	s.reservation.Release()
}
