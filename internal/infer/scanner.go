package infer

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/vector"
)

// maxExactDigits is the digit count up to which a float64 keeps any decimal.
const maxExactDigits = 15

// A Scanner parses one column of a batch at a time, and keeps the values until its next Scan.
type Scanner struct {
	texts []string
	point byte
	// hasLayout says that the job states a time layout.
	hasLayout bool
	// nullRows are the rows with a null marker, unless all types but text are excluded.
	nullRows []int32

	// irregularRows are the numbers that coefficients and scales do not hold.
	coefficients  []int64
	scales        []int8
	irregularRows []int32

	seconds []int64
	// clocks is empty if all are zero.
	clocks []vector.Clock
	months textconv.TimeScanner
}

// Scan adds texts to e. It reads an ambiguous date in options.DateOrder, or else day first.
func (s *Scanner) Scan(texts []string, options textconv.ParseOptions, e *Evidence) {
	s.texts, s.point, s.hasLayout = texts, cmp.Or(options.Decimal, '.'), options.TimeLayout != ""
	if s.nullRows = s.nullRows[:0]; e.Flags&onlyText == onlyText {
		return
	}
	if e.Flags&notBool == 0 && !s.scanBools() {
		e.Flags |= notBool
	}
	if e.Flags&notTime == 0 && !s.scanTimes(options, e) {
		e.Flags |= notTime
	}
	if e.Flags&notNumber == 0 && !s.scanNumbers(e) {
		e.Flags |= notNumber
	}
	if e.Flags&onlyText == onlyText || len(s.nullRows) < len(texts) {
		e.Flags |= hasValue
	}
}

func isNullMarker(text string) bool { return len(text) <= len("NULL") && vector.IsNullMarker(text) }

// setNullRows follows a scan that accepted all rows. Every such scan finds the same ones.
func (s *Scanner) setNullRows(count int) {
	s.nullRows = s.nullRows[:0]
	for row := 0; len(s.nullRows) < count; row++ {
		if isNullMarker(s.texts[row]) {
			s.nullRows = append(s.nullRows, int32(row))
		}
	}
}

func (s *Scanner) scanBools() bool {
	nullCount := 0
	for _, text := range s.texts {
		switch text {
		case "true", "false", "True", "False", "TRUE", "FALSE":
		default:
			if nullCount++; !isNullMarker(text) {
				return false
			}
		}
	}
	s.setNullRows(nullCount)
	return true
}

// isTrue takes a value that scanBools accepted.
func isTrue(text string) bool { return len(text) == len("true") && text[0]|0x20 == 't' }

func (s *Scanner) scanNumbers(e *Evidence) bool {
	texts, point := s.texts, s.point
	s.coefficients, s.scales = vector.ResizeSlice(s.coefficients, len(texts)), vector.ResizeSlice(s.scales, len(texts))
	textconv.ScanNumbers(texts, point, s.coefficients, s.scales)
	s.irregularRows = s.irregularRows[:0]
	coefficients, scales := s.coefficients[:len(texts)], s.scales[:len(texts)]
	maxIntegerDigits, maxScale, nullCount := 0, 0, 0
	for row, text := range texts {
		if scale := int(scales[row]); scale >= 0 && uint(len(text)-1) < maxExactDigits {
			// A sign counts as a digit only if the value is zero, which makes -0 irregular.
			signLength := int(uint64(coefficients[row]) >> 63)
			first, integerDigits := text[signLength], len(text)-signLength-scale-min(scale, 1)
			minFirst := byte('0' + min(integerDigits-1, 1))
			if first >= minFirst && integerDigits > 0 && text[len(text)-1] != point {
				maxIntegerDigits, maxScale = max(maxIntegerDigits, integerDigits), max(maxScale, scale)
				continue
			}
		}
		if isNullMarker(text) {
			coefficients[row], scales[row] = 0, 0
			nullCount++
		} else if s.irregularRows = append(s.irregularRows, int32(row)); !s.addIrregularNumber(text, e) {
			return false
		}
	}
	if e.Merge(Evidence{0, maxIntegerDigits, maxScale}); maxScale > 0 {
		e.Flags |= hasFraction
	}
	s.setNullRows(nullCount)
	return true
}

// cutDigits returns the number of digits that text starts with, and the rest.
func cutDigits(text string) (count int, rest string) {
	for count < len(text) && text[count]-'0' <= 9 {
		count++
	}
	return count, text[count:]
}

func isNonFinite(text string) bool {
	switch text {
	case "NaN", "nan", "inf", "-inf", "Inf", "-Inf", "Infinity", "-Infinity":
		return true
	}
	return false
}

