package textconv

import (
	"errors"
	"strings"
	"time"
)

// A DateOrder is the set of orders that values such as 15/01/2025 require of their column.
// The order of a column is the bitwise OR of FindDateOrder over its values.
type DateOrder uint8

// The values of a DateOrder. Only DayFirst and MonthFirst make a column readable.
const (
	UnknownDateOrder DateOrder = iota
	DayFirst
	MonthFirst
	MixedDateOrder
)

// IsKnown reports whether o is DayFirst or MonthFirst.
func (o DateOrder) IsKnown() bool { return o == DayFirst || o == MonthFirst }

// FindDateOrder returns the only order in which text is a valid date with its year last, or else
// UnknownDateOrder. isAmbiguous says that the two orders give different valid dates.
func FindDateOrder(text string) (order DateOrder, isAmbiguous bool) {
	date, ok := scanYearLastDate(text)
	if !ok {
		return UnknownDateOrder, false
	}
	for _, candidate := range [...]DateOrder{DayFirst, MonthFirst} {
		if _, isValid := date.toTime(candidate); isValid {
			order |= candidate
		}
	}
	if order == MixedDateOrder {
		return UnknownDateOrder, date.first != date.second
	}
	return order, false
}

// A yearLastDate is text such as 15/01/2025 09:30. clock is all that follows the year.
type yearLastDate struct {
	first, second, year int
	clock               string
}

// scanYearLastDate requires a year of 4 digits, since 01/02/03 could also start with its year.
func scanYearLastDate(text string) (date yearLastDate, ok bool) {
	text = strings.TrimSpace(text)
	var numbers [3]int
	var separator byte
	for i := range numbers {
		width := leadingDigits(text)
		if i < 2 && (width == 0 || width > 2 || width == len(text)) || i == 2 && width != 4 {
			return date, false
		}
		for _, digit := range []byte(text[:width]) {
			numbers[i] = numbers[i]*10 + int(digit-'0')
		}
		if text = text[width:]; i < 2 {
			if c := text[0]; c != '/' && c != '.' && c != '-' || i == 1 && c != separator {
				return date, false
			}
			separator, text = text[0], text[1:]
		}
	}
	return yearLastDate{numbers[0], numbers[1], numbers[2], text}, true
}

// toTime returns the date's midnight, and whether it exists in order.
func (d yearLastDate) toTime(order DateOrder) (_ time.Time, isValid bool) {
	day, month := d.first, d.second
	if order == MonthFirst {
		day, month = month, day
	}
	if month < 1 || month > 12 || day < 1 {
		return time.Time{}, false
	}
	t := time.Date(d.year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return t, day <= 28 || t.Day() == day
}

var (
	clockLayouts = [...]string{"15:04:05", "15:04", "3:04:05 PM", "3:04 PM", "3:04:05PM", "3:04PM", "15:04:05Z07:00", "15:04:05 Z07:00", "15:04:05 Z0700"}

	errInvalidDate  = errors.New("it is not a valid date")
	errInvalidClock = errors.New("its time of day is not like 09:30, 09:30:00 or 9:30 AM; for another form, set the time layout (TimeLayout)")
)

func (d yearLastDate) parse(order DateOrder) (time.Time, error) {
	midnight, isValid := d.toTime(order)
	if !isValid {
		return midnight, errInvalidDate
	} else if d.clock == "" {
		return midnight, nil
	}
	text := strings.ToUpper(strings.TrimLeft(d.clock, " ,T"))
	for _, layout := range clockLayouts {
		// A failed parse allocates its error.
		if strings.HasSuffix(layout, "M") != strings.HasSuffix(text, "M") || strings.Contains(layout, ":05") != (strings.Count(text, ":") > 1) {
			continue
		}
		if clock, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			return clock.AddDate(d.year, int(midnight.Month())-1, midnight.Day()-1), nil
		}
	}
	return midnight, errInvalidClock
}
