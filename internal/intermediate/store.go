package intermediate

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/storage"
)

// A Store holds the files of one stage's result. They share one log of pages, so
// that many small files waste nothing. Full pages are cached in memory, and are
// evicted to a spill file when the pool needs them. It is an output.Directory.
type Store struct {
	pool          *memory.Pool
	createTemp    func() (storage.TempFile, error)
	pageSize      int
	removeEvictor func()

	mu sync.RWMutex
	// The first evictedCount pages are nil, and lie in spill.
	pages        [][]byte
	evictedCount int
	reservation  memory.Reservation
	size         int64
	spill        storage.TempFile
	spillErr     error
	files        []*file
}

// NewStore returns an empty store, which must be closed.
func NewStore(pool *memory.Pool, createTemp func() (storage.TempFile, error)) *Store {
	s := &Store{pool: pool, createTemp: createTemp, pageSize: memory.RoundUp(int(min(pool.Capacity()/16, 2<<20)))}
	s.removeEvictor = pool.AddEvictor(func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.evictPage()
	})
	return s
}

// evictPage moves the oldest cached page to disk, unless it is the last, which may
// still be filling. An error is kept for the store's own job to meet.
func (s *Store) evictPage() bool {
	if s.evictedCount >= len(s.pages)-1 || s.spillErr != nil {
		return false
	}
	if s.spill == nil {
		if s.spill, s.spillErr = s.createTemp(); s.spillErr != nil {
			s.spill = nil
			return false
		}
	}
	page := s.pages[s.evictedCount]
	if _, s.spillErr = s.spill.WriteAt(page, int64(s.evictedCount*s.pageSize)); s.spillErr != nil {
		return false
	}
	memory.Free(page)
	s.pages[s.evictedCount], s.evictedCount = nil, s.evictedCount+1
	s.pool.ForceResize(&s.reservation, s.getCachedSize())
	return true
}

func (s *Store) getCachedSize() int64 { return int64((len(s.pages) - s.evictedCount) * s.pageSize) }

// appendData adds data to the log, and returns its offset.
func (s *Store) appendData(data []byte) (offset int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for offset = s.size; len(data) > 0 && s.spillErr == nil; {
		if s.size == int64(len(s.pages)*s.pageSize) {
			page, err := memory.Alloc(s.pageSize)
			if err != nil {
				return 0, err
			}
			if s.pages = append(s.pages, page); !s.pool.TryCache(&s.reservation, s.getCachedSize()) && !s.evictPage() {
				s.pool.ForceResize(&s.reservation, s.getCachedSize())
			}
		}
		n := copy(s.pages[len(s.pages)-1][s.size%int64(s.pageSize):], data)
		data, s.size = data[n:], s.size+int64(n)
	}
	return offset, s.spillErr
}

// readLog fills dst from an offset in the log.
func (s *Store) readLog(dst []byte, offset int64) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.spillErr != nil {
		return s.spillErr
	}
	if spilled := dst[:min(max(int64(s.evictedCount*s.pageSize)-offset, 0), int64(len(dst)))]; len(spilled) > 0 {
		if _, err := s.spill.ReadAt(spilled, offset); err != nil {
			return fmt.Errorf("reading a spill: %w", err)
		}
		dst, offset = dst[len(spilled):], offset+int64(len(spilled))
	}
	for len(dst) > 0 {
		n := copy(dst, s.pages[offset/int64(s.pageSize)][offset%int64(s.pageSize):])
		dst, offset = dst[n:], offset+int64(n)
	}
	return nil
}

// Create implements output.Directory.
func (s *Store) Create(_ context.Context, name string) (storage.Writer, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := &file{store: s, name: name}
	s.files = append(s.files, f)
	return f, nil
}

// GetSource returns the files in order of name. All must have been closed.
func (s *Store) GetSource() input.Source {
	source := input.Source{Layout: Layout()}
	for _, f := range s.files {
		source.Files = append(source.Files, input.File{Name: f.name, Size: f.size, Data: f})
	}
	slices.SortFunc(source.Files, func(a, b input.File) int { return strings.Compare(a.Name, b.Name) })
	return source
}

// GetSpilledBytes returns how much of the files is on disk.
func (s *Store) GetSpilledBytes() int64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return int64(s.evictedCount * s.pageSize)
}

// Close frees the files. It may be called again.
func (s *Store) Close() {
	s.removeEvictor()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, page := range s.pages {
		memory.Free(page)
	}
	if s.spill != nil {
		_ = s.spill.Close() // nothing in it is needed any more
	}
	s.reservation.Release()
	s.pages, s.spill = nil, nil
}

// A file is a list of extents of the log.
type file struct {
	store   *Store
	name    string
	size    int64
	extents []extent
}

// An extent is the bytes of a file from fileOffset up to the next extent.
type extent struct{ fileOffset, logOffset int64 }

func (f *file) Write(data []byte) (int, error) {
	offset, err := f.store.appendData(data)
	if err != nil {
		return 0, err
	}
	if last := len(f.extents) - 1; last < 0 || offset-f.extents[last].logOffset != f.size-f.extents[last].fileOffset {
		f.extents = append(f.extents, extent{f.size, offset})
	}
	f.size += int64(len(data))
	return len(data), nil
}

func (*file) Close() error { return nil }
func (*file) Abort()       {}

func (f *file) ReadAt(dst []byte, offset int64) (n int, err error) {
	next := sort.Search(len(f.extents), func(i int) bool { return f.extents[i].fileOffset > offset })
	for ; n < len(dst) && offset < f.size; next++ {
		e, end := f.extents[next-1], f.size
		if next < len(f.extents) {
			end = f.extents[next].fileOffset
		}
		size := int(min(int64(len(dst)-n), end-offset))
		if err := f.store.readLog(dst[n:n+size], e.logOffset+offset-e.fileOffset); err != nil {
			return n, err
		}
		n, offset = n+size, offset+int64(size)
	}
	if n < len(dst) {
		return n, io.EOF
	}
	return n, nil
}
