package table

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/rows/csvrows"
	"github.com/riffle-mr/riffle/internal/scan"
	"github.com/riffle-mr/riffle/internal/vector"
)

// maxHeaders bounds Schema.Headers, each of which is compared with every other header.
const maxHeaders = 64

// ErrLongRecord contradicts Options.AssumesShortRecords.
var ErrLongRecord = csvrows.ErrLongRecord

// positionalName matches the names that columns have in a file with no header.
var positionalName = regexp.MustCompile(`^c\d+$`)

// getCSVOptions returns the parser's options for a csv, tsv or text input.
func getCSVOptions(o Options) csvrows.Input {
	isPlain := o.Format == "text"
	in := csvrows.Input{NoHeader: isPlain, NoQuotes: isPlain, Separator: o.Separator, AssumesShortRecords: o.AssumesShortRecords}
	in.Escape, in.PadRows, in.ChecksUTF8, in.DetectsComments = o.Escape, o.PadRows, !isPlain && o.Encoding == "", !isPlain && o.Comment == nil
	if o.Comment != nil {
		in.Comment = *o.Comment
	}
	if o.Header != nil {
		in.NoHeader = !*o.Header
	}
	if o.Quotes != nil {
		in.NoQuotes, in.MultilineQuotes = !*o.Quotes, *o.Quotes
	}
	if o.SkipLines != nil {
		in.SkipLines, in.NoTitle = *o.SkipLines, true
	}
	in.TrustHeader = in.NoTitle || o.Header != nil || isPlain
	if in.Separator == 0 && (isPlain || o.Format == "tsv") {
		in.Separator = '\t'
	}
	if in.NoHeader && slices.ContainsFunc(o.Names, func(name string) bool { return !positionalName.MatchString(name) }) {
		in.Header = o.Names
	}
	return in
}

// ValidateDialect refuses a Separator, Comment or Escape that conflicts with another.
func (o Options) ValidateDialect() error { return getCSVOptions(o).Validate() }

// inspectDelimited reads the header in head, and samples the rows below it if isSampled is set.
func inspectDelimited(head format.Head, options Options, isSampled bool) (fileSchema, error) {
	in := getCSVOptions(options)
	in.SkipBad, in.TrustHeader = true, true // delimitedInput.readHeader validates the header
	file, headerSize, err := in.ReadHeader(head)
	if err != nil {
		return fileSchema{}, err
	}
	body := head.Text[headerSize:]
	schema := fileSchema{Fields: newUntypedFields(options, file.Names...), RowCount: int64(scan.CountLines(body))}
	if !isSampled && file.Names != nil {
		return schema, nil
	}
	if !head.Complete {
		body = body[:file.Whole(body)]
	}
	reader := in.Read(newSampleSection(body), file)
	defer reader.Close()
	// With no names to count, only the convention of TPC-H shows that a last empty field is no column.
	hasTrailingBar := file.Names == nil
	for batch, err := reader.Read(); err == nil; batch, err = reader.Read() {
		for _, row := range batch {
			if len(schema.Fields) == 0 { // with no header, the first row gives the column count
				for i := range row.Fields {
					schema.Fields = append(schema.Fields, newUntypedFields(options, "c"+strconv.Itoa(i+1))...)
				}
			}
			hasTrailingBar = hasTrailingBar && len(row.Fields) > 1 && row.Fields[len(row.Fields)-1] == "" && strings.HasSuffix(row.Record, "|")
			if !isSampled {
				return schema, nil
			}
			for i, text := range row.Fields[:min(len(row.Fields), len(schema.Fields))] {
				addSample(schema.Fields[i], text, options)
			}
		}
	}
	if hasTrailingBar && len(schema.Fields) > 1 {
		schema.Fields = schema.Fields[:len(schema.Fields)-1]
	}
	return schema, nil
}

// reconcileHeaders returns the distinct headers of files, and refuses two that are more
// likely rows of data. Files with no header are limited to the columns of the first row, as
// a row of another width is malformed.
func reconcileHeaders(files []inputFile, options Options) (headers [][]string, err error) {
	in := getCSVOptions(options)
	for i, file := range files {
		names := getNames(file.Fields)
		if len(names) == 0 || slices.ContainsFunc(headers, func(header []string) bool { return slices.Equal(header, names) }) {
			continue
		}
		if in.NoHeader && len(headers) > 0 {
			files[i].Fields = file.Fields[:min(len(names), len(headers[0]))]
			continue
		}
		for _, other := range headers {
			// With no path, a shared name suffices. The reader applies the stricter rule for part files.
			if err := csvrows.CheckSameTable("", names, other); err != nil && !in.TrustHeader {
				return nil, fmt.Errorf("%s: %w", input.Name(file.Path), err)
			}
		}
		if len(headers) < maxHeaders {
			headers = append(headers, names)
		}
	}
	return headers, nil
}

func getNames(fields []vector.Field) []string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	return names
}

// delimitedInput reads csv, tsv and text.
type delimitedInput struct {
	source  *Source
	request Request
	batch   *vector.Batch
	csv     csvrows.Input
	// nameCounts counts the schema's fields by name.
	nameCounts map[string]int
}

