package shuffle

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/storage"
)

// MaxPartitions bounds the partition numbers that a key can start with.
const MaxPartitions = 1 << 20

// Config describes a shuffle.
type Config struct {
	Budget     memory.Budget
	Partitions int
	// Group returns the prefix of a stored key that names its reduce group.
	// Nil means the whole key.
	Group func(key []byte) []byte
	// Temp creates a spill file.
	Temp func() (storage.TempFile, error)
}

// Store holds the sorted runs of one shuffle. Runs are cached in memory while the
// pool allows, and until Seal they are evicted when a worker needs the memory.
type Store struct {
	Config
	ctx            context.Context
	partitionWidth int
	mergedBytes    atomic.Int64
	removeEvictor  func()
	// windowLimit is the memory in which one merger reads all spilled runs. Seal sets it.
	windowLimit int

	// evictionMu is held for a whole eviction, and guards the next three fields.
	evictionMu     sync.Mutex
	evictionWriter runWriter
	evictionErr    error
	sealed         bool

	mu             sync.Mutex
	runs           []*run // in order of creation, which orders values within a split
	indexSize      int    // bytes held by the sparse indexes of spilled runs
	files          []*spillFile
	spilledBytes   int64
	spilledRecords int64
}

// NewStore returns an empty store, which must be closed. Long operations stop
// when ctx ends.
func NewStore(ctx context.Context, c Config) *Store {
	s := &Store{Config: c, ctx: ctx}
	for n := c.Partitions - 1; n > 0; n >>= 8 {
		s.partitionWidth++
	}
	s.evictionWriter.store = s
	s.removeEvictor = c.Budget.Pool.AddEvictor(s.evictRun)
	return s
}

// Spilled returns the bytes and records written to disk so far.
func (s *Store) Spilled() (bytes, records int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.spilledBytes, s.spilledRecords
}

// MergedBytes returns about how many bytes of the runs mergers have read.
func (s *Store) MergedBytes() int64 { return s.mergedBytes.Load() }

// Size returns the bytes held in runs.
func (s *Store) Size() (bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.runs {
		bytes += r.end - r.start
	}
	return bytes
}

// PartitionKey returns the stored key with which a partition starts.
func (s *Store) PartitionKey(partition int) []byte {
	key := make([]byte, s.partitionWidth)
	putPartition(key, partition)
	return key
}

func putPartition(dst []byte, partition int) {
	for i := len(dst) - 1; i >= 0; i-- {
		dst[i] = byte(partition)
		partition >>= 8
	}
}

// SplitKey takes a stored key apart. A key that is truncated within its partition
// number counts as padded with zeros.
func (s *Store) SplitKey(stored []byte) (partition int, key []byte) {
	for i := range s.partitionWidth {
		partition <<= 8
		if i < len(stored) {
			partition |= int(stored[i])
		}
	}
	return partition, stored[min(s.partitionWidth, len(stored)):]
}

// Close frees the runs. No Buffer or Merger may be in use.
func (s *Store) Close() {
	_ = s.stopEviction() // the runs are no longer needed
	for _, r := range s.runs {
		r.free()
	}
	for _, f := range s.files {
		_ = f.Close() // nothing in a spill is needed any more
	}
	s.runs, s.files = nil, nil
}

// evictRun implements memory.Evictor.
func (s *Store) evictRun() bool {
	s.evictionMu.Lock()
	defer s.evictionMu.Unlock()
	if s.sealed || s.evictionErr != nil {
		return false
	}
	s.mu.Lock()
	index := slices.IndexFunc(s.runs, func(r *run) bool { return r.file == nil })
	var cached *run
	if index >= 0 {
		cached = s.runs[index]
	}
	s.mu.Unlock()
	if cached == nil {
		return false
	}
	merger := s.NewMerger()
	defer merger.Close()
	defer s.evictionWriter.close()
	s.evictionWriter.done = func(spilled *run) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.runs[index] = spilled
		s.countSpill(spilled)
		cached.free()
	}
	// The caller may belong to another job, so the error waits for Seal.
	s.evictionErr = mergeRuns(&s.evictionWriter, merger, []*run{cached})
	return s.evictionErr == nil
}

func (s *Store) stopEviction() error {
	s.removeEvictor()
	s.evictionMu.Lock()
	defer s.evictionMu.Unlock()
	s.sealed = true
	return s.evictionErr
}

func (s *Store) getIndexLimit() int { return int(s.Budget.Pool.Capacity() / 32) }

// add takes over a finished run.
func (s *Store) add(r *run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.runs = append(s.runs, r); r.file != nil {
		s.countSpill(r)
	}
}

func (s *Store) countSpill(r *run) {
	s.spilledBytes += r.end - r.start
	s.spilledRecords += r.records
	if s.indexSize += r.getIndexSize(); s.indexSize > s.getIndexLimit() {
		s.thinIndexes()
	}
}

// thinIndexes keeps memory flat as spills grow. An index only makes seeking faster.
func (s *Store) thinIndexes() {
	for {
		s.indexSize = 0
		for _, r := range s.runs {
			if r.file != nil {
				s.indexSize += r.getIndexSize()
			}
		}
		if s.indexSize <= s.getIndexLimit() {
			return
		}
		for _, r := range s.runs {
			if r.file != nil {
				r.thinIndex()
			}
		}
	}
}
