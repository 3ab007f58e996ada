package accumulator

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"slices"

	"github.com/riffle-mr/riffle/internal/exact"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

// momentsAlgorithm is sum, mean and stddev. Each value becomes an integer term at one scale for
// all groups, which is binary for floats. A value that has no such term is an outlier, and is
// added in arbitrary precision.
var momentsAlgorithm = algorithm{isShared: true, newPartial: newPartialMoments, newFinal: newFinalMoments}

const (
	// maxTermBits keeps a sum within an exact.Int128, and a sum of squares within 256 bits.
	maxTermBits = 126 - maxRowCountBits
	// maxFloatShift is the number of binary exponents, less one, whose floats have terms.
	maxFloatShift = maxTermBits - 53
	// floatHeadroom is how many of those exponents are above the first batch's greatest.
	floatHeadroom = 10
	// maxTermScale is the greatest decimal scale of terms.
	maxTermScale = len(vector.PowersOfTen) - 1
	// outlierBytes estimates the heap memory of an outlierSums.
	outlierBytes = 1024
)

type partialMoments struct {
	emptyCounter
	radix exact.Radix
	// squaresField is 0 if no call needs squares.
	sumField, squaresField uintptr

	scale    int
	hasScale bool
	terms    []exact.Int128

	outliers               map[uint32]*outlierSums
	rowCount, outlierCount int
	squares                exact.Sum
	scratch, product       big.Int
}

// outlierSums holds the outliers of one group.
type outlierSums struct {
	floats       exact.FloatSum
	sum, squares exact.Sum
}

func (s *state) getRadix() exact.Radix {
	if s.args[0].Type.Kind == vector.Float {
		return exact.Binary
	}
	return exact.Decimal
}

func (s *state) needsSquares() bool {
	return slices.ContainsFunc(s.calls, func(call Call) bool { return call.Function.Name == "stddev" || call.Function.Name == "corr" })
}

func newPartialMoments(s *state, rows *stateRows) partialAccumulator {
	m := &partialMoments{emptyCounter: newEmptyCounter(s, rows), radix: s.getRadix(), outliers: map[uint32]*outlierSums{}}
	if m.sumField = rows.addField(view.SizeOf[exact.Int128]()); s.needsSquares() {
		m.squaresField, m.squares.Radix = rows.addField(view.SizeOf[exact.SquareSum]()), m.radix
	}
	return m
}

func hasTerms(v *vector.Vector) bool { return len(v.Bigs) == 0 && v.Scale <= maxTermScale }

// isScaleUnsuitable reports whether outliers have cost more than a flush would.
func (m *partialMoments) isScaleUnsuitable() bool {
	return m.outlierCount > max(m.rowCount/16, 4*m.rows.groupCount, 1<<13)
}

func (m *partialMoments) needsFlush(b *vector.Batch) bool {
	v := b.Get(m.column)
	return m.isScaleUnsuitable() || m.radix == exact.Decimal && m.hasScale && hasTerms(v) && v.Scale > m.scale
}

func (m *partialMoments) update(in *input) {
	m.emptyCounter.update(in)
	v, sums := in.Get(m.column), m.rows.getBase(m.sumField)
	m.terms, m.rowCount = vector.ResizeSlice(m.terms, in.Len), m.rowCount+in.Len
	switch {
	case m.radix == exact.Binary:
		m.convertFloats(v.Floats[:in.Len], in.groups)
	case !hasTerms(v):
		clear(m.terms)
		for row, group := range in.groups {
			m.addDecimalOutlier(group, v.GetBig(row), v.Scale)
		}
		return
	default:
		m.scale, m.hasScale = max(m.scale, v.Scale), true
		if m.scale == v.Scale && m.squaresField == 0 {
			addIntegers(sums, in.offsets, v.Ints[:in.Len], m.rows.groupCount == 1)
			return
		}
		m.convertDecimals(v, in.groups)
	}
	if addTerms(sums, in.offsets, m.terms, m.rows.groupCount == 1); m.squaresField != 0 {
		squares := m.rows.getBase(m.squaresField)
		for row, term := range m.terms {
			view.At[exact.SquareSum](squares.Add(uintptr(in.offsets[row]))).AddSquare(term)
		}
	}
}

func addIntegers(sums view.Pointer, offsets []uint32, values []int64, isOneGroup bool) {
	if isOneGroup {
		sum := *view.At[exact.Int128](sums)
		for _, n := range values {
			sum = sum.Add(exact.Widen(n))
		}
		*view.At[exact.Int128](sums) = sum
		return
	}
	offsets = offsets[:len(values)]
	for row, n := range values {
		sum := view.At[exact.Int128](sums.Add(uintptr(offsets[row])))
		*sum = sum.Add(exact.Widen(n))
	}
}

