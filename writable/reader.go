package writable

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// ErrShort reports a field that reaches past the end of the data.
var ErrShort = errors.New("the data ends in the middle of a field")

// Reader decodes fields as Java's DataInput does. After an error, every method
// returns zero. Strings may be substrings of the data.
type Reader struct {
	data string
	err  error
}

// Reset starts reading data.
func (r *Reader) Reset(data string) { *r = Reader{data: data} }

// Len returns how many bytes are left. Check a count against it before
// allocating that many elements.
func (r *Reader) Len() int { return len(r.data) }

// Err returns the first error.
func (r *Reader) Err() error { return r.err }

// Fail records an error, unless there is one already.
func (r *Reader) Fail(err error) {
	if r.err == nil {
		r.data, r.err = "", err
	}
}

// Raw is readFully: the next n bytes.
func (r *Reader) Raw(n int) string {
	if uint(n) > uint(len(r.data)) {
		r.Fail(ErrShort)
		return ""
	}
	s := r.data[:n]
	r.data = r.data[n:]
	return s
}

func (r *Reader) fixed(n int) (v uint64) {
	for _, b := range []byte(r.Raw(n)) {
		v = v<<8 | uint64(b)
	}
	return v
}

// Bool is readBoolean.
func (r *Reader) Bool() bool { return r.fixed(1) != 0 }

// Byte is readByte.
func (r *Reader) Byte() int8 { return int8(r.fixed(1)) }

// Short is readShort.
func (r *Reader) Short() int16 { return int16(r.fixed(2)) }

// Int is readInt.
func (r *Reader) Int() int32 { return int32(r.fixed(4)) }

// Long is readLong.
func (r *Reader) Long() int64 { return int64(r.fixed(8)) }

// Float is readFloat.
func (r *Reader) Float() float32 { return math.Float32frombits(uint32(r.fixed(4))) }

// Double is readDouble.
func (r *Reader) Double() float64 { return math.Float64frombits(r.fixed(8)) }

// VInt is WritableUtils.readVInt.
func (r *Reader) VInt() int32 {
	v := r.VLong()
	if v != int64(int32(v)) {
		r.Fail(fmt.Errorf("%d is too large for a VInt", v))
		return 0
	}
	return int32(v)
}

// VLong is WritableUtils.readVLong.
func (r *Reader) VLong() int64 {
	tag := int(r.Byte())
	if tag >= -112 {
		return int64(tag)
	}
	if tag >= -120 {
		return int64(r.fixed(-112 - tag))
	}
	if v := r.fixed(-120 - tag); r.err == nil {
		return ^int64(v)
	}
	return 0
}

// Text is Text.readFields, or Text.readString.
func (r *Reader) Text() string { return r.Raw(int(r.VInt())) }

// Bytes is BytesWritable.readFields.
func (r *Reader) Bytes() []byte { return []byte(r.Raw(int(r.Int()))) }

// UTF is readUTF. Half of a surrogate pair, which UTF-8 cannot hold, is an error.
func (r *Reader) UTF() string {
	s := r.Raw(int(r.fixed(2)))
	if utf8.ValidString(s) {
		return s
	}
	// Java's form differs from UTF-8 only for NUL and beyond U+FFFF.
	unit := func(s string) rune { return 0xD000 | rune(s[1]&0x3F)<<6 | rune(s[2]&0x3F) }
	b := make([]byte, 0, len(s))
	for rest := s; rest != ""; {
		c, n := utf8.DecodeRuneInString(rest)
		if strings.HasPrefix(rest, "\xC0\x80") {
			c, n = 0, 2
		} else if n == 1 && len(rest) >= 6 && rest[0] == 0xED && rest[3] == 0xED && rest[1]&rest[2]&rest[4]&rest[5]&0x80 != 0 {
			c, n = utf16.DecodeRune(unit(rest), unit(rest[3:])), 6
		}
		if c == utf8.RuneError && n != 3 {
			r.Fail(fmt.Errorf("%.40q is not valid text for readUTF", s))
			return ""
		}
		b, rest = utf8.AppendRune(b, c), rest[n:]
	}
	return string(b)
}
