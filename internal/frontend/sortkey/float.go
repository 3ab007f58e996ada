package sortkey

import (
	"bytes"
	"encoding/binary"
	"math/big"
	"strconv"
	"strings"

	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/lazy"
)

// GNU sort -g compares x86 long doubles, which have a 64-bit mantissa. Decimals of up to
// maxExactDigits digits round to distinct values, so they are encoded without conversion: a tag,
// the exponent of 0.DIGITS, the digits and a zero byte, inverted after a negative tag. Any other
// number is rounded first, and encoded as the shortest decimal that identifies the result.
const (
	mantissaBits   = 64
	maxExactDigits = 18
	// maxParsedDigits bounds the cost of rounding.
	maxParsedDigits = 800
	// Below maxNormalExponent, a decimal exponent of either sign neither overflows nor underflows.
	maxNormalExponent = 4930
	// The binary exponents are those of big.Float.MantExp. Subnormal values end at minBinaryExponent.
	maxBinaryExponent, minBinaryExponent = 16384, -16444
	exponentBias                         = 1 << 15
)

// The tags, in ascending order.
const (
	notNumberTag = iota
	nanTag
	negativeNaNTag
	negativeInfinityTag
	negativeFloatTag
	zeroTag
	positiveFloatTag
	positiveInfinityTag
)

var hexFloatPattern = lazy.CompileRegexp(`^(?i)0x([0-9a-f]+\.?[0-9a-f]*|\.[0-9a-f]+)(p[-+]?\d+)?`)

// AppendFloat encodes the floating-point number that s starts with, in the syntax of C's strtold.
func AppendFloat(dst []byte, s string) []byte {
	for s != "" && (s[0] == ' ' || '\t' <= s[0] && s[0] <= '\r') {
		s = s[1:]
	}
	isNegative := strings.HasPrefix(s, "-")
	if isNegative || strings.HasPrefix(s, "+") {
		s = s[1:]
	}
	if len(s) > 2 && s[0] == '0' && s[1]|0x20 == 'x' {
		if match := hexFloatPattern().FindStringSubmatch(s); match != nil {
			mantissa, _, _ := big.ParseFloat(match[1], 16, mantissaBits, big.ToNearestEven) // the pattern has validated it
			return appendRounded(dst, mantissa.SetMantExp(mantissa, parseExponent(match[2], 'p')), isNegative)
		}
	}
	var buffer [32]byte
	digits, exponent, ok := parseDecimal(buffer[:0], s)
	switch word := s[:min(len(s), 3)]; {
	case !ok && strings.EqualFold(word, "inf"), len(digits) > 0 && exponent > 2*maxNormalExponent:
		return appendTag(dst, positiveInfinityTag, negativeInfinityTag, isNegative)
	case !ok && strings.EqualFold(word, "nan"):
		return appendTag(dst, nanTag, negativeNaNTag, isNegative)
	case !ok:
		return append(dst, notNumberTag)
	case len(digits) == 0 || exponent < -2*maxNormalExponent:
		return append(dst, zeroTag)
	case len(digits) <= maxExactDigits && max(exponent, -exponent) < maxNormalExponent:
		return appendDecimal(dst, digits, exponent, isNegative)
	}
	text := "0." + string(digits[:min(len(digits), maxParsedDigits)]) + "e" + strconv.Itoa(exponent)
	value, _, _ := big.ParseFloat(text, 10, mantissaBits, big.ToNearestEven) // text is valid
	return appendRounded(dst, value, isNegative)
}

// parseDecimal returns the number that s starts with as 0.DIGITS times 10 to the exponent, with no
// zero at either end of digits, which it appends to buffer.
func parseDecimal(buffer []byte, s string) (digits []byte, exponent int, ok bool) {
	integer, fraction := s[:countDigits(s)], ""
	rest, hasPoint := strings.CutPrefix(s[len(integer):], ".")
	if hasPoint {
		fraction = rest[:countDigits(rest)]
	}
	if len(integer)+len(fraction) == 0 {
		return nil, 0, false
	}
	digits = bytes.TrimLeft(append(append(buffer, integer...), fraction...), "0")
	return bytes.TrimRight(digits, "0"), len(digits) - len(fraction) + parseExponent(rest[len(fraction):], 'e'), true
}

// parseExponent returns the exponent that follows marker at the start of s, or 0. It saturates.
func parseExponent(s string, marker byte) (exponent int) {
	if len(s) < 2 || s[0]|0x20 != marker {
		return 0
	}
	s, isNegative := strings.CutPrefix(s[1:], "-")
	if !isNegative {
		s = strings.TrimPrefix(s, "+")
	}
	for i := range countDigits(s) {
		exponent = min(exponent*10+int(s[i]-'0'), 1e8)
	}
	if isNegative {
		return -exponent
	}
	return exponent
}

func appendRounded(dst []byte, magnitude *big.Float, isNegative bool) []byte {
	switch exponent := magnitude.MantExp(nil); {
	case exponent > maxBinaryExponent:
		return appendTag(dst, positiveInfinityTag, negativeInfinityTag, isNegative)
	case magnitude.Sign() == 0 || exponent < minBinaryExponent:
		return append(dst, zeroTag)
	}
	digits, exponent, _ := parseDecimal(nil, magnitude.Text('e', -1))
	return appendDecimal(dst, digits, exponent, isNegative)
}

func appendTag(dst []byte, positive, negative byte, isNegative bool) []byte {
	if isNegative {
		return append(dst, negative)
	}
	return append(dst, positive)
}

func appendDecimal(dst, digits []byte, exponent int, isNegative bool) []byte {
	dst = appendTag(dst, positiveFloatTag, negativeFloatTag, isNegative)
	start := len(dst)
	dst = append(append(binary.BigEndian.AppendUint16(dst, uint16(exponent+exponentBias)), digits...), 0)
	if isNegative {
		codec.Invert(dst[start:])
	}
	return dst
}

// ReadFloat decodes the number that AppendFloat put at the start of encoded.
func ReadFloat(encoded string) (text, rest string) {
	switch tag, rest := encoded[0], encoded[1:]; tag {
	case negativeFloatTag:
		text, rest = ReadFloat(string(rune(positiveFloatTag)) + Invert(rest))
		return "-" + text, Invert(rest)
	case positiveFloatTag:
		exponent := int(binary.BigEndian.Uint16([]byte(rest[:2]))) - exponentBias
		digits, rest, _ := strings.Cut(rest[2:], "\x00")
		return strings.TrimSuffix(digits[:1]+"."+digits[1:], ".") + "e" + strconv.Itoa(exponent-1), rest
	default:
		return [...]string{nanTag: "nan", negativeNaNTag: "-nan", negativeInfinityTag: "-inf", zeroTag: "0", positiveInfinityTag: "inf"}[tag], rest
	}
}
