package textconv

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/riffle-mr/riffle/internal/scan"
)

var (
	errNotNumber = errors.New("it is not a number")
	errNotWhole  = errors.New("it is not a whole number")
	errRange     = errors.New("it is out of range")
	errComma     = errors.New("its comma could be a decimal mark or group thousands; set the decimal mark (Decimal) to ',' or '.'")
	errPoint     = errors.New("its point could be a decimal mark or group thousands; set the decimal mark (Decimal) to '.' or ','")
)

// IsAmbiguousMark reports whether a number failed to parse because ParseOptions.Decimal is unset.
func IsAmbiguousMark(err error) bool { return errors.Is(err, errComma) || errors.Is(err, errPoint) }

// ParseInt reads a whole number exactly, however it is written: 1200, 1200.0, 1.2e3.
func (s ParseOptions) ParseInt(text string) (int64, error) {
	if n := len(text); 4 <= n && n <= 8 { // all digits at once, with no branch on how many
		w := (load4(text)|load4(text[n-4:])<<(8*(n-4)&63))<<((64-8*n)&63) | zeroDigits>>(8*n)
		if scan.Digits(w) == 8 {
			return int64(combineDigits(w - zeroDigits)), nil
		}
	}
	if digits := strings.TrimPrefix(text, "-"); uint(len(digits)-1) < 18 {
		var v int64
		i := 0
		for ; i < len(digits) && digits[i]-'0' <= 9; i++ {
			v = v*10 + int64(digits[i]-'0')
		}
		if i == len(text) {
			return v, nil
		} else if i == len(digits) {
			return -v, nil
		}
	}
	v, negative, err := s.parseWhole(text)
	switch {
	case err != nil:
		return 0, err
	case negative && v <= -math.MinInt64:
		return -int64(v), nil
	case v <= math.MaxInt64:
		return int64(v), nil
	}
	return 0, errRange
}

// zeroDigits is "00000000" as one word.
const zeroDigits uint64 = 0x3030303030303030

func load4(s string) uint64 {
	return uint64(uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24)
}

func (s ParseOptions) parseUint(text string) (uint64, error) {
	v, negative, err := s.parseWhole(text)
	if err == nil && negative && v != 0 {
		return 0, errRange
	}
	return v, err
}

func (s ParseOptions) parseWhole(text string) (v uint64, negative bool, err error) {
	if v, err := strconv.ParseUint(text, 10, 64); err == nil {
		return v, false, nil
	}
	plain, err := s.Plain(text)
	if err != nil {
		return 0, false, err
	}
	plain, negative = strings.CutPrefix(plain, "-")
	mantissa, power, scaled := strings.Cut(strings.ToLower(plain), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	if s.Decimal == 0 && !scaled && len(fraction) == 3 && grouped(mantissa, ".") {
		return 0, false, errPoint
	}
	digits := strings.TrimRight(whole+fraction, "0")
	exponent, _ := strconv.ParseInt(power, 10, 32) // 0 if absent, and clamped if huge
	zeros := int64(len(whole)-len(digits)) + exponent
	switch {
	case digits == "":
		return 0, false, nil
	case zeros < 0:
		return 0, false, errNotWhole
	}
	if v, err = strconv.ParseUint(digits+strings.Repeat("0", int(min(zeros, 20))), 10, 64); err != nil {
		return 0, false, errRange
	}
	return v, negative, nil
}

// ParseFloat reads a decimal number, NaN or an infinity.
func (s ParseOptions) ParseFloat(text string) (float64, error) {
	// Up to 15 digits are exact in a float64, as are the powers of ten that
	// scale them, so one division rounds correctly.
	digits := strings.TrimPrefix(text, "-")
	if len(digits) > 15 || s.Decimal == ',' {
		return s.parseFloat(text, 64)
	}
	var v int64
	point := -1
	for i := range len(digits) {
		if c := digits[i]; c-'0' <= 9 {
			v = v*10 + int64(c-'0')
		} else if c == '.' && point < 0 && i > 0 {
			point = i
		} else {
			return s.parseFloat(text, 64)
		}
	}
	if digits == "" {
		return s.parseFloat(text, 64)
	}
	f := float64(v)
	if point >= 0 {
		f /= math.Pow10(len(digits) - 1 - point)
	}
	if len(digits) < len(text) {
		f = -f
	}
	return f, nil
}

func (s ParseOptions) parseFloat(text string, bits int) (float64, error) {
	plain, err := s.Plain(text)
	if err != nil {
		if v, special := strconv.ParseFloat(strings.TrimSpace(text), bits); special == nil && (math.IsNaN(v) || math.IsInf(v, 0)) {
			return v, nil
		}
		return 0, err
	}
	v, err := strconv.ParseFloat(plain, bits)
	if err != nil {
		return 0, errRange
	}
	return v, nil
}

// Plain rewrites a number as an optional "-", digits with an optional ".", and
// an optional exponent.
func (s ParseOptions) Plain(text string) (string, error) {
	if s.Decimal != ',' && isPlain(text) {
		return text, nil
	}
	if text = strings.TrimSpace(text); text == "" {
		return "", ErrEmpty
	}
	sign := ""
	for _, prefix := range [...]string{"+", "-", "\u2212"} {
		if rest, ok := strings.CutPrefix(text, prefix); ok {
			if text = rest; prefix != "+" {
				sign = "-"
			}
			break
		}
	}
	point, group := ".", ","
	if s.Decimal == ',' {
		point, group = ",", "."
	}
	whole, fraction, hasPoint := strings.Cut(text, point)
	for _, mark := range [...]string{group, " ", "\u00a0", "\u202f", "'"} {
		// Unless Decimal is set, the one comma of 1,234 could be either.
		if grouped(whole, mark) && (s.Decimal != 0 || mark != "," || hasPoint || strings.Count(whole, ",") > 1) {
			whole = strings.ReplaceAll(whole, mark, "")
			break
		}
	}
	plain := sign + whole
	if hasPoint {
		plain += "." + fraction
	}
	if isPlain(plain) && !strings.Contains(whole, ".") && !strings.HasPrefix(whole, "-") {
		return plain, nil
	}
	if s.Decimal == 0 {
		if _, err := (ParseOptions{Decimal: ','}).Plain(text); err == nil {
			return "", errComma
		}
	}
	return "", errNotNumber
}

// grouped reports whether text is digits in threes, with mark between them.
func grouped(text, mark string) bool {
	first, rest, ok := strings.Cut(text, mark)
	if !ok || first == "" || len(first) > 3 || first[0] == '0' || leadingDigits(first) < len(first) {
		return false
	}
	for part := range strings.SplitSeq(rest, mark) {
		if len(part) != 3 || leadingDigits(part) != 3 {
			return false
		}
	}
	return true
}

func isPlain(text string) bool {
	text = strings.TrimPrefix(text, "-")
	digits := leadingDigits(text)
	text = text[digits:]
	if rest, ok := strings.CutPrefix(text, "."); ok {
		n := leadingDigits(rest)
		text, digits = rest[n:], digits+n
	}
	if len(text) > 1 && text[0]|0x20 == 'e' {
		if text = text[1:]; len(text) > 1 && (text[0] == '+' || text[0] == '-') {
			text = text[1:]
		}
		text = text[leadingDigits(text):]
	}
	return digits > 0 && text == ""
}

func leadingDigits(text string) (n int) {
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return n
}
