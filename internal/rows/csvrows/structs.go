package csvrows

import (
	"reflect"
	"slices"
	"sync"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/view"
)

// A batch of structs has at most maxStructRows, and with its texts at most maxStructBatchBytes.
const maxStructRows, maxStructBatchBytes = 256, 128 << 10

// A StructDecoder reads rows into the fields of a T, one column of a batch at a time.
type StructDecoder[T any] struct {
	fields  []structField
	skipBad bool
	maxRows int
	// batches holds *structBatch values, which are worth reusing between small files.
	batches sync.Pool
}

type structField struct {
	textconv.Column
	parse      textconv.Parser      // nil for a plain string
	parseBatch textconv.BatchParser // nil if the type has no fast path
	// retainsText says that the field is its text, or points to it.
	retainsText bool
}

// A hiveField is a field that the file lacks, and that fill sets from a directory name.
type hiveField struct {
	offset uintptr
	fill   func(view.Pointer)
}

// NewStructDecoder returns the decoder of columns, which are those of T.
func NewStructDecoder[T any](columns []textconv.Column, options textconv.ParseOptions, skipBad bool) (*StructDecoder[T], error) {
	rowSize := int(view.SizeOf[T]()) + len(columns)*int(view.SizeOf[string]())
	d := &StructDecoder[T]{skipBad: skipBad, maxRows: min(max(maxStructBatchBytes/max(rowSize, 1), 1), maxStructRows)}
	for _, c := range columns {
		parse, err := rows.NewFieldParser(c, options)
		if err != nil {
			return nil, err
		}
		retainsText := c.Type.Kind() == reflect.String || c.Type.Kind() == reflect.Pointer && c.Type.Elem().Kind() == reflect.String
		d.fields = append(d.fields, structField{c, parse, textconv.NewBatchParser(c.Type, options.ForColumn(c)), retainsText})
	}
	d.batches.New = func() any {
		return &structBatch{
			first: view.SliceData(make([]T, d.maxRows)), stride: view.SizeOf[T](),
			texts: make([]string, d.maxRows*len(columns)), reasons: make([]error, d.maxRows),
		}
	}
	return d, nil
}

// BindFile returns the function that starts on a section of f, whose Places locates the decoder's columns.
func (d *StructDecoder[T]) BindFile(f *File, directories rows.HiveDirectories) (func(*format.Section) format.Reader[T], error) {
	var fields []*structField
	var columns []Column
	var hiveFields []hiveField
	for i, index := range f.Places {
		if field := &d.fields[i]; index >= 0 {
			fields, columns = append(fields, field), append(columns, Column{Index: index})
		} else if fill, err := directories.BindField(field.Column); err != nil {
			return nil, err
		} else if fill != nil {
			hiveFields = append(hiveFields, hiveField{field.Offset, fill})
		}
	}
	return func(s *format.Section) format.Reader[T] {
		r := &structReader[T]{
			ColumnReader: NewColumnReader(s, f, d.skipBad), decoder: d, batch: d.batches.Get().(*structBatch),
			fields: fields, projection: slices.Clone(columns), hiveFields: hiveFields,
		}
		for i := range r.projection {
			r.projection[i].Values = r.batch.texts[i*d.maxRows:][:d.maxRows]
		}
		if !slices.ContainsFunc(fields, func(field *structField) bool { return field.retainsText }) {
			r.reuse.Choose(s, 0, 0)
		}
		return r
	}, nil
}

// A structBatch holds the structs of a batch and the memory that decodes them. It is not
// generic, so that its loops are compiled in this package, where their helpers are inlined.
type structBatch struct {
	first  view.Pointer
	stride uintptr
	texts  []string
	// reasons has the error of each row's first invalid field. All are nil unless hasInvalidRows.
	reasons        []error
	hasInvalidRows bool

	remaining []int
	buffers   textconv.BatchBuffers
	slab      rows.StringSlab
}

