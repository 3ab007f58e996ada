// Package format defines how records are read from and written to files. Its
// subpackages hold the formats that come with Riffle.
package format

import (
	"context"
	"io"
)

// Input reads records of type T.
type Input[T any] interface {
	// Layout says how files are divided among tasks. It is called before any
	// input is read, and its error names what in T the format cannot fill.
	Layout() (Layout, error)
	// NewReader starts on one section of a file.
	NewReader(ctx context.Context, s *Section) (Reader[T], error)
}

// MaxReusedBlockSize is the size in bytes above which Section.ReuseBlocks overwrites no block.
const MaxReusedBlockSize = 256 << 10

// Section is a run of whole records in one file. Its bytes come from Next if
// the layout is text, and otherwise from Data or File.
type Section struct {
	Path string
	// ID identifies the section within its job.
	ID SectionID
	// Offset is where in the file, once decompressed, the section starts.
	Offset int64

	// Next returns the next block of whole records, or io.EOF after the last.
	// Blocks follow each other without gaps and are never empty. They are
	// ordinary strings, so records can be substrings of them.
	Next func() (string, error)
	// ReuseBlocks lets each later call of Next overwrite the previous block, which
	// saves allocating it. The reader must then copy any text that it returns. It may be nil.
	ReuseBlocks func()
	// Syntax is what Layout.Text returned for this file.
	Syntax Syntax

	// Data reads the section's bytes in order.
	Data io.Reader
	// File reads any part of a file whose layout has Cuts or Ranges, and the
	// section is its bytes from Offset up to End. A pipe has no File, and is
	// one section.
	File *io.SectionReader
	End  int64

	// MaxRecord is the size in bytes past which a record is refused.
	MaxRecord int
	// Reserve says how many bytes the reader holds in all, if that is megabytes more
	// than Layout.Memory. A reader calls it before it takes them. It may wait for other
	// workers, and fails if the job's budget could never supply that much.
	Reserve func(size int64) error
	// Reject counts a record that a reader skips, and keeps a sample of it.
	Reject func(at Position, record string, reason error)
	// Fail returns reason with the file and line in front, for a reader to
	// stop the job with.
	Fail func(at Position, reason error) error
	// SkippedRows is the counter that CountSkipped adds to. It may be nil.
	SkippedRows *int64
}

// CountSkipped counts rows that hold no record, such as titles and blank rows,
// for the job's summary.
func (s *Section) CountSkipped(rowCount int) {
	if s.SkippedRows != nil {
		*s.SkippedRows += int64(rowCount)
	}
}

// SectionID is what it takes to turn a Position into a line number of the
// whole file, once the section is gone.
type SectionID struct {
	Path   string
	Offset int64
	// Lines counts the lines before Offset, or is Uncounted or Uncountable.
	Lines int64
}

// The values of SectionID.Lines that are not counts.
const (
	Uncounted   = -1 // the text before the section has to be read again
	Uncountable = -2 // the file is not text
)

// Reader yields a section's records in batches.
type Reader[T any] interface {
	// Read returns the next records, or io.EOF after the last. The slice is
	// reused by the next call, but the records in it are the caller's to keep.
	Read() ([]T, error)
	// Locate returns the position and text of record i of the last batch.
	Locate(i int) (at Position, record string)
	Close() error
}

// Position is where a record starts.
type Position struct {
	// Offset counts bytes from the start of the decompressed file.
	Offset int64
	// Line counts lines, or records in a binary format, from 1 at the start of
	// the section.
	Line int64
}
