// Package exact holds the arithmetic of exact sums, which do not depend on the order of their
// terms, and rounds their quotients and roots correctly.
package exact

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"slices"
)

// An Int128 is a two's complement integer.
type Int128 struct {
	Lo uint64
	Hi int64
}

// Widen returns n as an Int128.
func Widen(n int64) Int128 { return Int128{uint64(n), n >> 63} }

// Multiply returns a*b, where b is not negative.
func Multiply(a, b int64) Int128 {
	hi, lo := bits.Mul64(uint64(a), uint64(b))
	return Int128{lo, int64(hi) - a>>63&b}
}

// Add returns x+y, which wraps on overflow.
func (x Int128) Add(y Int128) Int128 {
	lo, carry := bits.Add64(x.Lo, y.Lo, 0)
	hi, _ := bits.Add64(uint64(x.Hi), uint64(y.Hi), carry)
	return Int128{lo, int64(hi)}
}

// IsInt64 reports whether int64(x.Lo) equals x.
func (x Int128) IsInt64() bool { return x.Hi == int64(x.Lo)>>63 }

// BitLen returns the number of bits that x needs, apart from its sign.
func (x Int128) BitLen() int {
	sign := uint64(x.Hi >> 63)
	if hi := uint64(x.Hi) ^ sign; hi != 0 {
		return 64 + bits.Len64(hi)
	}
	return bits.Len64(x.Lo ^ sign)
}

func (x Int128) getMagnitude() (hi, lo uint64) {
	sign := uint64(x.Hi >> 63)
	lo, borrow := bits.Sub64(x.Lo^sign, sign, 0)
	hi, _ = bits.Sub64(uint64(x.Hi)^sign, sign, borrow)
	return hi, lo
}

// ToBig sets z to x, and returns z.
func (x Int128) ToBig(z *big.Int) *big.Int {
	hi, lo := x.getMagnitude()
	if setWords(z, []uint64{lo, hi}); x.Hi < 0 {
		z.Neg(z)
	}
	return z
}

// setWords sets z to an unsigned integer, given with its lowest word first.
func setWords(z *big.Int, words []uint64) *big.Int {
	digits := z.Bits()[:0]
	for _, word := range words {
		for shift := 0; shift < 64; shift += bits.UintSize {
			digits = append(digits, big.Word(word>>shift))
		}
	}
	return z.SetBits(digits)
}

// Append adds x as a byte count and that many bytes.
func (x Int128) Append(dst []byte) []byte {
	start, size := len(dst), x.BitLen()/8+1
	dst = slices.Grow(dst, 17)[:start+17]
	dst[start] = byte(size)
	binary.LittleEndian.PutUint64(dst[start+1:], x.Lo)
	binary.LittleEndian.PutUint64(dst[start+9:], uint64(x.Hi))
	return dst[:start+1+size]
}

// ReadInt128 cuts what Int128.Append added from the start of src.
func ReadInt128(src []byte) (x Int128, rest []byte) {
	size := int(src[0])
	x = Widen(int64(int8(src[size])))
	for i := size - 1; i > 0; i-- {
		x = Int128{x.Lo<<8 | uint64(src[i]), x.Hi<<8 | int64(x.Lo>>56)}
	}
	return x, src[size+1:]
}

// divide returns the float nearest to x * 2^exponent / divisor, unless that may be subnormal
// or infinite.
func (x Int128) divide(divisor uint64, exponent int) (quotient float64, ok bool) {
	hi, lo := x.getMagnitude()
	if hi|lo == 0 {
		return 0, true
	}
	hi, lo, shift := normalize(hi, lo)
	var remainder uint64
	if divisor > 1 { // the quotient has at least 64 bits
		hi, remainder = bits.Div64(0, hi, divisor)
		lo, remainder = bits.Div64(remainder, lo, divisor)
		exponent -= shift
		hi, lo, shift = normalize(hi, lo)
	}
	// The lowest of 63 bits stands for all that follow, so the conversion rounds correctly.
	quotient = float64(int64(hi>>1 | min(hi&1|lo|remainder, 1)))
	if exponent += 65 - shift; exponent < -1022 || exponent > 1023-64 {
		return 0, false
	}
	return math.Copysign(quotient*math.Float64frombits(uint64(exponent+1023)<<52), float64(x.Hi)), true
}

// normalize shifts a number that is not zero left until its highest bit is set.
func normalize(hi, lo uint64) (shiftedHi, shiftedLo uint64, shift int) {
	if hi == 0 {
		hi, lo, shift = lo, 0, 64
	}
	zeros := uint(bits.LeadingZeros64(hi))
	return hi<<zeros | lo>>(64-zeros), lo << zeros, shift + int(zeros)
}

// A SquareSum is an unsigned integer of 256 bits, with its lowest word first.
type SquareSum [4]uint64

// AddSquare adds x*x, and wraps on overflow.
func (s *SquareSum) AddSquare(x Int128) {
	hi, lo := x.getMagnitude()
	word1, word0 := bits.Mul64(lo, lo)
	cross2, cross1 := bits.Mul64(lo, 2*hi)
	word3, word2 := bits.Mul64(hi, hi)
	word1, carry := bits.Add64(word1, cross1, 0)
	word2, carry = bits.Add64(word2, cross2, carry)
	word3 += carry
	s[0], carry = bits.Add64(s[0], word0, 0)
	s[1], carry = bits.Add64(s[1], word1, carry)
	s[2], carry = bits.Add64(s[2], word2, carry)
	s[3], _ = bits.Add64(s[3], word3, carry)
}

// AddWord adds n, and wraps on overflow.
func (s *SquareSum) AddWord(n uint64) {
	s[0] += n
	for i, hasCarry := 1, s[0] < n; hasCarry && i < len(s); i++ {
		s[i]++
		hasCarry = s[i] == 0
	}
}

// ToBig sets z to s, and returns z.
func (s *SquareSum) ToBig(z *big.Int) *big.Int { return setWords(z, s[:]) }
