package shuffle

import (
	"cmp"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/riffle-mr/riffle/internal/memory"
)

// maxFanIn keeps a merge's cursors in cache, and their numbers within a node.
const maxFanIn = 4096

// Seal prepares the runs for merging. It comes after the last Flush and before the
// first Seek. It merges runs until one worker can read them all at once, which most
// jobs do not need.
func (s *Store) Seal() error {
	if err := s.stopEviction(); err != nil {
		return err
	}
	// Very large segments make windows outgrow a worker's share, so fewer workers merge.
	// Two thirds of the pool remain for a segment's copies and the output format.
	capacity, maxBlock := int(s.Budget.Pool.Capacity()), s.getMaxBlock()
	s.windowLimit = max(s.Budget.WorkerShare()/2, min(8*maxBlock, capacity/3))
	writers := make([]runWriter, max(min(s.Budget.Workers, capacity*3/4/(s.windowLimit+2*maxBlock)), 1))
	for {
		batches := s.batches()
		if len(batches) == len(s.runs) {
			s.mergedBytes.Store(0)
			s.windowLimit = min(s.windowLimit, s.getUsefulWindowBytes())
			return nil
		}
		merged := make([]*run, len(batches))
		var next atomic.Int64
		var g errgroup.Group
		for i := range writers {
			g.Go(func() error {
				w, m := &writers[i], s.NewMerger()
				w.store = s
				defer w.close()
				defer m.Close()
				for n := int(next.Add(1)) - 1; n < len(batches); n = int(next.Add(1)) - 1 {
					if merged[n] = batches[n][0]; len(batches[n]) > 1 {
						w.done = func(r *run) { merged[n] = r }
						if err := mergeRuns(w, m, batches[n]); err != nil {
							return err
						}
					}
				}
				return nil
			})
		}
		if err := g.Wait(); err != nil {
			return err
		}
		s.mu.Lock()
		s.runs = merged
		for n, batch := range batches {
			if len(batch) > 1 {
				for _, r := range batch {
					r.free()
				}
				s.countSpill(merged[n])
			}
		}
		s.mu.Unlock()
	}
}

func (s *Store) getMaxBlock() (size int) {
	for _, r := range s.runs {
		size = max(size, r.maxBlock)
	}
	return size
}

// getUsefulWindowBytes returns the most memory that speeds up one merger's reads. A range
// from Cuts spans about rangeBlockCount blocks of each run, or fewer.
func (s *Store) getUsefulWindowBytes() (size int) {
	for _, r := range s.runs {
		if r.file != nil {
			size += r.windowSize() + rangeBlockCount*blockSize
		}
	}
	return size
}

// EvictForMergers spills cached runs until the pool has space for the windows of every worker,
// besides the quarter that caching leaves free. It comes before Seal, which ends eviction.
func (s *Store) EvictForMergers() {
	s.mu.Lock()
	windowBytes := min(s.getUsefulWindowBytes(), s.Budget.WorkerShare()/2)
	s.mu.Unlock()
	if windowBytes > 0 {
		var reservation memory.Reservation
		s.Budget.Pool.TryResize(&reservation, int64(windowBytes*s.Budget.Workers)+s.Budget.Pool.Capacity()/4)
		reservation.Release()
	}
}

// MergerMemory returns what one worker needs to merge the sealed runs, with a few
// copies of the largest segment.
func (s *Store) MergerMemory() int64 {
	return int64(s.windowLimit + segmentCopies*s.getMaxBlock())
}

// segmentCopies counts a segment's copies outside the windows: its group's key in the
// merger and in the task, its decoded form and its output record.
const segmentCopies = 4

// batches groups the runs for one pass of merging, and leaves alone as many as
// it can. A batch holds neighbours, which keeps a split's values in order.
func (s *Store) batches() (batches [][]*run) {
	limit := s.windowLimit
	cost := func(r *run) int { return max(r.windowSize(), limit/maxFanIn, 1) }
	excess := -limit
	for _, r := range s.runs {
		excess += cost(r)
	}
	for rest := s.runs; len(rest) > 0; {
		n := 1
		// Two runs merge even if their records are too large for the limit.
		if excess > 0 && len(s.runs) > 2 {
			sum, widest := cost(rest[0]), cost(rest[0])
			for ; n < len(rest) && (n < 2 || sum+cost(rest[n]) <= limit && sum-widest < excess); n++ {
				sum, widest = sum+cost(rest[n]), max(widest, cost(rest[n]))
			}
			excess -= sum - widest
		}
		batches, rest = append(batches, rest[:n]), rest[n:]
	}
	return batches
}

func mergeRuns(w *runWriter, m *Merger, runs []*run) error {
	if err := w.begin(0); err != nil {
		return err
	}
	for m.seek(runs, Range{}); m.Next(); {
		if err := w.add(m.Segment()); err != nil {
			return err
		}
	}
	if m.err != nil {
		return m.err
	}
	w.run.records = 0
	for _, r := range runs {
		w.run.records += r.records
	}
	return w.finish()
}

const (
	// minRangeSize is the least work that is worth a range of its own.
	minRangeSize = 128 << 10
	// rangeBlockCount is how many blocks of each run amortize the seek at the start of a range.
	rangeBlockCount = 8
)

// Cuts returns increasing keys that divide the runs into ranges for workers to merge
// at once. No cut falls inside a group.
func (s *Store) Cuts() (cuts [][]byte) {
	// Starting a range scans about a block of each run, which favours large ranges
	// while every worker still gets some. A range's output may have to wait in
	// memory, which sets the maximum.
	total, workers := s.Size(), int64(s.Budget.Workers)
	var seekCost int64
	for _, r := range s.runs {
		seekCost += (r.end - r.start) / int64(len(r.sparseIndex))
	}
	size := max(min(total/(8*workers), 8<<20), min(rangeBlockCount*seekCost, total/(2*workers)), minRangeSize)
	size = min(size, int64(s.Budget.WorkerShare()/3))

	type sample struct {
		key   string
		bytes int64
	}
	var samples []sample
	step := size / 16
	for i, r := range s.runs {
		// Runs are sampled out of step, or similar runs would all give the same keys.
		from, due := r.start, r.start+step*int64(i)/int64(len(s.runs))
		for _, m := range r.sparseIndex {
			if m.pos >= due {
				samples = append(samples, sample{m.key, m.pos - from})
				from, due = m.pos, m.pos+step
			}
		}
	}
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.key, b.key) })
	var sum int64
	last := ""
	for _, m := range samples {
		if sum += m.bytes; sum >= size && m.key > last {
			cuts, sum, last = append(cuts, []byte(m.key)), 0, m.key
		}
	}
	return cuts
}
