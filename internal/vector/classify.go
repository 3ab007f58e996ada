package vector

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/riffle-mr/riffle/internal/textconv"
)

// Add counts one value of untyped text. It ignores blank text and null markers.
func (c *TypeCounts) Add(text string, parse textconv.ParseOptions) {
	switch Classify(text, parse) {
	case Decimal:
		c.Numbers++
	case Timestamp:
		order, _ := textconv.FindDateOrder(text)
		c.Times, c.DateOrder = c.Times+1, c.DateOrder|order
	case Text:
		c.Others++
	}
}

// AddTagged counts one JSON value that is not null.
func (c *TypeCounts) AddTagged(text string, tag Tag, parse textconv.ParseOptions) {
	switch c.Tags |= 1 << tag; tag {
	case TagString:
		c.Add(text, parse)
	case TagNumber:
		c.Numbers++
		if _, err := (textconv.ParseOptions{}).ParseInt(text); err != nil || strings.ContainsAny(text, ".eE") {
			c.Fractions++
		}
		if _, isExact := textconv.ParseExactFloat(text); !isExact {
			c.InexactFloats++
		}
	default:
		c.Others++
	}
}

// GetMajority returns the order of the largest class: Decimal, Timestamp or Text. A tie
// goes to the earliest of those, so no values at all give Decimal.
func (c TypeCounts) GetMajority() Kind {
	switch {
	case c.Numbers >= max(c.Times, c.Others):
		return Decimal
	case c.Times >= c.Others:
		return Timestamp
	}
	return Text
}

// IsNullMarker reports whether untyped text is null among numbers or times.
func IsNullMarker(text string) bool {
	switch strings.TrimSpace(text) {
	case "", "NA", "N/A", "n/a", "null", "NULL", `\N`:
		return true
	}
	return false
}

// Classify returns what untyped text looks like: Null, Decimal, Timestamp or Text. Text
// that looks like a number or a time need not parse as one; see TypeCounts.
func Classify(text string, parse textconv.ParseOptions) Kind {
	// Most real text starts with a word that rules out the other classes.
	if len(text) > 4 && isLetter(text[0]) && text[len(text)-1] > ' ' && parse.TimeLayout == "" && !mayStartCalendarName(text) {
		return Text
	}
	if text = strings.TrimSpace(text); IsNullMarker(text) {
		return Null
	}
	if parse.TimeLayout != "" && !textconv.IsEpochLayout(parse.TimeLayout) { // with those, any number would be a time
		if _, err := parse.ParseTime(text); err == nil {
			return Timestamp
		}
	}
	switch {
	case isNumericDate(text) || isNamedDate(text) || isMonthAndYear(text) || isTwelveHourTime(text):
		return Timestamp
	case isAmount(text):
		return Decimal
	}
	return Text
}

func isLetter(c byte) bool { return c|0x20-'a' < 26 }

func countDigits(text string) (count int) {
	for count < len(text) && text[count]-'0' <= 9 {
		count++
	}
	return count
}

// isAmount reports whether text is a number with either decimal mark, perhaps with a
// currency symbol, a percent sign or an accountant's parentheses.
func isAmount(text string) bool {
	text = strings.TrimFunc(text, func(r rune) bool {
		return strings.ContainsRune("$%()+- \u00a0\u2212", r) || r >= 0x80 && unicode.Is(unicode.Sc, r)
	})
	for i := range len(text) {
		if isLetter(text[i]) && text[i]|0x20 != 'e' {
			return false
		}
	}
	for _, mark := range [...]byte{'.', ','} {
		if _, err := (textconv.ParseOptions{Decimal: mark}).Plain(text); err == nil {
			return true
		}
	}
	return false
}

// isNumericDate reports whether text is a year, month and day in digits, with the year
// first or last, and perhaps a time of day.
func isNumericDate(text string) bool {
	var widths [3]int
	for i := range widths {
		widths[i] = countDigits(text)
		if text = text[widths[i]:]; widths[i] == 0 || i < 2 && (text == "" || strings.IndexByte("/.-", text[0]) < 0) {
			return false
		} else if i < 2 {
			text = text[1:]
		}
	}
	if text != "" {
		clock := strings.TrimLeft(text, " ,T")
		if hourWidth := countDigits(clock); hourWidth == 0 || !strings.HasPrefix(clock[hourWidth:], ":") {
			return false
		}
	}
	return widths[1] <= 2 && (widths[0] == 4 && widths[2] <= 2 || widths[0] <= 2 && (widths[2] == 2 || widths[2] == 4))
}

const monthCount = 12

// isMonthAndYear reports whether text is like 1/2024 or 12-1999.
func isMonthAndYear(text string) bool {
	width := countDigits(text)
	if width < 1 || width > 2 || len(text) != width+5 || text[width] != '/' && text[width] != '-' {
		return false
	}
	month, _ := strconv.Atoi(text[:width])
	year, _ := strconv.Atoi(text[width+1:])
	return 1 <= month && month <= monthCount && 1900 <= year && year < 2100
}

// isTwelveHourTime reports whether text is like 9:30 AM or 10:15:00pm.
func isTwelveHourTime(text string) bool {
	width := countDigits(text)
	if width < 1 || width > 2 || !strings.HasPrefix(text[width:], ":") {
		return false
	}
	suffix := strings.TrimLeft(text, "0123456789:. ")
	return strings.EqualFold(suffix, "am") || strings.EqualFold(suffix, "pm")
}

var (
	calendarNames = strings.Fields(`january february march april may june july august september october november december
		monday tuesday wednesday thursday friday saturday sunday`)
	// calendarPrefixes has, for each first letter, a bit for each second letter in calendarNames.
	calendarPrefixes = func() (prefixes [32]uint32) {
		for _, name := range calendarNames {
			prefixes[name[0]&31] |= 1 << (name[1] & 31)
		}
		return prefixes
	}()
)

func mayStartCalendarName(text string) bool {
	return calendarPrefixes[text[0]&31]>>(text[1]&31)&1 != 0
}

// isNamedDate reports whether text has digits and the name of a month, and no word that
// a date or time cannot have.
func isNamedDate(text string) bool {
	hasMonth, hasDigit, hasClock := false, false, false
	for text != "" {
		length := 0
		for length < len(text) && isLetter(text[length]) {
			length++
		}
		if length == 0 {
			hasDigit, hasClock, text = hasDigit || text[0]-'0' <= 9, hasClock || text[0] == ':', text[1:]
			continue
		}
		word, index := text[:length], -1
		if length >= 3 && mayStartCalendarName(word) {
			index = slices.IndexFunc(calendarNames, func(name string) bool { return strings.EqualFold(name[:min(length, len(name))], word) })
		}
		isSuffix := hasDigit && (word == "st" || word == "nd" || word == "rd" || word == "th") || hasClock && length <= 4 // PM, or a zone
		if index < 0 && !isSuffix {
			return false
		}
		hasMonth, text = hasMonth || 0 <= index && index < monthCount, text[length:]
	}
	return hasMonth && hasDigit
}
