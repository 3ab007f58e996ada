// Package jsonrows reads JSON Lines and JSON arrays into columns or Go values.
package jsonrows

import (
	"context"
	"reflect"
	"sync"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/rows"
)

// syntax carries a layout's decoders to its readers, so that they are built
// once for each worker and not for each file.
type syntax struct {
	format.Syntax
	decoders *sync.Pool
}

func (s syntax) CheckLastBlock(block string) error { return input.CheckLastBlock(s.Syntax, block) }

// decoderSet is what one reader needs. flat is nil unless T is a flat struct.
type decoderSet[T any] struct {
	decodeLine func(line string, out *T) error
	flat       *flatDecoder
}

// Layout returns the layout of JSON Lines whose records are decoded into T.
func Layout[T any](timeLayout string) (format.Layout, error) {
	if _, err := NewDecoder[T](timeLayout, nil); err != nil {
		return format.Layout{}, err
	}
	decoders := &sync.Pool{New: func() any {
		decodeLine, _ := NewDecoder[T](timeLayout, nil) // it has just succeeded
		return &decoderSet[T]{decodeLine, newFlatDecoder[T](timeLayout)}
	}}
	lines, err := text.Lines{}.Layout()
	// For any other type, an array may be the record on the first line.
	if isDecodedFromObject(reflect.TypeFor[T]()) {
		lines = AcceptArrays(lines)
	}
	return format.Layout{Text: func(head format.Head) (format.Syntax, int, error) {
		s, header, err := lines.Text(head)
		return syntax{s, decoders}, header, err
	}}, err
}

func isDecodedFromObject(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return (t.Kind() == reflect.Struct || t.Kind() == reflect.Map) && !hasCustomDecoder(t)
}

// NewReader starts on a section whose fileSyntax came from Layout. decodeLine, unless nil,
// replaces the layout's decoder.
func NewReader[T any](ctx context.Context, s *format.Section, fileSyntax format.Syntax, skipBad bool, decodeLine func(string, *T) error) (format.Reader[T], error) {
	file := fileSyntax.(syntax)
	return NewRecordReader(s, file.Syntax, func(s *format.Section) (format.Reader[T], error) {
		if decodeLine == nil {
			return newPooledReader[T](ctx, s, file.decoders, skipBad)
		}
		lines, err := text.Lines{}.NewReader(ctx, s)
		return rows.Decode(s, lines, skipBad, decodeLine), err
	})
}

func newPooledReader[T any](ctx context.Context, s *format.Section, pool *sync.Pool, skipBad bool) (format.Reader[T], error) {
	decoders := pool.Get().(*decoderSet[T])
	release := sync.OnceFunc(func() { pool.Put(decoders) })
	if decoders.flat != nil {
		return pooledReader[T]{newFlatReader(s, decoders, skipBad), release}, nil
	}
	lines, err := text.Lines{}.NewReader(ctx, s)
	if err != nil {
		return nil, err
	}
	return pooledReader[T]{rows.Decode(s, lines, skipBad, decoders.decodeLine), release}, nil
}

type pooledReader[T any] struct {
	format.Reader[T]
	release func()
}

func (r pooledReader[T]) Close() error {
	r.release()
	return r.Reader.Close()
}
