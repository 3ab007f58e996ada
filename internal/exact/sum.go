package exact

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
)

// A Radix is the base of a scale: a coefficient n at scale s stands for n / radix^s.
type Radix uint8

// The radixes. A Decimal scale is never negative.
const (
	Binary Radix = iota
	Decimal
)

var powersOfTen = func() (powers [19]int64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = 10 * powers[i-1]
	}
	return powers
}()

// maxSmallBits leaves space to add two Int128s.
const maxSmallBits = 126

// shift returns x * radix^digits, and whether that has at most maxSmallBits.
func (r Radix) shift(x Int128, digits int) (shifted Int128, ok bool) {
	switch {
	case digits == 0 || x == Int128{}:
		return x, x.BitLen() <= maxSmallBits
	case r == Binary && digits < 64:
		return Int128{x.Lo << digits, x.Hi<<digits | int64(x.Lo>>(64-digits))}, x.BitLen()+digits <= maxSmallBits
	case r == Decimal && digits < len(powersOfTen):
		factor := powersOfTen[digits]
		hi, lo := bits.Mul64(x.Lo, uint64(factor))
		return Int128{lo, int64(hi) + x.Hi*factor}, x.BitLen()+bits.Len64(uint64(factor)) <= maxSmallBits
	}
	return x, false
}

// add returns x / radix^xScale + y / radix^yScale, and whether that fits in an Int128.
func (r Radix) add(x Int128, xScale int, y Int128, yScale int) (sum Int128, scale int, ok bool) {
	scale = max(xScale, yScale)
	x, isXSmall := r.shift(x, scale-xScale)
	y, isYSmall := r.shift(y, scale-yScale)
	return x.Add(y), scale, isXSmall && isYSmall
}

// shiftBig sets z to x * radix^digits, and returns z.
func (r Radix) shiftBig(z, x *big.Int, digits int) *big.Int {
	if r == Binary {
		return z.Lsh(x, uint(digits))
	}
	for z.Set(x); digits > 0; digits -= len(powersOfTen) - 1 {
		z.Mul(z, big.NewInt(powersOfTen[min(digits, len(powersOfTen)-1)]))
	}
	return z
}

// A Sum is an exact sum of terms at any scales. It allocates only beyond 128 bits. The zero
// value is a Binary 0.
type Sum struct {
	Radix Radix
	// NonFinite is the sum of the infinities and NaNs.
	NonFinite float64

	// The finite terms add up to small plus large, each at its own scale.
	small                  Int128
	smallScale, largeScale int
	large, scratch         big.Int
}

// Reset sets s to 0, and keeps its radix and memory.
func (s *Sum) Reset() {
	s.NonFinite, s.small, s.smallScale = 0, Int128{}, 0
	if s.large.Sign() != 0 {
		s.large.SetUint64(0)
	}
}

// Add adds n / radix^scale.
func (s *Sum) Add(n Int128, scale int) {
	if s.small == (Int128{}) {
		s.small, s.smallScale = n, scale
		return
	}
	if sum, commonScale, ok := s.Radix.add(s.small, s.smallScale, n, scale); ok {
		s.small, s.smallScale = sum, commonScale
		return
	}
	s.AddBig(s.small.ToBig(&s.scratch), s.smallScale)
	s.small, s.smallScale = n, scale
}

// AddBig adds n / radix^scale, and does not retain n.
func (s *Sum) AddBig(n *big.Int, scale int) {
	if s.large.Sign() == 0 {
		s.largeScale = scale
	} else if scale > s.largeScale {
		s.Radix.shiftBig(&s.large, &s.large, scale-s.largeScale)
		s.largeScale = scale
	}
	s.large.Add(&s.large, s.Radix.shiftBig(&s.scratch, n, s.largeScale-scale))
}

// GetSmall returns the finite terms' sum, unless it is held in more than 128 bits.
func (s *Sum) GetSmall() (coefficient Int128, scale int, ok bool) {
	return s.small, s.smallScale, s.large.Sign() == 0
}

// GetBig returns the finite terms' sum. The coefficient belongs to s.
func (s *Sum) GetBig() (coefficient *big.Int, scale int) {
	if s.small != (Int128{}) {
		s.AddBig(s.small.ToBig(&s.scratch), s.smallScale)
		s.small = Int128{}
	}
	if s.large.Sign() == 0 {
		s.largeScale = 0
	}
	return &s.large, s.largeScale
}

// An encoded sum starts with a varint of twice its scale, plus 1 if it has the long form.

// AppendTerm adds the encoding of a sum that is n / radix^scale.
func AppendTerm(dst []byte, n Int128, scale int) []byte {
	return n.Append(binary.AppendVarint(dst, 2*int64(scale)))
}

// Append adds the encoding of s.
func (s *Sum) Append(dst []byte) []byte {
	coefficient, scale := s.GetBig()
	size := (coefficient.BitLen() + 7) / 8
	dst = binary.AppendUvarint(binary.AppendVarint(dst, 2*int64(scale)+1), math.Float64bits(s.NonFinite))
	dst = append(binary.AppendVarint(dst, int64(size*coefficient.Sign())), make([]byte, size)...)
	coefficient.FillBytes(dst[len(dst)-size:])
	return dst
}

