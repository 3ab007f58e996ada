package textconv

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"
)

var timeType = reflect.TypeFor[time.Time]()

// timeLayouts can each be read only one way, and no text fits two of them
// with different results. Any may have a fraction after its seconds.
var timeLayouts = [...]string{
	"2006-01-02T15:04:05", time.DateTime, time.RFC3339, "2006-01-02 15:04:05Z07:00",
	"2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05Z07", "2006-01-02 15:04:05 Z0700", "2006-01-02 15:04:05 MST",
	"2006-01-02 15:04", "2006-01-02T15:04", "2006-01-02T15:04Z07:00", "2006-1-2",
	"2006/1/2", "2006/1/2 15:04:05", "2006/1/2 15:04",
	"2 Jan 2006", "2 January 2006", "2-Jan-2006", "Jan 2, 2006", "January 2, 2006",
	"02/Jan/2006:15:04:05 -0700", time.RFC1123Z, time.RFC1123, time.UnixDate,
}

// A LayoutError is a reason that quotes Go layouts, which another front end may replace with its notation.
type LayoutError struct {
	Layouts []string
	format  string
}

func (e *LayoutError) Error() string {
	args := make([]any, len(e.Layouts))
	for i, layout := range e.Layouts {
		args[i] = layout
	}
	return fmt.Sprintf(e.format, args...)
}

// ParseTime reads a date or time. One with no zone is in UTC.
func (s ParseOptions) ParseTime(text string) (time.Time, error) {
	if text = strings.TrimSpace(text); text == "" {
		return time.Time{}, ErrEmpty
	}
	if IsEpochLayout(s.TimeLayout) {
		return parseEpoch(text, s.TimeLayout)
	} else if mask := findDateMask(s.TimeLayout); mask != nil {
		return mask.parse(text, true)
	} else if s.TimeLayout != "" {
		t, err := time.ParseInLocation(s.TimeLayout, text, time.UTC)
		if err != nil {
			return t, &LayoutError{Layouts: []string{s.TimeLayout}, format: "it is not a time with the layout %q"}
		}
		return t, checkZone(t)
	}
	if t, ok := parseDate(text); ok {
		return t, nil
	}
	if date, ok := scanYearLastDate(text); ok && s.DateOrder.IsKnown() {
		return date.parse(s.DateOrder)
	}
	for _, layout := range timeLayouts {
		if !mayFit(layout, text) {
			continue
		}
		if t, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			return t, checkZone(t)
		}
	}
	if n := leadingDigits(text); n > 0 && n <= 2 && n < len(text) && strings.IndexByte("/.-", text[n]) >= 0 && leadingDigits(text[n+1:]) > 0 {
		year := "06"
		if _, hasLongYear := scanYearLastDate(text); hasLongYear {
			year = "2006"
		}
		return time.Time{}, &LayoutError{
			Layouts: []string{strings.ReplaceAll("2/1/"+year, "/", text[n:n+1]), strings.ReplaceAll("1/2/"+year, "/", text[n:n+1])},
			format:  "the day or the month could come first; set the time layout (TimeLayout) to %q or %q",
		}
	}
	if leadingDigits(text) >= 9 {
		return time.Time{}, errors.New("it is a number; for seconds or milliseconds since 1970, set the time layout (TimeLayout) to unix or unix-ms")
	}
	return time.Time{}, errors.New("it is not a date like 2024-01-31 or a time like 2024-01-31T09:30:00Z; for another form, set the time layout (TimeLayout)")
}

// mayFit rules out most layouts cheaply, as a failed parse allocates its error.
func mayFit(layout, text string) bool {
	if !strings.HasPrefix(layout, "2006") {
		return true
	}
	if strings.HasSuffix(layout, ":05") && len(text) > 19 && strings.ContainsAny(text[19:], "Z+- ") {
		return false
	}
	return len(text) > 4 && text[4] == layout[4] &&
		(layout[4] != '-' || len(layout) <= 10 || len(text) > 10 && text[10] == layout[10])
}

// checkZone refuses a zone given only by a name such as CST, which package
// time would take for UTC.
func checkZone(t time.Time) error {
	if name, offset := t.Zone(); offset == 0 && name != "" && name != "UTC" && name != "GMT" || len(name) > 3 && name[:3] == "GMT" {
		return fmt.Errorf("the zone name %s does not give an offset from UTC; write one, such as -05:00", name)
	}
	return nil
}

// parseDate is a quick way to read 2006-01-02.
func parseDate(text string) (time.Time, bool) {
	if len(text) != 10 || text[4] != '-' || text[7] != '-' {
		return time.Time{}, false
	}
	n := 0
	for _, i := range [...]int{0, 1, 2, 3, 5, 6, 8, 9} {
		if text[i]-'0' > 9 {
			return time.Time{}, false
		}
		n = n*10 + int(text[i]-'0')
	}
	month, day := time.Month(n/100%100), n%100
	t := time.Date(n/10000, month, day, 0, 0, 0, 0, time.UTC)
	return t, time.January <= month && month <= time.December && day >= 1 && (day <= 28 || t.Day() == day)
}
