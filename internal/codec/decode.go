package codec

import (
	"encoding"
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"time"
	"unsafe"

	"github.com/riffle-mr/riffle/internal/view"
)

type decoder struct {
	// budget is how many of the record's bytes no slice or map has yet claimed
	// for its elements. It keeps allocation proportional to the record.
	budget int
	depth  int
}

// decode fills *base from the start of src, and returns the rest.
func (d *decoder) decode(pr *program, src string, base unsafe.Pointer) (string, error) {
	ops := pr.ops
	for i := range ops {
		o := &ops[i]
		p := unsafe.Add(base, o.offset)
		var u uint64
		var n int
		switch o.code {
		case opBool:
			u, n = readFixed(src, 1, o.flip)
			*(*bool)(p) = u != 0
		case opUint8:
			u, n = readFixed(src, 1, o.flip)
			*(*byte)(p) = byte(u)
		case opLastString:
			*(*string)(p), n = src, len(src)
		case opKeyString:
			*(*string)(p), n = readString(src, o.flip)
		case opKeyInt8:
			u, n = readFixed(src, 1, o.flip)
			*(*byte)(p) = byte(u) ^ 0x80
		case opKeyInt16, opKeyUint16:
			u, n = readInt(src, o.flip)
			*(*uint16)(p) = uint16(u)
		case opKeyInt32, opKeyUint32:
			u, n = readInt(src, o.flip)
			*(*uint32)(p) = uint32(u)
		case opKeyInt64, opKeyUint64:
			*(*uint64)(p), n = readInt(src, o.flip)
		case opKeyFloat32:
			u, n = readFixed(src, 4, o.flip)
			*(*uint32)(p) = uint32(unorderFloat(u<<32) >> 32)
		case opKeyFloat64:
			u, n = readFixed(src, 8, o.flip)
			*(*uint64)(p) = unorderFloat(u)
		case opKeyTime:
			*(*time.Time)(p), n = readInstant(src, o.flip)
		case opInt16:
			u, n = readUvarint(src)
			*(*int16)(p) = int16(unzigzag(u))
		case opInt32:
			u, n = readUvarint(src)
			*(*int32)(p) = int32(unzigzag(u))
		case opInt64:
			u, n = readUvarint(src)
			*(*int64)(p) = unzigzag(u)
		case opUint16:
			u, n = readUvarint(src)
			*(*uint16)(p) = uint16(u)
		case opUint32:
			u, n = readUvarint(src)
			*(*uint32)(p) = uint32(u)
		case opUint64:
			*(*uint64)(p), n = readUvarint(src)
		case opFloat32:
			if n = 4; len(src) < n {
				return "", ErrDamaged
			}
			*(*uint32)(p) = binary.LittleEndian.Uint32(view.Bytes(src))
		case opFloat64:
			if n = 8; len(src) < n {
				return "", ErrDamaged
			}
			*(*uint64)(p) = binary.LittleEndian.Uint64(view.Bytes(src))
		case opString:
			*(*string)(p), n = readCounted(src)
		case opTime:
			*(*time.Time)(p), n = readZonedTime(src)
		default:
			var err error
			if src, err = d.decodeComposite(o, src, p); err != nil {
				return "", err
			}
		}
		if n < 0 {
			return "", ErrDamaged
		}
		src = src[n:]
	}
	return src, nil
}

func unzigzag(u uint64) int64 { return int64(u>>1) ^ -int64(u&1) }

func readUvarint(src string) (v uint64, n int) {
	for i := 0; i < len(src) && i < binary.MaxVarintLen64; i++ {
		v |= uint64(src[i]&0x7F) << (7 * i & 63)
		if src[i] < 0x80 {
			return v, i + 1
		}
	}
	return 0, -1
}

// readCounted reads a length and that many bytes.
func readCounted(src string) (string, int) {
	size, n := readUvarint(src)
	if n < 0 || size > uint64(len(src)-n) {
		return "", -1
	}
	return src[n : n+int(size)], n + int(size)
}

func (d *decoder) decodeComposite(o *op, src string, p unsafe.Pointer) (rest string, err error) {
	switch o.code {
	case opSkip:
		reflect.NewAt(o.typ, p).Elem().SetZero()
		return src, nil
	case opFixedBytes:
		b := unsafe.Slice((*byte)(p), o.count)
		if copy(b, src) < o.count {
			return "", ErrDamaged
		}
		if o.flip != 0 {
			Invert(b)
		}
		return src[o.count:], nil
	case opArray:
		for i := 0; i < o.count && err == nil; i++ {
			src, err = d.decode(o.elem, src, unsafe.Add(p, uintptr(i)*o.stride))
		}
		return src, err
	case opCustom:
		return o.decodeCustom(src, p)
	case opKeyBytes:
		s, n := readString(src, o.flip)
		*(*[]byte)(p), rest, err = result([]byte(s), src, n)
		return rest, err
	case opKeyLastBytes:
		*(*[]byte)(p) = []byte(src)
		return "", nil
	case opLastBytes:
		switch {
		case src == "":
			*(*[]byte)(p) = nil
		case allOnes(src):
			*(*[]byte)(p) = []byte(src[1:])
		default:
			*(*[]byte)(p) = []byte(src)
		}
		return "", nil
	}
	if d.depth++; d.depth > MaxDepth+1 { // the last level may hold nil
		return "", ErrDamaged
	}
	rest, err = d.decodeIndirect(o, src, p)
	d.depth--
	return rest, err
}

