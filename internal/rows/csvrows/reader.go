package csvrows

import (
	"slices"
	"sync"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/scan"
)

const (
	// batchCells limits the fields in a batch.
	batchCells = 1024
	batchRows  = 128
)

// Read starts on a section of f. Each row has all its fields.
func (in Input) Read(s *format.Section, f *File) format.Reader[*rows.Row] {
	r := &rowReader{parser: newParser(s, f, in.SkipBad), rowBuffers: rowBufferPool.Get().(*rowBuffers)}
	width := len(f.Names)
	r.rows = r.pointers[:max(min(batchCells/max(width, 1), batchRows), 1)]
	r.cells = slices.Grow(r.cells[:0], len(r.rows)*width)
	for i := range r.rows {
		r.rows[i] = &r.storage[i]
		r.rows[i].Fields = r.cells[i*width : (i+1)*width : (i+1)*width]
	}
	return r
}

// rowBuffers is the part of a rowReader that is worth reusing between small files.
type rowBuffers struct {
	storage  [batchRows]rows.Row
	pointers [batchRows]*rows.Row
	cells    []string
}

var rowBufferPool = sync.Pool{New: func() any { return new(rowBuffers) }}

// rowReader is the batchBuilder of rows.Row.
type rowReader struct {
	parser
	*rowBuffers
	rows []*rows.Row
}

func (r *rowReader) Read() ([]*rows.Row, error) {
	rowCount, err := r.parseBatch(r, len(r.rows))
	return r.rows[:rowCount], err
}

func (r *rowReader) addIndexedRows(firstRow int, rowStarts []int, fieldEnds []uint32) {
	text, width, hasQuotes := r.text[r.base:], r.getRowWidth(), r.hasQuotes
	for n, start := range rowStarts {
		row := r.rows[firstRow+n]
		start -= r.base
		row.Record = text[start:fieldEnds[width-1]]
		fields := row.Fields[:len(r.Names)]
		for i, end := range fieldEnds[:len(fields)] {
			field := scan.Part(text, start, int(end))
			if hasQuotes && text[start] == '"' {
				field = r.unquoteIndexed(field)
			}
			fields[i], start = field, int(end)+1
		}
		fieldEnds = fieldEnds[width:]
	}
}

func (r *rowReader) addSplitRow(n int, record string, fields []string) {
	row := r.rows[n]
	row.Record, row.Fields = record, append(row.Fields[:0], fields...)
}

func (r *rowReader) Close() error {
	if r.rowBuffers != nil {
		clear(r.storage[:])
		clear(r.cells[:cap(r.cells)])
		rowBufferPool.Put(r.rowBuffers)
		r.rowBuffers = nil
	}
	return r.parser.Close()
}
