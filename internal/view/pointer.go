package view

import (
	"reflect"
	"unsafe"
)

// Pointer is the address of a value whose type is known only at run time. It
// does not own the value: like any Go pointer it keeps a heap value alive, and
// memory outside the heap is valid only until its owner frees it.
//
// The zero Pointer is nil. A Pointer has the layout of a Go pointer, so
// At[Pointer] accesses a field of any pointer type. All functions but Reflect
// inline to plain pointer arithmetic, and none checks types or bounds.
type Pointer struct{ address unsafe.Pointer }

// PointerTo returns the address of *v. The owner of *v remains its owner.
func PointerTo[T any](v *T) Pointer { return Pointer{unsafe.Pointer(v)} }

// PointerOf returns the address held by v, a pointer or a slice. The owner of
// the referenced memory remains its owner.
func PointerOf(v reflect.Value) Pointer { return Pointer{v.UnsafePointer()} }

// SliceData returns the address of the backing array of s, which is valid for as
// long as that array is.
func SliceData[T any](s []T) Pointer { return Pointer{unsafe.Pointer(unsafe.SliceData(s))} }

// At returns p as a *T, which is valid for as long as p is. The value at p must
// have the memory layout of T.
func At[T any](p Pointer) *T { return (*T)(p.address) }

// Slice returns the n values at p, which must be within one allocation and have
// the memory layout of T. The slice aliases them, and is valid for as long as p is.
func Slice[T any](p Pointer, n int) []T { return unsafe.Slice((*T)(p.address), n) }

// SizeOf returns the size of a T in bytes.
func SizeOf[T any]() uintptr { return unsafe.Sizeof(*(*T)(nil)) }

// Add returns the address offset bytes after p. It must be within the same
// allocation, so it has the same owner and lifetime as p.
func (p Pointer) Add(offset uintptr) Pointer { return Pointer{unsafe.Add(p.address, offset)} }

// IsNil reports whether p is nil.
func (p Pointer) IsNil() bool { return p.address == nil }

// Reflect returns a reflect.Value of type *t that holds p, and is valid for as
// long as p is. The value at p must have the memory layout of t.
func (p Pointer) Reflect(t reflect.Type) reflect.Value { return reflect.NewAt(t, p.address) }

// Raw returns p as an argument for a package that imports unsafe, such as codec.
// The result is valid for as long as p is.
func (p Pointer) Raw() unsafe.Pointer { return p.address }
