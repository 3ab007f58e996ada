package expr

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/riffle-mr/riffle/internal/vector"
)

// countCodeUnits returns the length of s in UTF-16.
func countCodeUnits(s string) (unitCount int64) {
	for _, r := range s {
		unitCount += 1 + toBit(r > 0xFFFF)
	}
	return unitCount
}

// findCodeUnit returns the byte offset and the UTF-16 index of the first character at or after
// index, or else of the end of s.
func findCodeUnit(s string, index int64) (offset int, actualIndex int64) {
	for offset, r := range s {
		if actualIndex >= index {
			return offset, actualIndex
		}
		actualIndex += 1 + toBit(r > 0xFFFF)
	}
	return len(s), actualIndex
}

func appendSubstring(c *rowCall) error {
	s, beginIndex := c.getText(0), c.getInt(1)
	offset, actualBeginIndex := findCodeUnit(s, beginIndex)
	result, isValid := s[offset:], actualBeginIndex == beginIndex
	if len(c.args) > 2 {
		size, unitCount := findCodeUnit(result, c.getInt(2)-beginIndex)
		result, isValid = result[:size], isValid && beginIndex+unitCount == c.getInt(2)
	}
	if !isValid {
		endIndex := countCodeUnits(s)
		if len(c.args) > 2 {
			endIndex = c.getInt(2)
		}
		return fmt.Errorf("the substring from index %d to %d is out of range, or splits a surrogate pair, in %.100q", beginIndex, endIndex, s)
	}
	c.out.AppendString(result)
	return nil
}

// findFirstIndex is String.indexOf.
func findFirstIndex(c *rowCall) int64 {
	s, offset, fromIndex := c.getText(0), 0, int64(0)
	if len(c.args) > 2 {
		if offset, fromIndex = findCodeUnit(s, c.getInt(2)); c.getText(1) == "" { // also found inside a surrogate pair
			return min(fromIndex, max(c.getInt(2), 0))
		}
	}
	if size := strings.Index(s[offset:], c.getText(1)); size >= 0 {
		return fromIndex + countCodeUnits(s[offset:offset+size])
	}
	return -1
}

// findLastIndex is String.lastIndexOf.
func findLastIndex(c *rowCall) int64 {
	s, part := c.getText(0), c.getText(1)
	if len(c.args) > 2 {
		if c.getInt(2) < 0 {
			return -1
		}
		offset, index := findCodeUnit(s, c.getInt(2))
		if part == "" {
			return min(index, c.getInt(2))
		}
		s = s[:min(offset+len(part)-int(toBit(index > c.getInt(2))), len(s))]
	}
	if offset := strings.LastIndex(s, part); offset >= 0 {
		return countCodeUnits(s[:offset])
	}
	return -1
}

// compareCodeUnits is String.compareTo: the difference of the first unequal code units, or else of the lengths.
func compareCodeUnits(a, b string) int64 {
	for a != "" && b != "" {
		x, xSize := utf8.DecodeRuneInString(a)
		y, ySize := utf8.DecodeRuneInString(b)
		if x != y {
			var buffers [2][2]uint16
			xUnits, yUnits := utf16.AppendRune(buffers[0][:0], x), utf16.AppendRune(buffers[1][:0], y)
			index := toBit(xUnits[0] == yUnits[0])
			return int64(xUnits[index]) - int64(yUnits[index])
		}
		a, b = a[xSize:], b[ySize:]
	}
	return countCodeUnits(a) - countCodeUnits(b)
}

// trimControls is String.trim.
func trimControls(s string) string { return strings.TrimFunc(s, func(r rune) bool { return r <= ' ' }) }

// newJavaCaseOverload applies Unicode's full case mapping, in which ß becomes SS.
func newJavaCaseOverload(mapASCII func(string) string, newCaser func(language.Tag, ...cases.Option) cases.Caser) overload {
	return newSubstringOverload(func(c *rowCall) string {
		s := c.getText(0)
		if strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf }) {
			return newCaser(language.Und).String(s)
		}
		return mapASCII(s)
	}, vector.Text)
}

// capitalizeWords is Pentaho's initCap. It maps one UTF-16 unit at a time, and keeps the first unit
// of each result.
func capitalizeWords(s string) string {
	startsWord := true
	return strings.Map(func(r rune) rune {
		isFirst, isOneUnit := startsWord, r <= 0xffff
		startsWord = !isOneUnit || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_'
		switch {
		case !isOneUnit:
			return r
		case !isFirst:
			return unicode.ToLower(r)
		case r < utf8.RuneSelf:
			return unicode.ToUpper(r)
		}
		upper, _ := utf8.DecodeRuneInString(cases.Upper(language.Und).String(string(r)))
		return upper
	}, s)
}
