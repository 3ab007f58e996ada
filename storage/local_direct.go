package storage

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"syscall"
)

// Filling the page cache costs several times the CPU of the write itself, and
// output is synced anyway, so large files go straight to the disk.
const (
	directFrom    = 1 << 20
	directBuffer  = 1 << 20
	directBuffers = 8
	// maxDirect bounds the files that hold buffers. Others use the page cache.
	maxDirect = 2
	// maxUnsyncedBytes is the interval of syncs while the disk is the bottleneck.
	maxUnsyncedBytes = 16 << 20
)

// WriteMemory is the most memory that Local holds for files being written. It
// lies outside the Go heap.
const WriteMemory = maxDirect * directBuffers * directBuffer

var directSlots = make(chan struct{}, maxDirect)

// directWriter copies into aligned buffers, and writes full ones in the background.
type directWriter struct {
	file    *os.File
	unmap   func()
	filling []byte
	full    chan []byte
	free    chan spent
}

// spent is a buffer that has been written, with the first failure so far.
type spent struct {
	buffer []byte
	err    error
}

// startDirect returns nil if the file must stay with the page cache for now.
func startDirect(file *os.File, offset int64) *directWriter {
	select {
	case directSlots <- struct{}{}:
	default:
		return nil
	}
	memory, unmap := mapBuffers(directBuffers * directBuffer)
	if memory == nil || !setDirect(file, true) {
		unmap()
		<-directSlots
		return nil
	}
	d := &directWriter{file: file, unmap: unmap, full: make(chan []byte, directBuffers), free: make(chan spent, directBuffers)}
	for buffer := range slices.Chunk(memory, directBuffer) {
		d.free <- spent{buffer: buffer[:0]}
	}
	go d.writeBuffers(offset)
	return d
}

func (d *directWriter) writeBuffers(offset int64) {
	defer close(d.free)
	syncRequests, syncResult := make(chan struct{}, 1), make(chan error)
	go func() { syncResult <- syncOnRequest(d.file, syncRequests) }()
	var err error
	for buffer := range d.full {
		// Only the last buffer can have an unaligned end.
		aligned := len(buffer) &^ (Alignment - 1)
		for _, part := range [][]byte{buffer[:aligned], buffer[aligned:]} {
			if err == nil {
				_, err = transfer(d.file, (*os.File).WriteAt, part, offset)
				offset += int64(len(part))
			}
		}
		d.free <- spent{buffer[:0], err}
		if len(d.full) == 0 || offset%maxUnsyncedBytes == 0 {
			select {
			case syncRequests <- struct{}{}:
			default:
			}
		}
	}
	close(syncRequests)
	d.free <- spent{err: cmp.Or(<-syncResult, err)}
}

// syncOnRequest empties the disk's write cache while the file grows, which leaves little for the sync
// in Close. The kernel reports a failed write to only one sync, so the error must reach Close.
func syncOnRequest(file *os.File, requests <-chan struct{}) (err error) {
	for range requests {
		if err == nil {
			err = file.Sync()
		}
	}
	return err
}

// write takes as much of p as fits one buffer.
func (d *directWriter) write(p []byte) (int, error) {
	if d.filling == nil {
		s := <-d.free
		if d.filling = s.buffer; s.err != nil {
			return 0, s.err
		}
	}
	n := min(len(p), directBuffer-len(d.filling))
	if d.filling = append(d.filling, p[:n]...); len(d.filling) == directBuffer {
		d.full <- d.filling
		d.filling = nil
	}
	return n, nil
}

func (d *directWriter) finish() (err error) {
	if d.filling != nil {
		d.full <- d.filling
	}
	close(d.full)
	for s := range d.free {
		err = s.err
	}
	d.unmap()
	<-directSlots
	return err
}

// transfer reads or writes, and goes back to the page cache for good if the
// disk refuses the alignment.
func transfer(f *os.File, do func(*os.File, []byte, int64) (int, error), p []byte, off int64) (int, error) {
	n, err := do(f, p, off)
	if errors.Is(err, syscall.EINVAL) && setDirect(f, false) {
		return do(f, p, off)
	}
	return n, err
}
