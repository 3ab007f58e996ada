package table

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/rows/csvrows"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

var errSeparatorInText = errors.New("text output cannot hold its separator or line break; write tsv, csv or jsonl")

// A delimitedSink writes CSV, TSV, or plain text with separators.
type delimitedSink struct {
	SinkOptions
	hasQuotes bool
	writer    csvrows.Writer
	// special has the bytes that need quotes, or that plain text cannot hold.
	special *textconv.Special
	// terminator follows the last field.
	terminator      byte
	quotesBlankRows bool
}

func newDelimitedSink(options SinkOptions) *delimitedSink {
	if options.Format == "csv" {
		options.Separator = cmp.Or(options.Separator, ',')
	}
	options.Separator = cmp.Or(options.Separator, '\t')
	s := &delimitedSink{SinkOptions: options, hasQuotes: options.Format != "text", writer: csvrows.NewWriter(options.Separator)}
	s.terminator, s.quotesBlankRows = '\n', s.hasQuotes
	switch {
	case s.hasQuotes:
		s.special = textconv.NewSpecial(s.Separator, '"')
	case len(s.Fields) == 1: // a separator cannot shift any column
		s.special = textconv.NewSpecial('\n', '\n')
	default:
		s.special = textconv.NewSpecial(s.Separator, s.Separator)
	}
	return s
}

func (s *delimitedSink) newFileFormat() output.FileFormat {
	file := new(textconv.File)
	if s.hasQuotes {
		file.Suffix = s.writer.Extension()
	}
	if s.Header {
		names := slices.Clone(s.Names)
		for i := 0; i < len(names) && s.Spreadsheet; i++ {
			names[i] = csvrows.Defuse(names[i])
		}
		file.Header = s.writer.AppendRow(nil, names)
	}
	switch {
	case !s.Spreadsheet || !s.hasQuotes:
	case s.Header:
		file.Header = append([]byte(byteOrderMark), file.Header...)
	default:
		return markedFileFormat{file}
	}
	return file
}

// byteOrderMark makes Excel decode a file as UTF-8, instead of in the system's code page.
const byteOrderMark = "\ufeff"

// A markedFileFormat writes byteOrderMark before the first row, so that a part with no rows stays empty.
type markedFileFormat struct{ *textconv.File }

func (f markedFileFormat) NewFile(w io.Writer, compression string) (io.WriteCloser, error) {
	file, err := f.File.NewFile(w, compression)
	if err != nil {
		return nil, err
	}
	return &markedFile{WriteCloser: file}, nil
}

type markedFile struct {
	io.WriteCloser
	hasMark bool
}

func (f *markedFile) Write(records []byte) (int, error) {
	if !f.hasMark {
		f.hasMark = true
		if _, err := io.WriteString(f.WriteCloser, byteOrderMark); err != nil {
			return 0, err
		}
	}
	return f.WriteCloser.Write(records)
}

// mayBeBlank reports whether a row that starts with firstByte may need the quotes of EndRow.
func (s *delimitedSink) mayBeBlank(firstByte byte) bool {
	return s.quotesBlankRows && (firstByte <= ' ' || firstByte == s.Separator)
}

func (s *delimitedSink) newRenderer() Renderer {
	encoders, columns := make([]columnEncoder, len(s.Fields)), make([]cells, 0, len(s.Fields))
	for i, field := range s.Fields {
		encoders[i] = columnEncoder{column: field, encode: s.newCellEncoder(field.Type, s.Names[i]), nullCell: string(s.Separator)}
	}
	spans := make([]spanEncoder, len(s.Fields)) // by first field
	var failures rowErrors
	fail := failures.add
	return func(dst []byte, ends []int, b *vector.Batch) ([]byte, []int) {
		failures = failures[:0]
		for row := 0; row < b.Len && len(s.OtherMembers) > 0; row++ {
			if err := checkNoOtherMembers(b, s.OtherMembers, row); err != nil {
				fail(row, err)
			}
		}
		records, needsFields := getRecords(b, s.Record)
		columns = columns[:0]
		for first := 0; first < len(encoders) && needsFields; {
			end := first + s.countAdjacentFields(b, s.Fields[first:])
			if span, ok := spans[first].encodeSpan(s, b, s.Fields[first:end]); ok {
				columns, first = append(columns, span), end
			}
			for ; first < end; first++ {
				columns = append(columns, encoders[first].encodeColumn(b, fail))
			}
		}
		for row := range b.Len {
			if start := len(dst); row < len(records) && records[row] != "" {
				dst = append(append(dst, records[row]...), '\n')
			} else if err := failures.get(row); err != nil {
				b.Fail(row, err)
			} else if dst = appendCells(dst, columns, row); s.mayBeBlank(dst[start]) {
				dst = s.writer.EndRow(dst, start)
			} else {
				dst[len(dst)-1] = s.terminator
			}
			ends = append(ends, len(dst))
		}
		return dst, ends
	}
}

