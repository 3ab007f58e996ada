// Package csv reads and writes comma- and tab-separated files.
//
// A struct's fields are its columns. The tag `csv:"name"` names a column and
// `csv:"-"` leaves the field out. The fields of a nested struct are columns
// such as "Client.IP". A slice or map is one column, in JSON. A nil pointer is
// an empty field.
package csv

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/rows/csvrows"
	"github.com/riffle-mr/riffle/internal/textconv"
)

// Input reads each row as a T: a struct, a []string of all its fields, or a
// map[string]string from each column's name to its field.
//
// Each file has its own header. A struct's fields find their columns whatever
// the order, letter case, spaces and underscores, and other columns are not
// parsed. The tag `csv:",optional"` lets a column be missing or empty. Blank
// rows, and titles above the header, are skipped and counted. Which row is the
// header depends only on the file, never on T. A field that a file lacks is
// filled from a directory of its path called "name=value", if there is one.
type Input[T any] struct {
	// Separator is found from each file's header if it is 0: a comma, tab,
	// semicolon or vertical bar.
	Separator byte
	// NoHeader says that the first row is data. The columns are then Header,
	// or else the struct's fields in order.
	NoHeader bool
	// Header names the columns of files that have no header row.
	Header []string
	// NoQuotes makes quotes ordinary characters, as in plain tab-separated logs.
	NoQuotes bool
	// MultilineQuotes accepts a quoted field of a tab-separated file that spans
	// lines which look like complete rows. By default that is an error, because
	// two stray quotes look the same.
	MultilineQuotes bool
	// SkipLines drops that many lines from the top of each file, and the next
	// row is then the header. With 0, titles are detected. With -1, the first
	// row is the header.
	SkipLines int
	// Encoding is the WHATWG or IANA name of the files' character encoding, such as
	// "windows-1252". Without it, fields have the bytes of the file.
	Encoding string
	// Comment, if not 0, is the first character of lines to skip.
	Comment byte
	// Escape, if not 0, makes a following quote, separator, line break or Escape literal.
	Escape byte
	// PadRows reads the fields that a short row lacks as empty.
	PadRows bool
	// Decimal is the decimal mark, '.' or ','. Without it the mark is a point,
	// and a number that could be read two ways, such as 1,234, is an error.
	Decimal byte
	// TimeLayout is the layout of times, for time.Parse. The tag `layout:"..."`
	// sets it for one field. Without either, unambiguous forms are read.
	TimeLayout string
	// SkipBad counts and samples bad rows, instead of stopping at the first.
	SkipBad bool
}

// file carries the result of inspecting T from Layout to each reader.
type file[T any] struct {
	*csvrows.File
	newReader readerFactory[T]
}

// A readerFactory starts on a section of one file.
type readerFactory[T any] func(*format.Section) format.Reader[T]

// Layout implements format.Input.
func (in Input[T]) Layout() (format.Layout, error) {
	source := csvrows.Input{
		Separator: in.Separator, NoHeader: in.NoHeader || in.Header != nil, Header: in.Header,
		NoQuotes: in.NoQuotes, SkipLines: in.SkipLines, SkipBad: in.SkipBad,
		NoTitle: in.SkipLines != 0, MultilineQuotes: in.MultilineQuotes,
		Comment: in.Comment, Escape: in.Escape, PadRows: in.PadRows,
	}
	bindFile, err := in.compile(&source)
	_, encodingErr := input.FindEncoding(in.Encoding)
	if err = errors.Join(err, encodingErr, source.Validate()); err != nil {
		return format.Layout{}, fmt.Errorf("csv.Input: %w", err)
	}
	var firstNames atomic.Pointer[[]string]
	return format.Layout{Encoding: in.Encoding, Sequential: source.IsSequential(), Text: func(head format.Head) (format.Syntax, int, error) {
		source, directories := source, rows.ParseHiveDirectories(head.Path)
		for _, name := range source.Columns {
			if _, found := directories.FindValue(name); found && !slices.Contains(source.Optional, name) {
				source.Optional = append(slices.Clip(source.Optional), name)
			}
		}
		// A row in which a required column is found by name is not data.
		source.TrustHeader = source.NoHeader || source.NoTitle || len(source.Columns) > len(source.Optional)
		f, header, err := source.ReadHeader(head)
		if err == nil && !source.TrustHeader && f.Names != nil && !firstNames.CompareAndSwap(nil, &f.Names) {
			err = csvrows.CheckSameTable(head.Path, f.Names, *firstNames.Load())
		}
		if errors.Is(err, csvrows.ErrAmbiguousHeader) {
			return nil, 0, fmt.Errorf("%w, or to -1 for none", err)
		} else if err != nil {
			return nil, 0, err
		}
		newReader, err := bindFile(f, directories)
		return file[T]{f, newReader}, header, err
	}}, nil
}

