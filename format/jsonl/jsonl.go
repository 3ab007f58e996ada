// Package jsonl reads and writes JSON Lines: one JSON value on each line.
//
// Go types correspond to JSON as they do in encoding/json, with the same tags
// and methods, but each type is inspected only once.
package jsonl

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/rows/jsonrows"
	"github.com/riffle-mr/riffle/internal/textconv"
)

// Input reads each line as a T, and skips blank lines. If T is a struct or a map,
// a file may instead hold one JSON array of objects.
//
// A struct's fields find their members whatever the letter case and
// underscores, and other members are not decoded. A member that is null or
// missing leaves its field zero; a pointer tells that apart. Integers stay
// exact, and in an interface a number is a json.Number. A field that a file's
// first records lack defaults to the value in a directory of its path called
// "name=value", if there is one.
type Input[T any] struct {
	// TimeLayout is the layout of times, for time.Parse. The tag `layout:"..."`
	// sets it for one field. Without either, unambiguous forms are read.
	TimeLayout string
	// SkipBad counts and samples bad lines, instead of stopping at the first.
	SkipBad bool
}

// Layout implements format.Input.
func (in Input[T]) Layout() (format.Layout, error) {
	layout, err := jsonrows.Layout[T](in.TimeLayout)
	if err != nil {
		return layout, fmt.Errorf("jsonl.Input: %w", err)
	}
	return format.Layout{Text: func(head format.Head) (format.Syntax, int, error) {
		setDefaults, err := bindHiveFields(reflect.TypeFor[T](), head)
		if err != nil {
			return nil, 0, err
		}
		syntax, headerSize, err := layout.Text(head)
		if setDefaults != nil {
			syntax = hiveFile{syntax, setDefaults}
		}
		return syntax, headerSize, err
	}}, nil
}

// NewReader implements format.Input.
func (in Input[T]) NewReader(ctx context.Context, s *format.Section) (format.Reader[T], error) {
	file, isHiveFile := s.Syntax.(hiveFile)
	if !isHiveFile {
		return jsonrows.NewReader[T](ctx, s, s.Syntax, in.SkipBad, nil)
	}
	decode, err := jsonrows.NewDecoder[T](in.TimeLayout, file.setDefaults)
	if err != nil {
		return nil, err
	}
	return jsonrows.NewReader(ctx, s, file.Syntax, in.SkipBad, decode)
}

// Output writes each pair as one object, with the key's fields and then the
// value's. One that is not a struct is a member called "key" or "value", except
// that a value with no key beside it is written as it is.
type Output struct {
	// Names renames all the members.
	Names []string
	// OmitKey writes the value alone.
	OmitKey bool
}

// NewEncoder implements format.Output.
func (o Output) NewEncoder(key, value any) (_ format.Encoder, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("jsonl.Output: %w", err)
		}
	}()
	e := &encoder{File: textconv.File{Suffix: ".jsonl"}}
	if e.pair, err = rows.Pair(key, value, o.OmitKey, o.Names, "json", fields); err != nil {
		return nil, err
	}
	if len(e.pair[0].Columns) == 0 && o.Names == nil {
		e.whole, err = textconv.NewJSONFormatter(whole(reflect.TypeOf(value).Elem(), "value"))
		return e, err
	}
	for i, variable := range e.pair {
		if e.members[i], err = textconv.NewJSONObject(variable.Columns); err != nil {
			return nil, err
		}
	}
	return e, nil
}

func whole(t reflect.Type, name string) textconv.Column {
	return textconv.Column{Name: name, Path: name, Type: t}
}

// fields keeps whole a struct that has a JSON form of its own.
func fields(t reflect.Type, name, tagKey string) ([]textconv.Column, error) {
	if codec.Declares(t, reflect.TypeFor[json.Marshaler]()) {
		return []textconv.Column{whole(t, name)}, nil
	}
	return textconv.Fields(t, name, tagKey)
}

type encoder struct {
	textconv.File
	pair    [2]rows.Variable
	members [2]textconv.Formatter
	whole   textconv.Formatter // of a value with no key
}

func (e *encoder) Append(dst []byte, _ bool) (line []byte, err error) {
	if e.whole != nil {
		line, err = e.whole(dst, e.pair[1].At)
	} else if line, err = e.members[0](dst, e.pair[0].At); err == nil {
		line, err = e.members[1](line, e.pair[1].At)
		line = textconv.EndJSONObject(line, len(dst))
	}
	if err != nil {
		return dst, err
	}
	return append(line, '\n'), nil
}
