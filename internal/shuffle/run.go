package shuffle

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"sort"

	"github.com/riffle-mr/riffle/internal/liveness"
	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/view"
	"github.com/riffle-mr/riffle/storage"
)

// A run is a sorted series of segments, framed in blocks:
//
//	block = uint32(len(segments)) uint32(crc32c(segments)) segments
//
// The checksum is left 0 in memory.
type run struct {
	data        []byte             // in memory, or
	file        *spillFile         // on disk
	reservation memory.Reservation // for data
	start, end  int64
	sparseIndex []indexEntry
	maxBlock    int
	records     int64 // add counts one for each segment, and its caller the rest
}

// An indexEntry says where a block starts, and with which group. Its key is cut to
// maxIndexKey, so it compares as the whole key does to any bound no longer.
type indexEntry struct {
	key string
	pos int64
}

const (
	// blockSize is that of a spilled run. See Store.getCachedBlockSize.
	blockSize   = 32 << 10
	blockHeader = 8
	maxIndexKey = 256
	// minStagingSize is part of every worker's reservation. maxStagingSize is a huge page,
	// which goes to the disk as one contiguous request.
	minStagingSize, maxStagingSize = 512 << 10, 2 << 20
)

// checksum builds its table on first use, which a job that fits in memory saves.
func checksum(b []byte) uint32 { return crc32.Checksum(b, crc32.MakeTable(crc32.Castagnoli)) }

func (r *run) free() {
	memory.Free(r.data)
	r.reservation.Release()
	r.data = nil
}

// getCachedBlockSize returns the block size of runs in memory. Starting a range
// scans about a block of each run, and both ranges and runs multiply with workers.
func (s *Store) getCachedBlockSize() int {
	return min(max(4*blockSize/s.Budget.Workers, 2<<10), blockSize)
}

// getStagingSize returns the size of each write to a spill file.
func (s *Store) getStagingSize() int {
	return memory.RoundUp(min(max(s.Budget.WorkerShare()/16, minStagingSize), maxStagingSize))
}

func (r *run) getIndexSize() int {
	n := 0
	for _, m := range r.sparseIndex[1:] {
		n += 32 + len(m.key)
	}
	return n
}

// thinIndex drops every other entry, but never the first.
func (r *run) thinIndex() {
	kept := make([]indexEntry, 0, (len(r.sparseIndex)+1)/2)
	for i := 0; i < len(r.sparseIndex); i += 2 {
		kept = append(kept, r.sparseIndex[i])
	}
	r.sparseIndex = kept
}

// locate returns the byte range of the run in which keys reach bound. Blocks before
// it are wholly below the bound, and blocks after it wholly at or above.
func (r *run) locate(bound []byte) (from, to int64) {
	i := sort.Search(len(r.sparseIndex), func(i int) bool { return r.sparseIndex[i].key >= view.String(bound) })
	from, to = r.sparseIndex[max(i-1, 0)].pos, r.end
	if i < len(r.sparseIndex) {
		to = r.sparseIndex[i].pos
	}
	return from, to
}

type spillFile struct {
	storage.TempFile
	size int64
}

// A runWriter writes one worker's runs, one after another. Spills are written
// in whole pages from aligned memory, so they can bypass the page cache, and in
// the background, while the next pages are filled.
type runWriter struct {
	store     *Store
	done      func(*run) // receives each finished run
	run       *run
	buf       []byte // the run itself if in memory, else its unwritten end
	base      int64  // the position of buf[0]
	block     int    // where in buf the open block starts
	blockSize int
	limit     int // len(buf) up to which segments join the open block; 0 if none is open

	file    *spillFile
	spare   []byte // the staging buffer being written
	writing chan error
	// stagingReservation covers what the two staging buffers have beyond minStagingSize.
	stagingReservation memory.Reservation
}

// begin starts a run, in memory if one of the given size fits there. A size of
// 0 is unknown.
func (w *runWriter) begin(size int) (err error) {
	w.run, w.base, w.blockSize = &run{}, 0, w.store.getCachedBlockSize()
	if size > 0 {
		// A block may close early, but any two in a row hold blockSize.
		size = memory.RoundUp(size + (2*size/w.blockSize+2)*blockHeader)
		if w.store.Budget.Pool.TryCache(&w.run.reservation, int64(size)) {
			w.run.data, err = memory.Alloc(size)
			w.buf = w.run.data[:0]
			return err
		}
	}
	w.blockSize = blockSize
	w.store.Budget.Pool.ForceResize(&w.stagingReservation, 2*int64(w.store.getStagingSize()-minStagingSize))
	if w.file == nil {
		f, err := w.store.Temp()
		if err != nil {
			return err
		}
		w.file = &spillFile{TempFile: f}
		w.store.mu.Lock()
		w.store.files = append(w.store.files, w.file)
		w.store.mu.Unlock()
	}
	w.run.file, w.run.start, w.base = w.file, w.file.size, w.file.size
	return nil
}

