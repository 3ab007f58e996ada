package input

import (
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/scan"
	"github.com/riffle-mr/riffle/internal/view"
)

// blockSize is large enough to hide the cost of a read, and small enough for
// the second-level cache.
const blockSize = format.MaxReusedBlockSize

// TooLong is the reason given for a record of more than that many bytes.
type TooLong int

func (limit TooLong) Error() string {
	return "the record is longer than the limit of " + limit.Size() +
		"; look for an unclosed quote or missing line breaks, or else raise --memory"
}

// Size spells the limit out.
func (limit TooLong) Size() string {
	if limit < 1<<20 {
		return fmt.Sprintf("%d bytes", int(limit))
	}
	return fmt.Sprintf("%d MiB", int(limit>>20))
}

// blocks cuts text into strings of whole records.
type blocks struct {
	r         io.Reader
	syntax    format.Syntax
	maxRecord int
	size      int   // of a full block
	left      int64 // a guess at the bytes left in r, which keeps small files' blocks small
	tail      string
	offset    int64 // where tail starts
	eof       bool
	// reused, if set, takes each block of ordinary size, and so stays in the cache.
	reused *[blockSize]byte
	// reserve, if set, is told of a block that is much larger than blockSize.
	reserve func(size int) error
}

// TextSection returns all of a file as one section, which has only Next.
func TextSection(file *io.SectionReader, syntax format.Syntax) *format.Section {
	b := &blocks{r: file, syntax: syntax, maxRecord: DefaultMaxRecord, size: blockSize, left: file.Size()}
	return &format.Section{Next: b.next}
}

func (b *blocks) next() (string, error) {
	for !b.eof && len(b.tail) <= b.maxRecord {
		size := b.size
		if b.left >= 0 && b.left < int64(size) {
			size = min(size, len(b.tail)+int(b.left)+1024) // a section's last record runs past its end
		}
		buf, err := b.allocBlock(min(max(size, 2*len(b.tail)), b.maxRecord+1))
		if err != nil {
			return "", err
		}
		// With few cores the collector waits for a worker to yield, and for as long
		// as it waits, every write of a pointer is slowed.
		runtime.Gosched()
		kept := copy(buf, b.tail)
		n, err := fill(b.r, buf[kept:])
		if b.eof = errors.Is(err, io.EOF); err != nil && !b.eof {
			return "", err
		}
		b.tail, b.left = view.String(buf[:kept+n]), b.left-int64(n)
		if !b.eof {
			if n := b.syntax.Whole(b.tail); n > 0 {
				return b.take(n), nil
			}
		}
	}
	switch {
	case b.tail == "":
		return "", io.EOF
	case len(b.tail) <= b.maxRecord:
		if err := CheckLastBlock(b.syntax, b.tail); err != nil {
			return "", err
		}
		return b.take(len(b.tail)), nil
	}
	// What was read ahead for the header may hold whole records.
	if n := b.syntax.Whole(b.tail[:b.maxRecord+1]); n > 0 {
		return b.take(n), nil
	}
	return "", TooLong(b.maxRecord)
}

// CheckLastBlock calls the method of that name, which a syntax has if its files end in a trailer.
func CheckLastBlock(syntax format.Syntax, block string) error {
	if checker, ok := syntax.(interface{ CheckLastBlock(string) error }); ok {
		return checker.CheckLastBlock(block)
	}
	return nil
}

func (b *blocks) allocBlock(size int) ([]byte, error) {
	if b.reused != nil && size <= blockSize {
		return b.reused[:size], nil
	}
	if size > 2*blockSize && b.reserve != nil {
		if err := b.reserve(size); err != nil {
			return nil, err
		}
	}
	memory.CollectBeforeAlloc(size)
	return scan.Buffer(size), nil
}

func (b *blocks) take(n int) string {
	block := b.tail[:n]
	b.tail, b.offset = b.tail[n:], b.offset+int64(n)
	return block
}

// ReadAll reads r into buffer, up to its end or to limit bytes. Before it grows buffer
// far beyond blockSize, it passes reserve the size of all the copies of such a record.
func ReadAll(r io.Reader, buffer []byte, limit int, reserve func(size int64) error) ([]byte, error) {
	for buffer = buffer[:0]; len(buffer) < limit; {
		if len(buffer) == cap(buffer) {
			size := min(max(2*len(buffer), 512), limit)
			if size > 2*blockSize {
				if err := reserve(recordCopies * int64(size)); err != nil {
					return nil, err
				}
			}
			memory.CollectBeforeAlloc(size)
			buffer = append(make([]byte, 0, size), buffer...)
		}
		n, err := fill(r, buffer[len(buffer):min(cap(buffer), limit)])
		if buffer = buffer[:len(buffer)+n]; errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
	}
	return buffer, nil
}

// fill is io.ReadFull, except that it leaves errors as they are: from a
// decompressor, io.ErrUnexpectedEOF means damage.
func fill(r io.Reader, buf []byte) (n int, err error) {
	for n < len(buf) && err == nil {
		var more int
		more, err = r.Read(buf[n:])
		n += more
	}
	return n, err
}

// recordRange reads a file's body from one record start up to the first that
// is at or after limit. It looks for that one a step at a time, so that an
// endless record is refused without being searched to its end.
type recordRange struct {
	body      *io.SectionReader
	syntax    format.Syntax
	at, limit int64
	final     bool // limit is the end
}

func (r *recordRange) Read(b []byte) (int, error) {
	if r.at == r.limit && !r.final {
		to := min(r.limit+blockSize, r.body.Size())
		end, err := r.syntax.Start(r.body, r.limit, to)
		if err != nil {
			return 0, err
		}
		r.limit, r.final = end, end < to || to == r.body.Size()
	}
	if r.at == r.limit {
		return 0, io.EOF
	}
	n, err := r.body.ReadAt(b[:min(int64(len(b)), r.limit-r.at)], r.at)
	r.at += int64(n)
	return n, err
}
