package table

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/avrofile"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

const (
	// maxAvroEmptyItems limits the records and items of one block that take no bytes, such as nulls.
	maxAvroEmptyItems = 1 << 20
	// A batch ends once it has avroBatchValues values, at any depth. Those of a larger
	// record are reserved at avroValueBytes each, which includes the growth of vectors.
	avroBatchValues, avroValueBytes = 64 << 10, 48
)

// inspectAvro sets the schema of file from its header, and its estimates from the first block.
func inspectAvro(file *inputFile, source io.Reader, options Options) error {
	reader, err := avrofile.NewReader(source, func(int64) error { return nil })
	if errors.Is(err, io.EOF) {
		return nil
	}
	var root *avroType
	if err == nil {
		root, err = parseAvroSchema(reader.Schema, options.Parse)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", input.Name(file.Path), err)
	}
	if file.Fields = root.Fields; file.Stream {
		return nil
	}
	// The job reports an invalid block.
	if recordCount, size, err := reader.ReadBlockHeader(); err == nil && size > 0 {
		file.RowCount = int64(float64(min(recordCount, compressionRatio*size)) * float64(file.Size) / float64(size))
	}
	if reader.Codec != "null" {
		file.DataSize *= compressionRatio
	}
	return nil
}

// avroInput reads Avro files. Its readers run one at a time.
type avroInput struct {
	source  *Source
	request Request
	batch   *vector.Batch
	// steps decode one record of a file whose schema is schemaText. absent lists the
	// bindings that such a file lacks, and rowWidth is the most values in a row without its items.
	schemaText string
	steps      []avroStep
	absent     []*vector.Column
	rowWidth   int64
}

// An avroStep decodes one field of a record, or skips it if column is nil.
type avroStep struct {
	name   string
	decode avroDecoder
	column *vector.Column
	vector *vector.Vector
	// copies are further columns that are bound to the same field.
	copies []*vector.Column
}

func (*avroInput) Layout() (format.Layout, error) { return format.Layout{Ranges: true}, nil }

func (in *avroInput) bindSchema(text string) error {
	if in.schemaText == text && text != "" {
		return nil
	}
	root, err := parseAvroSchema(text, in.source.Options.Parse)
	if err != nil {
		return err
	}
	schema := &in.source.Schema
	indexes := matchFields(schema.Fields[:len(schema.Fields)-schema.HiveCount], root.Fields)
	in.schemaText, in.steps, in.absent, in.rowWidth = "", make([]avroStep, len(root.Fields)), nil, 1
	for _, binding := range in.request.Bindings {
		if index := indexes[binding.Field]; index < 0 {
			in.absent = append(in.absent, binding.Column)
		} else if step := &in.steps[index]; step.column == nil {
			step.column = binding.Column
		} else {
			step.copies = append(step.copies, binding.Column)
		}
		in.rowWidth += countTypeNodes(binding.Column.Type)
	}
	for i := range in.steps {
		step := &in.steps[i]
		var target *vector.Type
		if step.name = root.Fields[i].Name; step.column != nil {
			target = &step.column.Type
		}
		if step.decode, err = newAvroDecoder(root.children[i], target); err != nil {
			return fmt.Errorf("column %s: %w", step.name, err)
		}
	}
	in.schemaText = text
	return nil
}

func (in *avroInput) NewReader(_ context.Context, s *format.Section) (_ format.Reader[struct{}], err error) {
	r := &avroReader{avroInput: in, section: s, end: math.MaxInt64}
	r.cursor.reserveValues = func(valueCount int64) error { return r.reserve(&r.valueBytes, valueCount*avroValueBytes) }
	source := s.Data
	if s.File != nil {
		source, r.end = io.NewSectionReader(s.File, 0, s.File.Size()), s.End
	}
	if r.file, err = avrofile.NewReader(source, func(size int64) error { return r.reserve(&r.fileBytes, size) }); errors.Is(err, io.EOF) {
		return r, nil
	}
	if err == nil {
		err = in.bindSchema(r.file.Schema)
	}
	if err == nil && s.File != nil {
		err = r.file.SeekMarker(s.File, s.Offset, s.End)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", input.Name(s.Path), err)
	}
	return r, nil
}

