// Package text reads and writes plain text: lines, key-tab-value pairs and
// whole files. It also has fast helpers for cutting lines up.
package text

import (
	"context"
	"errors"
	"strings"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/scan"
)

// batchSize keeps a batch, and the text that it points to, in the first-level cache.
const batchSize = 256

// Lines reads each line, without its terminator, as one record. LF, CR and
// CRLF each end a line. Blank lines are records, and a last line needs no
// terminator.
type Lines struct {
	// Delimiter, if set, is the only thing that ends a record.
	Delimiter string
	// PerSplit, if set, makes each split this many records, like Hadoop's
	// NLineInputFormat. It suits short files whose lines each stand for much work.
	PerSplit int
}

// Layout implements format.Input.
func (l Lines) Layout() (format.Layout, error) {
	if l.PerSplit < 0 {
		return format.Layout{}, errors.New("text.Lines: PerSplit is negative")
	}
	layout := format.Layout{Text: func(format.Head) (format.Syntax, int, error) { return l.syntax(), 0, nil }}
	if l.PerSplit > 0 {
		layout.Cuts, layout.Separate = l.cuts, true
	}
	return layout, nil
}

func (l Lines) syntax() format.Syntax {
	if l.Delimiter == "" {
		return lineEnds{}
	}
	return delimiter(l.Delimiter)
}

// NewReader implements format.Input.
func (l Lines) NewReader(_ context.Context, s *format.Section) (format.Reader[string], error) {
	var r format.Reader[string]
	if l.Delimiter == "" {
		r = &lineReader{next: s.Next, offset: s.Offset}
	} else {
		r = &delimitedReader{blocks: rows.NewText(s), delimiter: l.Delimiter}
	}
	if s.Offset == markSize && s.ID.Lines == 0 {
		r = afterMark{r}
	}
	return r, nil
}

const markSize = int64(len("\ufeff"))

// afterMark reads what follows a byte order mark. As in Hadoop, the first
// record is still at offset 0.
type afterMark struct{ format.Reader[string] }

func (r afterMark) Locate(i int) (format.Position, string) {
	at, record := r.Reader.Locate(i)
	if at.Offset == markSize {
		at.Offset = 0
	}
	return at, record
}

type lineReader struct {
	next   func() (string, error)
	text   string // the rest of the block, from the last batch on
	used   int    // how much of text the last batch covers
	offset int64  // where text starts
	before int64  // lines before the last batch
	n      int    // lines in the last batch
	lines  [batchSize + scan.Room]string
	ends   [batchSize + scan.Room]uint32 // where in text each line ends
}

func (r *lineReader) Read() ([]string, error) {
	r.text, r.offset, r.before = r.text[r.used:], r.offset+int64(r.used), r.before+int64(r.n)
	r.used, r.n = 0, 0
	if r.text == "" {
		var err error
		if r.text, err = r.next(); err != nil {
			return nil, err
		}
	}
	text := r.text
	found, _ := scan.Find(r.ends[:], text, '\n', '\r')
	n, start := 0, 0
	for _, offset := range r.ends[:found] {
		end := int(offset)
		if end < start { // the LF of a CRLF
			continue
		}
		r.lines[n], r.ends[n] = scan.Part(text, start, end), offset
		n++
		start = end + 1
		if text[end] == '\r' && start < len(text) && text[start] == '\n' {
			start++
		}
	}
	if n == 0 {
		r.lines[0], r.ends[0], n, start = text, uint32(len(text)), 1, len(text)
	}
	r.used, r.n = start, n
	return r.lines[:n], nil
}

func (r *lineReader) Locate(i int) (format.Position, string) {
	start := int(r.ends[i]) - len(r.lines[i])
	return format.Position{Offset: r.offset + int64(start), Line: r.before + int64(i) + 1}, r.lines[i]
}

func (*lineReader) Close() error { return nil }

type delimitedReader struct {
	blocks    rows.Text
	delimiter string
	text      string
	at        int // where in text the next record starts
	records   []string
	starts    []int
}

func (r *delimitedReader) Read() ([]string, error) {
	if r.at >= len(r.text) {
		var err error
		if r.text, err = r.blocks.Next(); err != nil {
			return nil, err
		}
		r.at = 0
	}
	r.records, r.starts = r.records[:0], r.starts[:0]
	for r.at < len(r.text) && len(r.records) < batchSize {
		record, _, _ := strings.Cut(r.text[r.at:], r.delimiter)
		r.records, r.starts = append(r.records, record), append(r.starts, r.at)
		r.at += len(record) + len(r.delimiter)
	}
	return r.records, nil
}

func (r *delimitedReader) Locate(i int) (format.Position, string) {
	return r.blocks.At(r.starts[i]), r.records[i]
}

func (*delimitedReader) Close() error { return nil }
