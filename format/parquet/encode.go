package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"

	pq "github.com/parquet-go/parquet-go"

	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/parquetfile"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/view"
)

// buildLeaf handles a scalar.
func (b *builder) buildLeaf(c textconv.Column) (pq.Node, fieldEncoder, error) {
	n, encode, err := plainEncoding(c)
	if err != nil {
		return nil, nil, err
	}
	return n, b.addLeaf(c.Path, n, encode), nil
}

// addLeaf adds to encode the length prefix of a byte array, and path in errors.
func (b *builder) addLeaf(path string, n pq.Node, encode textconv.Formatter) fieldEncoder {
	b.leaves++
	hasLength := n.Type().Kind() == pq.ByteArray
	return func(dst []byte, p view.Pointer) ([]byte, error) {
		start := len(dst)
		if hasLength {
			dst = binary.LittleEndian.AppendUint32(dst, 0)
		}
		dst, err := encode(dst, p)
		if err != nil {
			return dst, fmt.Errorf("writing %s: %w", path, err)
		}
		if hasLength {
			binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-parquetfile.LengthBytes))
		}
		return dst, nil
	}
}

// cellEncoding is plainEncoding for the field of a Value.
func cellEncoding(c Column) (pq.Node, textconv.Formatter, error) {
	switch {
	case c.Kind == Decimal && (c.Scale < 0 || c.Scale > decimalDigits):
		return nil, nil, fmt.Errorf("column %s has %d digits after the point, and the limit is %d", c.Name, c.Scale, decimalDigits)
	case c.Kind == Decimal:
		return pq.Decimal(c.Scale, decimalDigits, pq.FixedLenByteArrayType(16)), encodeDecimal(c.Scale), nil
	case c.Kind == Bytes:
		return pq.Leaf(pq.ByteArrayType), encodeString, nil
	case c.Kind == Date:
		return pq.Date(), encodeDate, nil
	case c.Kind == Time && c.Nanos:
		return pq.TimestampAdjusted(pq.Nanosecond, !c.Zoneless), encodeNanos, nil
	case c.Kind == Time:
		return pq.TimestampAdjusted(pq.Microsecond, !c.Zoneless), encodeMicros, nil
	}
	return plainEncoding(textconv.Column{Path: "column " + c.Name, Type: c.Kind.field().Type})
}

// plainEncoding returns a scalar's Parquet type, and the function that adds
// its bytes.
func plainEncoding(c textconv.Column) (pq.Node, textconv.Formatter, error) {
	t := c.Type
	o, err := parseOptions(c)
	switch {
	case err != nil:
		return nil, nil, err
	case codec.IsTime(t) && o.date:
		return pq.Date(), encodeDate, nil
	case codec.IsTime(t) && o.nanos:
		return pq.Timestamp(pq.Nanosecond), encodeNanos, nil
	case codec.IsTime(t):
		return pq.Timestamp(pq.Microsecond), encodeMicros, nil
	case o.date || o.nanos:
		return nil, nil, fmt.Errorf("%s has a tag option for times, but is a %s", c.Path, t)
	case t.Kind() == reflect.String || textconv.HasText(t):
		format, err := textconv.NewFormatter(c)
		return pq.String(), func(dst []byte, p view.Pointer) ([]byte, error) {
			out, err := format(dst, p)
			if err == nil && !isShortASCII(out[len(dst):]) && !utf8.Valid(out[len(dst):]) {
				err = fmt.Errorf("%.60q is not UTF-8, as a Parquet string must be: use []byte", out[len(dst):])
			}
			return out, err
		}, err
	}
	switch codec.SizedKind(t) {
	case reflect.Slice:
		return pq.Leaf(pq.ByteArrayType), encodeString, nil
	case reflect.Array:
		return pq.Leaf(pq.FixedLenByteArrayType(t.Len())), encodeBytes(t.Len()), nil
	case reflect.Bool:
		return pq.Leaf(pq.BooleanType), encodeBytes(1), nil
	case reflect.Float32:
		return pq.Leaf(pq.FloatType), encode32[uint32], nil
	case reflect.Float64:
		return pq.Leaf(pq.DoubleType), encode64, nil
	case reflect.Int8:
		return pq.Int(8), encode32[int8], nil
	case reflect.Int16:
		return pq.Int(16), encode32[int16], nil
	case reflect.Int32:
		return pq.Int(32), encode32[uint32], nil
	case reflect.Int64:
		return pq.Int(64), encode64, nil
	case reflect.Uint8:
		return pq.Uint(8), encode32[uint8], nil
	case reflect.Uint16:
		return pq.Uint(16), encode32[uint16], nil
	case reflect.Uint32:
		return pq.Uint(32), encode32[uint32], nil
	}
	return pq.Uint(64), encode64, nil
}

