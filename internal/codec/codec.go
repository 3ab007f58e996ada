// Package codec turns Go values into bytes and back. It inspects a type once,
// and from then on runs a flat list of operations over pointers to its values.
//
// Key bytes compare as their values do, and equal keys give equal bytes. Value
// bytes are merely short. Neither is a file format: they live only as long as
// a job does.
package codec

import (
	"errors"
	"reflect"
	"unsafe"
)

// MaxDepth is how deep the pointers, slices and maps of a value may nest.
const MaxDepth = 10_000

// Codec encodes and decodes one type. It is safe for concurrent use.
type Codec struct {
	// Raw says that the type's kind is string and its encoding is its bytes.
	Raw bool
	// Flat says that a plain copy gives what encoding and decoding would: the
	// type has no pointers, skipped fields or custom encoding.
	Flat bool
	// Custom says that user code encodes some part of the type.
	Custom bool
	// Lossless says that a decoded value is written as text exactly as the original is,
	// and that no method of the type could tell when that happens.
	Lossless bool

	program
}

// Error is the value with which Append panics.
type Error struct{ Err error }

func (e Error) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e Error) Unwrap() error { return e.Err }

// ErrDamaged reports bytes that no value encodes to.
var ErrDamaged = errors.New("corrupt record")

// ForKey returns an order-preserving codec. If nested is set, no encoding is a
// prefix of another, so more bytes may follow it and Invert reverses its order.
// Otherwise it must end the key, and a final string or []byte is its raw bytes.
//
// NaN sorts first, as in cmp.Compare. Times decode in UTC, and -0 as +0.
func ForKey(t reflect.Type, nested bool) (*Codec, error) {
	return compile(t, true, nested)
}

// ForValue returns a compact codec for values whose length the caller keeps. A
// final string is its raw bytes. So is a final []byte, except that one made of
// nothing but 0xFF bytes gains another, which keeps empty apart from nil.
func ForValue(t reflect.Type) (*Codec, error) {
	return compile(t, false, false)
}

// Append adds the encoding of *p to dst. It panics with an Error if a custom
// encoding fails, or if the value is cyclic or nests beyond MaxDepth.
func (c *Codec) Append(dst []byte, p unsafe.Pointer) []byte {
	return c.encode(dst, p, nil)
}

// Decode overwrites *p with the value that the whole of src encodes, reusing
// no memory that *p referred to. Strings in the result may be substrings of src.
func (c *Codec) Decode(src string, p unsafe.Pointer) error {
	d := decoder{budget: len(src)}
	rest, err := d.decode(&c.program, src, p)
	if err == nil && rest != "" {
		return ErrDamaged
	}
	return err
}

// program encodes one type, with its nested structs flattened.
type program struct {
	ops []op
	// least is the fewest bytes that an encoding takes, leaving out whatever
	// lies behind pointers, slices and maps.
	least int
}

// op encodes one field.
type op struct {
	code   opcode
	flip   byte // 0xFF in a descending key field, whose bytes are inverted
	offset uintptr
	// The rest serve only some opcodes.
	count   int     // of an array
	stride  uintptr // size of an element
	typ     reflect.Type
	key     *program
	elem    *program
	inner   opcode // how a custom encoding's bytes are framed
	appends bool   // the type has its own AppendBinary
	strings bool   // the elements are strings
}

type opcode uint8

const (
	opSkip opcode = iota
	opBool
	opUint8
	opFixedBytes
	opArray
	opCustom
	opLastString

	opKeyInt8
	opKeyInt16
	opKeyInt32
	opKeyInt64
	opKeyUint16
	opKeyUint32
	opKeyUint64
	opKeyFloat32
	opKeyFloat64
	opKeyString
	opKeyBytes
	opKeyLastBytes
	opKeyTime

	opInt16
	opInt32
	opInt64
	opUint16
	opUint32
	opUint64
	opFloat32
	opFloat64
	opString
	opBytes
	opLastBytes
	opTime
	opPointer
	opSlice
	opMap
)
