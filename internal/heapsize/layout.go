// Package heapsize finds the pointers in Go values, and measures the memory behind them.
package heapsize

import (
	"reflect"

	"github.com/riffle-mr/riffle/internal/codec"
)

// ContainsType reports whether matches is true of t, or of any type that a t holds or points to.
// The fields of a time are not searched.
func ContainsType(t reflect.Type, matches func(reflect.Type) bool) bool {
	visited := map[reflect.Type]bool{}
	var search func(reflect.Type) bool
	search = func(t reflect.Type) bool {
		if visited[t] {
			return false
		}
		if visited[t] = true; matches(t) {
			return true
		}
		switch t.Kind() {
		case reflect.Map:
			return search(t.Key()) || search(t.Elem())
		case reflect.Array, reflect.Slice, reflect.Pointer:
			return search(t.Elem())
		case reflect.Struct:
			for field := range t.Fields() {
				if !codec.IsTime(t) && search(field.Type) {
					return true
				}
			}
		}
		return false
	}
	return search(t)
}

// HasPointers reports whether the garbage collector must scan a t.
func HasPointers(t reflect.Type) bool {
	return ContainsType(t, func(t reflect.Type) bool {
		return t.Kind() > reflect.Array && t.Kind() != reflect.Struct || codec.IsTime(t)
	})
}

// A Field is a part of a value that holds a pointer: a string, slice, map, pointer, interface,
// function, channel or time.
type Field struct {
	Type   reflect.Type
	Offset uintptr
}

// ListPointerFields returns the fields of t, including those of its structs and arrays.
func ListPointerFields(t reflect.Type) (fields []Field) {
	appendNested := func(nested []Field, offset uintptr) {
		for _, field := range nested {
			fields = append(fields, Field{field.Type, offset + field.Offset})
		}
	}
	switch {
	case !HasPointers(t):
	case t.Kind() == reflect.Struct && !codec.IsTime(t):
		for field := range t.Fields() {
			appendNested(ListPointerFields(field.Type), field.Offset)
		}
	case t.Kind() == reflect.Array:
		nested := ListPointerFields(t.Elem())
		for i := range uintptr(t.Len()) {
			appendNested(nested, i*t.Elem().Size())
		}
	default:
		fields = []Field{{Type: t}}
	}
	return fields
}