func addTerms(sums view.Pointer, offsets []uint32, terms []exact.Int128, isOneGroup bool) {
	if isOneGroup {
		sum := *view.At[exact.Int128](sums)
		for _, term := range terms {
			sum = sum.Add(term)
		}
		*view.At[exact.Int128](sums) = sum
		return
	}
	offsets = offsets[:len(terms)]
	for row, term := range terms {
		sum := view.At[exact.Int128](sums.Add(uintptr(offsets[row])))
		*sum = sum.Add(term)
	}
}

func (m *partialMoments) convertDecimals(v *vector.Vector, groups []uint32) {
	factor := vector.PowersOfTen[m.scale-v.Scale]
	for row, n := range v.Ints[:len(m.terms)] {
		term := exact.Multiply(n, factor)
		if uint64(term.Hi+1<<(maxTermBits-64)) >= 2<<(maxTermBits-64) {
			term = exact.Int128{}
			m.addDecimalOutlier(groups[row], m.scratch.SetInt64(n), v.Scale)
		}
		m.terms[row] = term
	}
}

func (m *partialMoments) convertFloats(values []float64, groups []uint32) {
	if !m.hasScale {
		var greatest float64
		for _, f := range values {
			if exact.IsFinite(f) {
				greatest = max(greatest, math.Abs(f))
			}
		}
		// The window excludes the exponents of subnormal and non-finite floats.
		_, scale := exact.SplitFloat(greatest)
		m.scale, m.hasScale = min(max(scale-floatHeadroom, 1075-2046)+maxFloatShift, 1074), greatest > 0
	}
	leastExponent := uint64(1075 - m.scale)
	if !convertWindow(m.terms, values, leastExponent) {
		return
	}
	for row, f := range values {
		if m.terms[row] != (exact.Int128{}) || f == 0 {
			continue
		}
		outliers := m.getOutliers(groups[row])
		if outliers.floats.AddFloat(f); m.squaresField != 0 && exact.IsFinite(f) {
			mantissa, scale := exact.SplitFloat(math.Abs(f))
			outliers.squares.Add(exact.Multiply(mantissa, mantissa), 2*scale)
		}
	}
}

// convertWindow sets the term of each value whose biased exponent is at most maxFloatShift above
// leastExponent, and zeroes the others.
func convertWindow(terms []exact.Int128, values []float64, leastExponent uint64) (hasOutliers bool) {
	terms = terms[:len(values)]
	var outlierBits uint64
	for row, f := range values {
		raw := math.Float64bits(f)
		shift, sign := raw<<1>>53-leastExponent, int64(raw)>>63
		if shift > maxFloatShift {
			terms[row], outlierBits = exact.Int128{}, outlierBits|raw<<1
			continue
		}
		mantissa := int64(raw&(1<<52-1)|1<<52) ^ sign - sign
		terms[row] = exact.Int128{Lo: uint64(mantissa << shift), Hi: mantissa >> 1 >> (^shift & 63)}
	}
	return outlierBits != 0
}

func (m *partialMoments) getOutliers(group uint32) *outlierSums {
	m.outlierCount++
	outliers := m.outliers[group]
	if outliers == nil {
		outliers = new(outlierSums)
		outliers.sum.Radix, outliers.squares.Radix, m.outliers[group] = m.radix, m.radix, outliers
	}
	return outliers
}

func (m *partialMoments) addDecimalOutlier(group uint32, coefficient *big.Int, scale int) {
	outliers := m.getOutliers(group)
	if outliers.sum.AddBig(coefficient, scale); m.squaresField != 0 {
		outliers.squares.AddBig(m.product.Mul(coefficient, coefficient), 2*scale)
	}
}

