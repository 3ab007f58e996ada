package parquet

import (
	"encoding"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"time"

	pq "github.com/parquet-go/parquet-go"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/parquetfile"
	"github.com/riffle-mr/riffle/internal/view"
)

// storer puts values at p, stride bytes apart, and tells l of any that do not fit.
type storer[S any] func(l *leaf, p view.Pointer, stride uintptr, values []S)

// pipeline is a sink whose values pass through the type S.
type pipeline[S any] struct {
	decode     decoder[S]
	put        storer[S]
	dictionary []S
	scratch    []S
}

// connect returns nil if decode is nil.
func connect[S any](decode decoder[S], put storer[S]) sink {
	if decode == nil {
		return nil
	}
	return &pipeline[S]{decode: decode, put: put}
}

func (s *pipeline[S]) setDictionary(data *parquetfile.Values, n int) {
	s.dictionary = make([]S, n)
	s.decode(s.dictionary, data, 0)
}

func (s *pipeline[S]) releaseDictionary() { s.dictionary = nil }

func (s *pipeline[S]) store(l *leaf, p view.Pointer, stride uintptr, n int) {
	if len(s.scratch) < n {
		s.scratch = make([]S, min(2*n, maxBatch))
	}
	values := s.scratch[:n]
	if l.indexed {
		gather(view.SliceData(values), view.SizeOf[S](), s.dictionary, l.indexes[l.at:][:n])
	} else {
		s.decode(values, &l.data, l.at)
	}
	s.put(l, p, stride, values)
}

func nth[T any](p view.Pointer, stride uintptr, i int) *T {
	return view.At[T](p.Add(uintptr(i) * stride))
}

// copier is a pipeline whose values need no conversion, and so no scratch when
// they come from the dictionary or lie in the page as they would in Go.
type copier[S any] struct {
	pipeline[S]
	inPage func(*parquetfile.Values) []S // may be nil
}

// copying returns nil if decode is nil.
func copying[S any](decode decoder[S], inPage func(*parquetfile.Values) []S) sink {
	if decode == nil {
		return nil
	}
	return &copier[S]{pipeline[S]{decode: decode, put: assign[S]}, inPage}
}

func (s *copier[S]) store(l *leaf, p view.Pointer, stride uintptr, n int) {
	switch {
	case l.indexed:
		gather(p, stride, s.dictionary, l.indexes[l.at:][:n])
	case s.inPage != nil:
		assign(l, p, stride, s.inPage(&l.data)[l.at:][:n])
	default:
		s.pipeline.store(l, p, stride, n)
	}
}

func gather[S any](p view.Pointer, stride uintptr, dictionary []S, indexes []uint32) {
	for i, index := range indexes {
		*nth[S](p, stride, i) = dictionary[index]
	}
}

func assign[S any](_ *leaf, p view.Pointer, stride uintptr, values []S) {
	for i, v := range values {
		*nth[S](p, stride, i) = v
	}
}

// each returns a storer that calls set for one value at a time.
func each[S, T any](set func(*T, S) error) storer[S] {
	return func(l *leaf, p view.Pointer, stride uintptr, values []S) {
		for i, v := range values {
			if err := set(nth[T](p, stride, i), v); err != nil {
				l.reject(i, err)
			}
		}
	}
}

func unmarshalsText(t reflect.Type) bool {
	return t == valueType || !codec.IsTime(t) && codec.Declares(t, reflect.TypeFor[encoding.TextUnmarshaler]())
}

