package vector

import (
	"bytes"
	"fmt"
	"math/big"
	"math/bits"

	"github.com/riffle-mr/riffle/internal/textconv"
)

// MaxDigits is how many digits a computed or parsed Decimal can have, before and after
// its point together.
const MaxDigits = 50

// ErrDigits is the error for a number that no Decimal holds.
var ErrDigits = fmt.Errorf("a decimal is limited to %d digits; use the type float", MaxDigits)

// PowersOfTen holds those that fit in an int64.
var PowersOfTen = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

var bigZero = new(big.Int)

// MultiplyInts returns a*b, and whether that fits.
func MultiplyInts(a, b int64) (product int64, ok bool) {
	hi, lo := bits.Mul64(uint64(a), uint64(b))
	return int64(lo), int64(hi)-a>>63&b-b>>63&a == int64(lo)>>63
}

// ShiftInt returns n*10^digits, and whether that fits.
func ShiftInt(n int64, digits int) (shifted int64, ok bool) {
	if digits >= len(PowersOfTen) {
		return 0, n == 0
	}
	return MultiplyInts(n, PowersOfTen[digits])
}

// ShiftBig returns n*10^digits, and leaves n unchanged.
func ShiftBig(n *big.Int, digits int) *big.Int {
	if digits == 0 {
		return n
	}
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(digits)), nil)
	return power.Mul(power, n)
}

// GetBig returns the coefficient of an Int or Decimal, which the caller must not change.
func (v *Vector) GetBig(row int) *big.Int {
	if len(v.Bigs) > 0 {
		return v.Bigs[row]
	}
	return big.NewInt(v.Ints[row])
}

// AppendDecimal adds coefficient/10^scale. It raises the vector's Scale if it must.
func (v *Vector) AppendDecimal(coefficient int64, scale int) {
	if scale > v.Scale {
		v.RaiseScale(scale)
	}
	if shifted, ok := ShiftInt(coefficient, v.Scale-scale); ok && len(v.Bigs) == 0 {
		v.AppendInt(shifted)
	} else {
		v.AppendBigDecimal(big.NewInt(coefficient), scale)
	}
}

// AppendBigDecimal is AppendDecimal for any coefficient, which must never change again.
func (v *Vector) AppendBigDecimal(coefficient *big.Int, scale int) {
	if scale > v.Scale {
		v.RaiseScale(scale)
	}
	if coefficient = ShiftBig(coefficient, v.Scale-scale); len(v.Bigs) > 0 || !coefficient.IsInt64() {
		v.widen()
		v.Bigs = append(v.Bigs, coefficient)
	}
	v.AppendInt(coefficient.Int64())
}

// RaiseScale sets Scale to a larger one, and keeps the values.
func (v *Vector) RaiseScale(scale int) {
	digits := scale - v.Scale
	for i := 0; i < len(v.Ints) && len(v.Bigs) == 0; i++ {
		if _, ok := ShiftInt(v.Ints[i], digits); !ok {
			v.widen()
		}
	}
	for i := range v.Ints {
		v.Ints[i], _ = ShiftInt(v.Ints[i], digits)
	}
	for i := range v.Bigs {
		v.Bigs[i] = ShiftBig(v.Bigs[i], digits)
	}
	v.Scale = scale
}

func (v *Vector) widen() {
	for _, n := range v.Ints[len(v.Bigs):] {
		v.Bigs = append(v.Bigs, big.NewInt(n))
	}
}

// appendDigits adds the digits of a Decimal's coefficient, without its sign.
func (v *Vector) appendDigits(dst []byte, row int) (digits []byte, isNegative bool) {
	if len(v.Bigs) > 0 {
		dst = v.Bigs[row].Append(dst, 10)
	} else {
		dst = textconv.AppendInt(dst, v.Ints[row])
	}
	return bytes.CutPrefix(dst, []byte("-"))
}

// appendDecimalText adds a Decimal with no trailing zeros.
func (v *Vector) appendDecimalText(dst []byte, row int) []byte {
	var buf [32]byte
	digits, isNegative := v.appendDigits(buf[:0], row)
	if isNegative {
		dst = append(dst, '-')
	}
	point := len(digits) - v.Scale
	if point > 0 {
		dst, digits = append(dst, digits[:point]...), digits[point:]
	} else {
		dst = append(dst, '0')
	}
	if digits = trimZeros(digits); len(digits) == 0 {
		return dst
	}
	for dst = append(dst, '.'); point < 0; point++ {
		dst = append(dst, '0')
	}
	return append(dst, digits...)
}

func trimZeros(digits []byte) []byte {
	for len(digits) > 0 && digits[len(digits)-1] == '0' {
		digits = digits[:len(digits)-1]
	}
	return digits
}