func (w *runWriter) add(segment []byte) error {
	if len(w.buf)+len(segment) > w.limit {
		if err := w.openBlock(segment); err != nil {
			return err
		}
	}
	w.buf = append(w.buf, segment...)
	w.run.records++
	return nil
}

// openBlock starts a block with space for its first segment.
func (w *runWriter) openBlock(first []byte) error {
	w.closeBlock()
	need := blockHeader + len(first)
	if w.run.file == nil && len(w.buf)+need > cap(w.buf) {
		// A combiner made values grow. The rest becomes a run of its own.
		if err := w.finish(); err != nil {
			return err
		}
		if err := w.begin(0); err != nil {
			return err
		}
	}
	if w.run.file != nil && len(w.buf)+max(need, blockSize) > cap(w.buf) {
		if err := w.writePages(need); err != nil {
			return err
		}
	}
	start, body, _ := bounds(first)
	key := first[start:body]
	if w.store.Group != nil {
		key = w.store.Group(key)
	}
	w.block = len(w.buf)
	w.run.sparseIndex = append(w.run.sparseIndex, indexEntry{string(key[:min(len(key), maxIndexKey)]), w.base + int64(w.block)})
	if w.run.file != nil && len(w.run.sparseIndex) > w.store.getIndexLimit()/w.store.Budget.Workers/64+2 {
		w.run.thinIndex()
	}
	w.buf = w.buf[:w.block+blockHeader]
	w.limit = min(w.block+w.blockSize, cap(w.buf))
	return nil
}

func (w *runWriter) closeBlock() {
	if w.limit == 0 {
		return
	}
	block := w.buf[w.block:]
	liveness.Report()
	binary.LittleEndian.PutUint32(block, uint32(len(block)-blockHeader))
	if w.run.file != nil {
		binary.LittleEndian.PutUint32(block[4:], checksum(block[blockHeader:]))
	}
	w.run.maxBlock = max(w.run.maxBlock, len(block))
	w.limit = 0
}

// writePages sends off the whole pages of buf, and leaves space for need bytes.
func (w *runWriter) writePages(need int) (err error) {
	if err := w.store.ctx.Err(); err != nil {
		return err
	}
	if err := w.wait(); err != nil {
		return err
	}
	stagingSize := w.store.getStagingSize()
	if need += memory.PageSize; cap(w.spare) < need || cap(w.spare) > max(stagingSize, 2*need) {
		memory.Free(w.spare)
		if w.spare, err = memory.Alloc(max(need, stagingSize)); err != nil {
			return err
		}
	}
	pages, at := w.buf[:len(w.buf)&^(memory.PageSize-1)], w.base
	w.buf, w.spare = append(w.spare[:0], w.buf[len(pages):]...), w.buf
	w.base += int64(len(pages))
	if len(pages) > 0 {
		done := make(chan error, 1)
		w.writing = done
		go func() {
			_, err := w.file.WriteAt(pages, at)
			done <- err
		}()
	}
	return nil
}

func (w *runWriter) wait() error {
	if w.writing == nil {
		return nil
	}
	err := <-w.writing
	if w.writing = nil; err != nil {
		return fmt.Errorf("spilling: %w", err)
	}
	return nil
}

// finish ends the run and hands it on, unless it is empty.
func (w *runWriter) finish() error {
	r := w.run
	w.closeBlock()
	r.end = w.base + int64(len(w.buf))
	if r.file != nil {
		w.buf = w.buf[:memory.RoundUp(len(w.buf))]
		if err := w.writePages(0); err != nil {
			return err
		}
		if err := w.wait(); err != nil {
			return err
		}
		w.file.size = w.base
	}
	if r.records > 0 {
		if r.file == nil {
			w.buf = nil
		}
		w.run = nil
		w.done(r)
	}
	w.close()
	return nil
}

// close frees what belongs to no finished run.
func (w *runWriter) close() {
	_ = w.wait() // only after a failure is a write still under way
	memory.Free(w.buf)
	memory.Free(w.spare)
	w.stagingReservation.Release()
	if w.run != nil {
		w.run.reservation.Release()
	}
	w.buf, w.spare, w.run, w.limit = nil, nil, nil, 0
}
