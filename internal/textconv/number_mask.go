package textconv

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A NumberMask is a pattern of Java's DecimalFormat. It is safe for concurrent use.
type NumberMask struct {
	source, decimalMark, groupingMark string
	positive, negative                affixes
	// shift is 2 for a percentage, and 3 for per mille.
	shift int
	// maxIntegerDigits applies only with an exponent.
	minIntegerDigits, maxIntegerDigits, minFractionDigits, maxFractionDigits int
	// groupSize and exponentDigits are 0 if there is no grouping or no exponent.
	groupSize, exponentDigits int
	alwaysShowsMark           bool
}

type affixes struct{ prefix, suffix string }

// numberMaskPattern has the prefix, digits, exponent and suffix, and then the negative prefix and suffix.
var numberMaskPattern = regexp.MustCompile(strings.ReplaceAll(`^AFFIX([#0,.]+)(?:E(0+))?AFFIX(?:;(?:AFFIX[#0,.]+(?:E0+)?AFFIX)?)?$`, "AFFIX", `((?:'[^']*'|[^#0,.;'])*)`))

// CompileNumberMask takes the decimal mark and then the grouping mark in marks, such as ",.". The
// mask itself always has "." and "," for them.
func CompileNumberMask(source, marks string) (*NumberMask, error) {
	if len(source) > maxMaskLength {
		return nil, errMaskLength
	} else if utf8.RuneCountInString(marks) != 2 || strings.ContainsAny(marks, "0123456789") {
		return nil, fmt.Errorf(`the marks %q must be a decimal mark and a grouping mark, such as ",."`, marks)
	}
	_, size := utf8.DecodeRuneInString(marks)
	m := &NumberMask{source: source, decimalMark: marks[:size], groupingMark: marks[size:]}
	match := numberMaskPattern.FindStringSubmatch(source)
	if match == nil || strings.HasPrefix(match[4], "E") || strings.HasPrefix(match[6], "E") || !m.setDigitCounts(match[2]) {
		return nil, fmt.Errorf("the number mask %q is malformed; write it like #,##0.00, with literal text in single quotes", source)
	}
	m.exponentDigits = len(match[3])
	m.positive = affixes{expandAffix(match[1], &m.shift), expandAffix(match[4], &m.shift)}
	if m.shift > 3 {
		return nil, fmt.Errorf("the number mask %q has more than one %% or ‰", source)
	}
	m.negative = affixes{expandAffix(match[5], new(int)), expandAffix(match[6], new(int))}
	hasNegative := len(source) > len(match[1]+match[2]+match[4])+len(match[3])+min(len(match[3]), 1)+len(";")
	if !hasNegative || m.negative == m.positive {
		m.negative = affixes{"-" + m.positive.prefix, m.positive.suffix}
	}
	return m, nil
}

// setDigitCounts reports whether pattern, such as #,##0.0#, is well formed.
func (m *NumberMask) setDigitCounts(pattern string) bool {
	integer, fraction, hasMark := strings.Cut(pattern, ".")
	if index := strings.LastIndexByte(integer, ','); index >= 0 {
		if m.groupSize = len(integer) - index - 1; m.groupSize == 0 {
			return false
		}
	}
	integer = strings.ReplaceAll(integer, ",", "")
	m.minIntegerDigits, m.maxIntegerDigits = strings.Count(integer, "0"), len(integer)
	m.minFractionDigits, m.maxFractionDigits = strings.Count(fraction, "0"), len(fraction)
	m.alwaysShowsMark = hasMark && (integer == "" || fraction == "")
	if hasMark && m.minIntegerDigits+m.minFractionDigits == 0 { // #.## means 0.##, and .## means .0#
		m.minIntegerDigits = min(len(integer), 1)
		m.minFractionDigits = 1 - m.minIntegerDigits
	}
	return integer+fraction != "" && strings.Trim(strings.TrimLeft(integer, "#")+strings.TrimRight(fraction, "#"), "0") == ""
}

// expandAffix returns the text of a prefix or suffix, and adds its power of ten to shift.
func expandAffix(pattern string, shift *int) (text string) {
	for isQuoted := false; pattern != ""; {
		c, size := utf8.DecodeRuneInString(pattern)
		literal := pattern[:size]
		switch {
		case strings.HasPrefix(pattern, "''"):
			size = 2
		case c == '\'':
			isQuoted, literal = !isQuoted, ""
		case isQuoted:
		case strings.HasPrefix(pattern, "¤¤"):
			literal, size = "USD", 2*size
		case c == '¤':
			literal = "$"
		case c == '%':
			*shift += 2
		case c == '‰':
			*shift += 3
		}
		text, pattern = text+literal, pattern[size:]
	}
	return text
}

// A digitList is the number 0.digits × 10^point. It has no leading or trailing zeros.
type digitList struct {
	digits []byte
	point  int
}

// newDigitList overwrites text, which has digits, an optional ".", and an optional exponent after "e".
func newDigitList(text []byte) digitList {
	text, power, hasExponent := bytes.Cut(text, []byte("e"))
	point := bytes.IndexByte(text, '.')
	if point < 0 {
		point = len(text)
	} else {
		text = text[:point+copy(text[point:], text[point+1:])]
	}
	if hasExponent {
		exponent, _ := strconv.Atoi(string(power))
		point += exponent
	}
	digits := bytes.TrimLeft(text, "0")
	if len(digits) == 0 {
		return digitList{}
	}
	return digitList{bytes.TrimRight(digits, "0"), point - (len(text) - len(digits))}
}

