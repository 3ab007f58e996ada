package scan

// Quoting says how IndexRows treats double quotes.
type Quoting uint8

const (
	// NoQuoting makes them ordinary characters.
	NoQuoting Quoting = iota
	// FullQuoting lets a quoted field hold separators and line ends.
	FullQuoting
	// LineQuoting is FullQuoting, except that the index stops at a quoted separator.
	LineQuoting
)

// A RowIndex locates the fields of delimited text.
type RowIndex struct {
	// RowEnds has the offset of the first of each run of line ends outside quotes. FieldEnds
	// has those and the separators outside quotes, and is undefined past the last of RowEnds.
	FieldEnds, RowEnds []uint32
	// HasQuotes is false if no indexed field is quoted, and HasEscapes if none has a doubled quote.
	HasQuotes, HasEscapes bool
}

// IndexRows indexes s, which starts with a row. It tells what is quoted by counting quotes,
// so it stops at any quote that is not at the edge of a field. fieldEnds and rowEnds must
// each have Room entries for every 64 bytes of s, or part of them.
func IndexRows(fieldEnds, rowEnds []uint32, s string, separator byte, quoting Quoting) RowIndex {
	var quoteMask, quotedSeparatorMask uint64
	if quoting != NoQuoting {
		quoteMask = ^uint64(0)
	}
	if quoting == LineQuoting {
		quotedSeparatorMask = ^uint64(0)
	}
	size := (len(s) + 63) / 64 * Room
	fieldCount, rowCount, hasQuotes, hasEscapes := indexRows(fieldEnds[:size], rowEnds[:size], s, quoteMask, quotedSeparatorMask, separator)
	return RowIndex{fieldEnds[:fieldCount], rowEnds[:rowCount], hasQuotes, hasEscapes}
}

func indexRowsPortable(fieldEnds, rowEnds []uint32, s string, quoteMask, quotedSeparatorMask uint64, separator byte) (fieldCount, rowCount int, hasQuotes, hasEscapes bool) {
	// These carry the last bit of one mask to the next, and carriedInside is 0 or all ones.
	var carriedInside, afterClose, afterLineEnd uint64
	afterEdge := uint64(1)
	for offset := 0; offset < len(s); offset += 64 {
		separators, lineEnds, quotes := mask(s[offset:], separator, separator), mask(s[offset:], '\n', '\r'), mask(s[offset:], '"', '"')&quoteMask
		hasQuotes = hasQuotes || quotes != 0
		inside := quotes
		for shift := 1; shift < 64; shift *= 2 {
			inside ^= inside << shift
		}
		inside ^= carriedInside
		edges, closing := separators|lineEnds|quotes, quotes&^inside
		stray := quotes&inside&^(edges<<1|afterEdge) | (closing<<1|afterClose)&^edges | separators&inside&quotedSeparatorMask
		hasEscapes = hasEscapes || (closing<<1|afterClose)&inside != 0
		lineEnds = lineEnds &^ inside & (stray ^ (stray - 1))
		firstLineEnds := lineEnds &^ (lineEnds<<1 | afterLineEnd)
		fieldCount = flatten(fieldEnds, fieldCount, offset, separators&^inside|firstLineEnds)
		rowCount = flatten(rowEnds, rowCount, offset, firstLineEnds)
		if stray != 0 {
			break
		}
		carriedInside, afterClose, afterLineEnd, afterEdge = -(inside >> 63), closing>>63, lineEnds>>63, edges>>63
	}
	return fieldCount, rowCount, hasQuotes, hasEscapes
}
