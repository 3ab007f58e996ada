package output

import (
	"context"
	"io"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/storage"
)

// FileFormat is the half of a format.Encoder that deals with whole files.
type FileFormat interface {
	Extension(compression string) (string, error)
	NewFile(w io.Writer, compression string) (io.WriteCloser, error)
}

// Series is one sequence of part files: a stage's main one, or a named one.
type Series struct {
	// Name is empty for the main series.
	Name   string
	Format FileFormat
}

// Directory creates files by relative name.
type Directory interface {
	Create(ctx context.Context, name string) (storage.Writer, error)
}

// Destination is where a stage's files go.
type Destination struct {
	// Main receives the main series, and Named the others.
	Main, Named Directory
	// Stream, if set, receives the main series instead, as one file.
	Stream io.Writer
	// SingleFile makes the main series one file in Main, for a Committer with that option.
	SingleFile bool
	// IsMapOnly says that mappers write the single file, which names its named series.
	IsMapOnly bool
	// Fragments, if set, receives a fragment in place of each file.
	Fragments *FragmentSet
}

// PartsConfig describes the files of one stage.
type PartsConfig struct {
	Destination
	Series      *Series
	Budget      memory.Budget
	Compression string
	// Intermediate says that only later stages read the main series.
	Intermediate bool
	// StageNumber counts from 1, and keeps apart the named series of intermediate stages.
	StageNumber int
	// Subdirectory, if not empty, ends in a slash and holds the main series.
	Subdirectory string
	// Prefix replaces "part-r-" or "part-m-".
	Prefix string
}

// Parts joins the segments that workers produce into part files, in order. The
// segment that is next in its part writes straight through. The others keep their
// chunks as a backlog, and wait if that grows too large. The worker that finishes a
// segment also writes the finished ones that follow it.
type Parts struct {
	PartsConfig
	// StreamPart takes all segments of the main series if there is a Stream or SingleFile.
	StreamPart *Part

	ctx          context.Context
	writtenBytes atomic.Int64
	stopWaking   func() bool
	// closers close output files, so that no worker waits for a sync or an upload.
	closers errgroup.Group

	mu           sync.Mutex
	changed      sync.Cond
	backlogBytes int64
	// backlogReservation covers the peak of backlogBytes, since freeChunks keeps that.
	backlogReservation, storageReservation memory.Reservation
	freeChunks, allChunks                  [][]byte
	open                                   map[*Part]bool
}

// A Part is the files, one for each Series, of a partition, split or Hive directory.
// Only its first segment may set the exported fields.
type Part struct {
	Directory string
	Kind      byte // 'm' or 'r'
	Number    int
	// Required makes the main file exist even if it is empty.
	Required bool
	// NextSequence is the Sequence of the segment that may write.
	NextSequence memory.Position

	finished map[memory.Position]*Segment // ahead of NextSequence
	files    []*partFile
}

// A Segment is the contiguous records of a part that one worker produces.
type Segment struct {
	Part *Part
	// Sequence identifies the segment, and Next the one after it unless it is Last.
	Sequence, Next memory.Position
	Last           bool

	backlog []chunk
}

// A chunk is whole records. They lie in block unless they outgrew it.
type chunk struct {
	series      *Series
	data, block []byte
}

const (
	chunkSize      = 256 << 10
	chunkBlockSize = chunkSize + 32<<10
	// maxWorkerBacklog is a few segments. More would only fault in fresh memory
	// while the disk is the limit.
	maxWorkerBacklog = 24 << 20
	// maxClosingFiles bounds the descriptors of files that are being closed.
	maxClosingFiles = 8
)

// NewParts prepares a stage's files. It must be closed, and its waits end with ctx.
func NewParts(ctx context.Context, config PartsConfig) *Parts {
	p := &Parts{PartsConfig: config, ctx: ctx, open: map[*Part]bool{}}
	p.changed.L = &p.mu
	p.closers.SetLimit(maxClosingFiles)
	p.stopWaking = context.AfterFunc(ctx, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.changed.Broadcast()
	})
	if config.Stream != nil || config.SingleFile {
		if p.StreamPart = (&Part{Kind: 'r', Required: true}); config.IsMapOnly {
			p.StreamPart.Kind = 'm'
		}
	}
	return p
}