// AddEncoded adds the sum whose encoding starts src, and returns the rest.
func (s *Sum) AddEncoded(src []byte) (rest []byte) {
	header, n := binary.Varint(src)
	if src = src[n:]; header&1 == 0 {
		term, rest := ReadInt128(src)
		s.Add(term, int(header>>1))
		return rest
	}
	nonFinite, n := binary.Uvarint(src)
	s.NonFinite += math.Float64frombits(nonFinite)
	signedSize, m := binary.Varint(src[n:])
	src, size := src[n+m:], max(signedSize, -signedSize)
	if s.scratch.SetBytes(src[:size]); signedSize < 0 {
		s.scratch.Neg(&s.scratch)
	}
	s.AddBig(&s.scratch, int(header>>1))
	return src[size:]
}

// Divide returns the float nearest to s / count, where count is positive.
func (s *Sum) Divide(count int64) float64 {
	switch {
	case math.IsNaN(s.NonFinite):
		return math.NaN() // whose bits, unlike those of a computed NaN, do not depend on order
	case s.NonFinite != 0:
		return s.NonFinite
	}
	if n, scale, isSmall := s.GetSmall(); isSmall {
		divisor, exponent := Widen(count), -scale
		if s.Radix == Decimal {
			divisor, isSmall = Decimal.shift(divisor, scale)
			exponent = 0
		}
		if isSmall && divisor.Hi == 0 {
			if quotient, ok := n.divide(divisor.Lo, exponent); ok {
				return quotient
			}
		}
	}
	coefficient, scale := s.GetBig()
	return roundQuotient(new(big.Int).Set(coefficient), big.NewInt(count), s.Radix, scale, false)
}

// GetDeviation returns the float nearest to the standard deviation of a sample of count values,
// where count is at least 2, from their sum and the sum of their squares.
func GetDeviation(count int64, sum, squareSum *Sum) float64 {
	if sum.NonFinite != 0 {
		return math.NaN()
	}
	coefficient, scale := getComoment(count, sum, sum, squareSum)
	n := big.NewInt(count)
	return roundQuotient(coefficient, n.Mul(n, big.NewInt(count-1)), sum.Radix, scale, true)
}

// getComoment returns count*productSum - xSum*ySum, which is the covariance of a sample of count
// pairs times count * (count-1).
func getComoment(count int64, xSum, ySum, productSum *Sum) (coefficient *big.Int, scale int) {
	x, xScale := xSum.GetBig()
	y, yScale := ySum.GetBig()
	products, productsScale := productSum.GetBig()
	comoment := Sum{Radix: xSum.Radix}
	var term big.Int
	comoment.AddBig(term.Mul(products, big.NewInt(count)), productsScale)
	comoment.AddBig(term.Neg(term.Mul(x, y)), xScale+yScale)
	return comoment.GetBig()
}

// GetCorrelation returns the float nearest to Pearson's correlation coefficient of count pairs,
// from sums of one radix. It is not defined if count is below 2, or if x or y is constant.
func GetCorrelation(count int64, xSum, ySum, xSquareSum, ySquareSum, productSum *Sum) (correlation float64, isDefined bool) {
	if count < 2 || xSum.NonFinite != 0 || ySum.NonFinite != 0 {
		return math.NaN(), count >= 2
	}
	xx, xxScale := getComoment(count, xSum, xSum, xSquareSum)
	yy, yyScale := getComoment(count, ySum, ySum, ySquareSum)
	xy, xyScale := getComoment(count, xSum, ySum, productSum)
	if xx.Sign() == 0 || yy.Sign() == 0 {
		return 0, false
	}
	// The numerator is the square of xy, with the sign of xy.
	numerator, scale := new(big.Int).Abs(xy), 2*xyScale-xxScale-yyScale
	xSum.Radix.shiftBig(numerator, numerator.Mul(numerator, xy), max(-scale, 0))
	return roundQuotient(numerator, xx.Mul(xx, yy), xSum.Radix, max(scale, 0), true), true
}

// roundQuotient returns the float nearest to numerator / denominator / radix^scale or, if
// takesRoot is set, to its square root. It overwrites numerator and denominator.
func roundQuotient(numerator, denominator *big.Int, radix Radix, scale int, takesRoot bool) float64 {
	sign := numerator.Sign()
	if sign == 0 {
		return 0
	}
	if radix == Decimal {
		radix.shiftBig(denominator, denominator, scale)
		scale = 0
	}
	// The integer quotient gets about quotientBits, so that even its root has more than a float.
	const quotientBits = 120
	shift := quotientBits - numerator.BitLen() + denominator.BitLen()
	if shift += (shift + scale) & 1; shift > 0 {
		numerator.Lsh(numerator, uint(shift))
	} else {
		denominator.Lsh(denominator, uint(-shift))
	}
	quotient, remainder := numerator.QuoRem(numerator.Abs(numerator), denominator, new(big.Int))
	exponent, isInexact := -shift-scale, remainder.Sign() != 0
	if takesRoot {
		root := new(big.Int).Sqrt(quotient)
		isInexact = isInexact || remainder.Mul(root, root).Cmp(quotient) != 0
		quotient, exponent = root, exponent/2
	}
	if isInexact {
		quotient.SetBit(quotient, 0, 1)
	}
	var result big.Float
	f, _ := result.SetMantExp(result.SetInt(quotient), exponent).Float64()
	return f * float64(sign)
}
