package textconv

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// GetPlainMark returns the decimal mark with which ScanNumbers agrees with m on the numbers that it
// accepts, or 0 if there is none.
func (m *NumberMask) GetPlainMark() byte {
	if m.positive != (affixes{}) || m.negative != (affixes{prefix: "-"}) || m.decimalMark != "." && m.decimalMark != "," {
		return 0
	}
	return m.decimalMark[0]
}

// scanExponent returns the size of the exponent, such as E-3, at the start of text.
func scanExponent(text string) int {
	if rest, ok := strings.CutPrefix(text, "E"); ok {
		if rest = strings.TrimPrefix(rest, "-"); leadingDigits(rest) > 0 {
			return len(text) - len(rest) + leadingDigits(rest)
		}
	}
	return 0
}

// scanNumber returns all of text in the syntax of strconv.ParseFloat, before any shift. As in Java,
// neither the number of digits nor the size of groups has to match the mask.
func (m *NumberMask) scanNumber(text string) (string, error) {
	if text == "NaN" {
		return text, nil
	}
	isPositive, isNegative := strings.HasPrefix(text, m.positive.prefix), strings.HasPrefix(text, m.negative.prefix)
	if isPositive && isNegative {
		isPositive, isNegative = len(m.positive.prefix) >= len(m.negative.prefix), len(m.negative.prefix) >= len(m.positive.prefix)
	}
	rest := strings.TrimPrefix(text, m.getAffixes(isNegative).prefix)
	plain, hasMark, hasDigit := append(make([]byte, 0, 32), '-'), false, false
	if after, ok := strings.CutPrefix(rest, "∞"); ok {
		plain, rest, hasDigit = append(plain, "Inf"...), after, true
	} else {
		for unread := rest; ; {
			if size := leadingDigits(unread); size > 0 {
				plain, unread, hasDigit = append(plain, unread[:size]...), unread[size:], true
				rest = unread
			} else if !hasMark && strings.HasPrefix(unread, m.decimalMark) {
				plain, unread, hasMark = append(plain, '.'), unread[len(m.decimalMark):], true
				if !strings.HasSuffix(text[:len(text)-len(unread)], m.groupingMark+m.decimalMark) {
					rest = unread
				}
			} else if !hasMark && m.groupSize > 0 && strings.HasPrefix(unread, m.groupingMark) {
				unread = unread[len(m.groupingMark):] // it counts only if a digit follows
			} else {
				break
			}
		}
		size := scanExponent(rest)
		plain, rest = append(plain, rest[:size]...), rest[size:]
	}
	switch {
	case hasDigit && isPositive && rest == m.positive.suffix:
		return string(plain[1:]), nil
	case hasDigit && isNegative && rest == m.negative.suffix:
		return string(plain), nil
	}
	return "", fmt.Errorf("it is not a number with the mask %q", m.source)
}

// ParseFloat reads all of text.
func (m *NumberMask) ParseFloat(text string) (float64, error) {
	plain, err := m.scanNumber(text)
	if err != nil {
		return 0, err
	}
	v, err := strconv.ParseFloat(plain, 64)
	if err != nil {
		return 0, errRange
	}
	return v / math.Pow10(m.shift), nil
}

// ParseInt reads all of text, and truncates any fraction of its nearest float.
func (m *NumberMask) ParseInt(text string) (int64, error) {
	plain, err := m.scanNumber(text)
	if err != nil {
		return 0, err
	}
	if n, err := (ParseOptions{Decimal: '.'}).ParseInt(plain); err == nil {
		return n / int64(math.Pow10(m.shift)), nil
	}
	v, err := m.ParseFloat(text)
	if err != nil || !(math.Abs(v) < 1<<63) {
		return 0, errRange
	}
	return int64(v), nil
}

// ParseDecimal reads all of text, and returns it as ParseOptions.Plain does.
func (m *NumberMask) ParseDecimal(text string) (string, error) {
	plain, err := m.scanNumber(text)
	if err != nil || m.shift == 0 {
		return plain, err
	}
	mantissa, power, _ := strings.Cut(plain, "E")
	exponent, _ := strconv.ParseInt(power, 10, 32) // 0 if absent, and clamped if huge
	return mantissa + "E" + strconv.FormatInt(exponent-int64(m.shift), 10), nil
}