// WrittenBytes returns the size of the main series so far.
func (p *Parts) WrittenBytes() int64 { return p.writtenBytes.Load() }

func (p *Parts) allocChunk() ([]byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if n := len(p.freeChunks) - 1; n >= 0 {
		block := p.freeChunks[n]
		p.freeChunks = p.freeChunks[:n]
		return block, nil
	}
	block, err := memory.Alloc(chunkBlockSize)
	p.allChunks = append(p.allChunks, block)
	return block, err
}

// addChunk hands over the next chunk of a segment.
func (p *Parts) addChunk(account *memory.Account, s *Segment, c chunk) error {
	p.mu.Lock()
	for s.Part.NextSequence != s.Sequence && p.ctx.Err() == nil && !p.reserveBacklog(cap(c.data)) {
		p.changed.Wait()
	}
	s.backlog = append(s.backlog, c)
	p.backlogBytes += int64(cap(c.data))
	isNext := s.Part.NextSequence == s.Sequence
	p.mu.Unlock()
	if err := p.ctx.Err(); err != nil || !isNext {
		return err
	}
	return p.writeBacklog(account, s)
}

func (p *Parts) reserveBacklog(chunkBytes int) bool {
	size, limit := p.backlogBytes+int64(chunkBytes), min(p.Budget.WorkerShare()/3, maxWorkerBacklog)*p.Budget.Workers
	return size <= p.backlogReservation.Size() || size <= int64(limit) && p.Budget.Pool.TryResize(&p.backlogReservation, size)
}

func (p *Parts) writeBacklog(account *memory.Account, s *Segment) error {
	for i, c := range s.backlog {
		f, err := p.getFile(account, s.Part, c.series)
		if err != nil {
			return err
		}
		if _, err := f.encoded.Write(c.data); err != nil {
			return err
		}
		s.backlog[i] = chunk{}
		p.mu.Lock()
		p.backlogBytes -= int64(cap(c.data))
		p.freeChunks = append(p.freeChunks, c.block)
		p.changed.Broadcast()
		p.mu.Unlock()
	}
	s.backlog = s.backlog[:0]
	return nil
}

// endSegment takes a segment that has had its last chunk.
func (p *Parts) endSegment(account *memory.Account, s *Segment) error {
	part := s.Part
	p.mu.Lock()
	if part.NextSequence != s.Sequence {
		if part.finished == nil {
			part.finished = map[memory.Position]*Segment{}
		}
		part.finished[s.Sequence], s = s, nil
	}
	p.mu.Unlock()
	for s != nil {
		if err := p.writeBacklog(account, s); err != nil {
			return err
		}
		if s.Last {
			return p.closePart(account, part)
		}
		p.mu.Lock()
		part.NextSequence, s = s.Next, part.finished[s.Next]
		delete(part.finished, part.NextSequence)
		p.changed.Broadcast()
		p.mu.Unlock()
	}
	return nil
}

// Finish follows the last segment of the main series.
func (p *Parts) Finish() error {
	if p.StreamPart != nil {
		account := p.Budget.NewGroup(p.ctx, 1)[0]
		defer account.Close()
		if err := p.closePart(account, p.StreamPart); err != nil {
			return err
		}
	}
	return p.WaitUntilClosed()
}

// WaitUntilClosed returns when the files of all finished parts are stored, or with the first error.
func (p *Parts) WaitUntilClosed() error { return p.closers.Wait() }

// Close abandons the files that are still open, and frees all chunks.
func (p *Parts) Close() {
	p.stopWaking()
	_ = p.WaitUntilClosed() // Finish has returned the error, unless another preceded it
	for part := range p.open {
		for _, f := range part.files {
			f.abandon()
		}
	}
	for _, block := range p.allChunks {
		memory.Free(block)
	}
	p.backlogReservation.Release()
	p.storageReservation.Release()
}
