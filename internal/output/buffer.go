package output

import (
	"errors"

	"github.com/riffle-mr/riffle/internal/memory"
)

var errBufferClosed = errors.New("emit was called after its task had ended")

// A SegmentWriter is one worker's access to a stage's parts.
type SegmentWriter struct {
	// Segment is the one being written. With none, records are discarded.
	Segment *Segment
	// Buffers holds one buffer for each series that the worker has used.
	Buffers []*Buffer

	parts   *Parts
	account *memory.Account
	fail    func(error)
	// overflow covers the segment's largest chunk that outgrew its block and moved to
	// the heap. It is kept for the next one, which is allocated before Commit sees it.
	overflow memory.Reservation
}

// A Buffer gathers one worker's records of one series into chunks. To add records,
// append them to Data and pass the result to Commit.
type Buffer struct {
	// Data is off the Go heap, so user code may not keep any part of it.
	Data        []byte
	Series      *Series
	RecordCount int64

	block  []byte
	writer *SegmentWriter
}

// NewSegmentWriter returns a writer for the worker that owns account. It must be
// closed. fail receives any error, and must not return.
func (p *Parts) NewSegmentWriter(account *memory.Account, fail func(error)) *SegmentWriter {
	return &SegmentWriter{parts: p, account: account, fail: fail}
}

// GetBuffer returns the worker's buffer for a series.
func (w *SegmentWriter) GetBuffer(series *Series) *Buffer {
	for _, b := range w.Buffers {
		if b.Series == series {
			return b
		}
	}
	b := &Buffer{Series: series, writer: w}
	w.Buffers = append(w.Buffers, b)
	b.renew()
	return b
}

// Commit sets Data to data, which is Data followed by recordCount whole records.
func (b *Buffer) Commit(data []byte, recordCount int) {
	b.RecordCount += int64(recordCount)
	if b.Data = data; len(data) >= chunkSize || b.block == nil {
		b.flush()
	}
}

// Write copies whole records. Unlike an append to Data, it starts a new chunk for them
// rather than outgrow the current one.
func (b *Buffer) Write(records []byte, recordCount int) {
	if len(records) > cap(b.Data)-len(b.Data) {
		b.flush()
	}
	b.Commit(append(b.Data, records...), recordCount)
}

func (b *Buffer) flush() {
	w := b.writer
	if b.block == nil {
		w.fail(errBufferClosed)
	}
	if len(b.Data) == 0 || w.Segment == nil {
		b.Data = b.block[:0]
		return
	}
	if size := int64(cap(b.Data)); size > max(int64(cap(b.block)), w.overflow.Size()) {
		w.parts.Budget.Pool.ForceResize(&w.overflow, size) // waiting would free nothing
	}
	c := chunk{b.Series, b.Data, b.block}
	b.Data, b.block = nil, nil
	if err := w.parts.addChunk(w.account, w.Segment, c); err != nil {
		w.fail(err)
	}
	memory.CollectBeforeAlloc(cap(c.data)) // the next long record will also be on the heap
	b.renew()
}

func (b *Buffer) renew() {
	block, err := b.writer.parts.allocChunk()
	if err != nil {
		b.writer.fail(err)
	}
	b.Data, b.block = block[:0], block
}

// EndSegment hands over the rest of the segment, if there is one.
func (w *SegmentWriter) EndSegment() {
	for _, b := range w.Buffers {
		b.flush()
	}
	w.overflow.Release()
	segment := w.Segment
	if w.Segment = nil; segment == nil {
		return
	}
	if err := w.parts.endSegment(w.account, segment); err != nil {
		w.fail(err)
	}
}

// Close returns the buffers' memory. A later Commit fails.
func (w *SegmentWriter) Close() {
	w.overflow.Release()
	w.parts.mu.Lock()
	defer w.parts.mu.Unlock()
	for _, b := range w.Buffers {
		if b.block != nil {
			w.parts.freeChunks = append(w.parts.freeChunks, b.block)
		}
		b.Data, b.block = nil, nil
	}
}
