package input

import (
	"errors"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/scan"
	"github.com/riffle-mr/riffle/internal/view"
)

// headSize is how much of a file its format sees at first.
const headSize = 4 << 10

// head is what the start of a text file says about the rest.
type head struct {
	syntax format.Syntax
	// body is the offset of the first record, and lines counts the lines before it.
	body, lines int64
	// utf16 files are converted as they are read, so offsets are not the stored ones.
	utf16 bool
}

// IsUTF16 reports whether text starts with a UTF-16 byte order mark.
func IsUTF16(text string) bool {
	return strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff")
}

// Inspect returns what a text layout makes of the start of a file, which r
// reads as it is stored. It may read ahead, but not after it returns.
func Inspect(r io.Reader, path string, layout format.Layout) (format.Syntax, error) {
	part := Part{Path: path, Pipe: true}
	content, decoder, err := decompress(r, layout, part, nil)
	if err != nil {
		return nil, named(path, err)
	}
	if decoder != nil {
		defer decoder.Close()
	}
	h, _, err := Rebuild(nil, nil, Options{}).readHead(layout, part, content, nil)
	return h.syntax, err
}

// readHead reads past a file's byte order mark and header, and returns the
// blocks that follow them. reserve becomes their reserve field.
func (p *Plan) readHead(layout format.Layout, part Part, r io.Reader, reserve func(size int) error) (head, *blocks, error) {
	var h head
	decoded, err := decodeText(r, layout)
	if err != nil {
		return h, nil, err
	}
	b := &blocks{r: decoded, maxRecord: p.opt.MaxRecord, size: blockSize, left: -1, reserve: reserve}
	size := headSize
	if s, isStream := r.(*stream); !part.Pipe && !isSequential(layout) && (!isStream || s.decoder == nil) {
		b.left, size = part.Size, int(min(max(part.Size+1, 16), headSize))
	}
	const byteOrderMark = "\xef\xbb\xbf"
	for ; ; size = max(size, min(4*size, len(byteOrderMark)+b.maxRecord+1)) {
		buf, err := b.allocBlock(size)
		if err != nil {
			return h, nil, named(part.Path, err)
		}
		kept := copy(buf, b.tail)
		n, err := fill(b.r, buf[kept:])
		if b.eof = errors.Is(err, io.EOF); err != nil && !b.eof {
			return h, nil, named(part.Path, err)
		}
		b.tail, b.left = view.String(buf[:kept+n]), b.left-int64(n)
		if IsUTF16(b.tail) {
			decoder := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder()
			b.r = transform.NewReader(io.MultiReader(strings.NewReader(b.tail), b.r), decoder)
			h.utf16, b.tail, b.left = true, "", -1
			continue
		}
		text := strings.TrimPrefix(b.tail, byteOrderMark)
		syntax, header, err := layout.Text(format.Head{Path: part.Path, Text: text, Complete: b.eof, MaxRecord: b.maxRecord})
		if errors.Is(err, format.ErrShortHead) && !b.eof {
			if len(text) <= b.maxRecord {
				continue
			}
			err = TooLong(b.maxRecord)
		}
		if err != nil {
			return h, nil, named(part.Path, err)
		}
		h.lines = int64(scan.CountLines(b.take(len(b.tail) - len(text) + header)))
		h.syntax, b.syntax, h.body = syntax, syntax, b.offset
		return h, b, nil
	}
}