// An avroReader reads the blocks that follow the sync markers that start in its section.
type avroReader struct {
	*avroInput
	section *format.Section
	// file is nil for a file of no bytes.
	file   *avrofile.Reader
	end    int64
	cursor avroCursor
	// remainingCount records are left in the block at blockOffset. The last batch follows
	// previousCount records of the section.
	blockOffset, remainingCount, previousCount, recordCount int64
	fileBytes, valueBytes                                   int64
}

func (r *avroReader) reserve(component *int64, size int64) error {
	*component = max(*component, size)
	return r.section.Reserve(r.fileBytes + r.valueBytes)
}

func (r *avroReader) readBlock() error {
	if r.file == nil || r.file.IsPast(r.end) {
		return io.EOF
	}
	r.blockOffset = r.file.Offset
	recordCount, records, err := r.file.ReadBlock()
	c := &r.cursor
	c.data, c.offset, c.remainingItems = view.String(records), 0, int64(len(records))+maxAvroEmptyItems
	if r.remainingCount = recordCount; err == nil {
		c.addItems(recordCount, 0)
		err = c.err
	}
	return err
}

// Read ends a batch before an invalid record, which the next call reports.
func (r *avroReader) Read() ([]struct{}, error) {
	c := &r.cursor
	for {
		r.previousCount = r.recordCount
		var err error
		if r.remainingCount > 0 {
			rowCount, err := r.decodeBatch(min(r.remainingCount, int64(vector.BatchSize)))
			if err != nil || rowCount > 0 {
				return make([]struct{}, rowCount), err
			}
		} else if c.offset < len(c.data) {
			err = avrofile.NewCorruptError("a block has %d bytes after its last record", len(c.data)-c.offset)
		} else if err = r.readBlock(); err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
			return nil, err
		}
		if err != nil {
			return nil, fmt.Errorf("%s at byte %d: %w", input.Name(r.section.Path), r.blockOffset, err)
		}
	}
}

// decodeBatch returns 0 rows if it has rejected a record.
func (r *avroReader) decodeBatch(maxRowCount int64) (rowCount int64, _ error) {
	c, steps := &r.cursor, r.steps
	for i := range steps {
		if steps[i].column != nil {
			steps[i].vector = r.batch.Reset(steps[i].column)
		}
	}
	c.valueCount = 0
	start := *c
	for ; rowCount < maxRowCount && c.valueCount < avroBatchValues; rowCount++ {
		c.valueCount += r.rowWidth
		var failedColumn string
		for i := range steps {
			step := &steps[i]
			if step.decode(c, step.vector); c.hasError && failedColumn == "" {
				failedColumn = "column " + step.name
			}
		}
		if !c.hasError {
			continue
		} else if rowCount > 0 {
			*c = start
			return r.decodeBatch(rowCount)
		}
		position, _ := r.Locate(0)
		if c.err != nil {
			return 0, fmt.Errorf("%s at byte %d: %s: %w", input.Name(r.section.Path), r.blockOffset, failedColumn, c.err)
		}
		reason := fmt.Errorf("%s: %w", failedColumn, c.valueErr)
		c.hasError, c.valueErr, r.remainingCount, r.recordCount = false, nil, r.remainingCount-1, r.recordCount+1
		return 0, rows.Bad(r.section, r.request.SkipBad, position, "", reason)
	}
	r.batch.Len, r.remainingCount, r.recordCount = int(rowCount), r.remainingCount-rowCount, r.recordCount+rowCount
	for _, column := range r.absent {
		appendNullRows(r.batch.Reset(column), r.batch.Len)
	}
	for _, step := range steps {
		for _, column := range step.copies {
			for v := r.batch.Reset(column); v.Len < r.batch.Len; {
				v.AppendCopy(step.vector, v.Len)
			}
		}
	}
	return rowCount, nil
}

func (r *avroReader) Locate(i int) (format.Position, string) {
	return format.Position{Offset: r.blockOffset, Line: r.previousCount + int64(i) + 1}, ""
}

func (*avroReader) Close() error { return nil }
