package writable

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
)

// Writer encodes fields as Java's DataOutput does. The zero Writer is ready.
type Writer struct {
	buf []byte
	err error
}

// Reset starts again, appending to dst.
func (w *Writer) Reset(dst []byte) { *w = Writer{buf: dst} }

// Result returns the bytes so far, and the first error.
func (w *Writer) Result() ([]byte, error) { return w.buf, w.err }

// Fail records an error, unless there is one already.
func (w *Writer) Fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

// Bool is writeBoolean.
func (w *Writer) Bool(v bool) {
	if v {
		w.Byte(1)
	} else {
		w.Byte(0)
	}
}

// Byte is writeByte.
func (w *Writer) Byte(v int8) { w.buf = append(w.buf, byte(v)) }

// Short is writeShort.
func (w *Writer) Short(v int16) { w.buf = binary.BigEndian.AppendUint16(w.buf, uint16(v)) }

// Int is writeInt.
func (w *Writer) Int(v int32) { w.buf = binary.BigEndian.AppendUint32(w.buf, uint32(v)) }

// Long is writeLong.
func (w *Writer) Long(v int64) { w.buf = binary.BigEndian.AppendUint64(w.buf, uint64(v)) }

// Float is writeFloat.
func (w *Writer) Float(v float32) {
	if math.IsNaN(float64(v)) {
		w.Int(0x7FC00000) // Java writes only this NaN
	} else {
		w.Int(int32(math.Float32bits(v)))
	}
}

// Double is writeDouble.
func (w *Writer) Double(v float64) {
	if math.IsNaN(v) {
		w.Long(0x7FF8 << 48)
	} else {
		w.Long(int64(math.Float64bits(v)))
	}
}

// VInt is WritableUtils.writeVInt.
func (w *Writer) VInt(v int32) { w.VLong(int64(v)) }

// VLong is WritableUtils.writeVLong.
func (w *Writer) VLong(v int64) {
	if -112 <= v && v <= 127 {
		w.Byte(int8(v))
		return
	}
	tag := -112
	if v < 0 {
		v, tag = ^v, -120
	}
	n := (bits.Len64(uint64(v)) + 7) / 8
	w.Byte(int8(tag - n))
	for n--; n >= 0; n-- {
		w.Byte(int8(v >> (8 * n)))
	}
}

// Raw is write(byte[]): the bytes with no length.
func (w *Writer) Raw(s string) { w.buf = append(w.buf, s...) }

// Text is Text.write, or Text.writeString.
func (w *Writer) Text(s string) {
	w.VInt(w.length(len(s)))
	w.Raw(s)
}

// Bytes is BytesWritable.write.
func (w *Writer) Bytes(b []byte) {
	w.Int(w.length(len(b)))
	w.buf = append(w.buf, b...)
}

func (w *Writer) length(n int) int32 {
	if n > math.MaxInt32 {
		w.Fail(fmt.Errorf("%d bytes are more than a Writable can hold", n))
	}
	return int32(n)
}

// UTF is writeUTF. It fails, as Java does, beyond 65,535 encoded bytes, and also
// if s is not UTF-8.
func (w *Writer) UTF(s string) {
	if !utf8.ValidString(s) {
		w.Fail(fmt.Errorf("writeUTF cannot hold %.40q, which is not UTF-8: use Text or Bytes", s))
		return
	}
	w.Short(0)
	start := len(w.buf)
	for _, r := range s {
		switch {
		case r == 0:
			w.buf = append(w.buf, 0xC0, 0x80)
		case r <= 0xFFFF:
			w.buf = utf8.AppendRune(w.buf, r)
		default:
			high, low := utf16.EncodeRune(r)
			for _, u := range [...]rune{high, low} {
				w.buf = append(w.buf, 0xE0|byte(u>>12), 0x80|byte(u>>6)&0x3F, 0x80|byte(u)&0x3F)
			}
		}
	}
	n := len(w.buf) - start
	if n > math.MaxUint16 {
		w.Fail(fmt.Errorf("writeUTF holds at most 65535 bytes, not %d: use Text", n))
	}
	binary.BigEndian.PutUint16(w.buf[start-2:], uint16(n))
}
