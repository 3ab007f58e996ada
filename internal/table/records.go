package table

import (
	"context"
	"io"
	"strings"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/format/seqfile"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/rows/csvrows"
	"github.com/riffle-mr/riffle/internal/vector"
)

// newFixedFields returns the fields of a format that does not name its own, or nil.
func newFixedFields(format string, options Options) []vector.Field {
	switch format {
	case "lines":
		return newUntypedFields(options, "line")
	case "seqfile":
		return newUntypedFields(options, "key", "value")
	case "files":
		fields := newUntypedFields(options, "path", "content")
		for _, field := range fields {
			field.Type.Untyped.OrdersAsText = true
		}
		return fields
	}
	return nil
}

// recordInput reads a format whose records have fixed text fields.
type recordInput[T any] struct {
	format.Input[T]
	bindings []Binding
	batch    *vector.Batch
	// isBlank, if set, selects the records to skip and count.
	isBlank func(T) bool
	// copyField sets each of dst to a field of the record at the same position of indexes.
	copyField func(dst []string, field int, records []T, indexes []int)
}

func (in recordInput[T]) NewReader(ctx context.Context, s *format.Section) (format.Reader[struct{}], error) {
	reader, err := in.Input.NewReader(ctx, s)
	if err != nil {
		return nil, err
	}
	return &recordReader[T]{Reader: reader, input: in, section: s}, nil
}

type recordReader[T any] struct {
	format.Reader[T]
	input   recordInput[T]
	section *format.Section
	// records is the last result of Reader, of which those from nextIndex on are unread.
	records   []T
	nextIndex int
	// indexes has the index in records of each row of the batch.
	indexes []int
}

func (r *recordReader[T]) Read() (_ []struct{}, err error) {
	in := &r.input
	for r.indexes = r.indexes[:0]; len(r.indexes) == 0; {
		if r.nextIndex == len(r.records) {
			r.nextIndex = 0
			if r.records, err = r.Reader.Read(); err != nil {
				return nil, err
			}
		}
		end, indexes := min(r.nextIndex+vector.BatchSize, len(r.records)), r.indexes
		for i := r.nextIndex; i < end; i++ {
			if in.isBlank == nil || !in.isBlank(r.records[i]) {
				indexes = append(indexes, i)
			}
		}
		r.section.CountSkipped(end - r.nextIndex - len(indexes))
		r.nextIndex, r.indexes = end, indexes
	}
	in.batch.Len = len(r.indexes)
	for _, binding := range in.bindings {
		values := in.batch.Reset(binding.Column).Resize(len(r.indexes))
		if binding.Field != OffsetField {
			in.copyField(values.Strings, binding.Field, r.records, r.indexes)
			continue
		}
		for row := range r.indexes {
			position, _ := r.Locate(row)
			values.Ints[row] = position.Offset
		}
	}
	return make([]struct{}, len(r.indexes)), nil
}

func (r *recordReader[T]) Locate(row int) (format.Position, string) {
	return r.Reader.Locate(r.indexes[row])
}

func newLinesInput(options Options, request Request, batch *vector.Batch) format.Input[struct{}] {
	in := recordInput[string]{Input: newTitledLines(options), bindings: request.Bindings, batch: batch}
	in.copyField = func(dst []string, _ int, lines []string, indexes []int) {
		for i, index := range indexes {
			dst[i] = lines[index]
		}
	}
	switch {
	case options.KeepBlank:
	case options.SkipSpaces:
		in.isBlank = func(line string) bool { return strings.TrimSpace(line) == "" }
	case options.Delimiter != "":
		in.isBlank = func(line string) bool { return strings.Trim(line, "\r\n") == "" }
	default:
		in.isBlank = func(line string) bool { return line == "" }
	}
	return in
}

// titledLines is text.Lines without the first skipLines lines of each file, which it counts.
type titledLines struct {
	text.Lines
	skipLines int
}

func newTitledLines(options Options) titledLines {
	in := titledLines{Lines: text.Lines{Delimiter: options.Delimiter}}
	if options.SkipLines != nil {
		in.skipLines = *options.SkipLines
	}
	return in
}

