package parquet

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	pq "github.com/parquet-go/parquet-go"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/riffle-mr/riffle/internal/parquetfile"
)

// decoder fills dst with a page's values from index from on. Each function
// below that returns one returns nil for a column of another type.
type decoder[S any] func(dst []S, data *parquetfile.Values, from int)

// then returns a decoder that applies f to each value.
func then[A, B any](decode decoder[A], f func(A) B) decoder[B] {
	if decode == nil {
		return nil
	}
	var scratch [maxBatch]A
	return func(dst []B, data *parquetfile.Values, from int) {
		for len(dst) > 0 {
			part := scratch[:min(len(dst), maxBatch)]
			decode(part, data, from)
			for i, v := range part {
				dst[i] = f(v)
			}
			dst, from = dst[len(part):], from+len(part)
		}
	}
}

type number interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

func widen[A, B number](values func(*parquetfile.Values) []A) decoder[B] {
	return func(dst []B, data *parquetfile.Values, from int) {
		for i, v := range values(data)[from:][:len(dst)] {
			dst[i] = B(v)
		}
	}
}

func is[T any](l pqformat.LogicalTypeValue) bool {
	_, ok := l.(T)
	return ok
}

// isUint64 reports whether integers' result must be read as unsigned.
func isUint64(t pq.Type) bool {
	l, ok := parquetfile.GetLogicalType(t).(*pqformat.IntType)
	return ok && !l.IsSigned && t.Kind() == pq.Int64
}

// stored decodes integers as they are stored, whatever they stand for.
func stored(t pq.Type) decoder[int64] {
	switch l, _ := parquetfile.GetLogicalType(t).(*pqformat.IntType); {
	case t.Kind() == pq.Int64:
		return widen[int64, int64](parquetfile.GetNumbers[int64])
	case t.Kind() != pq.Int32:
		return nil
	case l != nil && !l.IsSigned:
		return widen[uint32, int64](parquetfile.GetNumbers[uint32])
	}
	return widen[int32, int64](parquetfile.GetNumbers[int32])
}

// integers also decodes a time of day, as nanoseconds since midnight.
func integers(t pq.Type) decoder[int64] {
	switch l := parquetfile.GetLogicalType(t).(type) {
	case nil, *pqformat.IntType:
		return stored(t)
	case *pqformat.TimeType:
		unit := int64(l.Unit.Value.Duration())
		return then(stored(t), func(v int64) int64 { return v * unit })
	}
	return nil
}

func floats(t pq.Type) decoder[float64] {
	switch t.Kind() {
	case pq.Float:
		return widen[float32, float64](parquetfile.GetNumbers[float32])
	case pq.Double:
		return widen[float64, float64](parquetfile.GetNumbers[float64])
	}
	return nil
}

// numbers decodes any number, to the nearest float64.
func numbers(t pq.Type) decoder[float64] {
	if d := floats(t); d != nil {
		return d
	}
	if isUint64(t) {
		return then(stored(t), func(v int64) float64 { return float64(uint64(v)) })
	}
	if d := integers(t); d != nil {
		return then(d, func(v int64) float64 { return float64(v) })
	}
	// Dividing one exact float by another rounds correctly.
	if l, ok := parquetfile.GetLogicalType(t).(*pqformat.DecimalType); ok && stored(t) != nil && l.Precision <= 15 && l.Scale >= 0 && l.Scale <= 15 {
		scale := math.Pow10(int(l.Scale))
		return then(stored(t), func(v int64) float64 { return float64(v) / scale })
	}
	return then(decimals(t), func(s string) float64 {
		v, _ := strconv.ParseFloat(s, 64)
		return v
	})
}

func bools(t pq.Type) decoder[bool] {
	if t.Kind() != pq.Boolean {
		return nil
	}
	return func(dst []bool, data *parquetfile.Values, from int) {
		for i := range dst {
			dst[i] = data.Data[from+i] == 1
		}
	}
}

const secondsPerDay = 24 * 60 * 60

func times(t pq.Type) decoder[time.Time] {
	switch l := parquetfile.GetLogicalType(t).(type) {
	case *pqformat.DateType:
		return then(stored(t), func(days int64) time.Time { return time.Unix(days*secondsPerDay, 0).UTC() })
	case *pqformat.TimestampType:
		unit := int64(l.Unit.Value.Duration())
		perSecond := int64(time.Second) / unit
		return then(stored(t), func(v int64) time.Time { return time.Unix(v/perSecond, v%perSecond*unit).UTC() })
	}
	if t.Kind() != pq.Int96 {
		return nil
	}
	return func(dst []time.Time, data *parquetfile.Values, from int) {
		for i := range dst {
			dst[i] = data.GetInt96Time(from + i)
		}
	}
}

// raw decodes byte arrays, whatever they stand for. The strings of one call
// share one copy of their bytes.
func raw(t pq.Type) decoder[string] {
	switch t.Kind() {
	case pq.ByteArray:
		return func(dst []string, data *parquetfile.Values, from int) {
			values, size := data.Strings[from:][:len(dst)], 0
			for _, value := range values {
				size += len(value)
			}
			var all strings.Builder
			all.Grow(size)
			for i, value := range values {
				all.WriteString(value)
				dst[i] = all.String()[all.Len()-len(value):]
			}
		}
	case pq.FixedLenByteArray:
		return func(dst []string, data *parquetfile.Values, from int) {
			b, size := data.Data, data.Width
			all := string(b[from*size:][:len(dst)*size])
			for i := range dst {
				dst[i] = all[i*size:][:size]
			}
		}
	}
	return nil
}

// blobs decodes the byte arrays that mean something as bytes.
func blobs(t pq.Type) decoder[string] {
	switch parquetfile.GetLogicalType(t).(type) {
	case *pqformat.DecimalType, *pqformat.Float16Type:
		return nil
	}
	return raw(t)
}

// texts also spells out what no Go number holds exactly.
func texts(t pq.Type) decoder[string] {
	switch parquetfile.GetLogicalType(t).(type) {
	case *pqformat.DecimalType:
		return decimals(t)
	case *pqformat.UUIDType:
		return then(raw(t), func(s string) string { return fmt.Sprintf("%x-%x-%x-%x-%x", s[:4], s[4:6], s[6:8], s[8:10], s[10:]) })
	}
	if isUint64(t) {
		return then(stored(t), func(v int64) string { return strconv.FormatUint(uint64(v), 10) })
	}
	return blobs(t)
}

const maxScale = 1000

func decimals(t pq.Type) decoder[string] {
	l, ok := parquetfile.GetLogicalType(t).(*pqformat.DecimalType)
	if !ok || l.Scale < 0 || l.Scale > maxScale {
		return nil
	}
	scale := int(l.Scale)
	if d := stored(t); d != nil {
		return then(d, func(v int64) string { return placePoint(strconv.FormatInt(v, 10), scale) })
	}
	return then(raw(t), func(s string) string { // big-endian two's complement
		v := new(big.Int).SetBytes([]byte(s))
		if s != "" && s[0] >= 0x80 {
			v.Sub(v, new(big.Int).Lsh(big.NewInt(1), uint(8*len(s))))
		}
		return placePoint(v.String(), scale)
	})
}

func placePoint(integer string, scale int) string {
	if scale == 0 {
		return integer
	}
	digits := strings.TrimPrefix(integer, "-")
	sign := integer[:len(integer)-len(digits)]
	digits = strings.Repeat("0", max(scale+1-len(digits), 0)) + digits
	return sign + digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
}
