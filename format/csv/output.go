package csv

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/rows/csvrows"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/view"
)

// Output writes each pair as a row: the key's columns and then the value's.
// One that is not a struct is a column called "key" or "value". Each file
// starts with a header, rows end in LF, and fields have quotes only if they
// need them.
type Output struct {
	// Separator is a comma by default. With a tab, file names end in ".tsv".
	Separator byte
	// Header renames all the columns.
	Header []string
	// NoHeader leaves the header out.
	NoHeader bool
	// OmitKey writes the value alone.
	OmitKey bool
	// Spreadsheet puts an apostrophe in front of text that a spreadsheet would
	// run as a formula. Other programs will see the apostrophe as data.
	Spreadsheet bool
}

// NewEncoder implements format.Output.
func (o Output) NewEncoder(key, value any) (format.Encoder, error) {
	pair, err := rows.Pair(key, value, o.OmitKey, o.Header, "csv", textconv.Columns)
	if err = errors.Join(err, csvrows.CheckSeparator(o.Separator)); err != nil {
		return nil, fmt.Errorf("csv.Output: %w", err)
	}
	e := &encoder{writer: csvrows.NewWriter(cmp.Or(o.Separator, ',')), spreadsheet: o.Spreadsheet}
	var names []string
	for _, variable := range pair {
		for _, tc := range variable.Columns {
			c := column{at: variable.At.Add(tc.Offset), path: tc.Path, pointer: tc.Type.Kind() == reflect.Pointer}
			if c.pointer {
				tc.Type = tc.Type.Elem()
			}
			if c.format, err = textconv.NewFormatter(tc); err != nil {
				return nil, fmt.Errorf("csv.Output: %w", err)
			}
			kind := tc.Type.Kind()
			c.isString = textconv.IsString(tc.Type)
			c.isNumber = reflect.Int <= kind && kind <= reflect.Float64 && !textconv.HasText(tc.Type)
			e.columns, names = append(e.columns, c), append(names, e.guard(tc.Name))
		}
	}
	if len(names) == 0 {
		return nil, errors.New("csv.Output: the key and value have no columns")
	}
	if e.Suffix = e.writer.Extension(); !o.NoHeader {
		e.Header = e.writer.AppendRow(nil, names)
	}
	return e, nil
}

type encoder struct {
	textconv.File
	writer      csvrows.Writer
	columns     []column
	spreadsheet bool
	scratch     []byte
}

type column struct {
	at                          view.Pointer
	format                      textconv.Formatter
	pointer, isString, isNumber bool
	path                        string
}

func (e *encoder) Append(dst []byte, _ bool) (_ []byte, err error) {
	row := dst
	for i := range e.columns {
		c := &e.columns[i]
		p := c.at
		if c.pointer {
			p = *view.At[view.Pointer](p)
		}
		var text string
		if !p.IsNil() && c.isString {
			text = *view.At[string](p)
		} else if !p.IsNil() {
			if e.scratch, err = c.format(e.scratch[:0], p); err != nil {
				return dst, fmt.Errorf("writing %s: %w", c.path, err)
			}
			text = view.String(e.scratch)
		}
		if e.spreadsheet && !c.isNumber {
			text = e.guard(text)
		}
		row = e.writer.AppendField(row, text)
	}
	return e.writer.EndRow(row, len(dst)), nil
}

func (e *encoder) guard(text string) string {
	if e.spreadsheet {
		return csvrows.Defuse(text)
	}
	return text
}
