package textconv

import (
	"bytes"
	"encoding"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/view"
)

// Formatter adds the text of the value at p to dst. It is used by one
// goroutine at a time.
type Formatter func(dst []byte, p view.Pointer) ([]byte, error)

// IsString reports whether t's text is its own bytes. That holds for strings
// and byte slices, and either may be read through a *string.
func IsString(t reflect.Type) bool {
	isBytes := t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && !HasText(t.Elem())
	return (t.Kind() == reflect.String || isBytes) && !HasText(t)
}

// NewFormatter returns the formatter of a column. Strings and bytes are copied,
// times follow RFC 3339, a type's own text form is honoured, and anything made
// of several values is JSON.
func NewFormatter(c Column) (Formatter, error) {
	t := c.Type
	switch {
	case IsString(t):
		return infallible(func(dst []byte, s string) []byte { return append(dst, s...) }), nil
	case t == reflect.TypeFor[time.Time]() || codec.IsTime(t) && !HasText(t):
		return infallible(AppendTime), nil
	case codec.Declares(t, textAppender):
		return func(dst []byte, p view.Pointer) ([]byte, error) {
			text, err := p.Reflect(t).Interface().(encoding.TextAppender).AppendText(dst[len(dst):])
			return append(dst, text...), err
		}, nil
	case codec.Declares(t, textMarshaler):
		return func(dst []byte, p view.Pointer) ([]byte, error) {
			text, err := p.Reflect(t).Interface().(encoding.TextMarshaler).MarshalText()
			return append(dst, text...), err
		}, nil
	}
	switch codec.SizedKind(t) {
	case reflect.Bool:
		return infallible(strconv.AppendBool), nil
	case reflect.Int8:
		return formatInt[int8], nil
	case reflect.Int16:
		return formatInt[int16], nil
	case reflect.Int32:
		return formatInt[int32], nil
	case reflect.Int64:
		return formatInt[int64], nil
	case reflect.Uint8:
		return formatInt[uint8], nil
	case reflect.Uint16:
		return formatInt[uint16], nil
	case reflect.Uint32:
		return formatInt[uint32], nil
	case reflect.Uint64:
		return infallible(func(dst []byte, v uint64) []byte { return strconv.AppendUint(dst, v, 10) }), nil
	case reflect.Float32:
		return infallible(func(dst []byte, v float32) []byte { return AppendFloat(dst, float64(v), 32) }), nil
	case reflect.Float64:
		return infallible(func(dst []byte, v float64) []byte { return AppendFloat(dst, v, 64) }), nil
	case reflect.Complex64:
		return infallible(func(dst []byte, v complex64) []byte { return fmt.Append(dst, v) }), nil
	case reflect.Complex128:
		return infallible(func(dst []byte, v complex128) []byte { return fmt.Append(dst, v) }), nil
	}
	return NewJSONFormatter(c)
}

func infallible[T any](format func([]byte, T) []byte) Formatter {
	return func(dst []byte, p view.Pointer) ([]byte, error) { return format(dst, *view.At[T](p)), nil }
}

func formatInt[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](dst []byte, p view.Pointer) ([]byte, error) {
	return AppendInt(dst, int64(*view.At[T](p))), nil
}

// splitDigits returns the 8 decimal digits of u, which is less than 1e8, one in each
// byte with the first digit lowest. It splits halves, pairs and digits in all lanes at once.
func splitDigits(u uint64) uint64 {
	hi := u * 109951163 >> 40 // u / 1e4
	w := hi | (u-1e4*hi)<<32
	hi = w * 10486 >> 20 & 0x0000007F0000007F
	w = hi | (w-100*hi)<<16
	hi = w * 103 >> 10 & 0x000F000F000F000F
	return hi | (w-10*hi)<<8
}

// AppendInt adds v in decimal.
func AppendInt(dst []byte, v int64) []byte {
	u := uint64(v)
	if v < 0 {
		dst, u = append(dst, '-'), -u
	}
	if u >= 1e8 {
		return binary.LittleEndian.AppendUint64(AppendInt(dst, int64(u/1e8)), splitDigits(u%1e8)|zeroDigits)
	}
	w, length := trimLeadingZeros(splitDigits(u))
	return binary.LittleEndian.AppendUint64(dst, w)[:len(dst)+length]
}

// trimLeadingZeros returns the text of a result of splitDigits, and its length.
func trimLeadingZeros(digits uint64) (text uint64, length int) {
	zeroBits := bits.TrailingZeros64(digits|1<<56) & 56
	return (digits | zeroDigits) >> zeroBits, 8 - zeroBits>>3
}

// AppendInts adds each of values and then terminator, and appends to ends the length that
// dst has after each.
func AppendInts(dst []byte, ends []int, values []int64, terminator byte) ([]byte, []int) {
	const maxLength = len("-9223372036854775808,")
	length := len(dst)
	dst, ends = slices.Grow(dst, maxLength*len(values)), append(ends, make([]int, len(values))...)
	buffer, newEnds := dst[:cap(dst)], ends[len(ends)-len(values):]
	for i, v := range values {
		if uint64(v) < 1e8 {
			w, size := trimLeadingZeros(splitDigits(uint64(v)))
			binary.LittleEndian.PutUint64(buffer[length:length+8], w)
			length += size
		} else {
			length = len(AppendInt(buffer[:length], v))
		}
		buffer[length] = terminator
		length++
		newEnds[i] = length
	}
	return buffer[:length], ends
}

