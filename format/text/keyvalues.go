package text

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/view"
)

// KeyValues reads what Output writes: a key, a tab and a value on each line.
// A struct takes one column for each field.
//
// A value that is a string takes the rest of the line, which may hold more
// separators, or nothing. Blank lines are skipped, unless the key and value are
// both strings.
type KeyValues[K, V any] struct {
	// Separator goes between columns. The default is a tab.
	Separator string
	// Escape undoes the escapes of Output's option of that name.
	Escape bool
	// Decimal is the decimal mark, '.' or ','. Without it the mark is a point,
	// and a number that could be read two ways, such as 1,234, is an error.
	Decimal byte
	// TimeLayout is the layout of times, for time.Parse. The tag `layout:"..."`
	// sets it for one field. Without either, unambiguous forms are read.
	TimeLayout string
	// SkipBad counts and samples bad lines, instead of stopping at the first.
	SkipBad bool
}

// Pair is a record of KeyValues.
type Pair[K, V any] struct {
	Key   K
	Value V
}

// pairSyntax carries the result of inspecting the types to each reader.
type pairSyntax[K, V any] struct {
	lineEnds
	decode func(string, *Pair[K, V]) error
}

// Layout implements format.Input.
func (kv KeyValues[K, V]) Layout() (format.Layout, error) {
	d := lineDecoder{separator: cmp.Or(kv.Separator, "\t"), escape: kv.Escape}
	parseOptions := textconv.ParseOptions{Decimal: kv.Decimal, TimeLayout: kv.TimeLayout}
	t := reflect.TypeFor[Pair[K, V]]()
	if err := errors.Join(d.add(t.Field(0), "key", parseOptions), d.add(t.Field(1), "value", parseOptions)); err != nil {
		return format.Layout{}, fmt.Errorf("text.KeyValues: %w", err)
	}
	d.takesRest = textconv.IsString(t.Field(1).Type)
	d.keepsBlank = d.takesRest && textconv.IsString(t.Field(0).Type)
	syntax := pairSyntax[K, V]{decode: func(line string, out *Pair[K, V]) error {
		*out = Pair[K, V]{}
		err := d.decode(line, view.PointerTo(out))
		if err != nil && strings.Trim(line, " "+d.separator) == "" {
			return rows.ErrBlank // a spreadsheet's empty row
		}
		return err
	}}
	return format.Layout{Text: func(format.Head) (format.Syntax, int, error) { return syntax, 0, nil }}, nil
}

// NewReader implements format.Input.
func (kv KeyValues[K, V]) NewReader(ctx context.Context, s *format.Section) (format.Reader[Pair[K, V]], error) {
	lines, err := Lines{}.NewReader(ctx, s)
	return rows.Decode(s, lines, kv.SkipBad, s.Syntax.(pairSyntax[K, V]).decode), err
}

type lineDecoder struct {
	separator                     string
	escape, takesRest, keepsBlank bool
	columns                       []textconv.Column
	parsers                       []textconv.Parser
}

func (d *lineDecoder) add(field reflect.StructField, name string, parseOptions textconv.ParseOptions) error {
	columns, err := textconv.Columns(field.Type, name, "text")
	for i := 0; i < len(columns) && err == nil; i++ {
		var parse textconv.Parser
		parse, err = textconv.NewParser(columns[i], parseOptions)
		columns[i].Offset += field.Offset
		d.columns, d.parsers = append(d.columns, columns[i]), append(d.parsers, parse)
	}
	return err
}

func (d *lineDecoder) decode(line string, p view.Pointer) error {
	if !d.keepsBlank && strings.Trim(line, " ") == "" {
		return rows.ErrBlank
	}
	rest, last := line, len(d.parsers)-1
	for i, parse := range d.parsers {
		text := rest
		if i < last || !d.takesRest {
			var more bool
			text, rest, more = strings.Cut(rest, d.separator)
			if more != (i < last) && (!d.takesRest || i < last-1) {
				return fmt.Errorf("the line has %d columns separated by %q, but the key and value need %d; set Separator, or read a table with csv.Input",
					strings.Count(line, d.separator)+1, d.separator, len(d.parsers))
			}
		}
		var err error
		if d.escape {
			text, err = unescape(text)
		}
		if err == nil {
			err = parse(text, p.Add(d.columns[i].Offset))
		}
		if err != nil {
			return rows.FieldError(d.columns[i].Path, text, err)
		}
	}
	return nil
}

func unescape(text string) (string, error) {
	if !strings.Contains(text, `\`) {
		return text, nil
	}
	var out []byte
	for rest := text; rest != ""; {
		if rest[0] != '\\' {
			out, rest = append(out, rest[0]), rest[1:]
			continue
		}
		c, multibyte, tail, err := strconv.UnquoteChar(rest, 0)
		if err != nil || multibyte {
			return text, errors.New(`it has a backslash that is not part of \t, \n, \r, \\ or \xHH`)
		}
		out, rest = append(out, byte(c)), tail
	}
	return string(out), nil
}
