package textconv

import (
	"math"
	"math/bits"
	"strings"

	"github.com/riffle-mr/riffle/internal/scan"
)

const (
	eachByte = 0x0101010101010101
	// NotPlain is the scale of text that needs the general parser.
	NotPlain = -1
	// maxPlainDigits always fit in an int64.
	maxPlainDigits = 18
)

func toBit(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// findNonDigits sets the high bit of each byte above 9. It may also set that of the byte
// after one that is not ASCII.
func findNonDigits(word uint64) uint64 { return (word + (0x80-10)*eachByte | word) & (0x80 * eachByte) }

// combineDigits returns the number whose 8 digits are the bytes of word, lowest byte first.
func combineDigits(word uint64) uint64 {
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32
}

// scanNumbersPortable is ScanNumbers without assembly.
func scanNumbersPortable(texts []string, point byte, coefficients []int64, scales []int8) {
	coefficients, scales = coefficients[:len(texts)], scales[:len(texts)]
	for i, text := range texts {
		var sign int64
		if len(text) > 1 {
			sign = toBit(text[0] == '-')
			text = text[sign:]
		}
		// word has the last 8 digits, and head those before. Both are padded with leading zeros.
		var word, head uint64
		n := uint(len(text))
		switch {
		case n-4 <= 4:
			word = (load4(text) | load4(text[n-4:])<<(8*(n-4)&63) ^ '0'*eachByte) << (-8 * int(n) & 63)
		case n-1 <= 2:
			word = (uint64(text[0]) | uint64(text[n/2])<<(n/2*8&63) | uint64(text[n-1])<<((n-1)*8&63) ^ '0'*eachByte) << (-8 * int(n) & 63)
		case n-9 <= 7:
			word, head = scan.Load(text[n-8:])^'0'*eachByte, (scan.Load(text)^'0'*eachByte)<<(-8*int(n)&63)
		default:
			word = math.MaxUint64
		}
		scale, headUnit, nonDigits := int8(0), uint64(1e8), findNonDigits(word)
		if nonDigits != 0 {
			if shift := uint(bits.TrailingZeros64(nonDigits)-7) & 63; byte(word>>shift) == point^'0' && n > 1 {
				before := uint64(1)<<shift - 1
				word = word&before<<8 | word&(^before<<8)
				scale, headUnit, nonDigits = int8(7-shift/8), 1e7, nonDigits&(nonDigits-1)
			}
		}
		coefficient := int64(combineDigits(word))
		if head != 0 {
			coefficient += int64(combineDigits(head) * headUnit)
			nonDigits |= findNonDigits(head)
		}
		if nonDigits != 0 {
			coefficient, scale = ScanLongNumber(texts[i], point)
			sign = 0
		}
		coefficients[i], scales[i] = coefficient^-sign+sign, scale
	}
}

// ScanLongNumber is ScanNumbers for one text, of up to maxPlainDigits.
func ScanLongNumber(text string, point byte) (coefficient int64, scale int8) {
	digits, isNegative := strings.CutPrefix(text, "-")
	if uint(len(digits)-1) > maxPlainDigits {
		return 0, NotPlain
	}
	for i := range len(digits) {
		if c := digits[i]; c-'0' <= 9 {
			coefficient = coefficient*10 + int64(c-'0')
		} else if c == point && scale == 0 && i < len(digits)-1 {
			scale = int8(len(digits) - 1 - i)
		} else {
			return 0, NotPlain
		}
	}
	switch {
	case scale == 0 && len(digits) > maxPlainDigits:
		return 0, NotPlain
	case isNegative:
		return -coefficient, scale
	}
	return coefficient, scale
}
