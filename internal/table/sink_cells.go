package table

import (
	"slices"

	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

const (
	// cellPadding is the spare capacity after a column's text, which lets appendCells
	// copy a short cell with fixed-size moves.
	cellPadding = 32
	// maxCachedEntries is the length of the largest dictionary whose cells are cached.
	maxCachedEntries = 1 << 12
)

// A cellEncoder appends each row of v and a terminator to text, and the length of text
// after each to offsets. It calls fail for a row that the format cannot hold.
type cellEncoder func(text []byte, offsets []int, v *vector.Vector, fail func(row int, err error)) ([]byte, []int)

// cells is one encoded column of a batch. Row i is text[starts[i]:ends[i]].
type cells struct {
	text         []byte
	starts, ends []int
}

// appendCells appends one row of each of columns.
func appendCells(dst []byte, columns []cells, row int) []byte {
	for {
		length, count := copyShortCells(dst, columns, row)
		if dst = dst[:length]; count == len(columns) {
			return dst
		}
		column := &columns[count]
		dst, columns = append(dst, column.text[column.starts[row]:column.ends[row]]...), columns[count+1:]
	}
}

// copyShortCells is appendCells up to the first cell that is long, or that may not fit in
// the capacity of dst. It makes no calls, so that its variables stay in registers.
func copyShortCells(dst []byte, columns []cells, row int) (length, count int) {
	base, length, maxLength := view.SliceData(dst), len(dst), cap(dst)-cellPadding
	for ; count < len(columns); count++ {
		column := &columns[count]
		start := column.starts[row]
		size := column.ends[row] - start
		if size > cellPadding || length > maxLength {
			break
		}
		to, from := view.At[[2][16]byte](base.Add(uintptr(length))), view.At[[2][16]byte](view.SliceData(column.text).Add(uintptr(start)))
		if to[0] = from[0]; size > 16 {
			to[1] = from[1]
		}
		length += size
	}
	return length, count
}

// A columnEncoder encodes one column of each batch. Encoding by column keeps the type
// switch out of the row loop.
type columnEncoder struct {
	column *vector.Column
	encode cellEncoder
	// nullCell is what encode gives for a null.
	nullCell string

	text    []byte
	offsets []int

	// rowCount counts the rows that have used dictionary. If isCached is set, text and
	// offsets hold its entries and then nullCell.
	dictionary   *vector.Vector
	rowCount     int
	isCached     bool
	starts, ends []int
}

// encodeColumn returns the cells of a batch, which are valid until the next call.
func (e *columnEncoder) encodeColumn(b *vector.Batch, fail func(row int, err error)) cells {
	v := b.Get(e.column)
	if v.Dictionary != e.dictionary {
		e.dictionary, e.rowCount, e.isCached = v.Dictionary, 0, false
	}
	// A dictionary is encoded once, when as many rows have used it as it has entries.
	if d := e.dictionary; d != nil && d.Len <= maxCachedEntries && e.rowCount <= d.Len {
		if e.rowCount += v.Len; e.rowCount > d.Len {
			e.isCached = true
			e.text, e.offsets = e.encode(e.text[:0], append(e.offsets[:0], 0), d, func(int, error) { e.isCached = false })
			e.text = slices.Grow(append(e.text, e.nullCell...), cellPadding)
			e.offsets = append(e.offsets, len(e.text))
		}
	}
	if !e.isCached {
		e.text, e.offsets = e.encode(e.text[:0], append(e.offsets[:0], 0), v, fail)
		e.text = slices.Grow(e.text, cellPadding)
		return cells{e.text, e.offsets, e.offsets[1:]}
	}
	starts, ends, offsets := slices.Grow(e.starts[:0], v.Len)[:v.Len], slices.Grow(e.ends[:0], v.Len)[:v.Len], e.offsets
	for row, code := range v.Codes[:v.Len] {
		starts[row], ends[row] = offsets[code], offsets[code+1]
	}
	e.starts, e.ends = starts, ends
	return cells{e.text, starts, ends}
}

// rowErrors holds the first error of each row of a batch. It is empty if there is none.
type rowErrors []error

func (e *rowErrors) add(row int, err error) {
	if row >= len(*e) {
		*e = append(*e, make([]error, row+1-len(*e))...)
	}
	if (*e)[row] == nil {
		(*e)[row] = err
	}
}

func (e rowErrors) get(row int) error {
	if row < len(e) {
		return e[row]
	}
	return nil
}

// getRecords returns the rows of SinkOptions.Record, if it is set, and reports whether
// any row must be encoded from its fields.
func getRecords(b *vector.Batch, record *vector.Column) (records []string, needsFields bool) {
	if record == nil {
		return nil, true
	}
	records = b.Get(record).Strings[:b.Len]
	return records, slices.Contains(records, "")
}
