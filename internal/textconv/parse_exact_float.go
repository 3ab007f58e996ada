package textconv

import (
	"math"
	"slices"
	"strconv"
)

// ParseExactFloat parses a JSON number, and reports whether a float64 keeps all its digits.
func ParseExactFloat(text string) (float64, bool) {
	const exactDigits, minNormal = 15, 0x1p-1022
	f, err := strconv.ParseFloat(text, 64)
	isExact := err == nil
	if isExact && (len(text) > exactDigits || math.Abs(f) < minNormal) {
		var buffers [3][32]byte
		digits := getSignificantDigits(append(buffers[0][:0], text...))
		isExact = slices.Equal(digits, getSignificantDigits(strconv.AppendFloat(buffers[1][:0], f, 'e', -1, 64))) ||
			slices.Equal(digits, getSignificantDigits(strconv.AppendFloat(buffers[2][:0], f, 'e', len(digits)-1, 64)))
	}
	return f, isExact
}

// getSignificantDigits overwrites number with its digits, without the exponent and outer zeros.
func getSignificantDigits(number []byte) []byte {
	digits, significantCount := number[:0], 0
	for _, c := range number {
		if c|0x20 == 'e' {
			break
		} else if c == '0' && len(digits) > 0 {
			digits = append(digits, c)
		} else if '1' <= c && c <= '9' {
			digits = append(digits, c)
			significantCount = len(digits)
		}
	}
	return digits[:significantCount]
}
