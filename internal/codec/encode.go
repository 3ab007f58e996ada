package codec

import (
	"bytes"
	"encoding"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/riffle-mr/riffle/internal/view"
)

func (pr *program) encode(dst []byte, base unsafe.Pointer, tr *trail) []byte {
	ops := pr.ops
	for i := range ops {
		o := &ops[i]
		p := unsafe.Add(base, o.offset)
		start := len(dst)
		switch o.code {
		case opSkip:
		case opBool, opUint8:
			dst = append(dst, *(*byte)(p))
		case opLastString, opKeyLastBytes:
			dst = append(dst, *(*string)(p)...)
		case opKeyString, opKeyBytes: // a slice header begins as a string's does
			dst = AppendString(dst, *(*string)(p))
		case opKeyInt8:
			dst = append(dst, *(*byte)(p)^0x80)
		case opKeyInt16:
			dst = AppendInt64(dst, int64(*(*int16)(p)))
		case opKeyInt32:
			dst = AppendInt64(dst, int64(*(*int32)(p)))
		case opKeyInt64:
			switch v := *(*int64)(p); {
			case uint64(v-oneByteMin) < twoByteMin-oneByteMin:
				dst = append(dst, byte(v+(oneByteTag-oneByteMin)))
			case uint64(v) < longMin:
				v -= twoByteMin
				dst = append(dst, twoByteTag+byte(v>>8), byte(v))
			default:
				dst = appendWideInt(dst, v)
			}
		case opKeyUint16:
			dst = AppendUint64(dst, uint64(*(*uint16)(p)))
		case opKeyUint32:
			dst = AppendUint64(dst, uint64(*(*uint32)(p)))
		case opKeyUint64:
			dst = AppendUint64(dst, *(*uint64)(p))
		case opKeyFloat32:
			u := orderFloat(float64(*(*float32)(p)), uint64(*(*uint32)(p))<<32)
			dst = binary.BigEndian.AppendUint32(dst, uint32(u>>32))
		case opKeyFloat64:
			dst = AppendFloat64(dst, *(*float64)(p))
		case opKeyTime:
			dst = AppendTime(dst, *(*time.Time)(p))
		case opInt16:
			dst = binary.AppendVarint(dst, int64(*(*int16)(p)))
		case opInt32:
			dst = binary.AppendVarint(dst, int64(*(*int32)(p)))
		case opInt64:
			dst = binary.AppendVarint(dst, *(*int64)(p))
		case opUint16:
			dst = binary.AppendUvarint(dst, uint64(*(*uint16)(p)))
		case opUint32:
			dst = binary.AppendUvarint(dst, uint64(*(*uint32)(p)))
		case opUint64:
			dst = binary.AppendUvarint(dst, *(*uint64)(p))
		case opFloat32:
			dst = binary.LittleEndian.AppendUint32(dst, math.Float32bits(*(*float32)(p)))
		case opFloat64:
			dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(*(*float64)(p)))
		case opString:
			s := *(*string)(p)
			dst = append(binary.AppendUvarint(dst, uint64(len(s))), s...)
		default:
			dst = o.encodeComposite(dst, p, tr)
		}
		if o.flip != 0 {
			Invert(dst[start:])
		}
	}
	return dst
}

func (o *op) encodeComposite(dst []byte, p unsafe.Pointer, tr *trail) []byte {
	switch o.code {
	case opFixedBytes:
		return append(dst, unsafe.Slice((*byte)(p), o.count)...)
	case opArray:
		for i := range uintptr(o.count) {
			dst = o.elem.encode(dst, unsafe.Add(p, i*o.stride), tr)
		}
		return dst
	case opCustom:
		return o.encodeCustom(dst, p)
	case opTime:
		return appendZonedTime(dst, *(*time.Time)(p))
	case opBytes:
		b := *(*[]byte)(p)
		return append(appendCount(dst, len(b), b == nil), b...)
	case opLastBytes:
		b := *(*[]byte)(p)
		if b != nil && allOnes(view.String(b)) {
			dst = append(dst, 0xFF)
		}
		return append(dst, b...)
	case opPointer:
		to := *(*unsafe.Pointer)(p)
		if dst = appendCount(dst, 0, to == nil); to == nil {
			return dst
		}
		next := tr.enter(o, p)
		return o.elem.encode(dst, to, &next)
	case opSlice:
		s := *(*sliceHeader)(p)
		if dst = appendCount(dst, s.len, s.data == nil); o.stride == 0 || s.len == 0 {
			return dst
		}
		next := tr.enter(o, p)
		for i := range uintptr(s.len) {
			dst = o.elem.pad(o.elem.encode(dst, unsafe.Add(s.data, i*o.stride), &next))
		}
		return dst
	default:
		return o.encodeMap(dst, p, tr)
	}
}

