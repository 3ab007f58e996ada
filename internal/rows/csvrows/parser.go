package csvrows

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/rows"
)

// parser divides a section into batches of rows. It indexes a window of well-formed text,
// so that a batchBuilder touches only the projected fields. Any row that the index cannot
// validate goes through dialect.split.
type parser struct {
	*File
	*indexBuffers
	section     *format.Section
	blocks      rows.Text
	skipBad     bool
	fields      []string // of the last row that was split
	widthErrors map[rowShape]error
	columns     []Column // the projection of a ColumnReader
	// hasInvalidUTF8 is set for a block whose rows need checkFieldEncoding.
	hasInvalidUTF8 bool

	skippedCount int // title and blank rows not yet reported

	text string // the current block
	at   int    // where in text the next row, or a line end before it, starts

	// The index holds, for the rows of text[base:] not yet read, the offsets
	// at which fields end, and those at which rows do.
	base               int
	fieldEnds, rowEnds []uint32
	// These are as in scan.RowIndex.
	hasQuotes, hasEscapes bool

	// lineCount counts the indexed rows and empty lines of text. While those are all its
	// lines, as isLineCountExact says, they need not be counted in another pass.
	lineCount        int
	isLineCountExact bool
}

// A batchBuilder stores the rows that a parser finds, at their index in the batch.
type batchBuilder interface {
	// addIndexedRows takes rows that start at rowStarts in parser.text. fieldEnds has
	// getRowWidth offsets from parser.base for each.
	addIndexedRows(firstRow int, rowStarts []int, fieldEnds []uint32)
	addSplitRow(row int, record string, fields []string)
}

func newParser(s *format.Section, f *File, skipBad bool) parser {
	p := parser{File: f, section: s, blocks: rows.NewText(s), skipBad: skipBad}
	p.indexBuffers = indexBufferPool.Get().(*indexBuffers)
	if s.ID.Lines == int64(f.bodyLine) { // only the file's first section starts there
		p.skippedCount = f.skippedRows
	}
	return p
}

// parseBatch gives builder from 1 to maxRows rows, all of one block, and returns their count.
func (p *parser) parseBatch(builder batchBuilder, maxRows int) (rowCount int, err error) {
	defer func() {
		p.section.CountSkipped(p.skippedCount)
		p.skippedCount = 0
	}()
	p.rowStarts = slices.Grow(p.rowStarts[:0], maxRows)[:maxRows]
	for rowCount < maxRows {
		for p.at < len(p.text) && isLineEnd(p.text[p.at]) {
			p.countEmptyLine(p.at)
			p.at++
		}
		if p.at == len(p.text) {
			if rowCount > 0 {
				break
			}
			if p.isLineCountExact {
				p.blocks.SetLineCount(p.lineCount)
			}
			p.at, p.lineCount, p.isLineCountExact = 0, 0, true
			if p.text, err = p.blocks.Next(); err != nil {
				return 0, err
			}
			p.hasInvalidUTF8 = p.checksUTF8 && !isValidBlock(p.text)
			continue
		}
		if len(p.rowEnds) == 0 {
			p.indexWindow()
		}
		fieldEnds := p.fieldEnds
		if n := p.takeIndexedRows(p.rowStarts[rowCount:]); n > 0 {
			builder.addIndexedRows(rowCount, p.rowStarts[rowCount:rowCount+n], fieldEnds[:n*p.getRowWidth()])
			rowCount, p.lineCount = rowCount+n, p.lineCount+n
			continue
		}
		p.isLineCountExact = false
		record, reason := p.splitRow()
		if reason != nil && rowCount > 0 {
			break // the rows before it come first
		}
		if reason != nil {
			isSkipped := p.skipBad && !errors.Is(reason, ErrStrayQuotes) && !errors.Is(reason, ErrLongRecord)
			if err := rows.Bad(p.section, isSkipped, p.blocks.At(p.at), record, reason); err != nil {
				return 0, err
			}
		} else if p.blank(record) || p.startsWithComment(record) {
			p.skippedCount++
		} else {
			builder.addSplitRow(rowCount, record, p.fields)
			p.rowStarts[rowCount] = p.at
			rowCount++
		}
		p.at += len(record)
		if len(p.rowEnds) > 0 {
			p.fieldEnds, p.rowEnds = p.fieldEnds[slices.Index(p.fieldEnds, p.rowEnds[0])+1:], p.rowEnds[1:]
		}
	}
	return rowCount, nil
}

