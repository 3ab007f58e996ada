package exact

import (
	"math"
	"math/big"
	"math/bits"
)

// SplitFloat returns the integers for which a finite f is mantissa / 2^scale.
func SplitFloat(f float64) (mantissa int64, scale int) {
	raw := math.Float64bits(f)
	exponent, sign := int(raw>>52&0x7ff), int64(raw)>>63
	mantissa = int64(raw&(1<<52-1)) | int64(min(exponent, 1))<<52
	return mantissa ^ sign - sign, 1075 - max(exponent, 1)
}

// IsFinite reports whether f is neither infinite nor NaN.
func IsFinite(f float64) bool { return f-f == 0 }

// floatSumScale is the scale of the least float64.
const floatSumScale = 1074

// A FloatSum is the exact sum of up to 2^63 floats or integers. It has a fixed size and no
// pointers, and its zero value is 0. Its fields are exported so that it can be encoded.
type FloatSum struct {
	// Words, lowest first, are the finite terms' sum times 2^1074, in two's complement.
	Words [34]int64
	// NonFinite is the sum of the infinities and NaNs.
	NonFinite float64
}

// AddFloat adds f.
func (s *FloatSum) AddFloat(f float64) {
	if !IsFinite(f) {
		s.NonFinite += f
		return
	}
	mantissa, scale := SplitFloat(f)
	s.addScaled(Widen(mantissa), scale)
}

// addInt128 adds n / 2^scale.
func (s *FloatSum) addInt128(n Int128, scale int) {
	s.addScaled(Int128{Lo: n.Lo}, scale)
	s.addScaled(Widen(n.Hi), scale-64)
}

// addScaled adds n / 2^scale, where n fits in an int64 or a uint64.
func (s *FloatSum) addScaled(n Int128, scale int) {
	position := uint(floatSumScale - scale)
	words, shift, sign := s.Words[position/64:], position%64, uint64(n.Hi>>63)
	lo, carry := bits.Add64(uint64(words[0]), n.Lo<<shift, 0)
	hi, carry := bits.Add64(uint64(words[1]), uint64(n.Hi)<<shift|n.Lo>>(64-shift), carry)
	words[0], words[1] = int64(lo), int64(hi)
	for i := 2; i < len(words) && sign+carry != 0; i++ {
		hi, carry = bits.Add64(uint64(words[i]), sign, carry)
		words[i] = int64(hi)
	}
}

// Merge adds other.
func (s *FloatSum) Merge(other *FloatSum) {
	s.NonFinite += other.NonFinite
	var carry uint64
	for i := range &other.Words {
		if term := uint64(other.Words[i]); term|carry != 0 {
			term, carry = bits.Add64(uint64(s.Words[i]), term, carry)
			s.Words[i] = int64(term)
		}
	}
}

// AddTo adds s to sum, whose radix must be Binary.
func (s *FloatSum) AddTo(sum *Sum) {
	sum.NonFinite += s.NonFinite
	low, high, sign := 0, len(s.Words)-1, s.Words[len(s.Words)-1]>>63
	for low < high && s.Words[low] == 0 {
		low++
	}
	for high > low && s.Words[high] == sign && s.Words[high-1]>>63 == sign {
		high--
	}
	scale := floatSumScale - 64*low
	switch high - low {
	case 0:
		sum.Add(Widen(s.Words[low]), scale)
	case 1:
		sum.Add(Int128{uint64(s.Words[low]), s.Words[high]}, scale)
	default:
		n, word := big.NewInt(s.Words[high]), new(big.Int)
		for i := high - 1; i >= low; i-- {
			n.Lsh(n, 64).Add(n, word.SetUint64(uint64(s.Words[i])))
		}
		sum.AddBig(n, scale)
	}
}