type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

// appendCount writes a length such that nil and empty differ.
func appendCount(dst []byte, n int, isNil bool) []byte {
	if isNil {
		return append(dst, 0)
	}
	return binary.AppendUvarint(dst, uint64(n)+1)
}

// pad makes an element take at least one byte, so that a decoder can bound a
// count by the bytes that it has.
func (pr *program) pad(dst []byte) []byte {
	if pr.least == 0 {
		return append(dst, 0)
	}
	return dst
}

func allOnes(s string) bool {
	for i := range len(s) {
		if s[i] != 0xFF {
			return false
		}
	}
	return true
}

// encodeMap writes entries in the order of their bytes.
func (o *op) encodeMap(dst []byte, p unsafe.Pointer, tr *trail) []byte {
	m := reflect.NewAt(o.typ, p).Elem()
	if dst = appendCount(dst, m.Len(), m.IsNil()); m.Len() == 0 {
		return dst
	}
	next := tr.enter(o, m.UnsafePointer())
	type span struct{ from, to int }
	spans := make([]span, 0, 16)
	start := len(dst)
	k, v := reflect.New(o.typ.Key()), reflect.New(o.typ.Elem())
	for it := m.MapRange(); it.Next(); {
		k.Elem().SetIterKey(it)
		v.Elem().SetIterValue(it)
		from := len(dst)
		dst = o.key.pad(o.key.encode(dst, k.UnsafePointer(), &next))
		dst = o.elem.encode(dst, v.UnsafePointer(), &next)
		spans = append(spans, span{from, len(dst)})
	}
	slices.SortFunc(spans, func(a, b span) int { return bytes.Compare(dst[a.from:a.to], dst[b.from:b.to]) })
	end := len(dst)
	for _, s := range spans {
		dst = append(dst, dst[s.from:s.to]...)
	}
	return append(dst[:start], dst[end:]...)
}

func (o *op) encodeCustom(dst []byte, p unsafe.Pointer) []byte {
	start := len(dst)
	var err error
	// The encoding goes first to the spare end of dst. A type's AppendBinary
	// sees none of the bytes before it.
	own := dst[start:]
	v := reflect.NewAt(o.typ, p).Interface()
	if o.appends {
		own, err = v.(encoding.BinaryAppender).AppendBinary(own)
	} else {
		own, err = v.(encoding.BinaryMarshaler).MarshalBinary()
	}
	if err != nil {
		panic(Error{fmt.Errorf("encoding %s: %w", o.typ, err)})
	}
	dst = append(dst, own...)
	end := len(dst)
	switch o.inner {
	case opKeyString:
		dst = AppendString(dst, view.String(dst[start:]))
	case opString:
		dst = append(binary.AppendUvarint(dst, uint64(end-start)), dst[start:end]...)
	default:
		return dst
	}
	return append(dst[:start], dst[end:]...)
}

// trail follows the descent into a value. It finds cycles by Brent's method,
// long before MaxDepth copies of a large value could exhaust memory.
type trail struct {
	depth int
	op    *op
	at    unsafe.Pointer
}

var errTooDeep = errors.New("a value nests more than 10000 levels deep: keep long chains in a slice")

func (t *trail) enter(o *op, at unsafe.Pointer) trail {
	if t == nil {
		return trail{1, o, at}
	}
	next := *t
	next.depth++
	switch {
	case t.op == o && t.at == at:
		panic(Error{fmt.Errorf("a %s contains itself: break the cycle, or skip the field with the tag `riffle:\"-\"`", o.typ)})
	case next.depth > MaxDepth:
		panic(Error{errTooDeep})
	case next.depth&t.depth == 0:
		next.op, next.at = o, at
	}
	return next
}
