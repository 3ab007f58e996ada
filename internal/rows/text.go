package rows

import (
	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/scan"
	"github.com/riffle-mr/riffle/internal/view"
)

// Text reads a section's blocks, and works out the position of a record only
// when asked, for formats whose records may span lines.
type Text struct {
	next  func() (string, error)
	block string
	at    format.Position // of the block
	// The first counted bytes of the block have this many line ends.
	counted, lines int
}

// NewText starts on a section.
func NewText(s *format.Section) Text {
	return Text{next: s.Next, at: format.Position{Offset: s.Offset, Line: 1}}
}

// Next returns the next block.
func (t *Text) Next() (_ string, err error) {
	t.at, t.counted, t.lines = t.At(len(t.block)), 0, 0
	t.block, err = t.next()
	return t.block, err
}

// SetLineCount gives the number of line ends in the last block, so that Next need not count them.
func (t *Text) SetLineCount(lineCount int) { t.counted, t.lines = len(t.block), lineCount }

// At returns the position of an offset in the last block.
func (t *Text) At(offset int) format.Position {
	if offset < t.counted {
		t.lines -= scan.CountLines(t.block[offset:t.counted])
	} else {
		t.lines += scan.CountLines(t.block[t.counted:offset])
	}
	t.counted = offset
	return format.Position{Offset: t.at.Offset + int64(offset), Line: t.at.Line + int64(t.lines)}
}

// Of returns the position of a part of the last block that is not empty.
func (t *Text) Of(part string) format.Position {
	return t.At(view.Offset(t.block, part))
}
