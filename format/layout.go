package format

import (
	"context"
	"errors"
	"io"
)

// Layout says where a format's files may be cut. With the zero Layout, each
// file is one section.
//
// A text file is decompressed if its signature or extension is a codec's, and
// refused if it has the signature of a binary format. A file of the zero Layout
// is decompressed only if its extension is a codec's. A layout with Cuts or
// Ranges, and no Text, is binary: it reads files as they are stored.
type Layout struct {
	// Text marks a text format, and is called with the start of each file. It
	// returns the file's syntax and how many bytes of head.Text come before the
	// first record, or ErrShortHead to see more.
	Text func(head Head) (syntax Syntax, header int, err error)
	// Encoding is the WHATWG or IANA name of the files' character encoding, which is
	// converted to UTF-8. With "" or "utf-8" the bytes are unchanged.
	Encoding string
	// Sequential says that a record's start can only be found from the start of its text
	// file. One worker at a time then reads a file, and its chunks are mapped in parallel.
	Sequential bool
	// Ranges lets files be cut at any byte. The reader decides which records
	// belong to a range, such as those after each sync mark that starts in it.
	Ranges bool
	// Cuts lists, in rising order, the only offsets at which a file may be cut.
	// A section starts at 0 or at one of them, and may span several.
	Cuts func(ctx context.Context, file *io.SectionReader) ([]int64, error)
	// Separate keeps small files, and the pieces between Cuts, from being
	// joined into one split, and keeps a compressed file or pipe in one task.
	Separate bool
	// Memory is about how many bytes a reader holds, if that is many megabytes.
	// It is reserved for each section, so fewer workers run if the budget is short.
	Memory int64
}

// Head is the start of a text file, in UTF-8 and without a byte order mark.
type Head struct {
	Path string
	// Text may end in the middle of a record, unless Complete is set.
	Text string
	// Complete is set if Text is all of the file.
	Complete bool
	// MaxRecord is the size in bytes past which a record is refused.
	MaxRecord int
}

// ErrShortHead asks for a longer Head.
var ErrShortHead = errors.New("the header is too long")

// Syntax finds where the records of one text file start. It is used by many
// goroutines at once.
type Syntax interface {
	// Whole returns the length of the whole records at the front of text, which
	// starts with a record and is followed by more.
	Whole(text string) int
	// Start returns the first offset in [from, to) at which a record starts, or
	// to if there is none. The first record is at offset 0 of body, and from is
	// past it. Start may pass over starts that are hard to recognize, provided
	// that it does so whatever from and to are.
	Start(body io.ReaderAt, from, to int64) (int64, error)
}