// decodeIndirect decodes what begins with appendCount's bytes.
func (d *decoder) decodeIndirect(o *op, src string, p unsafe.Pointer) (_ string, err error) {
	u, n := readUvarint(src)
	if n < 0 || u > math.MaxInt {
		return "", ErrDamaged
	}
	src = src[n:]
	count := int(u) - 1
	if o.code == opSlice || o.code == opBytes {
		*(*sliceHeader)(p) = sliceHeader{}
	} else {
		*(*unsafe.Pointer)(p) = nil
	}
	switch {
	case count < 0:
		return src, nil
	case o.code == opPointer:
		to := reflect.New(o.typ.Elem()).UnsafePointer()
		*(*unsafe.Pointer)(p) = to
		return d.decode(o.elem, src, to)
	case o.code == opMap:
		return d.decodeMap(o, src, p, count)
	case o.code == opBytes:
		if count > len(src) {
			return "", ErrDamaged
		}
		*(*[]byte)(p) = []byte(src[:count])
		return src[count:], nil
	case count == 0 || o.stride == 0:
		*(*sliceHeader)(p) = sliceHeader{unsafe.Pointer(&struct{}{}), count, count}
		return src, nil
	case !d.claim(count, o.elem.least):
		return "", ErrDamaged
	}
	if ops := o.elem.ops; o.stride == 8 && len(ops) == 1 && ops[0].code == opInt64 {
		return decodeIntegers(src, (*[]int64)(p), count)
	}
	if o.strings { // the commonest list is spared reflection
		*(*[]string)(p) = make([]string, count)
	} else {
		reflect.NewAt(o.typ, p).Elem().Grow(count)
	}
	s := (*sliceHeader)(p)
	s.len, s.cap = count, count
	for i := 0; i < count && err == nil; i++ {
		src, err = d.decodePadded(o.elem, src, unsafe.Add(s.data, uintptr(i)*o.stride))
	}
	return src, err
}

func decodeIntegers(src string, p *[]int64, count int) (string, error) {
	integers := make([]int64, count)
	for i := range integers {
		u, n := readUvarint(src)
		if n < 0 {
			return "", ErrDamaged
		}
		integers[i], src = unzigzag(u), src[n:]
	}
	*p = integers
	return src, nil
}

func (d *decoder) claim(count, least int) bool {
	least = max(least, 1)
	if count > d.budget/least {
		return false
	}
	d.budget -= count * least
	return true
}

func (d *decoder) decodePadded(pr *program, src string, p unsafe.Pointer) (string, error) {
	if pr.least == 0 {
		if src == "" {
			return "", ErrDamaged
		}
		src = src[1:]
	}
	return d.decode(pr, src, p)
}

func (d *decoder) decodeMap(o *op, src string, p unsafe.Pointer, count int) (_ string, err error) {
	if !d.claim(count, o.key.least+o.elem.least) {
		return "", ErrDamaged
	}
	m := reflect.MakeMapWithSize(o.typ, count)
	*(*unsafe.Pointer)(p) = m.UnsafePointer()
	k, v := reflect.New(o.typ.Key()), reflect.New(o.typ.Elem())
	for range count {
		if src, err = d.decodePadded(o.key, src, k.UnsafePointer()); err != nil {
			return "", err
		}
		if src, err = d.decode(o.elem, src, v.UnsafePointer()); err != nil {
			return "", err
		}
		m.SetMapIndex(k.Elem(), v.Elem())
	}
	return src, nil
}

func (o *op) decodeCustom(src string, p unsafe.Pointer) (string, error) {
	own, n := src, len(src)
	switch o.inner {
	case opKeyString:
		own, n = readString(src, o.flip)
	case opString:
		own, n = readCounted(src)
	}
	if n < 0 {
		return "", ErrDamaged
	}
	v := reflect.NewAt(o.typ, p)
	v.Elem().SetZero()
	// The bytes are copied because user code may keep or change them.
	if err := v.Interface().(encoding.BinaryUnmarshaler).UnmarshalBinary([]byte(own)); err != nil {
		return "", fmt.Errorf("decoding %s: %w", o.typ, err)
	}
	return src[n:], nil
}