// newSink returns nil if a column of type from cannot fill the Go type to.
func newSink(from pq.Type, to reflect.Type) sink {
	switch {
	case to == valueType:
		return valueSink(from)
	case codec.IsTime(to):
		return copying(times(from), nil)
	case unmarshalsText(to) && texts(from) != nil:
		return connect(texts(from), each(func(p *byte, s string) error {
			return view.PointerTo(p).Reflect(to).Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(s))
		}))
	case isBytes(to) && to.Kind() == reflect.Slice:
		return connect(blobs(from), each(func(p *[]byte, s string) error { *p = []byte(s); return nil }))
	case isBytes(to):
		return connect(blobs(from), each(func(p *byte, s string) error {
			if len(s) != to.Len() {
				return fmt.Errorf("%d bytes do not fit in a %s", len(s), to)
			}
			copy(view.Slice[byte](view.PointerTo(p), len(s)), s)
			return nil
		}))
	}
	switch codec.SizedKind(to) {
	case reflect.String:
		return copying(texts(from), nil)
	case reflect.Bool:
		return copying(bools(from), nil)
	case reflect.Float64:
		if from.Kind() == pq.Double {
			return copying(numbers(from), parquetfile.GetNumbers[float64])
		}
		return copying(numbers(from), nil)
	case reflect.Float32:
		return connect(numbers(from), each(func(p *float32, v float64) error {
			if *p = float32(v); math.IsInf(float64(*p), 0) && !math.IsInf(v, 0) {
				return fmt.Errorf("%g does not fit in float32", v)
			}
			return nil
		}))
	case reflect.Int8:
		return integerSink[int8](from)
	case reflect.Int16:
		return integerSink[int16](from)
	case reflect.Int32:
		return integerSink[int32](from)
	case reflect.Int64:
		if l := parquetfile.GetLogicalType(from); from.Kind() == pq.Int64 && !isUint64(from) && (l == nil || is[*pqformat.IntType](l)) {
			return copying(integers(from), parquetfile.GetNumbers[int64])
		}
		return integerSink[int64](from)
	case reflect.Uint8:
		return integerSink[uint8](from)
	case reflect.Uint16:
		return integerSink[uint16](from)
	case reflect.Uint32:
		return integerSink[uint32](from)
	case reflect.Uint64:
		return integerSink[uint64](from)
	}
	return nil
}

func integerSink[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](from pq.Type) sink {
	if l, ok := parquetfile.GetLogicalType(from).(*pqformat.DecimalType); ok && l.Scale == 0 {
		return connect(decimals(from), each(func(p *T, s string) error {
			v, err := strconv.ParseInt(s, 10, 64)
			if *p = T(v); err != nil || int64(*p) != v || (*p < 0) != (v < 0) {
				return fmt.Errorf("%s does not fit in %T", s, *p)
			}
			return nil
		}))
	}
	unsigned := isUint64(from)
	return connect(integers(from), func(l *leaf, p view.Pointer, stride uintptr, values []int64) {
		for i, v := range values {
			t := T(v)
			*nth[T](p, stride, i) = t
			switch {
			case int64(t) == v && (t < 0) == (v < 0 && !unsigned):
			case unsigned:
				l.reject(i, fmt.Errorf("%d does not fit in %T", uint64(v), t))
			default:
				l.reject(i, fmt.Errorf("%d does not fit in %T", v, t))
			}
		}
	})
}

func valueSink(from pq.Type) sink {
	switch kind := kindOf(from); kind {
	case String, Decimal, Bytes:
		return connect(texts(from), tagged[string](kind))
	case Int:
		return connect(integers(from), tagged[int64](kind))
	case Float:
		return connect(floats(from), tagged[float64](kind))
	case Bool:
		return connect(bools(from), tagged[bool](kind))
	case Time, Date:
		return connect(times(from), tagged[time.Time](kind))
	}
	return nil
}

// tagged stores Values of one kind.
func tagged[S any](kind Kind) storer[S] {
	offset := kind.field().Offset
	return func(_ *leaf, p view.Pointer, stride uintptr, values []S) {
		for i, v := range values {
			cell := nth[Value](p, stride, i)
			cell.Kind, *view.At[S](view.PointerTo(cell).Add(offset)) = kind, v
		}
	}
}

// nullSink serves a column whose type says that it is always null.
type nullSink struct{}

func (nullSink) setDictionary(*parquetfile.Values, int)  {}
func (nullSink) releaseDictionary()                      {}
func (nullSink) store(*leaf, view.Pointer, uintptr, int) {}
