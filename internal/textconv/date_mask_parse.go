package textconv

import (
	"errors"
	"fmt"
	"math/bits"
	"strings"
	"sync"
	"time"
)

// maskLayoutPrefix starts a ParseOptions.TimeLayout that is the source of a DateMask.
const maskLayoutPrefix = "\x00"

// masksByLayout has the *DateMask of each result of ToLayout.
var masksByLayout sync.Map

// ToLayout returns the ParseOptions.TimeLayout that parses with m.
func (m *DateMask) ToLayout() string {
	layout := maskLayoutPrefix + m.source
	masksByLayout.Store(layout, m)
	return layout
}

// findDateMask returns nil unless layout is a result of ToLayout.
func findDateMask(layout string) *DateMask {
	if strings.HasPrefix(layout, maskLayoutPrefix) {
		if m, ok := masksByLayout.Load(layout); ok {
			return m.(*DateMask)
		}
	}
	return nil
}

// FormatTime returns t in a TimeLayout that is Go's or a result of ToLayout.
func FormatTime(t time.Time, layout string) string {
	if m := findDateMask(layout); m != nil {
		return string(m.AppendTime(nil, t))
	}
	return t.Format(layout)
}

// CheckParsable returns an error if the fields of m do not determine one date.
func (m *DateMask) CheckParsable() error {
	if m.hasLetter('Y') && !m.hasLetter('w') {
		return fmt.Errorf("the time layout %q cannot be parsed: the letter Y is the year of a week, and needs w; write yyyy for the year", m.source)
	}
	for _, f := range m.fields {
		if strings.IndexByte("WFEu", f.letter) >= 0 && !m.hasAnyLetter("dD") && (!m.hasLetter('w') || f.letter == 'W' || f.letter == 'F') {
			return fmt.Errorf("the time layout %q cannot be parsed: the letter %c needs the day too, as d or D", m.source, f.letter)
		}
	}
	return nil
}

// dateFields holds parsed values by letter. Any zone's offset is under Z, in seconds.
type dateFields ['z' - 'A' + 1]int32

func (v *dateFields) get(letter byte) int { return int(v[letter-'A']) }

var errJulianDate = errors.New("it is before the year 1583, where Java uses the Julian calendar")

// ParseInstant returns the instant that Java would, in UTC, and so ignores any text after the time.
// m must pass CheckParsable.
func (m *DateMask) ParseInstant(text string) (time.Time, error) {
	t, err := m.parse(text, false)
	if err == nil && t.Year() < 1583 {
		err = errJulianDate
	}
	return t.UTC(), err
}

// parse reads the start of text as a SimpleDateFormat that is not lenient does. With
// requiresEnd, any text after the time is an error.
func (m *DateMask) parse(text string, requiresEnd bool) (time.Time, error) {
	values := dateFields{'y' - 'A': 1970, 'M' - 'A': 1, 'd' - 'A': 1}
	hasShortYear := false
	for i, f := range m.fields {
		rest, ok := strings.CutPrefix(text, f.prefix)
		limit := len(rest)
		if next := m.fields[i+1:]; len(next) > 0 && next[0].prefix == "" && next[0].isNumeric() && f.isNumeric() {
			limit = f.count // adjacent numbers have fixed widths
		}
		if !ok || limit > len(rest) {
			return time.Time{}, m.newMismatchError()
		}
		start := 0
		for start < limit && (rest[start] == ' ' || rest[start] == '\t') && (f.isNumeric() || f.isZone()) {
			start++
		}
		number, size := f.scanValue(rest[start:limit])
		if size == 0 && f.letter|0x20 == 'z' {
			return time.Time{}, fmt.Errorf("%w; its zone must be UTC, GMT or an offset such as -0500", m.newMismatchError())
		} else if size == 0 {
			return time.Time{}, m.newMismatchError()
		}
		switch text = rest[start+size:]; f.letter {
		case 'z', 'X':
			f.letter = 'Z'
		case 'y', 'Y':
			hasShortYear = f.count <= 2 && size == 2
		}
		values[f.letter-'A'] = int32(number)
	}
	rest, ok := strings.CutPrefix(text, m.suffix)
	if !ok || requiresEnd && rest != "" {
		return time.Time{}, m.newMismatchError()
	}
	yearLetter := byte('y')
	if m.hasLetter('Y') {
		yearLetter = 'Y'
	}
	if year := &values[yearLetter-'A']; hasShortYear {
		if *year += int32(m.centuryStart.Year() / 100 * 100); m.resolveTime(&values, yearLetter).Add(-time.Duration(values.get('Z')) * time.Second).Before(m.centuryStart) {
			*year += 100
		}
	}
	t := m.resolveTime(&values, yearLetter)
	for letters := m.letters &^ (getLetterBit('z') | getLetterBit('Z') | getLetterBit('X')); letters != 0; letters &= letters - 1 {
		if letter := 'A' + byte(bits.TrailingZeros64(letters)); getDateField(t, letter) != values.get(letter) {
			return time.Time{}, fmt.Errorf("%w; one of its fields is out of range, or contradicts another", m.newMismatchError())
		}
	}
	if year := values.get(yearLetter); year < 1 || year > 9999 {
		return time.Time{}, fmt.Errorf("its year %d is outside the range 1 to 9999", year)
	} else if offset := values.get('Z'); offset != 0 {
		t = t.Add(-time.Duration(offset) * time.Second).In(time.FixedZone("", offset))
	}
	return t, nil
}

