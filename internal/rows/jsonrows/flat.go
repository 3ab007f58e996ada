package jsonrows

import (
	"encoding/json"
	"reflect"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

// A flat struct has only strings, numbers, booleans and times, and at most maxFlatSize bytes.
const maxFlatSize, flatBatchRows = 1024, 256

// A flatDecoder fills flat structs one column at a time. It leaves any row that is irregular
// or invalid to the decoder of single lines, which owns the errors.
type flatDecoder struct {
	*BatchDecoder
	fields     []flatField
	hasStrings bool
	// first is the first of flatBatchRows flatRecord values.
	first  view.Pointer
	stride uintptr

	remaining []int
	buffers   textconv.BatchBuffers
	slab      rows.StringSlab
}

type flatField struct {
	offset     uintptr
	parse      textconv.Parser      // nil for a string
	parseBatch textconv.BatchParser // nil if the type has no fast path
}

// A flatRecord has its value, or else the line to decode. value must be its first field.
type flatRecord[T any] struct {
	value T
	line  string
}

// newFlatDecoder returns nil unless T is a flat struct.
func newFlatDecoder[T any](timeLayout string) *flatDecoder {
	t := reflect.TypeFor[T]()
	if !textconv.IsRecord(t) || hasCustomDecoder(t) || t.Size() > maxFlatSize {
		return nil
	}
	columns, isPlain := textconv.PlainJSONFields(textconv.Column{Type: t})
	if !isPlain {
		return nil
	}
	d, options := new(flatDecoder), BatchOptions{ColumnCount: len(columns), SkipsIrregular: true}
	for _, c := range columns {
		field, parseOptions := flatField{offset: c.Offset}, textconv.ParseOptions{Decimal: '.', TimeLayout: timeLayout}.ForColumn(c)
		if hasCustomDecoder(c.Type) {
			return nil
		} else if c.Type.Kind() != reflect.String {
			field.parse, field.parseBatch = textconv.NewScalarParser(c.Type, parseOptions), textconv.NewBatchParser(c.Type, parseOptions)
			if field.parse == nil || field.parseBatch == nil && c.Type.Kind() != reflect.Bool && !textconv.IsTime(c.Type) {
				return nil
			}
		}
		d.hasStrings = d.hasStrings || field.parse == nil
		d.fields, options.Fields = append(d.fields, field), append(options.Fields, Field{Name: c.Name})
	}
	d.BatchDecoder = NewBatchDecoder(options)
	d.first, d.stride = view.SliceData(make([]flatRecord[T], flatBatchRows)), view.SizeOf[flatRecord[T]]()
	return d
}

func hasCustomDecoder(t reflect.Type) bool {
	return !textconv.IsTime(t) && (textconv.ReadsText(t) || codec.Declares(t, reflect.TypeFor[json.Unmarshaler]()))
}

func (d *flatDecoder) countRetainedBytes() (size int) {
	for i, field := range d.fields {
		if field.parse == nil {
			for _, text := range d.Columns[i].Strings {
				size += len(text)
			}
		}
	}
	return size
}

// storeColumns sets the fields of the records, which are zero, and appends to IrregularRows
// each row that has a value that does not fit its field.
func (d *flatDecoder) storeColumns(isBlockReused bool) {
	for i, field := range d.fields {
		column, first := &d.Columns[i], d.first.Add(field.offset)
		d.remaining = d.remaining[:0]
		switch {
		case field.parse == nil:
			d.slab.StoreStrings(column.Strings, first, d.stride, isBlockReused)
			for row, tag := range column.Tags {
				if isNested(tag) {
					d.IrregularRows = append(d.IrregularRows, row)
				}
			}
		case field.parseBatch != nil:
			d.remaining = field.parseBatch(&d.buffers, column.Strings, first, d.stride, d.remaining)
		default:
			for row := range column.Strings {
				d.remaining = append(d.remaining, row)
			}
		}
		for _, row := range d.remaining {
			if !column.Nulls[row] && (isNested(column.Tags[row]) || field.parse(column.Strings[row], first.Add(uintptr(row)*d.stride)) != nil) {
				d.IrregularRows = append(d.IrregularRows, row)
			}
		}
	}
}

func isNested(tag vector.Tag) bool { return tag == vector.TagArray || tag == vector.TagObject }

type flatReader[T any] struct {
	decoder *flatDecoder
	section *format.Section
	blocks  rows.Text
	reuse   rows.BlockReuse
	// The first offset bytes of block have been decoded, and have lineCount lines.
	block             string
	offset, lineCount int
	pointers          []*flatRecord[T]
}

func newFlatReader[T any](s *format.Section, decoders *decoderSet[T], skipBad bool) format.Reader[T] {
	r := &flatReader[T]{decoder: decoders.flat, section: s, blocks: rows.NewText(s)}
	if !r.decoder.hasStrings {
		r.reuse.Choose(s, 0, 0)
	}
	return rows.Decode(s, r, skipBad, func(record *flatRecord[T], out *T) error {
		if record.line != "" {
			return decoders.decodeLine(record.line, out)
		}
		*out = record.value
		return nil
	})
}

func (r *flatReader[T]) Read() (_ []*flatRecord[T], err error) {
	if r.offset == len(r.block) {
		r.blocks.SetLineCount(r.lineCount)
		r.offset, r.lineCount = 0, 0
		if r.block, err = r.blocks.Next(); err != nil {
			return nil, err
		}
	}
	d := r.decoder
	length := d.Decode(r.block[r.offset:], flatBatchRows)
	r.offset, r.lineCount = r.offset+length, r.lineCount+len(d.Lines)+len(d.BlankLines)
	r.section.CountSkipped(len(d.BlankLines))
	if !r.reuse.IsChosen() && 8*len(d.IrregularRows) < len(d.Lines) { // irregular rows are retained whole
		r.reuse.Choose(r.section, d.countRetainedBytes(), length)
	}
	records := view.Slice[flatRecord[T]](d.first, len(d.Lines))
	clear(records)
	if len(d.IrregularRows) < len(records) {
		d.storeColumns(r.reuse.IsReused(r.block))
	}
	for _, row := range d.IrregularRows {
		if records[row].line = d.Lines[row]; d.hasStrings {
			records[row].line = r.reuse.Retain(r.block, d.Lines[row])
		}
	}
	for len(r.pointers) < len(records) {
		r.pointers = append(r.pointers, &records[len(r.pointers)])
	}
	return r.pointers[:len(records)], nil
}

func (r *flatReader[T]) Locate(i int) (format.Position, string) {
	line := r.decoder.Lines[i]
	at := r.blocks.Of(line)
	if at.Line == 1 && r.section.ID.Lines == 0 { // as in text.Lines, a byte order mark is part of the first line
		at.Offset = 0
	}
	return at, r.reuse.Retain(r.block, line)
}

func (*flatReader[T]) Close() error { return nil }