// MaxShortScale is the largest scale that AppendDecimal accepts.
const MaxShortScale = 8

// AppendDecimal adds coefficient/10^scale with no trailing zeros.
func AppendDecimal(dst []byte, coefficient int64, scale int) []byte {
	if scale == 0 {
		return AppendInt(dst, coefficient)
	}
	u := uint64(coefficient)
	if coefficient < 0 {
		dst, u = append(dst, '-'), -u
	}
	unit := shortPowersOfTen[scale]
	return appendFraction(AppendInt(dst, int64(u/unit)), u%unit*shortPowersOfTen[MaxShortScale-scale])
}

var shortPowersOfTen = [MaxShortScale + 1]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

// appendFraction adds a point and the digits of fraction/1e8 with no trailing zeros, or
// nothing if fraction is 0.
func appendFraction(dst []byte, fraction uint64) []byte {
	w := splitDigits(fraction)
	zeros := bits.LeadingZeros64(w) / 8
	dst = binary.LittleEndian.AppendUint64(append(dst, '.'), w|zeroDigits)
	return dst[:len(dst)-zeros-zeros/8]
}

// AppendDate adds the date that is days after 1970-01-01, as YYYY-MM-DD.
func AppendDate(dst []byte, days int64) []byte {
	const minDays, maxDays = -719162, 2932896 // the years 1 to 9999
	if days < minDays || days > maxDays {
		return time.Unix(days*86400, 0).UTC().AppendFormat(dst, time.DateOnly)
	}
	// Years start in March here, so that a leap day is the last of its year.
	quarters := 4*uint32(days+719468) + 3
	century, quarters := quarters/146097, quarters%146097|3
	year, dayOfYear := 100*century+quarters/1461, quarters%1461/4
	month := (5*dayOfYear + 461) / 153
	day := dayOfYear - (153*month-457)/5 + 1
	isNextYear := (month + 3) / 16
	w := splitDigits(uint64((year+isNextYear)*1e4+(month-12*isNextYear)*100+day)) | zeroDigits
	dst = binary.LittleEndian.AppendUint64(dst, w&0xFFFFFFFF|'-'<<32|w>>32&0xFFFF<<40|'-'<<56)
	return binary.LittleEndian.AppendUint16(dst, uint16(w>>48))
}

// AppendFloat adds the fewest digits that read back as v, a float of the given
// size in bits. Only very large and very small numbers have an exponent. NaN,
// Infinity and -Infinity are spelled as Go, Java and SQL can all read them.
func AppendFloat(dst []byte, v float64, size int) []byte {
	abs := math.Abs(v)
	if size == 64 && abs < 1e9 {
		// No two decimals of up to 15 digits read as the same float64, so one that reads
		// back as v is its shortest form.
		if micros := int64(abs*1e6 + 0.5); float64(micros)/1e6 == abs {
			if math.Signbit(v) {
				dst = append(dst, '-')
			}
			return appendFraction(AppendInt(dst, micros/1e6), uint64(micros%1e6*100))
		}
	}
	switch {
	case math.IsInf(v, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(v, -1):
		return append(dst, "-Infinity"...)
	case abs != 0 && (abs < 1e-6 || abs >= 1e21):
		return strconv.AppendFloat(dst, v, 'e', -1, size)
	}
	return strconv.AppendFloat(dst, v, 'f', -1, size)
}

// AppendTime adds t in RFC 3339, with as many decimals as it needs.
func AppendTime(dst []byte, t time.Time) []byte {
	if _, offset := t.Zone(); offset%60 != 0 {
		t = t.UTC() // RFC 3339 would drop the offset's seconds, and move the instant
	}
	return t.AppendFormat(dst, time.RFC3339Nano)
}

// AppendJavaFloat adds v, a float of the given size in bits, as Java's
// Double.toString and Float.toString do: 4.0, 1.0E7, 1.0E-4.
func AppendJavaFloat(dst []byte, v float64, size int) []byte {
	start := len(dst)
	switch abs := math.Abs(v); {
	case math.IsNaN(v) || math.IsInf(v, 0):
		return AppendFloat(dst, v, size)
	case abs == 0 || 1e-3 <= abs && abs < 1e7:
		if dst = strconv.AppendFloat(dst, v, 'f', -1, size); bytes.IndexByte(dst[start:], '.') < 0 {
			dst = append(dst, ".0"...)
		}
		return dst
	}
	if dst = strconv.AppendFloat(dst, v, 'E', -1, size); bytes.IndexByte(dst[start:], '.') < 0 {
		dst = strconv.AppendFloat(dst[:start], v, 'E', 1, size)
	}
	at := bytes.LastIndexByte(dst, 'E') + 1
	exponent, _ := strconv.Atoi(string(dst[at:]))
	return AppendInt(dst[:at], int64(exponent))
}