func (m *DateMask) newMismatchError() error {
	return fmt.Errorf("it is not a time with the layout %q", m.source)
}

// resolveTime returns the time that values show, as if in UTC. A field that is out of range carries over.
func (m *DateMask) resolveTime(v *dateFields, yearLetter byte) time.Time {
	year, month, day := v.get(yearLetter), v.get('M'), v.get('d')
	switch {
	case m.hasLetter('D'):
		month, day = 1, v.get('D')
	case m.hasLetter('w') && (!m.hasLetter('d') || m.hasLetter('Y')):
		firstSunday := 1 - int(time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC).Weekday())
		month, day = 1, firstSunday+7*(v.get('w')-1)+max(v.get('E'), v.get('u')%7)
	}
	hour := max(v.get('H'), v.get('k')%24, max(v.get('K'), v.get('h')%12)+12*v.get('a'))
	return time.Date(year, time.Month(month), day, hour, v.get('m'), v.get('s'), v.get('S')*1e6, time.UTC)
}

// scanValue returns the value of f at the start of text, and its size, which is 0 if there is none.
func (f dateField) scanValue(text string) (number, size int) {
	switch {
	case f.isNumeric():
		for ; size < len(text) && text[size]-'0' <= 9 && number < 1e8; size++ {
			number = number*10 + int(text[size]-'0')
		}
		if number >= 1e8 || scanExponent(text[size:]) > 0 { // Java would read the exponent
			return 0, 0
		}
		return number, size
	case f.isZone():
		return f.scanZone(text)
	}
	for index, name := range dateNames[f.letter] {
		if short := name[:min(3, len(name))]; name == "" || text == "" || text[0]&^0x20 != name[0] || !hasPrefixFold(text, short) {
			continue
		} else if !hasPrefixFold(text, name) {
			return index, len(short)
		}
		return index, len(name)
	}
	return 0, 0
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}

// scanZone is scanValue for an offset in seconds.
func (f dateField) scanZone(text string) (offset, size int) {
	hasSignAt := func(i int) bool { return i < len(text) && (text[i] == '+' || text[i] == '-') }
	hasColon, hasMinutes := f.letter == 'X' && f.count == 3, f.letter != 'X' || f.count > 1
	switch {
	case hasSignAt(0):
	case f.letter == 'X' && strings.HasPrefix(text, "Z"):
		return 0, 1
	case f.letter == 'X':
		return 0, 0
	case hasPrefixFold(text, "GMT") && hasSignAt(3):
		size, hasColon = 3, true
	case hasPrefixFold(text, "GMT"), hasPrefixFold(text, "UTC"):
		return 0, 3
	case hasPrefixFold(text, longUTCName):
		return 0, len(longUTCName)
	default:
		return 0, 0
	}
	sign, rest := text[size], text[size+1:]
	hourSize := min(leadingDigits(rest), 2)
	if hourSize == 0 || hourSize == 1 && f.letter == 'X' {
		return 0, 0
	}
	hours, minutes := int(rest[hourSize-1]-'0')+(hourSize-1)*10*int(rest[0]-'0'), 0
	if rest = rest[hourSize:]; hasMinutes {
		var isColon bool
		if rest, isColon = strings.CutPrefix(rest, ":"); isColon != hasColon || leadingDigits(rest) < 2 {
			return 0, 0
		}
		minutes, rest = 10*int(rest[0]-'0')+int(rest[1]-'0'), rest[2:]
	}
	if offset = hours*3600 + minutes*60; sign == '-' {
		offset = -offset
	}
	if minutes > 59 || offset < -13*3600 || offset > 14*3600 {
		return 0, 0
	}
	return offset, len(text) - len(rest)
}
