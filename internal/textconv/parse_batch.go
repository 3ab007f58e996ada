package textconv

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/view"
)

// A BatchParser is the fast path of a Parser for a column of texts. It stores the value of texts[i]
// at first+i*stride, and appends to remaining the index of each text that it leaves to the Parser.
type BatchParser func(b *BatchBuffers, texts []string, first view.Pointer, stride uintptr, remaining []int) []int

// BatchBuffers is the scratch memory of the BatchParsers of one goroutine.
type BatchBuffers struct {
	values []int64
	scales []int8
	times  *TimeScanner
}

func (b *BatchBuffers) resize(count int) (values []int64, scales []int8) {
	b.values, b.scales = slices.Grow(b.values[:0], count), slices.Grow(b.scales[:0], count)
	return b.values[:count], b.scales[:count]
}

// NewBatchParser returns the fast path of NewScalarParser(t, s), or nil if it has none.
func NewBatchParser(t reflect.Type, s ParseOptions) BatchParser {
	if IsTime(t) {
		return newTimeBatchParser(s.TimeLayout)
	} else if ReadsText(t) || HasText(t) {
		return nil
	}
	point := decimalPoint(cmp.Or(s.Decimal, '.'))
	switch codec.SizedKind(t) {
	case reflect.Int8:
		return intBatchParser[int8]{point}.parseBatch
	case reflect.Int16:
		return intBatchParser[int16]{point}.parseBatch
	case reflect.Int32:
		return intBatchParser[int32]{point}.parseBatch
	case reflect.Int64:
		return intBatchParser[int64]{point}.parseBatch
	case reflect.Uint8:
		return intBatchParser[uint8]{point}.parseBatch
	case reflect.Uint16:
		return intBatchParser[uint16]{point}.parseBatch
	case reflect.Uint32:
		return intBatchParser[uint32]{point}.parseBatch
	case reflect.Uint64:
		return intBatchParser[uint64]{point}.parseBatch
	case reflect.Float32:
		return floatBatchParser[float32]{point, 1 << 24, 10}.parseBatch
	case reflect.Float64:
		return floatBatchParser[float64]{point, 1 << 53, maxPlainDigits}.parseBatch
	}
	return nil
}

type decimalPoint byte

func (point decimalPoint) scanNumbers(b *BatchBuffers, texts []string) (coefficients []int64, scales []int8) {
	coefficients, scales = b.resize(len(texts))
	ScanNumbers(texts, byte(point), coefficients, scales)
	return coefficients, scales
}

type intBatchParser[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64] struct {
	decimalPoint
}

func (p intBatchParser[T]) parseBatch(b *BatchBuffers, texts []string, first view.Pointer, stride uintptr, remaining []int) []int {
	coefficients, scales := p.scanNumbers(b, texts)
	scales, isSigned := scales[:len(coefficients)], ^T(0) < 0
	for i, n := range coefficients {
		if scales[i] == 0 && int64(T(n)) == n && (isSigned || n >= 0) {
			*view.At[T](first.Add(uintptr(i) * stride)) = T(n)
		} else {
			remaining = append(remaining, i)
		}
	}
	return remaining
}

// floatBatchParser reads numbers whose coefficient and power of ten are both exact in a T,
// so that one division rounds correctly.
type floatBatchParser[T float32 | float64] struct {
	decimalPoint
	maxCoefficient int64
	maxScale       uint8
}

var powersOfTen = func() (powers [maxPlainDigits + 1]float64) {
	for i := range powers {
		powers[i] = math.Pow10(i)
	}
	return powers
}()

func (p floatBatchParser[T]) parseBatch(b *BatchBuffers, texts []string, first view.Pointer, stride uintptr, remaining []int) []int {
	coefficients, scales := p.scanNumbers(b, texts)
	scales, texts = scales[:len(coefficients)], texts[:len(coefficients)]
	for i, n := range coefficients {
		if scale := uint8(scales[i]); scale <= p.maxScale && uint64(n+p.maxCoefficient) <= uint64(2*p.maxCoefficient) {
			// The coefficient of -0 has lost its sign. A branch on n == 0 would be mispredicted.
			if toBit(n == 0)&toBit(texts[i][0] == '-') == 0 {
				*view.At[T](first.Add(uintptr(i) * stride)) = T(n) / T(powersOfTen[scale])
				continue
			}
		}
		remaining = append(remaining, i)
	}
	return remaining
}

// newTimeBatchParser returns nil unless layout is empty or one of the forms that TimeScanner reads.
func newTimeBatchParser(layout string) BatchParser {
	const dateLength = len(time.DateOnly)
	if !slices.Contains([]string{"", time.DateOnly, time.DateTime, time.RFC3339}, layout) {
		return nil
	}
	// Among TimeScanner's forms, the length and the byte after the date identify a layout.
	example := time.Time{}.Format(layout)
	return func(b *BatchBuffers, texts []string, first view.Pointer, stride uintptr, remaining []int) []int {
		if b.times == nil {
			b.times = new(TimeScanner)
		}
		seconds, _ := b.resize(len(texts))
		for i := 0; i < len(texts); i++ {
			for end := i + b.times.ScanPrefix(texts[i:], seconds[i:], false); i < end; i++ {
				if text := texts[i]; example == "" || len(text) == len(example) && (len(text) == dateLength || text[dateLength] == example[dateLength]) {
					*view.At[time.Time](first.Add(uintptr(i) * stride)) = time.Unix(seconds[i], 0).UTC()
				} else {
					remaining = append(remaining, i)
				}
			}
			if i < len(texts) {
				remaining = append(remaining, i)
			}
		}
		return remaining
	}
}