func newDelimitedInput(s *Source, request Request, batch *vector.Batch) format.Input[struct{}] {
	in := &delimitedInput{source: s, request: request, batch: batch, csv: getCSVOptions(s.Options), nameCounts: map[string]int{}}
	fields := s.Schema.Fields[:len(s.Schema.Fields)-s.Schema.HiveCount]
	if in.csv.NoHeader && len(fields) > 0 {
		in.csv.Header = getNames(fields)
	}
	for _, field := range fields {
		in.nameCounts[field.Name]++
	}
	return in
}

// delimitedFile is the format.Syntax of one file.
type delimitedFile struct {
	*csvrows.File
	// indexes has, for each field of the schema, its index in the file or -1.
	indexes []int
}

func (in *delimitedInput) Layout() (format.Layout, error) {
	return format.Layout{Sequential: in.csv.IsSequential(), Text: func(head format.Head) (format.Syntax, int, error) {
		file, headerSize, err := in.readHeader(head)
		return file, headerSize, in.source.Options.translate(err)
	}}, nil
}

func (in *delimitedInput) readHeader(head format.Head) (f delimitedFile, headerSize int, err error) {
	trusting, schema := in.csv, &in.source.Schema
	trusting.TrustHeader = true
	if f.File, headerSize, err = trusting.ReadHeader(head); err != nil {
		return f, 0, err
	}
	fileFields := make([]vector.Field, len(f.Names))
	for i, name := range f.Names {
		fileFields[i].Name = name
	}
	if f.indexes = matchFields(schema.Fields, fileFields); f.Names == nil { // it has no rows
		return f, headerSize, nil
	}
	if !in.csv.TrustHeader && !in.hasNamedColumns(f) {
		if _, _, err := in.csv.ReadHeader(head); err != nil {
			return f, 0, err
		}
		for _, other := range schema.Headers {
			if err := csvrows.CheckSameTable(head.Path, f.Names, other); err != nil {
				return f, 0, err
			}
		}
	}
	return f, headerSize, in.checkColumns(f)
}

// hasNamedColumns reports whether the job names columns, and f has them all. Such a row is not data.
func (in *delimitedInput) hasNamedColumns(f delimitedFile) bool {
	return !in.request.KeepsUnnamedFields && len(in.request.Bindings) > 0 &&
		!slices.ContainsFunc(in.request.Bindings, func(b Binding) bool { return b.Field >= 0 && f.indexes[b.Field] < 0 })
}

// checkColumns refuses a file whose columns would be lost, or matched by a guess.
func (in *delimitedInput) checkColumns(f delimitedFile) error {
	schema := &in.source.Schema
	if in.request.KeepsUnnamedFields {
		isMatched := make([]bool, len(f.Names))
		for _, index := range f.indexes {
			if index >= 0 {
				isMatched[index] = true
			}
		}
		if index := slices.Index(isMatched, false); index >= 0 { // only a later pipe was not inspected
			return fmt.Errorf("it has the column %q, which the other inputs lack; name it first, or select the columns to keep", f.Names[index])
		}
	}
	for _, binding := range in.request.Bindings {
		if binding.Field < 0 || f.indexes[binding.Field] < 0 {
			continue
		}
		// A column with no name of its own is known by its position, so its headers must be equal.
		name := schema.Fields[binding.Field].Name
		if name != "" && in.nameCounts[name] == 1 {
			continue
		}
		first := slices.IndexFunc(schema.Headers, func(header []string) bool { return slices.Contains(header, name) })
		if first < 0 || !slices.Equal(schema.Headers[first], f.Names) {
			return fmt.Errorf("its header differs from another file's, and column %d has no name of its own", f.indexes[binding.Field]+1)
		}
	}
	return nil
}

func (in *delimitedInput) NewReader(_ context.Context, s *format.Section) (format.Reader[struct{}], error) {
	f := s.Syntax.(delimitedFile)
	var absent []*constant
	r := &delimitedReader{ColumnReader: csvrows.NewColumnReader(s, f.File, in.request.SkipBad), batch: in.batch}
	for _, binding := range in.request.Bindings {
		var isPresent bool
		index := csvrows.RecordIndex
		if binding.Field == RecordField {
			isPresent = in.source.Schema.HiveCount == 0 && f.IsVerbatim(f.indexes, in.request.CopySeparator)
		} else {
			index = f.indexes[binding.Field]
			isPresent = index >= 0
		}
		if isPresent {
			r.columns, r.values = append(r.columns, binding.Column), append(r.values, csvrows.Column{Index: index})
		} else {
			absent = append(absent, newConstant(binding.Column, ""))
		}
	}
	return &constantReader{r, in.batch, absent}, nil
}

type delimitedReader struct {
	*csvrows.ColumnReader
	batch *vector.Batch
	// values has the parser's destination for each of columns.
	columns []*vector.Column
	values  []csvrows.Column
}

// maxBatchCells bounds the memory of a batch of a wide table.
const maxBatchCells = 64 << 10

func (r *delimitedReader) Read() ([]struct{}, error) {
	maxRows := min(vector.BatchSize, max(maxBatchCells/max(len(r.columns), 1), 1))
	for i, column := range r.columns {
		r.values[i].Values = r.batch.Reset(column).Resize(maxRows).Strings
	}
	rowCount, err := r.ReadColumns(r.values, maxRows)
	for _, column := range r.columns {
		r.batch.Get(column).Resize(rowCount)
	}
	r.batch.Len = rowCount
	return make([]struct{}, rowCount), err
}
