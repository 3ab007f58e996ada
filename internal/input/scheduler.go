package input

import (
	"context"
	"errors"
	"io"
	"iter"
	"slices"
	"sync"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/memory"
)

const (
	// maxOpen limits the streams that are part-read at one time.
	maxOpen = 16
	// chunkSize is about how much of a stream one Work holds in memory.
	chunkSize = 2 << 20
)

// Work is what one worker maps at a time: a split, or a chunk of a stream.
// (Split, Chunk) is its position in input order.
type Work struct {
	Source       int
	Split, Chunk int
	// Last marks the last chunk of its split.
	Last bool
	// Bytes is the stored size of the work, for showing progress.
	Bytes int64
	// Weight is how many records of the input each one in the work stands for:
	// 1, except in a sample.
	Weight float64

	scheduler *SplitScheduler
	parts     []Part
	chunk     *format.Section

	account     *memory.Account
	reusedBlock *[blockSize]byte
	// recordMemory is for long records, and readerMemory for the format's reader.
	recordMemory, readerMemory memory.Reservation
}

// Position returns Split and Chunk.
func (w *Work) Position() memory.Position { return memory.Position{w.Split, w.Chunk} }

// Release returns the memory that the work reserved.
func (w *Work) Release() {
	if w.reusedBlock != nil {
		reusedBlocks.Put(w.reusedBlock)
		w.reusedBlock = nil
	}
	w.recordMemory.Release()
	w.readerMemory.Release()
}

var reusedBlocks = sync.Pool{New: func() any { return new([blockSize]byte) }}

// bindBlockReuse sets s.ReuseBlocks, and calls it if the source ReusesBlocks.
func (w *Work) bindBlockReuse(s *format.Section, b *blocks) {
	s.ReuseBlocks = func() {
		if w.reusedBlock == nil {
			w.reusedBlock = reusedBlocks.Get().(*[blockSize]byte)
		}
		b.reused = w.reusedBlock
	}
	if w.scheduler.plan.sources[w.Source].ReusesBlocks {
		s.ReuseBlocks()
	}
}

// recordCopies counts the copies of a long record that are alive at once: its block,
// the smaller block that it outgrew, what a mapper makes of it, and the copy in a
// spill or output buffer.
const recordCopies = 4

func (w *Work) reserveBlock(size int) error {
	return w.account.Resize(&w.recordMemory, max(w.recordMemory.Size(), recordCopies*int64(size)))
}

var errMemoryUnavailable = errors.New("the memory pool has too few free bytes")

// tryReserveBlock is reserveBlock, but returns errMemoryUnavailable instead of waiting.
func (w *Work) tryReserveBlock(size int) error {
	if !w.account.TryResize(&w.recordMemory, max(w.recordMemory.Size(), recordCopies*int64(size))) {
		return errMemoryUnavailable
	}
	return nil
}

func (w *Work) reserveReader(size int64) error { return w.account.Resize(&w.readerMemory, size) }

// Parts returns the ranges of files that the work covers. A chunk has none.
func (w *Work) Parts() []Part { return w.parts }

// Sections yields the work's sections in order. Each can be read only until
// the next is asked for, and its Reject is for the caller to set. An error may
// follow the last, since only then is a file known not to have changed.
func (w *Work) Sections() iter.Seq2[*format.Section, error] {
	return func(yield func(*format.Section, error) bool) {
		use := func(s *format.Section) bool {
			s.Reserve = w.reserveReader
			if err := w.reserveReader(w.scheduler.plan.sources[w.Source].Layout.Memory); err != nil {
				yield(nil, named(s.Path, err))
				return false
			}
			return yield(s, nil)
		}
		if w.chunk != nil {
			use(w.chunk)
		}
		for _, part := range w.parts {
			more, err := w.readPart(part, use)
			if err != nil {
				yield(nil, err)
			}
			if err != nil || !more {
				return
			}
		}
	}
}

// SplitScheduler hands splits out to workers, starting them in order.
//
// It does no work of its own. A worker that asks while a stream is idle reads
// that stream's next chunk, and then maps it while another worker reads on.
type SplitScheduler struct {
	plan   *Plan
	ctx    context.Context
	cancel context.CancelFunc
	heads  sync.Map // of fileKey to *sharedHead

	mu      sync.Mutex
	changed sync.Cond // a stream became idle, or ended
	pending []weightedSplit
	streams []*chunker // in input order
	err     error
}

// weightedSplit is a split to hand out, or in a sample some of one.
type weightedSplit struct {
	Split
	weight float64
	// every thins a stream out to one short block in that many, if it is not 0.
	every int
	// isFirstChunkOnly ends a stream after one chunk.
	isFirstChunkOnly bool
}

// Schedule starts handing out splits, which are some or all of the plan's.
func (p *Plan) Schedule(ctx context.Context, splits []Split) *SplitScheduler {
	weighted := make([]weightedSplit, len(splits))
	for i, s := range splits {
		weighted[i] = weightedSplit{Split: s, weight: 1}
	}
	return p.newScheduler(ctx, weighted, nil)
}

func (p *Plan) newScheduler(ctx context.Context, weighted []weightedSplit, err error) *SplitScheduler {
	f := &SplitScheduler{plan: p, pending: weighted, err: err}
	f.ctx, f.cancel = context.WithCancel(ctx)
	f.changed.L = &f.mu
	return f
}

