package parquet

import (
	"fmt"
	"reflect"
	"slices"

	pq "github.com/parquet-go/parquet-go"

	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/view"
)

// A valuer is written as the result of its method. See Output.
type valuer interface{ ParquetValue() any }

// stripPointers returns the type behind t's pointers, and the number of pointers.
func stripPointers(t reflect.Type) (base reflect.Type, depth int) {
	for ; t.Kind() == reflect.Pointer; depth++ {
		t = t.Elem()
	}
	return t, depth
}

// isValuer reports whether t is a valuer, or a pointer to one. t must not be a
// recursive pointer type.
func isValuer(t reflect.Type) bool {
	base, _ := stripPointers(t)
	return declaresValuer(base)
}

func declaresValuer(t reflect.Type) bool { return codec.Declares(t, reflect.TypeFor[valuer]()) }

// hasOwnEncoding reports whether a method of t, instead of its fields, decides how it is written.
func hasOwnEncoding(t reflect.Type) bool { return textconv.HasText(t) || declaresValuer(t) }

// buildValuer handles a type for which isValuer is true.
func (b *builder) buildValuer(c textconv.Column) (pq.Node, fieldEncoder, error) {
	base, depth := stripPointers(c.Type)
	getValue := func(p view.Pointer) any { return p.Reflect(base).Interface().(valuer).ParquetValue() }
	resultType := reflect.TypeOf(getValue(view.PointerOf(reflect.New(base))))
	if resultType == nil {
		return nil, nil, fmt.Errorf("%s: ParquetValue of the zero %s returned nil; return a typed value", c.Path, base)
	}
	if slices.Contains(b.converting, base) {
		return nil, nil, fmt.Errorf("%s: the result of %s.ParquetValue contains %[2]s, but a Parquet type cannot be recursive", c.Path, base)
	}
	b.converting = append(b.converting, base)
	defer func() { b.converting = b.converting[:len(b.converting)-1] }()

	// A pointer to a valuer is written as a pointer to its result, so that both share one null.
	column := element(c, resultType)
	if depth > 0 {
		column.Type = reflect.PointerTo(resultType)
	}
	if err := check(column, hasOwnEncoding, nil); err != nil {
		return nil, nil, err
	}
	n, encodeField, err := b.build(column)
	result, resultPointer := reflect.New(resultType), new(view.Pointer)
	return n, func(dst []byte, p view.Pointer) ([]byte, error) {
		for i := 0; i < depth && !p.IsNil(); i++ {
			p = *view.At[view.Pointer](p)
		}
		if *resultPointer = (view.Pointer{}); !p.IsNil() {
			value := getValue(p)
			if reflect.TypeOf(value) != resultType {
				return dst, fmt.Errorf("writing %s: ParquetValue returned %T, expected %s", c.Path, value, resultType)
			}
			result.Elem().Set(reflect.ValueOf(value))
			*resultPointer = view.PointerOf(result)
		}
		if depth > 0 {
			return encodeField(dst, view.PointerTo(resultPointer))
		}
		return encodeField(dst, *resultPointer)
	}, err
}
