package streaming

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"

	"github.com/riffle-mr/riffle/format/seqfile"
	"github.com/riffle-mr/riffle/writable"
)

// The type codes of typed bytes. An application's own codes are framed as bytes are.
const (
	bytesCode, stringCode                     = 0, 7
	intCode, longCode                         = 3, 4
	vectorCode, listCode                      = 8, 9
	mapCode                                   = 10
	firstApplicationCode, lastApplicationCode = 50, 200
	writableCode, endOfListCode               = 50, 255

	maxNesting = 1000
)

// scalars lists, by type code, the classes whose Writable form is their payload.
var scalars = [...]struct {
	class string
	size  int
}{
	1: {seqfile.ByteWritable, 1}, 2: {seqfile.BooleanWritable, 1}, intCode: {seqfile.IntWritable, 4},
	longCode: {seqfile.LongWritable, 8}, 5: {seqfile.FloatWritable, 4}, 6: {seqfile.DoubleWritable, 8},
}

func appendSized(dst []byte, data string) []byte {
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(data))), data...)
}

func (d datum) appendTyped(dst []byte) []byte {
	var r writable.Reader
	switch r.Reset(d.data); d.class {
	case typedBytesClass:
		return append(dst, d.data...)
	case seqfile.Text:
		return appendSized(append(dst, stringCode), d.data)
	case seqfile.BytesWritable:
		return appendSized(append(dst, bytesCode), d.data)
	case seqfile.VIntWritable:
		return binary.BigEndian.AppendUint32(append(dst, intCode), uint32(r.VInt()))
	case seqfile.VLongWritable:
		return binary.BigEndian.AppendUint64(append(dst, longCode), uint64(r.VLong()))
	}
	for code, scalar := range scalars {
		if scalar.class == d.class {
			return append(append(dst, byte(code)), d.data...)
		}
	}
	return appendSized(append(dst, writableCode), string(appendSized(nil, d.class))+d.data)
}

// A typedValue is the start of a value: all of it, unless it holds others.
type typedValue struct {
	code    byte
	payload string
	items   int // -1 in a list, which has an end mark instead
}

// readSize reads a length or a count.
func readSize(r *writable.Reader) int {
	n := r.Int()
	if n < 0 {
		r.Fail(fmt.Errorf("a length is negative (%d)", n))
		return 0
	}
	return int(n)
}

func readTyped(r *writable.Reader, depth int) (v typedValue) {
	switch v.code = byte(r.Byte()); {
	case depth > maxNesting:
		r.Fail(fmt.Errorf("values are nested more than %d deep", maxNesting))
	case v.code == bytesCode || v.code == stringCode || firstApplicationCode <= v.code && v.code <= lastApplicationCode:
		v.payload = r.Raw(readSize(r))
	case v.code < stringCode:
		v.payload = r.Raw(scalars[v.code].size)
	case v.code == vectorCode:
		v.items = readSize(r)
	case v.code == mapCode:
		v.items = 2 * readSize(r)
	case v.code == listCode:
		v.items = -1
	default:
		r.Fail(fmt.Errorf("%d is not a type code", v.code))
	}
	return v
}

// hasItem reports whether item i of v comes next, and passes the end of a list.
func (v typedValue) hasItem(r *writable.Reader, i int) bool {
	if v.items >= 0 {
		return i < v.items && r.Err() == nil
	}
	if ahead := *r; byte(ahead.Byte()) == endOfListCode {
		*r = ahead
		return false
	}
	return r.Err() == nil
}

func skipTyped(r *writable.Reader, depth int) {
	for v, i := readTyped(r, depth), 0; v.hasItem(r, i); i++ {
		skipTyped(r, depth+1)
	}
}

// appendTypedText adds what Java prints for the next value, which is well-formed.
func appendTypedText(dst []byte, r *writable.Reader, depth int) []byte {
	v := readTyped(r, depth)
	brackets := "[]"
	switch {
	case v.code == stringCode:
		return append(dst, v.payload...)
	case v.code == bytesCode || v.code >= firstApplicationCode:
		return hex.AppendEncode(dst, []byte(v.payload))
	case v.code < stringCode:
		return datum{scalars[v.code].class, v.payload}.appendText(dst)
	case v.code == mapCode:
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for i := 0; v.hasItem(r, i); i++ {
		if v.code == mapCode && i%2 == 1 {
			dst = append(dst, '=')
		} else if i > 0 {
			dst = append(dst, ", "...)
		}
		dst = appendTypedText(dst, r, depth+1)
	}
	return append(dst, brackets[1])
}