// countEmptyLine counts the line that ends at p.text[offset], if it is empty.
func (p *parser) countEmptyLine(offset int) {
	if offset == 0 || p.text[offset-1] == '\n' || p.text[offset-1] == '\r' && p.text[offset] == '\r' {
		p.skippedCount++
		p.lineCount++
	}
}

// takeIndexedRows consumes rows of the index, up to the first that is blank or has the
// wrong field count. It stores their offsets in rowStarts, and returns their count.
func (p *parser) takeIndexedRows(rowStarts []int) (rowCount int) {
	rowEnds := p.rowEnds[:min(len(p.rowEnds), len(rowStarts))]
	if p.hasTrailingSeparator {
		rowEnds = rowEnds[:p.countTrailingRows(rowEnds)]
	}
	for rowCount < len(rowEnds) {
		if rowCount += p.takePlainRows(rowStarts[rowCount:], rowEnds[rowCount:]); rowCount == len(rowEnds) {
			break
		}
		width, rowEnd := p.getRowWidth(), rowEnds[rowCount]
		if len(p.fieldEnds) < width || p.fieldEnds[width-1] != rowEnd {
			break
		}
		for ; isLineEnd(p.text[p.at]); p.at++ {
			p.countEmptyLine(p.at)
		}
		if record := p.text[p.at : p.base+int(rowEnd)]; p.blank(record) || p.mayBeComment(record) {
			break
		}
		rowStarts[rowCount], p.at, p.fieldEnds = p.at, p.base+int(rowEnd)+1, p.fieldEnds[width:]
		rowCount++
	}
	p.rowEnds = p.rowEnds[rowCount:]
	return rowCount
}

// takePlainRows is the inner loop of takeIndexedRows. It also stops at a row that may be
// blank or a comment, or follows an empty line, so that it makes no call and stays in registers.
func (p *parser) takePlainRows(rowStarts []int, rowEnds []uint32) (rowCount int) {
	text, start, fieldEnds, width := p.text, p.at, p.fieldEnds, p.getRowWidth()
	rowStarts = rowStarts[:len(rowEnds)]
	for last := width - 1; rowCount < len(rowEnds); last += width {
		rowEnd := rowEnds[rowCount]
		if uint(last) >= uint(len(fieldEnds)) || fieldEnds[last] != rowEnd {
			break
		}
		if c := text[start]; c <= ' ' || c == p.separator || c == '#' {
			if c != '\n' || text[start-1] != '\r' {
				break
			}
			if start++; text[start] <= ' ' || text[start] == p.separator || text[start] == '#' {
				break
			}
		}
		rowStarts[rowCount], start = start, p.base+int(rowEnd)+1
		rowCount++
	}
	p.at, p.fieldEnds = start, fieldEnds[rowCount*width:]
	return rowCount
}

// splitRow reads the next record into p.fields, without moving past it.
func (p *parser) splitRow() (record string, err error) {
	maxFields := len(p.Names) + 1 // for a trailing separator
	if p.Names == nil {
		maxFields = getMaxFields(p.maxRecord)
	}
	var fieldCount, length int
	p.fields, fieldCount, length, err = p.split(p.fields, p.text[p.at:], maxFields)
	record = p.text[p.at : p.at+length]
	if length > maxShortRecord || errors.Is(err, errUnclosed) { // a wrong split leaves a quote unclosed
		if p.hasLongRecord.Store(true); p.isSplit.Load() {
			return record, ErrLongRecord
		}
	}
	switch {
	case p.startsWithComment(record):
	case p.detectsStrayQuotes && p.mergesRows(record):
		err = ErrStrayQuotes
	case err != nil:
		err = p.addRemedy(err, record)
	case p.blank(record):
	case p.Names == nil && fieldCount > maxFields:
		err = newFieldLimitError(maxFields)
	case p.Names != nil:
		err = p.checkFields(record, fieldCount)
	}
	return record, err
}

