package parquetfile

import (
	"bytes"
	"io"
	"reflect"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// levelPrefixBytes are left free before a column's values, so that a page's levels can
// precede them without a copy of the values.
const levelPrefixBytes = 64

// An encoder turns rows into column chunks, one column at a time, so that its
// buffers do not grow with the column count.
type encoder struct {
	schema *Schema
	codec  Codec
	rows   []byte // followed by inlineKeyBytes of capacity

	// reserve is called with the new total before the buffers grow.
	reserve     func(bufferBytes int64) error
	bufferBytes int64
	err         error

	// output takes the pages. The offsets in chunks count from the first of them.
	output      io.Writer
	outputBytes int64
	chunks      []ColumnChunk

	entries    []entryList // indexed by repetition level
	values     []byte      // of the current column, after levelPrefixBytes
	levels     []byte      // the definition levels of the current column
	dictionary dictionary

	page, encoded, compressed []byte
	header                    bytes.Buffer
	headerEncoder             *thrift.Encoder
}

// An entryList has an entry for each row or, inside a repeated field, for each item
// and for each row or outer item that has none.
type entryList struct {
	// cursors are the offsets in rows of each entry's next field.
	cursors                            []uint32
	definitionLevels, repetitionLevels []byte
}

// resize sets the length of one of e's buffers, whose contents it may discard. It
// returns false if e has failed.
func resize[T any](e *encoder, buffer *[]T, length int) bool {
	if length > cap(*buffer) && e.err == nil {
		capacity := length + min(length/4, 64<<10)
		total := e.bufferBytes + int64(capacity-cap(*buffer))*int64(reflect.TypeFor[T]().Size())
		if e.err = e.reserve(total); e.err == nil {
			*buffer = nil // lets the collector free it for the allocation
			*buffer, e.bufferBytes = make([]T, capacity), total
		}
	}
	if e.err != nil {
		return false
	}
	*buffer = (*buffer)[:length]
	return true
}

// encodeRows writes the pages of one row group to output, and describes them in e.chunks.
func (e *encoder) encodeRows(rows []byte, rowCount int, output io.Writer) error {
	e.rows, e.output, e.outputBytes, e.err = rows, output, 0, nil
	if !resize(e, &e.chunks, len(e.schema.leaves)) {
		return e.err
	}
	e.chunks = e.chunks[:0]
	entries, ok := e.resizeEntries(0, rowCount)
	if !ok {
		return e.err
	}
	clear(entries.definitionLevels)
	offset := 0
	for i := range entries.cursors {
		entries.cursors[i] = uint32(offset + LengthBytes)
		offset += readLength(rows, offset)
	}
	for _, f := range e.schema.fields {
		e.encodeField(f, entries)
	}
	return e.err
}

func (e *encoder) resizeEntries(repetitionLevel byte, entryCount int) (_ entryList, ok bool) {
	if len(e.entries) == int(repetitionLevel) {
		e.entries = append(e.entries, entryList{})
	}
	list := &e.entries[repetitionLevel]
	ok = resize(e, &list.cursors, entryCount) && resize(e, &list.definitionLevels, entryCount) &&
		(repetitionLevel == 0 || resize(e, &list.repetitionLevels, entryCount))
	return *list, ok
}

// encodeField writes the columns under f, and moves the cursors past it. An entry
// holds f if its definition level is that of f's parent.
func (e *encoder) encodeField(f *field, entries entryList) {
	if f.repetition == format.Repeated {
		entries = e.expandItems(f, entries)
	}
	if e.err != nil {
		return
	}
	if f.children == nil {
		if valueCount := e.collectValues(f, entries); e.err == nil {
			e.encodeChunk(f, entries.repetitionLevels, valueCount)
		}
		return
	}
	levels, isOptional := entries.definitionLevels, f.repetition == format.Optional
	if isOptional {
		for i, level := range levels {
			if level == f.definitionLevel-1 {
				levels[i] += e.rows[entries.cursors[i]]
				entries.cursors[i]++
			}
		}
	}
	for _, child := range f.children {
		e.encodeField(child, entries)
	}
	if isOptional {
		for i, level := range levels {
			levels[i] = min(level, f.definitionLevel-1)
		}
	}
}

// expandItems returns the entries inside the repeated field f.
func (e *encoder) expandItems(f *field, parents entryList) entryList {
	entryCount := len(parents.cursors)
	for i, level := range parents.definitionLevels {
		if level == f.definitionLevel-1 {
			entryCount += max(readLength(e.rows, int(parents.cursors[i]))-1, 0)
		}
	}
	items, ok := e.resizeEntries(f.repetitionLevel, entryCount)
	if !ok {
		return items
	}
	next := 0
	for i, level := range parents.definitionLevels {
		first := next
		if level == f.definitionLevel-1 {
			offset := int(parents.cursors[i]) + LengthBytes
			for range readLength(e.rows, offset-LengthBytes) {
				items.cursors[next], items.definitionLevels[next], items.repetitionLevels[next] = uint32(offset), f.definitionLevel, f.repetitionLevel
				offset, next = f.skipValue(e.rows, offset), next+1
			}
			parents.cursors[i] = uint32(offset)
		}
		if next == first {
			items.definitionLevels[first], next = level, next+1
		}
		if items.repetitionLevels[first] = 0; f.repetitionLevel > 1 {
			items.repetitionLevels[first] = parents.repetitionLevels[i]
		}
	}
	return items
}

// collectValues fills e.values and e.levels for the leaf f.
func (e *encoder) collectValues(f *field, entries entryList) (valueCount int) {
	if !resize(e, &e.levels, len(entries.cursors)) || !resize(e, &e.values, max(cap(e.values), levelPrefixBytes+inlineKeyBytes)) {
		return 0
	}
	rows, values, end := e.rows[:cap(e.rows)], e.values, levelPrefixBytes
	cursors, levels := entries.cursors, e.levels[:len(entries.cursors)]
	isOptional, parentLevel := f.repetition == format.Optional, f.definitionLevel
	if isOptional {
		parentLevel--
	}
	copy(levels, entries.definitionLevels)
	for i, cursor := range cursors {
		if levels[i] != parentLevel {
			continue
		}
		offset := int(cursor)
		if isOptional {
			if offset++; rows[offset-1] == Absent {
				cursors[i]++
				continue
			}
			levels[i]++
		}
		size := f.getValueSize(rows, offset)
		if end+size+inlineKeyBytes > len(values) {
			// One column's values cannot exceed the rows, which bounds the growth.
			if !resize(e, &e.values, levelPrefixBytes+min(2*(end+size), len(e.rows))+inlineKeyBytes) {
				return 0
			}
			copy(e.values, values[:end])
			values = e.values
		}
		if size <= inlineKeyBytes { // a copy of constant size needs no call
			*(*[inlineKeyBytes]byte)(values[end:]) = [inlineKeyBytes]byte(rows[offset:])
		} else {
			copy(values[end:], rows[offset:offset+size])
		}
		cursors[i], end, valueCount = uint32(offset+size), end+size, valueCount+1
	}
	e.values = values[:end]
	return valueCount
}