func (m *partialMoments) appendState(dst []byte, group uint32) ([]byte, bool) {
	dst, _ = m.emptyCounter.appendState(dst, group)
	sum, squares := *getField[exact.Int128](m.rows, m.sumField, group), &m.squares
	if m.outlierCount == 0 || m.outliers[group] == nil {
		scale := m.scale
		if m.radix == exact.Binary { // the term of one float then has 7 bytes
			zeroCount := bits.TrailingZeros64(sum.Lo | 1<<63)
			sum = exact.Int128{Lo: sum.Lo>>zeroCount | uint64(sum.Hi)<<1<<(63-zeroCount), Hi: sum.Hi >> zeroCount}
			scale -= zeroCount
		}
		dst = exact.AppendTerm(dst, sum, scale)
	} else {
		outliers := m.outliers[group]
		if outliers.sum.Add(sum, m.scale); m.radix == exact.Binary {
			outliers.floats.AddTo(&outliers.sum)
		}
		dst, squares = outliers.sum.Append(dst), &outliers.squares
	}
	if m.squaresField != 0 {
		squares.AddBig(getField[exact.SquareSum](m.rows, m.squaresField, group).ToBig(&m.scratch), 2*m.scale)
		dst = squares.Append(dst)
		squares.Reset()
	}
	return dst, false
}

func (m *partialMoments) getSize() int { return len(m.outliers) * outlierBytes }

func (m *partialMoments) reset() {
	// A decimal scale is kept, so that batches of varying scales cause few flushes.
	if m.radix == exact.Binary || m.outlierCount > m.rowCount/16 {
		m.scale = 0
	}
	m.hasScale, m.rowCount, m.outlierCount = false, 0, 0
	clear(m.outliers)
}

type finalMoments struct {
	emptyCount
	sum, squares exact.Sum
	hasSquares   bool
}

func newFinalMoments(s *state, _ *Resources) finalAccumulator {
	m := &finalMoments{hasSquares: s.needsSquares()}
	m.sum.Radix, m.squares.Radix = s.getRadix(), s.getRadix()
	return m
}

func (m *finalMoments) merge(src []byte) []byte {
	if src = m.sum.AddEncoded(m.emptyCount.merge(src)); m.hasSquares {
		return m.squares.AddEncoded(src)
	}
	return src
}

func (m *finalMoments) evaluate(f *Function, rowCount int64, out *vector.Vector) error {
	switch count := rowCount - m.count; {
	case count == 0, count == 1 && f.Name == "stddev":
		out.AppendNull()
	case f.Name == "stddev":
		out.AppendFloat(exact.GetDeviation(count, &m.sum, &m.squares))
	case f.Name == "mean":
		out.AppendFloat(m.sum.Divide(count))
	case f.Type.Kind == vector.Float:
		out.AppendFloat(m.sum.Divide(1))
	default:
		return m.appendExactSum(out)
	}
	return nil
}

func (m *finalMoments) appendExactSum(out *vector.Vector) error {
	if sum, scale, ok := m.sum.GetSmall(); ok && sum.IsInt64() {
		if scale == out.Scale && len(out.Bigs) == 0 {
			out.AppendInt(int64(sum.Lo))
		} else {
			out.AppendDecimal(int64(sum.Lo), scale)
		}
		return nil
	}
	sum, scale := m.sum.GetBig()
	if out.Type.Kind == vector.Int && !sum.IsInt64() {
		return errors.New("the sum does not fit in an int; give the column the type decimal")
	}
	if err := appendBigDecimal(out, sum, scale); err != nil {
		return fmt.Errorf("a sum is too long: %w", err)
	}
	return nil
}

var (
	bigTen       = big.NewInt(10)
	decimalLimit = vector.ShiftBig(big.NewInt(1), vector.MaxDigits)
)

// appendBigDecimal adds a copy of coefficient / 10^scale, unless it has too many digits.
func appendBigDecimal(out *vector.Vector, coefficient *big.Int, scale int) error {
	if coefficient.IsInt64() && scale <= vector.MaxDigits {
		out.AppendDecimal(trimZeros(coefficient.Int64(), scale))
		return nil
	}
	coefficient = new(big.Int).Set(coefficient)
	for quotient, remainder := new(big.Int), new(big.Int); scale > 0; scale-- {
		if quotient.QuoRem(coefficient, bigTen, remainder); remainder.Sign() != 0 {
			break
		}
		coefficient, quotient = quotient, coefficient
	}
	if scale > vector.MaxDigits || coefficient.CmpAbs(decimalLimit) >= 0 {
		return vector.ErrDigits
	}
	out.AppendBigDecimal(coefficient, scale)
	return nil
}

func trimZeros(coefficient int64, scale int) (trimmed int64, trimmedScale int) {
	for scale > 0 && coefficient%10 == 0 {
		coefficient, scale = coefficient/10, scale-1
	}
	return coefficient, scale
}

func (m *finalMoments) reset() {
	m.emptyCount.reset()
	if m.sum.Reset(); m.hasSquares {
		m.squares.Reset()
	}
}
