package csvrows

import (
	"sync"

	"github.com/riffle-mr/riffle/internal/scan"
)

// windowSize is how much text is indexed at one time. With its index, it fits in the
// first-level cache.
const windowSize = 16 << 10

// indexBuffers is the part of a parser that is worth reusing between small files.
type indexBuffers struct {
	fieldOffsets, rowOffsets [windowSize]uint32
	// rowStarts has the offset in the block of each row of the batch.
	rowStarts []int
}

var indexBufferPool = sync.Pool{New: func() any { return new(indexBuffers) }}

// indexWindow finds the ends of fields and rows in the next window.
func (p *parser) indexWindow() {
	if p.padded || p.Names == nil || p.hasInvalidUTF8 {
		return
	}
	quoting := scan.FullQuoting
	if p.noQuotes {
		quoting = scan.NoQuoting
	} else if p.detectsStrayQuotes {
		quoting = scan.LineQuoting // mergesRows must see a row with a quoted separator
	}
	window := p.trimToIndexable(p.text[p.at:min(p.at+windowSize, len(p.text))])
	if window == "" {
		return
	}
	index := scan.IndexRows(p.fieldOffsets[:], p.rowOffsets[:], window, p.separator, quoting)
	p.base, p.fieldEnds, p.rowEnds = p.at, index.FieldEnds, index.RowEnds
	p.hasQuotes, p.hasEscapes = index.HasQuotes, index.HasEscapes
	p.isLineCountExact = p.isLineCountExact && !index.HasQuotes
}

// unquoteIndexed is unquote for a field of the index.
func (p *parser) unquoteIndexed(field string) string {
	if p.hasEscapes {
		return unquote(field)
	}
	return scan.Part(field, 1, len(field)-1)
}
