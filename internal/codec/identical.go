package codec

import (
	"reflect"
	"unsafe"
)

// Identical reports whether *a and *b are copies of one value. Functions, slices,
// maps and pointers are compared by address, so it never follows them.
func Identical[T any](a, b *T) bool {
	return areIdentical(reflect.ValueOf(a).Elem(), reflect.ValueOf(b).Elem())
}

// areIdentical takes addressable values of one type.
func areIdentical(a, b reflect.Value) bool {
	switch a.Kind() {
	case reflect.Struct:
		for i := range a.NumField() {
			if !areIdentical(a.Field(i), b.Field(i)) {
				return false
			}
		}
		return true
	case reflect.String:
		return a.String() == b.String()
	}
	// reflect gives only the code of a function, which two closures may share.
	getBytes := func(v reflect.Value) string { return unsafe.String((*byte)(v.Addr().UnsafePointer()), v.Type().Size()) }
	return getBytes(a) == getBytes(b)
}
