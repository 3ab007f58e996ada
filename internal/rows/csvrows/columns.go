package csvrows

import (
	"strings"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/scan"
)

// RecordIndex is the Column.Index that selects the text of each row that is its fields joined
// by the separator, and "" for any that may not be.
const RecordIndex = -1

// A Column receives one field of each row of a batch.
type Column struct {
	// Index is the field's index in File.Names, or RecordIndex.
	Index  int
	Values []string
}

// A ColumnReader reads batches by column. Its Locate and Close are those of a format.Reader.
type ColumnReader struct{ parser }

// NewColumnReader starts on a section of f.
func NewColumnReader(s *format.Section, f *File, skipBad bool) *ColumnReader {
	return &ColumnReader{parser: newParser(s, f, skipBad)}
}

// ReadColumns stores from 1 to maxRows rows in columns, whose Values must have that length,
// and returns their count, or io.EOF. The strings are valid for as long as the current block.
func (r *ColumnReader) ReadColumns(columns []Column, maxRows int) (rowCount int, err error) {
	r.columns = columns
	return r.parseBatch(r, maxRows)
}

func (r *ColumnReader) addIndexedRows(firstRow int, rowStarts []int, fieldEnds []uint32) {
	width := r.getRowWidth()
	for _, column := range r.columns {
		values := column.Values[firstRow:][:len(rowStarts)]
		switch column.Index {
		case RecordIndex:
			sliceRowPrefixes(values, r.text, rowStarts, r.base, fieldEnds[len(r.Names)-1:], width)
			if r.hasQuotes || r.noQuotes {
				for i, record := range values {
					values[i] = getUnquotedRecord(record)
				}
			}
			continue
		case 0:
			sliceRowPrefixes(values, r.text, rowStarts, r.base, fieldEnds, width)
		default:
			sliceFields(values, r.text[r.base:], fieldEnds[column.Index-1:], width)
		}
		if r.hasQuotes {
			for i, field := range values {
				if field != "" && field[0] == '"' {
					values[i] = r.unquoteIndexed(field)
				}
			}
		}
	}
}

// sliceRowPrefixes sets values[i] to the text from rowStarts[i] to base+ends[i*stride].
//
//go:noinline
func sliceRowPrefixes(values []string, text string, rowStarts []int, base int, ends []uint32, stride int) {
	values = values[:len(rowStarts)]
	next := 0
	for i, start := range rowStarts {
		values[i] = scan.Part(text, start, base+int(ends[next]))
		next += stride
	}
}

// sliceFields sets values[i] to the text between the delimiters at ends[i*stride] and
// ends[i*stride+1]. Inlined, the loop would spill its registers.
//
//go:noinline
func sliceFields(values []string, text string, ends []uint32, stride int) {
	next := 0
	for i := range values {
		values[i] = scan.Part(text, int(ends[next])+1, int(ends[next+1]))
		next += stride
	}
}

func (r *ColumnReader) addSplitRow(row int, record string, fields []string) {
	for _, column := range r.columns {
		switch {
		case column.Index != RecordIndex:
			column.Values[row] = fields[column.Index]
		case r.escape != 0 || r.padsRows || r.hasTrailingSeparator || r.hasEmptyName:
			column.Values[row] = "" // record may differ from its fields
		default:
			column.Values[row] = getUnquotedRecord(record)
		}
	}
}

func getUnquotedRecord(record string) string {
	if strings.IndexByte(record, '"') >= 0 {
		return ""
	}
	return record
}