func (in titledLines) Layout() (format.Layout, error) {
	layout, err := in.Lines.Layout()
	getSyntax := layout.Text
	layout.Text = func(head format.Head) (format.Syntax, int, error) {
		body, err := csvrows.SkipLines(head, in.skipLines)
		if err != nil {
			return nil, 0, err
		}
		syntax, _, err := getSyntax(head)
		return syntax, len(head.Text) - len(body), err
	}
	return layout, err
}

func (in titledLines) NewReader(ctx context.Context, s *format.Section) (format.Reader[string], error) {
	if lineCount := int(s.ID.Lines); lineCount > 0 && lineCount <= in.skipLines { // the file's first section
		s.CountSkipped(lineCount)
	}
	return in.Lines.NewReader(ctx, s)
}

// inspectLines counts the lines in head, and samples them if isSampled is set.
func inspectLines(head format.Head, options Options, isSampled bool) (fileSchema, error) {
	in, schema := newTitledLines(options), fileSchema{Fields: newFixedFields("lines", options)}
	body, err := csvrows.SkipLines(head, in.skipLines)
	if err != nil {
		return schema, err
	}
	reader, err := in.NewReader(context.Background(), newSampleSection(body))
	if err != nil {
		return schema, err
	}
	defer reader.Close()
	for lines, err := reader.Read(); err == nil; lines, err = reader.Read() {
		if schema.RowCount += int64(len(lines)); isSampled {
			for _, line := range lines {
				addSample(schema.Fields[0], line, options)
			}
		}
	}
	return schema, nil
}

// A textPair is the two fields of a record of files or seqfile.
type textPair = [2]string

// pairInput converts the records of a format to text.
type pairInput[T any] struct {
	format.Input[T]
	skipBad bool
	convert func(T, *textPair) error
}

func (in pairInput[T]) NewReader(ctx context.Context, s *format.Section) (format.Reader[textPair], error) {
	reader, err := in.Input.NewReader(ctx, s)
	if err != nil {
		return nil, err
	}
	return rows.Decode(s, reader, in.skipBad, in.convert), nil
}

func newPairBatchInput(pairs format.Input[textPair], request Request, batch *vector.Batch) format.Input[struct{}] {
	return recordInput[textPair]{Input: pairs, bindings: request.Bindings, batch: batch, copyField: func(dst []string, field int, pairs []textPair, indexes []int) {
		for i, index := range indexes {
			dst[i] = pairs[index][field]
		}
	}}
}

func newFilesInput(request Request, batch *vector.Batch) format.Input[struct{}] {
	return newPairBatchInput(pairInput[text.File]{Input: text.WholeFiles{}, convert: func(file text.File, pair *textPair) error {
		*pair = textPair{file.Path, file.Content}
		return nil
	}}, request, batch)
}

func newSeqfileInput(request Request, batch *vector.Batch) format.Input[struct{}] {
	return newPairBatchInput(newSeqfilePairs(request.SkipBad), request, batch)
}

func newSeqfilePairs(skipBad bool) format.Input[textPair] {
	type record = seqfile.Record[seqfile.Raw, seqfile.Raw]
	return pairInput[record]{seqfile.Input[seqfile.Raw, seqfile.Raw]{}, skipBad, func(r record, pair *textPair) (err error) {
		if pair[0], err = formatWritable(r.Key); err == nil {
			pair[1], err = formatWritable(r.Value)
		}
		return err
	}}
}

func formatWritable(v seqfile.Raw) (string, error) {
	if payload, ok := v.Payload(); ok {
		return payload, nil
	} else if v.Class == seqfile.NullWritable {
		return "", nil
	}
	formatted, err := v.AppendText(nil)
	return string(formatted), err
}

// sampleSeqfile adds the first batch of r to the samples of fields. The job reports any error.
func sampleSeqfile(ctx context.Context, r io.Reader, fields []vector.Field, options Options) {
	section := newSampleSection("")
	section.Data = r
	reader, err := newSeqfilePairs(true).NewReader(ctx, section)
	if err != nil {
		return
	}
	defer reader.Close()
	pairs, _ := reader.Read()
	for _, pair := range pairs {
		for i, value := range pair {
			addSample(fields[i], value, options)
		}
	}
}