// addIrregularNumber accepts the syntax of JSON, which has no plus sign or leading zero.
func (s *Scanner) addIrregularNumber(text string, e *Evidence) bool {
	if isNonFinite(text) {
		e.Flags |= needsFloat
		return true
	}
	unsigned, isNegative := strings.CutPrefix(text, "-")
	var number Evidence
	var rest string
	if number.IntegerDigits, rest = cutDigits(unsigned); number.IntegerDigits == 0 || number.IntegerDigits > 1 && unsigned[0] == '0' {
		return false
	}
	if rest != "" && rest[0] == s.point {
		if number.Scale, rest = cutDigits(rest[1:]); number.Scale == 0 {
			return false
		}
		number.Flags |= hasFraction
	}
	if rest != "" && rest[0]|0x20 == 'e' {
		if rest = rest[1:]; rest != "" && (rest[0] == '+' || rest[0] == '-') {
			rest, number.Flags = rest[1:], number.Flags|hasFraction
		}
		var exponentDigits int
		if exponentDigits, rest = cutDigits(rest); exponentDigits == 0 {
			return false
		}
		number.Flags |= needsFloat
	}
	if rest != "" {
		return false
	}
	isExact := e.Flags&inexactFloat != 0 // then the answer has no effect
	if number.Flags == 0 {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil { // an identifier, since no count is that large
			return false
		}
		isExact = isExact || -1<<53 <= n && n <= 1<<53
	}
	if !isExact {
		if _, isExact = textconv.ParseExactFloat(s.normalize(text)); !isExact {
			number.Flags |= inexactFloat
		}
	}
	if isNegative && strings.Trim(unsigned, "0.,") == "" {
		number.Flags |= needsFloat
	}
	e.Merge(number)
	return true
}

// normalize returns a number with a point as its decimal mark.
func (s *Scanner) normalize(text string) string {
	if s.point == '.' {
		return text
	}
	return strings.Replace(text, ",", ".", 1)
}

func (s *Scanner) scanTimes(options textconv.ParseOptions, e *Evidence) bool {
	texts, nullCount := s.texts, 0
	s.seconds, s.clocks = vector.ResizeSlice(s.seconds, len(texts)), s.clocks[:0]
	if s.hasLayout {
		// A layout that reads any integer, as one of epoch seconds does, would claim every such column.
		if _, err := options.ParseTime("1234567"); err == nil {
			options.TimeLayout = ""
		}
	}
	for row := 0; row < len(texts); row++ {
		if options.TimeLayout == "" {
			end := row + s.months.ScanPrefix(texts[row:], s.seconds[row:], false)
			for _, text := range texts[row:end] {
				if len(text) > len(time.DateTime) {
					e.Flags |= hasClock | hasZone
				} else if len(text) > len(time.DateOnly) {
					e.Flags |= hasClock | lacksZone
				}
			}
			if row = end; row == len(texts) {
				break
			}
		}
		if isNullMarker(texts[row]) {
			s.seconds[row] = 0
			nullCount++
		} else if !s.addIrregularTime(row, options, e) {
			return false
		}
	}
	s.setNullRows(nullCount)
	return true
}

// addIrregularTime refuses a time that is more precise than the microseconds of Parquet and Avro.
func (s *Scanner) addIrregularTime(row int, options textconv.ParseOptions, e *Evidence) bool {
	text := s.texts[row]
	if options.TimeLayout == "" {
		order, isAmbiguous := textconv.FindDateOrder(text)
		switch {
		case order == textconv.DayFirst:
			e.Flags |= needsDayFirst
		case order == textconv.MonthFirst:
			e.Flags |= needsMonthFirst
		case isAmbiguous:
			e.Flags |= hasAmbiguousDate
		}
		options.DateOrder = cmp.Or(order, options.DateOrder, textconv.DayFirst)
	}
	t, err := options.ParseTime(text)
	if err != nil && options.TimeLayout != "" {
		t, err = textconv.ParseOptions{}.ParseTime(text)
	}
	_, clock, hasColon := strings.Cut(text, ":")
	fractionDigits, _ := cutDigits(clock[strings.IndexAny(clock, ".,")+1:])
	if err != nil || t.Year() < 1 || t.Nanosecond()%1000 != 0 || fractionDigits > 9 {
		return false
	}
	_, offset := t.Zone()
	switch s.seconds[row] = t.Unix(); {
	case offset != 0 || strings.ContainsAny(clock, "Z+-") || strings.Contains(clock, "UTC") || strings.Contains(clock, "GMT"):
		e.Flags |= hasClock | hasZone
	case hasColon || t.Unix()%vector.SecondsPerDay != 0 || t.Nanosecond() != 0:
		e.Flags |= hasClock | lacksZone
	}
	if value := (vector.Clock{Nanos: int32(t.Nanosecond()), Zone: int16(offset / 60)}); value != (vector.Clock{}) {
		s.clocks = append(s.clocks, make([]vector.Clock, len(s.texts)-len(s.clocks))...)
		s.clocks[row] = value
	}
	return true
}
