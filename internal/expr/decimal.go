package expr

import (
	"cmp"
	"math"
	"math/big"
	"strings"

	"github.com/riffle-mr/riffle/internal/vector"
)

// appendDigits adds the Decimal digits/10^scale, unless that has more than MaxDigits.
// The limit ignores trailing zeros, which depend on the other rows of a batch.
func appendDigits(out *vector.Vector, isNegative bool, digits string, scale int64) error {
	trimmed := strings.TrimRight(digits, "0")
	digits, scale = strings.TrimLeft(trimmed, "0"), scale-int64(len(digits)-len(trimmed))
	if digits == "" {
		out.AppendDecimal(0, 0)
		return nil
	}
	if length := int64(len(digits)); max(length, scale, length-scale) > vector.MaxDigits {
		return vector.ErrDigits
	}
	coefficient, _ := new(big.Int).SetString(digits, 10)
	if isNegative {
		coefficient.Neg(coefficient)
	}
	out.AppendBigDecimal(vector.ShiftBig(coefficient, int(max(-scale, 0))), int(max(scale, 0)))
	return nil
}

var bigDigitLimit = vector.ShiftBig(big.NewInt(1), vector.MaxDigits)

// appendBig is appendDigits for a coefficient, which must never change again.
func appendBig(out *vector.Vector, coefficient *big.Int, scale int) error {
	if 0 <= scale && scale <= vector.MaxDigits && coefficient.CmpAbs(bigDigitLimit) < 0 {
		out.AppendBigDecimal(coefficient, scale)
		return nil
	}
	return appendDigits(out, coefficient.Sign() < 0, strings.TrimPrefix(coefficient.String(), "-"), int64(scale))
}

// An aligner brings the Ints of two vectors to one scale, in a buffer that it reuses.
type aligner struct{ buffer []int64 }

// align reports false if some value then needs a big.Int.
func (l *aligner) align(a, b *vector.Vector) (x, y []int64, scale int, ok bool) {
	x, y, ok = a.Ints[:a.Len], b.Ints[:a.Len], len(a.Bigs)+len(b.Bigs) == 0
	if ok && a.Scale < b.Scale {
		x, ok = l.shift(x, b.Scale-a.Scale)
	} else if ok && b.Scale < a.Scale {
		y, ok = l.shift(y, a.Scale-b.Scale)
	}
	return x, y, max(a.Scale, b.Scale), ok
}

func (l *aligner) shift(values []int64, digits int) (shifted []int64, ok bool) {
	if digits >= len(vector.PowersOfTen) {
		return nil, false
	}
	l.buffer = vector.ResizeSlice(l.buffer, len(values))
	shifted, factor := l.buffer[:len(values)], vector.PowersOfTen[digits]
	var magnitudes int64 // at least the largest magnitude minus 1
	for i, n := range values {
		shifted[i] = n * factor
		magnitudes |= n ^ n>>63
	}
	return shifted, magnitudes < math.MaxInt64/factor
}

func alignBigs(a *vector.Vector, b *vector.Vector, row int) (x, y *big.Int, scale int) {
	scale = max(a.Scale, b.Scale)
	return vector.ShiftBig(a.GetBig(row), scale-a.Scale), vector.ShiftBig(b.GetBig(row), scale-b.Scale), scale
}

// A roundingMode is the sign of the remainders that round away from zero.
type roundingMode int

const (
	roundDown roundingMode = iota - 1
	// roundNearest rounds halves away from zero.
	roundNearest
	roundUp
)

// getIncrement returns what to add to a truncated quotient.
func (mode roundingMode) getIncrement(remainderSign int, isAtLeastHalf bool) int64 {
	if int(mode) == remainderSign || mode == roundNearest && isAtLeastHalf {
		return int64(remainderSign)
	}
	return 0
}

// appendRounded adds a row of in with at most scale digits after the point.
func appendRounded(out, in *vector.Vector, row, scale int, mode roundingMode) error {
	droppedDigits := in.Scale - scale
	if droppedDigits <= 0 {
		out.AppendCopy(in, row)
		return nil
	}
	if len(in.Bigs) == 0 && scale >= 0 && droppedDigits < len(vector.PowersOfTen) {
		n, unit := in.Ints[row], vector.PowersOfTen[droppedDigits]
		remainder := n % unit
		out.AppendDecimal(n/unit+mode.getIncrement(cmp.Compare(remainder, 0), 2*max(remainder, -remainder) >= unit), scale)
		return nil
	}
	unit := vector.ShiftBig(big.NewInt(1), droppedDigits)
	quotient, remainder := new(big.Int).QuoRem(in.GetBig(row), unit, new(big.Int))
	increment := mode.getIncrement(remainder.Sign(), remainder.Lsh(remainder, 1).CmpAbs(unit) >= 0)
	return appendBig(out, quotient.Add(quotient, big.NewInt(increment)), scale)
}
