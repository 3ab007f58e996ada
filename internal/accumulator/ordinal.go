package accumulator

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"strings"

	"github.com/riffle-mr/riffle/internal/vector"
)

// An ordinal is a uint64 that sorts as its value does. Different values have different ordinals
// if their kind isOneWord, or if they are decimals of up to ordinalDigits significant digits.

const signBit = 1 << 63

func isOneWord(kind vector.Kind) bool {
	return kind == vector.Bool || kind == vector.Int || kind == vector.Float || kind == vector.Date || kind == vector.TimeOfDay
}

// computeOrdinals returns, in dst, an ordinal for each row of v. That of a null row is
// unspecified. If isExact is false, some decimal cannot be restored from its ordinal.
func computeOrdinals(dst []uint64, v *vector.Vector) (_ []uint64, isExact bool) {
	dst, isExact = vector.ResizeSlice(dst, v.Len), true
	switch kind := v.Type.Kind; {
	case kind == vector.Float:
		for row, f := range v.Floats[:len(dst)] {
			dst[row] = getFloatOrdinal(f)
		}
	case kind == vector.Decimal:
		return dst, computeDecimalOrdinals(dst, v)
	case isOneWord(kind), kind == vector.Timestamp:
		for row, n := range v.Ints[:len(dst)] {
			dst[row] = uint64(n) ^ signBit
		}
	case kind.IsString() && kind != vector.JSON:
		for row, s := range v.Strings[:len(dst)] {
			var prefix [8]byte
			copy(prefix[:], s)
			dst[row] = binary.BigEndian.Uint64(prefix[:])
		}
	default:
		clear(dst)
	}
	return dst, isExact
}

// getFloatOrdinal sorts NaN first, as keys do, and -0 with 0.
func getFloatOrdinal(f float64) uint64 {
	if math.IsNaN(f) {
		return 0
	}
	raw := math.Float64bits(f + 0)
	return raw ^ (uint64(int64(raw)>>63) | signBit)
}

// appendOrdinal adds the value of an exact ordinal.
func appendOrdinal(v *vector.Vector, ordinal uint64) {
	switch v.Type.Kind {
	case vector.Float:
		if ordinal == 0 {
			v.AppendFloat(math.NaN())
		} else {
			v.AppendFloat(math.Float64frombits(ordinal ^ (uint64(int64(^ordinal)>>63) | signBit)))
		}
	case vector.Decimal:
		appendDecimalOrdinal(v, ordinal)
	default:
		v.AppendInt(int64(ordinal ^ signBit))
	}
}

// A decimal's ordinal does not depend on its scale. It counts the numbers of ordinalDigits
// significant digits between 0 and the decimal, among those from 10^-maxPoint to 10^maxPoint.
const (
	ordinalDigits    = 17
	leastSignificand = 1e16
	significandCount = 9 * leastSignificand
	maxPoint         = 50
)

// packDecimal returns the ordinal of ±0.significand * 10^point, where significand has
// ordinalDigits digits. sign is 0 or -1.
func packDecimal(significand uint64, point int, sign int64) (ordinal uint64, isExact bool) {
	magnitude := int64(point+maxPoint)*significandCount + int64(significand) - leastSignificand + 2
	if isExact = -maxPoint <= point && point <= maxPoint; !isExact {
		if magnitude = 1; point > 0 {
			magnitude = math.MaxInt64
		}
	}
	return uint64(magnitude^sign-sign) ^ signBit, isExact
}

func computeDecimalOrdinals(dst []uint64, v *vector.Vector) (isExact bool) {
	isExact = true
	if len(v.Bigs) > 0 || v.Scale > maxPoint {
		for row := range dst {
			var isRowExact bool
			dst[row], isRowExact = getDecimalOrdinal(v, row)
			isExact = isExact && isRowExact
		}
		return isExact
	}
	for row, n := range v.Ints[:len(dst)] {
		sign := n >> 63
		magnitude := uint64(n ^ sign - sign)
		if magnitude-1 >= 10*leastSignificand-1 {
			var isRowExact bool
			dst[row], isRowExact = getDecimalOrdinal(v, row)
			isExact = isExact && isRowExact
			continue
		}
		digitCount := bits.Len64(magnitude) * 1233 >> 12 // 1233/4096 is about log10(2)
		digitCount += int((uint64(vector.PowersOfTen[digitCount]) - 1 - magnitude) >> 63)
		dst[row], _ = packDecimal(magnitude*uint64(vector.PowersOfTen[ordinalDigits-digitCount]), digitCount-v.Scale, sign)
	}
	return isExact
}

// getDecimalOrdinal is the general case of computeDecimalOrdinals.
func getDecimalOrdinal(v *vector.Vector, row int) (ordinal uint64, isExact bool) {
	if len(v.Bigs) == 0 && v.Ints[row] == 0 || len(v.Bigs) > 0 && v.Bigs[row].Sign() == 0 {
		return signBit, true
	}
	coefficient := v.GetBig(row)
	digits := strings.TrimPrefix(coefficient.String(), "-")
	significant := strings.TrimRight(digits, "0")
	significand, _ := strconv.ParseUint(significant[:min(len(significant), ordinalDigits)], 10, 64)
	significand *= uint64(vector.PowersOfTen[max(ordinalDigits-len(significant), 0)])
	ordinal, isExact = packDecimal(significand, len(digits)-v.Scale, int64(coefficient.Sign())>>1)
	return ordinal, isExact && len(significant) <= ordinalDigits
}

func appendDecimalOrdinal(v *vector.Vector, ordinal uint64) {
	n := int64(ordinal ^ signBit)
	if n == 0 {
		v.AppendDecimal(0, 0)
		return
	}
	sign := n >> 63
	magnitude := n ^ sign - sign - 2
	significand, scale := (magnitude%significandCount+leastSignificand)^sign-sign, ordinalDigits+maxPoint-int(magnitude/significandCount)
	if scale < 0 {
		v.AppendBigDecimal(vector.ShiftBig(big.NewInt(significand), -scale), 0)
	} else {
		v.AppendDecimal(trimZeros(significand, scale))
	}
}