// isTie reports whether d is halfway between two numbers of count digits.
func (d digitList) isTie(count int) bool {
	return count >= 0 && len(d.digits) == count+1 && d.digits[count] == '5'
}

// round keeps count digits, and rounds a tie to even.
func (d digitList) round(count int) digitList {
	switch {
	case count >= len(d.digits):
		return d
	case count < 0:
		return digitList{}
	case d.digits[count] < '5' || d.isTie(count) && (count == 0 || d.digits[count-1]%2 == 0):
		if d.digits = bytes.TrimRight(d.digits[:count], "0"); len(d.digits) == 0 {
			return digitList{}
		}
		return d
	}
	kept := bytes.TrimRight(d.digits[:count], "9")
	if len(kept) == 0 {
		return digitList{append(d.digits[:0], '1'), d.point + 1}
	}
	kept[len(kept)-1]++
	return digitList{kept, d.point}
}

func (d digitList) getDigit(index int) byte {
	if index < 0 || index >= len(d.digits) {
		return '0'
	}
	return d.digits[index]
}

func (m *NumberMask) getPrecision(d digitList) int {
	if m.exponentDigits > 0 {
		return m.maxIntegerDigits + m.maxFractionDigits
	}
	return d.point + m.maxFractionDigits
}

// AppendDecimal adds the number in plain, such as -12.5, which it overwrites.
func (m *NumberMask) AppendDecimal(dst, plain []byte) []byte {
	plain, isNegative := bytes.CutPrefix(plain, []byte("-"))
	d := newDigitList(plain)
	if d.digits != nil {
		d.point += m.shift
	}
	return m.appendDigits(dst, d, isNegative)
}

// AppendFloat adds v. It rounds the exact binary value, so that 2.675 becomes 2.67.
func (m *NumberMask) AppendFloat(dst []byte, v float64) []byte {
	magnitude, isNegative := math.Abs(v)*math.Pow10(m.shift), math.Signbit(v)
	if math.IsNaN(v) {
		return append(dst, "NaN"...)
	} else if a := m.getAffixes(isNegative); math.IsInf(magnitude, 0) {
		return append(dst, a.prefix+"∞"+a.suffix...)
	}
	var buffer [64]byte
	d := newDigitList(strconv.AppendFloat(buffer[:0], magnitude, 'e', -1, 64))
	switch {
	case !d.isTie(m.getPrecision(d)):
	case len(d.digits) == 1 && magnitude < 1e-3: // Java takes 0.0005 for an exact tie
	case magnitude == math.Trunc(magnitude): // and never an integer, which only an exponent can round
		d.digits = append(d.digits, '1')
	default:
		d = newDigitList(strconv.AppendFloat(buffer[:0], magnitude, 'e', 50, 64))
	}
	return m.appendDigits(dst, d, isNegative)
}

func (m *NumberMask) getAffixes(isNegative bool) affixes {
	if isNegative {
		return m.negative
	}
	return m.positive
}

func (m *NumberMask) appendDigits(dst []byte, d digitList, isNegative bool) []byte {
	a := m.getAffixes(isNegative)
	dst, d = append(dst, a.prefix...), d.round(m.getPrecision(d))
	if m.exponentDigits > 0 {
		return append(m.appendScientific(dst, d), a.suffix...)
	}
	integerCount, fractionCount := max(d.point, m.minIntegerDigits), max(len(d.digits)-d.point, m.minFractionDigits)
	if integerCount == 0 && fractionCount == 0 {
		integerCount = 1
	}
	for remaining := integerCount; remaining > 0; remaining-- {
		if dst = append(dst, d.getDigit(d.point-remaining)); m.groupSize > 0 && remaining > 1 && (remaining-1)%m.groupSize == 0 {
			dst = append(dst, m.groupingMark...)
		}
	}
	if fractionCount > 0 || m.alwaysShowsMark {
		dst = append(dst, m.decimalMark...)
	}
	for i := range fractionCount {
		dst = append(dst, d.getDigit(d.point+i))
	}
	return append(dst, a.suffix...)
}

func (m *NumberMask) appendScientific(dst []byte, d digitList) []byte {
	integerCount := m.minIntegerDigits
	if period := m.maxIntegerDigits; period > 1 && period > m.minIntegerDigits { // the exponent is a multiple of period
		if integerCount = ((d.point-1)%period+period)%period + 1; d.digits == nil {
			integerCount = 1
		}
	}
	digitCount := max(len(d.digits), m.minIntegerDigits+m.minFractionDigits, integerCount)
	for i := range digitCount {
		if i == integerCount {
			dst = append(dst, m.decimalMark...)
		}
		dst = append(dst, d.getDigit(i))
	}
	if digitCount == integerCount && m.alwaysShowsMark {
		dst = append(dst, m.decimalMark...)
	}
	exponent := d.point - integerCount
	if dst = append(dst, 'E'); d.digits == nil {
		exponent = 0
	} else if exponent < 0 {
		dst, exponent = append(dst, '-'), -exponent
	}
	return appendPadded(dst, exponent, m.exponentDigits)
}
