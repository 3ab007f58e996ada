package textconv

import (
	"strings"
	"time"

	"github.com/riffle-mr/riffle/internal/scan"
)

// daysBeforeMonth is indexed by the month from 0, in a year that is not a leap year.
var daysBeforeMonth = [...]uint32{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365}

// A month is the meaning of the first 8 bytes of a date, "2006-01-".
type month struct {
	prefix uint64
	// firstDay counts from 1970. dayCount is 0 if prefix is not a month.
	firstDay int32
	dayCount uint32
}

// monthCacheBits gives a cache in which the months of some decades seldom collide.
const monthCacheBits = 11

func scanMonth(prefix uint64) month {
	const pattern = 0x2d30302d30303030 // "0000-00-"
	const daysBefore1970 = 719162      // from the year 1
	word := prefix ^ pattern
	pairs := word*10 + word>>8
	year, index := uint32(pairs&0xff)*100+uint32(pairs>>16&0xff), uint32(pairs>>40&0xff)-1
	if findNonDigits(word)|word&0xff0000ff00000000 != 0 || index >= 12 || year == 0 {
		return month{prefix: prefix}
	}
	start, end := daysBeforeMonth[index], daysBeforeMonth[index+1]
	if year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		start, end = start+uint32(toBit(index > 1)), end+uint32(toBit(index > 0))
	}
	year--
	return month{prefix, int32(year*365+year/4-year/100+year/400+start) - daysBefore1970, end - start}
}

// scanClock reads what follows the date in 2006-01-02T15:04:05, with a space or a T, and
// perhaps a Z.
func scanClock(text string) (seconds int64, ok bool) {
	const pattern = 0x30303a30303a3030 // "00:00:00"
	if text = strings.TrimSuffix(text, "Z"); len(text) != 9 || text[0] != 'T' && text[0] != ' ' {
		return 0, false
	}
	word := scan.Load(text[1:]) ^ pattern
	pairs := word*10 + word>>8
	hour, minute, second := pairs&0xff, pairs>>24&0xff, pairs>>48&0xff
	return int64(hour*3600 + minute*60 + second), findNonDigits(word)|word&0x0000ff0000ff0000 == 0 && hour < 24 && minute < 60 && second < 60
}

// A TimeScanner reads dates and times in ISO 8601 form, and caches their months.
type TimeScanner [1 << monthCacheBits]month

// ScanPrefix stores each of texts in values as seconds since 1970, or as days if isDate is set.
// It stops at the first that is not a date with an optional clock (see scanClock), and returns
// its index, or else len(texts).
func (s *TimeScanner) ScanPrefix(texts []string, values []int64, isDate bool) int {
	const dateLength = len(time.DateOnly)
	values, unitsPerDay := values[:len(texts)], int64(24*60*60)
	if isDate {
		unitsPerDay = 1
	}
	for i, text := range texts {
		if len(text) < dateLength {
			return i
		}
		prefix := scan.Load(text)
		m := &s[(prefix^prefix>>29)*0x9e3779b97f4a7c15>>(64-monthCacheBits)]
		if m.prefix != prefix {
			*m = scanMonth(prefix)
		}
		day := uint32(text[8]-'0')*10 + uint32(text[9]-'0') - 1
		if day >= m.dayCount || text[9]-'0' > 9 {
			return i
		}
		if values[i] = (int64(m.firstDay) + int64(day)) * unitsPerDay; len(text) > dateLength {
			seconds, ok := scanClock(text[dateLength:])
			if !ok {
				return i
			}
			values[i] += seconds * toBit(!isDate)
		}
	}
	return len(texts)
}