// countAdjacentFields returns how many of the first fields, at least 1, are still delimited by the
// separator in the input block that every row of b was read from.
func (s *delimitedSink) countAdjacentFields(b *vector.Batch, fields []*vector.Column) int {
	if s.Spreadsheet || fields[0].Type.Kind != vector.Text {
		return 1
	}
	count := 1
	for count < len(fields) && fields[count].Type.Kind == vector.Text &&
		view.AreAdjacent(b.Get(fields[count-1]).Strings[:b.Len], b.Get(fields[count]).Strings[:b.Len], s.Separator) {
		count++
	}
	return count
}

// A spanEncoder encodes adjacent fields as one cell, with one copy for each row.
type spanEncoder struct {
	text    []byte
	offsets []int
}

// encodeSpan returns false if there is only one field, or if a value has a special byte.
func (e *spanEncoder) encodeSpan(s *delimitedSink, b *vector.Batch, fields []*vector.Column) (_ cells, ok bool) {
	if len(fields) == 1 {
		return cells{}, false
	}
	var spans [128]string
	firsts, lasts := b.Get(fields[0]).Strings[:b.Len], b.Get(fields[len(fields)-1]).Strings
	e.text, e.offsets = e.text[:0], append(e.offsets[:0], 0)
	for chunk := range slices.Chunk(firsts, len(spans)) {
		for i, first := range chunk {
			spans[i] = view.Span(first, lasts[i])
		}
		var isSpecial bool
		if e.text, e.offsets, isSpecial = s.special.AppendAll(e.text, e.offsets, spans[:len(chunk)], s.Separator, len(fields)); isSpecial {
			return cells{}, false
		}
		lasts = lasts[len(chunk):]
	}
	e.text = slices.Grow(e.text, cellPadding)
	return cells{e.text, e.offsets, e.offsets[1:]}, true
}

func (s *delimitedSink) newCellEncoder(t vector.Type, name string) cellEncoder {
	isText := t.Kind == vector.Text || t.Kind == vector.Bytes || t.Kind == vector.JSON
	if !isText && !t.Kind.IsNested() && (s.Separator == ',' || s.Separator == '\t') {
		// Numbers and times have no special bytes.
		return func(text []byte, offsets []int, v *vector.Vector, _ func(int, error)) ([]byte, []int) {
			return v.AppendTextRows(text, offsets, s.Separator)
		}
	}
	var scratch []byte
	hadSpecial := false // in the last batch, which predicts the next
	return func(text []byte, offsets []int, v *vector.Vector, fail func(int, error)) ([]byte, []int) {
		if isText && !s.Spreadsheet && !hadSpecial {
			if plain, ends, isSpecial := s.special.AppendAll(text, offsets, v.Strings[:v.Len], s.Separator, 1); !isSpecial {
				return plain, ends
			}
		}
		hadSpecial = false
		for row := range v.Len {
			var value string
			if !isText {
				scratch = v.AppendText(scratch[:0], row)
				value = view.String(scratch)
			} else if value = v.Strings[row]; s.Spreadsheet {
				value = escapeFormula(value, t.Untyped)
			}
			if plain, isSpecial := s.special.Append(text, value); !isSpecial {
				text = append(plain, s.Separator)
			} else if hadSpecial = true; s.hasQuotes {
				text = s.writer.AppendField(text, value)
			} else {
				fail(row, rows.FieldError(name, value, errSeparatorInText))
			}
			offsets = append(offsets, len(text))
		}
		return text, offsets
	}
}

// escapeFormula escapes text for a spreadsheet, unless it is an untyped signed number.
func escapeFormula(text string, untyped *vector.Untyped) string {
	escaped := csvrows.Defuse(text)
	if len(escaped) != len(text) && untyped != nil {
		if _, err := untyped.Parse.Plain(text); err == nil {
			return text
		}
	}
	return escaped
}
