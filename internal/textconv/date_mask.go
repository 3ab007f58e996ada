package textconv

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"
)

// A DateMask is a pattern of Java's SimpleDateFormat, with the names and weeks of the en_US locale.
// It is safe for concurrent use.
type DateMask struct {
	source string
	fields []dateField
	suffix string
	// letters has the bit getLetterBit of each field.
	letters uint64
	// centuryStart is the earliest time that a year of two digits can mean.
	centuryStart time.Time
}

// A dateField is literal text and then a run of one letter.
type dateField struct {
	prefix string
	letter byte
	count  int
}

const (
	dateMaskLetters = "GyYMLwWDdFEuaHkKhmsSzZX"
	maxMaskLength   = 1000
)

var errMaskLength = fmt.Errorf("a mask is limited to %d bytes", maxMaskLength)

func getLetterBit(letter byte) uint64 { return 1 << ((letter - 'A') & 63) }

func (m *DateMask) hasLetter(letter byte) bool { return m.letters&getLetterBit(letter) != 0 }

func (m *DateMask) hasAnyLetter(letters string) bool {
	return strings.ContainsFunc(letters, func(r rune) bool { return m.hasLetter(byte(r)) })
}

// DependsOnLocale reports whether m has a name or a week number.
func (m *DateMask) DependsOnLocale() bool {
	for _, f := range m.fields {
		if f.letter == 'M' && f.count >= 3 {
			return true
		}
	}
	return m.hasAnyLetter("GYwWEaz")
}

func (f dateField) isZone() bool { return f.letter == 'z' || f.letter == 'Z' || f.letter == 'X' }

func (f dateField) isNumeric() bool {
	switch f.letter {
	case 'G', 'E', 'a', 'z', 'Z', 'X':
		return false
	}
	return f.letter != 'M' || f.count < 3
}

// IsDateMask reports whether layout is meant as a DateMask, and is neither strftime's nor Go's.
func IsDateMask(layout string) bool {
	return !strings.Contains(layout, "%") && !IsEpochLayout(layout) &&
		(strings.Contains(layout, "yy") || strings.Contains(layout, "HH") || time.Unix(0, 0).UTC().Format(layout) == layout)
}

// CompileDateMask rejects unknown letters, and masks such as yyyy-mm-dd whose letter case is a mistake.
func CompileDateMask(source string) (*DateMask, error) {
	if len(source) > maxMaskLength {
		return nil, errMaskLength
	}
	m := &DateMask{source: source, centuryStart: time.Now().UTC().AddDate(-80, 0, 0)}
	isQuoted := false
	for rest := source; rest != ""; {
		c, size := rest[0], 1
		switch {
		case strings.HasPrefix(rest, "''"):
			m.suffix, size = m.suffix+"'", 2
		case c == '\'':
			isQuoted = !isQuoted
		case isQuoted || c >= utf8.RuneSelf || (c|0x20)-'a' >= 26:
			m.suffix += rest[:1]
		case strings.IndexByte(dateMaskLetters, c) < 0:
			return nil, fmt.Errorf("the time layout %q has the unknown letter %c; put literal text in single quotes, or write a layout like dd/MM/yyyy HH:mm:ss, %%d/%%m/%%Y, unix or unix-ms", source, c)
		default:
			if size = len(rest) - len(strings.TrimLeft(rest, rest[:1])); c == 'X' && size > 3 {
				return nil, fmt.Errorf("the time layout %q repeats the letter X more than 3 times", source)
			} else if c == 'L' { // English has one form of each month's name
				c = 'M'
			}
			m.fields, m.suffix = append(m.fields, dateField{m.suffix, c, size}), ""
			m.letters |= getLetterBit(c)
		}
		rest = rest[size:]
	}
	switch {
	case isQuoted:
		return nil, fmt.Errorf("the time layout %q has an unclosed single quote", source)
	case m.fields == nil:
		return nil, fmt.Errorf("the time layout %q names no part of a date; write it like dd/MM/yyyy HH:mm:ss or %%d/%%m/%%Y, or as unix or unix-ms", source)
	case m.hasLetter('D') && m.hasLetter('M') && !m.hasLetter('d'):
		return nil, fmt.Errorf("in the time layout %q, the letter D is the day of the year; write dd for the day of the month, and yyyy for the year", source)
	case m.hasLetter('m') && m.hasAnyLetter("yY") && !m.hasAnyLetter("MHkKh"):
		return nil, fmt.Errorf("in the time layout %q, the letter m is the minute; write MM for the month", source)
	}
	return m, nil
}

