package sortkey

import (
	"encoding/binary"
	"strings"

	"github.com/riffle-mr/riffle/internal/codec"
)

// A number of any length is encoded as the count of its integer digits, all its
// digits, and a zero byte. The count is one byte from positiveTag up or, if that is
// too small, 0xff and four more. A negative number is the inverse of all that.
const positiveTag = 0x80

func countDigits(s string) int {
	n := 0
	for n < len(s) && s[n]-'0' <= 9 {
		n++
	}
	return n
}

// AppendNumber encodes the decimal number that s starts with, or else zero.
func AppendNumber(dst []byte, s string) []byte {
	for s != "" && (s[0] == ' ' || s[0] == '\t') {
		s = s[1:]
	}
	s, negative := strings.CutPrefix(s, "-")
	s = strings.TrimLeft(s, "0")
	integer, fraction := s[:countDigits(s)], ""
	if rest, ok := strings.CutPrefix(s[len(integer):], "."); ok {
		fraction = strings.TrimRight(rest[:countDigits(rest)], "0")
	}
	start := len(dst)
	if n := positiveTag + len(integer); n < 0xff {
		dst = append(dst, byte(n))
	} else {
		dst = binary.BigEndian.AppendUint32(append(dst, 0xff), uint32(len(integer)))
	}
	dst = append(append(append(dst, integer...), fraction...), 0)
	if negative && len(integer)+len(fraction) > 0 {
		codec.Invert(dst[start:])
	}
	return dst
}

// ReadNumber decodes the number that AppendNumber put at the start of encoded.
func ReadNumber(encoded string) (text, rest string) {
	if encoded[0] < positiveTag {
		text, rest = ReadNumber(Invert(encoded))
		return "-" + text, Invert(rest)
	}
	integer, rest := int(encoded[0]-positiveTag), encoded[1:]
	if encoded[0] == 0xff {
		integer, rest = int(binary.BigEndian.Uint32([]byte(rest[:4]))), rest[4:]
	}
	digits, rest, _ := strings.Cut(rest, "\x00")
	if text = digits[:integer]; integer == 0 {
		text = "0"
	}
	if integer < len(digits) {
		text += "." + digits[integer:]
	}
	return text, rest
}

// Invert returns encoded with each bit flipped, which reverses its order.
func Invert(encoded string) string {
	b := []byte(encoded)
	codec.Invert(b)
	return string(b)
}