// checkFields fits the fields of the last split row to the columns, and validates them.
func (p *parser) checkFields(record string, fieldCount int) error {
	switch fittedCount := p.fitFields(record, fieldCount); {
	case fittedCount != len(p.Names):
		return p.getWidthError(fittedCount, record)
	case p.mayBeComment(record) || p.detectsComments && fittedCount > fieldCount && record[0] == '#':
		return rows.OmitSkipHint(errPossibleComment)
	case p.hasInvalidUTF8:
		return p.checkFieldEncoding()
	}
	return nil
}

// mayBeComment reports whether a well-formed record is ambiguous. A value such as #fff is not,
// unless the file has comments above its header.
func (f *File) mayBeComment(record string) bool {
	return f.detectsComments && record[0] == '#' && (f.hasLeadingComment || strings.HasPrefix(record, "# "))
}

// ErrStrayQuotes stops a job even with SkipBad, which would discard well-formed rows.
var ErrStrayQuotes = rows.OmitSkipHint(errors.New("a quoted field spans lines that are complete rows by themselves; " +
	"if quotes are ordinary characters in this file, set NoQuotes, and otherwise set MultilineQuotes"))

// mergesRows reports whether the first and last lines of a multi-line record both
// have all the columns if quotes are ignored. Many TSV writers never quote, so
// such a record is more likely rows between two stray quotes.
func (f *File) mergesRows(record string) bool {
	record = strings.TrimRight(record, "\r\n") // an unclosed quote takes the last line end
	lastLineStart := strings.LastIndexAny(record, "\r\n") + 1
	if lastLineStart == 0 {
		return false
	}
	tabCount := strings.Count(firstLine(record), "\t")
	return tabCount > 0 && tabCount == strings.Count(record[lastLineStart:], "\t") && (f.Names == nil || tabCount == f.getRowWidth()-1)
}

// A rowShape is all that the error for a row with the wrong field count depends on.
type rowShape struct {
	fieldCount int
	// fitsUnquoted says that the count is right if quotes are ordinary characters.
	fitsUnquoted bool
	// remedy is the result of findRemedy.
	remedy string
}

// maxWidthErrors bounds the cache that saves formatting an error for each rejected row.
const maxWidthErrors = 256

func (p *parser) getWidthError(fieldCount int, record string) error {
	shape := rowShape{fieldCount, strings.Count(record, string(p.separator)) == p.getRowWidth()-1 && strings.Contains(record, `"`), p.findRemedy(record)}
	err := p.widthErrors[shape]
	if err == nil {
		if p.widthErrors == nil || len(p.widthErrors) == maxWidthErrors {
			p.widthErrors = map[rowShape]error{}
		}
		err = p.newWidthError(shape)
		p.widthErrors[shape] = err
	}
	return err
}

func (f *File) newWidthError(shape rowShape) error {
	fields := shape.fieldCount
	hint := ""
	switch {
	case shape.remedy != "":
		hint = "; " + shape.remedy
	case shape.fitsUnquoted:
		hint = "; if quotes are ordinary characters in this file, set NoQuotes"
	case fields < len(f.Names):
		hint = "; if rows omit their last empty fields, set PadRows"
	case fields == len(f.Names)+1 && f.hasEmptyName:
		hint = "; the header ends in a separator, so name its last column, or quote the field that contains a separator"
	case fields > len(f.Names) && len(f.Names) == 1:
		hint = "; if the first row is a title, set SkipLines"
	case fields > len(f.Names):
		hint = fmt.Sprintf("; a field that holds %q, such as a number with a decimal comma, needs quotes, and if the first row is a title, set SkipLines", f.separator)
	}
	return fmt.Errorf("the row has %d fields, but the file has %d columns%s", fields, len(f.Names), hint)
}

// Locate implements format.Reader.
func (p *parser) Locate(row int) (format.Position, string) {
	start := p.rowStarts[row]
	_, _, length, _ := p.split(nil, p.text[start:], 0)
	return p.blocks.At(start), p.text[start : start+length]
}

// Close implements format.Reader.
func (p *parser) Close() error {
	if p.indexBuffers != nil {
		indexBufferPool.Put(p.indexBuffers)
		p.indexBuffers = nil
	}
	return nil
}