// getWeekEnd returns the Saturday of t's week. Week 1 contains January 1, so a week belongs to the
// year of its Saturday.
func getWeekEnd(t time.Time) time.Time { return t.AddDate(0, 0, int(time.Saturday-t.Weekday())) }

// getDateField returns the number that letter stands for. For names, it is an index.
func getDateField(t time.Time, letter byte) int {
	switch letter {
	case 'y':
		return t.Year()
	case 'Y':
		return getWeekEnd(t).Year()
	case 'M':
		return int(t.Month())
	case 'w':
		return (getWeekEnd(t).YearDay() + 6) / 7
	case 'W':
		return (t.Day() + 12 - int(t.Weekday())) / 7
	case 'D':
		return t.YearDay()
	case 'd':
		return t.Day()
	case 'F':
		return (t.Day() + 6) / 7
	case 'E':
		return int(t.Weekday())
	case 'u':
		return (int(t.Weekday())+6)%7 + 1
	case 'a':
		return t.Hour() / 12
	case 'H':
		return t.Hour()
	case 'k':
		return (t.Hour()+23)%24 + 1
	case 'K':
		return t.Hour() % 12
	case 'h':
		return (t.Hour()+11)%12 + 1
	case 'm':
		return t.Minute()
	case 's':
		return t.Second()
	case 'S':
		return t.Nanosecond() / 1e6
	}
	return 0
}

// dateNames has the long names of each letter, by getDateField. A short name is their first 3 bytes.
var dateNames = [...][]string{
	'G': {"AD"},
	'a': {"AM", "PM"},
	'E': strings.Fields("Sunday Monday Tuesday Wednesday Thursday Friday Saturday"),
	'M': strings.Split(" January February March April May June July August September October November December", " "),
}

const longUTCName = "Coordinated Universal Time"

// AppendTime adds t, in its own zone.
func (m *DateMask) AppendTime(dst []byte, t time.Time) []byte {
	for _, f := range m.fields {
		dst = append(dst, f.prefix...)
		switch number := getDateField(t, f.letter); {
		case f.isZone():
			dst = f.appendZone(dst, t)
		case !f.isNumeric():
			name := dateNames[f.letter][number]
			if f.count < 4 {
				name = name[:min(3, len(name))]
			}
			dst = append(dst, name...)
		case f.letter|0x20 == 'y' && f.count == 2:
			dst = appendPadded(dst, number%100, 2)
		default:
			dst = appendPadded(dst, number, f.count)
		}
	}
	return append(dst, m.suffix...)
}

func (f dateField) appendZone(dst []byte, t time.Time) []byte {
	switch _, offset := t.Zone(); {
	case f.letter == 'Z':
		return t.AppendFormat(dst, "-0700")
	case f.letter == 'X':
		return t.AppendFormat(dst, [...]string{"Z07", "Z0700", "Z07:00"}[f.count-1])
	case offset != 0:
		return t.AppendFormat(dst, "GMT-07:00")
	case f.count < 4:
		return append(dst, "UTC"...)
	}
	return append(dst, longUTCName...)
}

// appendPadded adds number with leading zeros, to at least width digits.
func appendPadded(dst []byte, number, width int) []byte {
	for rest := number / 10; rest > 0; rest /= 10 {
		width--
	}
	return AppendInt(appendZeros(dst, width-1), int64(number))
}

func appendZeros(dst []byte, count int) []byte {
	for range count {
		dst = append(dst, '0')
	}
	return dst
}