// NewReader implements format.Input.
func (in Input[T]) NewReader(_ context.Context, s *format.Section) (format.Reader[T], error) {
	fail := s.Fail
	s.Fail = func(position format.Position, reason error) error { return fail(position, rows.AddSkipHint(reason)) }
	return s.Syntax.(file[T]).newReader(s), nil
}

// compile tells source which columns T needs, and returns the function that binds T to a file.
func (in Input[T]) compile(source *csvrows.Input) (func(*csvrows.File, rows.HiveDirectories) (readerFactory[T], error), error) {
	t := reflect.TypeFor[T]()
	decodeRows := func(f *csvrows.File, decode any) readerFactory[T] {
		return func(s *format.Section) format.Reader[T] {
			return rows.Decode(s, source.Read(s, f), in.SkipBad, decode.(func(*rows.Row, *T) error))
		}
	}
	switch any((*T)(nil)).(type) {
	case *[]string:
		return func(f *csvrows.File, _ rows.HiveDirectories) (readerFactory[T], error) {
			return decodeRows(f, func(row *rows.Row, out *[]string) error {
				*out = slices.Clone(row.Fields)
				return nil
			}), nil
		}, nil
	case *map[string]string:
		if in.NoHeader && in.Header == nil {
			return nil, errors.New("a map needs the names of the columns: set Header")
		}
		return func(f *csvrows.File, _ rows.HiveDirectories) (readerFactory[T], error) {
			decode, err := mapDecoder(f.Names)
			return decodeRows(f, decode), err
		}, nil
	}
	if !textconv.IsRecord(t) {
		return nil, fmt.Errorf("a row cannot be read into %s: use a struct, []string or map[string]string", t)
	}
	columns, err := textconv.Columns(t, "row", "csv")
	if err != nil {
		return nil, err
	}
	decoder, err := csvrows.NewStructDecoder[T](columns, textconv.ParseOptions{Decimal: in.Decimal, TimeLayout: in.TimeLayout}, in.SkipBad)
	if err != nil {
		return nil, err
	}
	for _, c := range columns {
		if source.Columns = append(source.Columns, c.Name); c.HasOption("optional") {
			source.Optional = append(source.Optional, c.Name)
		}
	}
	if source.NoHeader && source.Header == nil {
		source.Header = source.Columns
	}
	return func(f *csvrows.File, directories rows.HiveDirectories) (readerFactory[T], error) {
		return decoder.BindFile(f, directories)
	}, textconv.Distinct(columns, "csv")
}

func mapDecoder(names []string) (func(*rows.Row, *map[string]string) error, error) {
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if seen[name] && name != "" {
			return nil, fmt.Errorf("the header has the column %q twice, so a map cannot hold a row: read into []string", name)
		}
		seen[name] = true
	}
	return func(row *rows.Row, out *map[string]string) error {
		*out = make(map[string]string, len(names))
		for i, name := range names {
			if name == "" && row.Fields[i] == "" {
				continue
			}
			if _, exists := (*out)[name]; exists {
				return rows.FieldError(fmt.Sprint(i+1), row.Fields[i], errors.New("several columns have an empty name, so a map cannot hold the row: read into []string"))
			}
			(*out)[name] = row.Fields[i]
		}
		return nil
	}, nil
}