// decodeColumn sets field, which is zero, in each of the first len(texts) structs.
func (b *structBatch) decodeColumn(field *structField, texts []string, isBlockReused bool) {
	first, stride := b.first.Add(field.Offset), b.stride
	switch {
	case field.parse == nil:
		b.slab.StoreStrings(texts, first, stride, isBlockReused)
	case field.parseBatch != nil:
		b.remaining = field.parseBatch(&b.buffers, texts, first, stride, b.remaining[:0])
		for _, row := range b.remaining {
			b.decodeField(field, row, texts[row])
		}
	default:
		if field.retainsText {
			b.slab.StoreStrings(texts, view.SliceData(texts), view.SizeOf[string](), isBlockReused)
		}
		for row, text := range texts {
			b.decodeField(field, row, text)
		}
	}
}

func (b *structBatch) decodeField(field *structField, row int, text string) {
	if b.reasons[row] != nil {
		return
	}
	if err := field.parse(text, b.first.Add(uintptr(row)*b.stride+field.Offset)); err != nil {
		b.reasons[row], b.hasInvalidRows = rows.FieldError(field.Name, text, err), true
	}
}

func (b *structBatch) clearReasons() {
	if b.hasInvalidRows {
		clear(b.reasons)
		b.hasInvalidRows = false
	}
}

type structReader[T any] struct {
	*ColumnReader
	decoder *StructDecoder[T]
	batch   *structBatch
	// projection has the column of each of fields.
	fields     []*structField
	projection []Column
	hiveFields []hiveField

	// The last Read returned the batch's rows from firstRow up to nextRow.
	firstRow, nextRow, rowCount int
	reuse                       rows.BlockReuse
}

// Read ends its result before an invalid row, so that records and rejections reach
// the job in input order.
func (r *structReader[T]) Read() ([]T, error) {
	b := r.batch
	structs := view.Slice[T](b.first, r.decoder.maxRows)
	for {
		if r.nextRow == r.rowCount {
			if err := r.decodeBatch(structs); err != nil {
				return nil, err
			}
		}
		if r.firstRow = r.nextRow; !b.hasInvalidRows {
			r.nextRow = r.rowCount
		}
		for r.nextRow < r.rowCount && b.reasons[r.nextRow] == nil {
			r.nextRow++
		}
		if r.nextRow > r.firstRow {
			return structs[r.firstRow:r.nextRow], nil
		}
		r.nextRow++
		at, record := r.Locate(0)
		if err := rows.Bad(r.section, r.skipBad, at, record, b.reasons[r.firstRow]); err != nil {
			return nil, err
		}
	}
}

func (r *structReader[T]) decodeBatch(structs []T) (err error) {
	b := r.batch
	b.clearReasons()
	r.nextRow = 0
	if r.rowCount, err = r.ReadColumns(r.projection, len(structs)); err != nil {
		return err
	}
	if !r.reuse.IsChosen() {
		r.reuse.Choose(r.section, r.countRetainedBytes(), r.at-r.rowStarts[0])
	}
	clear(structs[:r.rowCount])
	for i, field := range r.fields {
		b.decodeColumn(field, r.projection[i].Values[:r.rowCount], r.reuse.IsReused(r.text))
	}
	for _, field := range r.hiveFields {
		for row := range uintptr(r.rowCount) {
			field.fill(b.first.Add(row*b.stride + field.offset))
		}
	}
	return nil
}

func (r *structReader[T]) countRetainedBytes() (size int) {
	for i, field := range r.fields {
		if field.retainsText {
			for _, text := range r.projection[i].Values[:r.rowCount] {
				size += len(text)
			}
		}
	}
	return size
}

func (r *structReader[T]) Locate(i int) (format.Position, string) {
	at, record := r.ColumnReader.Locate(r.firstRow + i)
	return at, r.reuse.Retain(r.text, record)
}

func (r *structReader[T]) Close() error {
	if b := r.batch; b != nil {
		clear(view.Slice[T](b.first, r.decoder.maxRows))
		clear(b.texts)
		b.clearReasons()
		r.decoder.batches.Put(b)
		r.batch = nil
	}
	return r.ColumnReader.Close()
}