// Next returns more work, or io.EOF once there is none. Any goroutine may call
// it, with its worker's account, whose position it sets. The chunks of one split are
// handed out in order. The caller must release the work.
func (f *SplitScheduler) Next(account *memory.Account) (*Work, error) {
	// The worker keeps its position until it has the next one. Otherwise a worker that
	// waits to open a later stream would briefly be the leader, and overdraw the pool.
	f.mu.Lock()
	defer f.mu.Unlock()
	for {
		if f.err == nil {
			f.err = f.ctx.Err()
		}
		idle := slices.IndexFunc(f.streams, func(c *chunker) bool { return !c.busy })
		switch {
		case f.err != nil:
			account.SetPosition(memory.Idle)
			return nil, f.err
		case idle >= 0:
			return f.readChunk(f.streams[idle], account)
		case len(f.pending) > 0 && !f.chunked(f.pending[0]):
			s := f.pending[0]
			f.pending = f.pending[1:]
			w := f.newWork(s, 0, account)
			w.parts, w.Bytes, w.Last = s.Parts, s.Bytes(), true
			return w, nil
		case len(f.pending) > 0 && len(f.streams) < maxOpen:
			f.streams = append(f.streams, &chunker{scheduler: f, weightedSplit: f.pending[0]})
			f.pending = f.pending[1:]
		case len(f.streams) == 0:
			account.SetPosition(memory.Idle)
			return nil, io.EOF
		default:
			account.SetPosition(memory.Idle)
			f.changed.Wait()
		}
	}
}

func (f *SplitScheduler) newWork(s weightedSplit, chunk int, account *memory.Account) *Work {
	w := &Work{Source: s.Source, Split: s.Number, Chunk: chunk, Weight: s.weight, scheduler: f, account: account}
	account.SetPosition(w.Position())
	return w
}

func (f *SplitScheduler) chunked(s weightedSplit) bool {
	layout := f.plan.sources[s.Source].Layout
	return s.every > 0 || s.Stream && layout.Text != nil && !layout.Separate
}

// readChunk releases the lock while it reads.
func (f *SplitScheduler) readChunk(c *chunker, account *memory.Account) (w *Work, err error) {
	c.busy, c.work = true, f.newWork(c.weightedSplit, c.chunks, account)
	f.mu.Unlock()
	defer func() { // also if a format panics
		f.mu.Lock()
		if c.busy = false; w == nil {
			c.work.Release()
		}
		if w == nil || w.Last {
			c.close()
			f.streams = slices.DeleteFunc(f.streams, func(other *chunker) bool { return other == c })
		}
		if f.err == nil {
			f.err = err
		}
		f.changed.Broadcast()
	}()
	return c.next()
}

// Close ends the scheduler, and closes its files. Calls of Next that are waiting
// return an error.
func (f *SplitScheduler) Close() {
	f.cancel()
	f.mu.Lock()
	defer f.mu.Unlock()
	for slices.ContainsFunc(f.streams, func(c *chunker) bool { return c.busy }) {
		f.changed.Wait()
	}
	for _, c := range f.streams {
		c.close()
	}
	f.streams = nil
}

// chunker cuts a stream of text into chunks.
type chunker struct {
	scheduler *SplitScheduler
	weightedSplit
	busy bool // guarded by the scheduler's lock; the worker that set it owns the rest

	work   *Work // the chunk being read
	stream *stream
	text   *countedBlocks
	chunks int
	stored int64 // the bytes that earlier chunks accounted for
	// tailMemory is for a long record's block, which the unread tail keeps alive
	// after its work is released.
	tailMemory memory.Reservation
}

func (c *chunker) open() (err error) {
	p, part := c.scheduler.plan, c.Parts[0]
	if c.stream, err = p.openStream(c.scheduler.ctx, c.Source, part, c.work.account); err != nil {
		return err
	}
	h, b, err := p.readHead(p.sources[c.Source].Layout, part, c.stream, c.work.reserveBlock)
	if err != nil {
		return err
	}
	if c.every > 0 {
		b.size = sampleWindow
	}
	c.text = &countedBlocks{blocks: b, path: part.Path, lines: h.lines}
	return nil
}

func (c *chunker) close() {
	if c.stream != nil {
		c.stream.close()
	}
	c.tailMemory.Release()
}

func (c *chunker) next() (*Work, error) {
	if c.text == nil {
		if err := c.open(); err != nil {
			return nil, err
		}
	}
	w := c.work
	c.text.reserve, c.stream.account = w.reserveBlock, w.account
	var blocks []string
	// A sample keeps one block, and then drops the others that it stands for.
	id := SectionID{Path: c.text.path, Offset: c.text.offset, Lines: c.text.lines}
	for count, size := 0, 0; count < c.every || c.every == 0 && size < chunkSize; count++ {
		block, err := c.text.next()
		if w.Last = errors.Is(err, io.EOF); w.Last {
			err = c.stream.unchanged()
		}
		if err != nil {
			return nil, err
		} else if w.Last {
			break
		}
		if size += len(block); c.every == 0 || count == 0 {
			blocks = append(blocks, block)
		}
		if c.every > 0 {
			w.Weight = c.weight * float64(size) / float64(len(blocks[0]))
		}
	}

	if w.account != nil {
		w.account.Budget.Pool.ForceResize(&c.tailMemory, w.recordMemory.Size()/recordCopies)
	}
	c.chunks++
	w.Last = w.Last || c.isFirstChunkOnly
	if file := c.stream.file; file != nil {
		read := file.read.Load()
		w.Bytes, c.stored = read-c.stored, read
	} else {
		w.Bytes = c.text.offset - id.Offset
	}
	w.chunk = c.scheduler.plan.newSection(c.scheduler.ctx, id)
	w.chunk.Syntax = c.text.syntax
	w.chunk.Next = func() (string, error) {
		if len(blocks) == 0 {
			return "", io.EOF
		}
		block := blocks[0]
		blocks[0], blocks = "", blocks[1:]
		return block, nil
	}
	return w, nil
}