// isShortASCII inlines, and so costs less than a call to utf8.Valid on a short cell.
func isShortASCII(text []byte) bool {
	if len(text) > 16 {
		return false
	}
	var union byte
	for _, c := range text {
		union |= c
	}
	return union < utf8.RuneSelf
}

// encodeString also serves []byte, whose header begins as a string's does.
func encodeString(dst []byte, p view.Pointer) ([]byte, error) {
	return append(dst, *view.At[string](p)...), nil
}

const decimalDigits = 38

// encodeDecimal turns text into 16 bytes of big-endian two's complement.
func encodeDecimal(scale int) textconv.Formatter {
	return func(dst []byte, p view.Pointer) ([]byte, error) {
		text := *view.At[string](p)
		unsigned, negative := strings.CutPrefix(text, "-")
		whole, fraction, _ := strings.Cut(unsigned, ".")
		ok := unsigned != "" && unsigned != "."
		whole, fraction = strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0")
		ok = ok && len(whole) <= decimalDigits-scale && len(fraction) <= scale
		var high, low uint64
		for i := 0; i < len(whole)+scale && ok; i++ {
			var digit byte
			if i < len(whole) {
				digit = whole[i] - '0'
			} else if i-len(whole) < len(fraction) {
				digit = fraction[i-len(whole)] - '0'
			}
			over, tens := bits.Mul64(low, 10)
			sum, carry := bits.Add64(tens, uint64(digit), 0)
			high, low, ok = high*10+over+carry, sum, digit <= 9
		}
		if !ok {
			return dst, fmt.Errorf("%.60q is not a decimal of at most %d digits before the point and %d after", text, decimalDigits-scale, scale)
		}
		if negative {
			_, borrow := bits.Sub64(0, low, 0)
			high, low = -high-borrow, -low
		}
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, high), low), nil
	}
}

func encodeBytes(n int) textconv.Formatter {
	return func(dst []byte, p view.Pointer) ([]byte, error) {
		return append(dst, view.Slice[byte](p, n)...), nil
	}
}

func encode32[T int8 | int16 | uint8 | uint16 | uint32](dst []byte, p view.Pointer) ([]byte, error) {
	return binary.LittleEndian.AppendUint32(dst, uint32(*view.At[T](p))), nil
}

func encode64(dst []byte, p view.Pointer) ([]byte, error) {
	return binary.LittleEndian.AppendUint64(dst, *view.At[uint64](p)), nil
}

func encodeMicros(dst []byte, p view.Pointer) ([]byte, error) {
	t := *view.At[time.Time](p)
	if !time.UnixMicro(t.UnixMicro()).Equal(t) {
		return dst, fmt.Errorf("%v does not fit in microseconds: call Truncate(time.Microsecond), or tag the field `parquet:\",nanos\"`", t)
	}
	return binary.LittleEndian.AppendUint64(dst, uint64(t.UnixMicro())), nil
}

func encodeNanos(dst []byte, p view.Pointer) ([]byte, error) {
	t := *view.At[time.Time](p)
	if !time.Unix(0, t.UnixNano()).Equal(t) {
		return dst, fmt.Errorf("%v is outside the years 1678 to 2262, which nanoseconds can count: remove the tag option nanos", t)
	}
	return binary.LittleEndian.AppendUint64(dst, uint64(t.UnixNano())), nil
}

// encodeDate writes the date that the time has in its own zone.
func encodeDate(dst []byte, p view.Pointer) ([]byte, error) {
	t := *view.At[time.Time](p)
	year, month, day := t.Date()
	days := time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
	if days < math.MinInt32 || days > math.MaxInt32 {
		return dst, errors.New("the date is out of range")
	}
	return binary.LittleEndian.AppendUint32(dst, uint32(days)), nil
}
