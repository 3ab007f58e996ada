package exact

import "math"

// A CompactSum is an exact sum of floats or integers in 32 bytes. It allocates only for a term
// that is not finite, or if the terms span more than 126 bits. Its zero value is 0, and its
// fields are exported so that it can be encoded.
type CompactSum struct {
	// The sum is Small / 2^Scale, plus Overflow unless that is nil.
	Small    Int128
	Scale    int
	Overflow *FloatSum
}

// maxAlignment is the most bits by which a term is shifted to the scale of the sum.
const maxAlignment = 56

// AddFloat adds f.
func (s *CompactSum) AddFloat(f float64) {
	if !IsFinite(f) {
		s.getOverflow().AddFloat(f)
		return
	}
	mantissa, scale := SplitFloat(f)
	// Scales are rounded up, so that floats of similar size share one and are simply added.
	shift := uint(s.Scale - scale)
	if shift > maxAlignment {
		shift = uint(min((scale+31)&^31, floatSumScale) - scale)
	}
	s.Add(Int128{Lo: uint64(mantissa) << shift, Hi: mantissa >> (64 - shift)}, scale+int(shift))
}

// Add adds n / 2^scale, where scale is 0 or that of a float.
func (s *CompactSum) Add(n Int128, scale int) {
	switch {
	case scale == s.Scale && uint64(s.Small.Hi+1<<61)|uint64(n.Hi+1<<61) < 1<<62:
		s.Small = s.Small.Add(n)
	case n == Int128{}:
	case s.Small == Int128{}:
		s.Small, s.Scale = n, scale
	default:
		if sum, commonScale, ok := Binary.add(s.Small, s.Scale, n, scale); ok {
			s.Small, s.Scale = sum, commonScale
			return
		}
		s.getOverflow().addInt128(s.Small, s.Scale)
		s.Small, s.Scale = n, scale
	}
}

func (s *CompactSum) getOverflow() *FloatSum {
	if s.Overflow == nil {
		s.Overflow = new(FloatSum)
	}
	return s.Overflow
}

// Merge adds other, and does not retain it.
func (s *CompactSum) Merge(other *CompactSum) {
	if s.Add(other.Small, other.Scale); other.Overflow != nil {
		s.getOverflow().Merge(other.Overflow)
	}
}

// Clone returns a copy that shares no memory with s.
func (s CompactSum) Clone() CompactSum {
	if s.Overflow != nil {
		s.Overflow = new(*s.Overflow)
	}
	return s
}

// Divide returns the float nearest to s / count, where count is positive.
func (s *CompactSum) Divide(count int64) float64 {
	if s.Overflow == nil {
		if quotient, ok := s.Small.divide(uint64(count), -s.Scale); ok {
			return quotient
		}
	}
	var sum Sum
	if sum.Add(s.Small, s.Scale); s.Overflow != nil {
		s.Overflow.AddTo(&sum)
	}
	return sum.Divide(count)
}

// RoundToFloat32 returns the float32 nearest to s.
func (s *CompactSum) RoundToFloat32() float32 {
	rounded := s.Divide(1)
	// Rounding to an odd float64 first makes the second rounding correct.
	if IsFinite(rounded) && math.Float64bits(rounded)&1 == 0 {
		residual := s.Clone()
		residual.AddFloat(-rounded)
		if difference := residual.Divide(1); difference != 0 {
			rounded = math.Nextafter(rounded, math.Copysign(math.Inf(1), difference))
		}
	}
	return float32(rounded)
}

// Interpolate returns the value that is fraction of the way from low to high.
func Interpolate(low, high, fraction float64) float64 {
	if low == high {
		return low
	}
	return float64(low*(1-fraction)) + float64(high*fraction) // the conversions prevent fusing
}
