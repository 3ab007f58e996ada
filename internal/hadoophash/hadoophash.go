// Package hadoophash computes the hash codes by which Hadoop partitions keys.
package hadoophash

import (
	"encoding/binary"
	"math"
	"reflect"
	"unicode/utf16"

	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/view"
)

// Part returns the partition, out of n, that HashPartitioner gives a hash.
func Part(hash int32, n int) int {
	return int(uint32(hash&math.MaxInt32) % uint32(n))
}

// Text returns the hash of a Text or BytesWritable.
func Text(s string) int32 { return Extend(1, s) }

// Extend applies h = 31*h + b for each signed byte of s. KeyFieldBasedPartitioner
// starts it at 0.
func Extend(h int32, s string) int32 {
	const (
		p2     = 31 * 31
		p4     = p2 * p2
		p8     = p4 * p4 % (1 << 32)
		bytes  = 0x00FF00FF00FF00FF
		shorts = 0x0000FFFF0000FFFF
		// A signed byte b is (b^0x80) - 128, so eight of them owe this much.
		bias = 128 * (1 + 31) * (1 + p2) * (1 + p4) % (1 << 32)
	)
	b, u := view.Bytes(s), uint32(h)
	// Eight steps at once: neighbouring lanes merge, doubling in width.
	for ; len(b) >= 8; b = b[8:] {
		w := binary.LittleEndian.Uint64(b) ^ 0x8080808080808080
		w = (w&bytes)*31 + w>>8&bytes
		w = (w&shorts)*p2 + w>>16&shorts
		u = u*p8 + (uint32(w)*p4 + uint32(w>>32) - bias)
	}
	for _, c := range b {
		u = 31*u + uint32(int8(c))
	}
	return int32(u)
}

// String returns the hash of the Java String that the UTF-8 text s decodes to.
func String(s string) int32 {
	var h int32
	for _, r := range s {
		if r > 0xFFFF {
			var high rune
			high, r = utf16.EncodeRune(r)
			h = 31*h + high
		}
		h = 31*h + r
	}
	return h
}

// Long returns the hash of any of Hadoop's integer Writables.
func Long(v int64) int32 { return int32(v) }

// Float returns the hash of a FloatWritable. Equal keys must share a partition,
// so -0 counts as +0.
func Float(v float32) int32 {
	switch {
	case v == 0:
		return 0
	case math.IsNaN(float64(v)):
		return 0x7FC00000
	}
	return int32(math.Float32bits(v))
}

// Double returns the hash of a DoubleWritable.
func Double(v float64) int32 {
	if math.IsNaN(v) {
		return 0
	}
	return int32(math.Float64bits(v))
}

// Bool returns the hash of a BooleanWritable.
func Bool(v bool) int32 {
	if v {
		return 0
	}
	return 1
}

// For returns the hash function for keys of type t, or nil if codec.ForKey
// refuses t. Strings, bytes, numbers and bools hash as their Writables do.
// Other types get a hash of their key bytes, stable across runs and machines.
func For(t reflect.Type) func(p view.Pointer) int32 {
	c, err := codec.ForKey(t, false)
	if err != nil {
		return nil
	}
	kind := codec.SizedKind(t)
	if c.Custom {
		kind = reflect.Struct
	}
	switch kind {
	case reflect.String, reflect.Slice: // a slice header begins as a string's does
		return func(p view.Pointer) int32 { return Text(*view.At[string](p)) }
	case reflect.Int8:
		return integer[int8]
	case reflect.Int16:
		return integer[int16]
	case reflect.Uint8:
		return integer[uint8]
	case reflect.Uint16:
		return integer[uint16]
	case reflect.Int32, reflect.Uint32:
		return integer[int32]
	case reflect.Int64, reflect.Uint64:
		return integer[int64]
	case reflect.Float32:
		return func(p view.Pointer) int32 { return Float(*view.At[float32](p)) }
	case reflect.Float64:
		return func(p view.Pointer) int32 { return Double(*view.At[float64](p)) }
	case reflect.Bool:
		return func(p view.Pointer) int32 { return Bool(*view.At[bool](p)) }
	}
	if t.Size() == 0 {
		return func(view.Pointer) int32 { return 0 } // as NullWritable
	}
	return func(p view.Pointer) int32 { return int32(c.Hash(p.Raw())) }
}

func integer[T int8 | int16 | int32 | int64 | uint8 | uint16](p view.Pointer) int32 {
	return Long(int64(*view.At[T](p)))
}
