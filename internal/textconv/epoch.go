package textconv

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// The values of ParseOptions.TimeLayout for seconds and milliseconds since 1970.
const (
	UnixLayout      = "unix"
	UnixMilliLayout = "unix-ms"
)

// The range of times in seconds since 1970: the years 0 to 9999.
const (
	MinUnixSeconds = -62167219200
	MaxUnixSeconds = 253402300799
)

// IsEpochLayout reports whether layout is UnixLayout or UnixMilliLayout.
func IsEpochLayout(layout string) bool { return layout == UnixLayout || layout == UnixMilliLayout }

var (
	errNotEpoch   = errors.New("it is not a number of seconds or milliseconds since 1970")
	errEpochRange = errors.New("it is outside the years 0 to 9999; the time layout (TimeLayout) is unix for seconds, and unix-ms for milliseconds")
)

// parseEpoch reads a count of layout's units, which may have a fraction.
func parseEpoch(text, layout string) (time.Time, error) {
	unit := time.Second
	if layout == UnixMilliLayout {
		unit = time.Millisecond
	}
	whole, fraction, _ := strings.Cut(text, ".")
	count, err := strconv.ParseInt(whole, 10, 64)
	if errors.Is(err, strconv.ErrSyntax) || leadingDigits(fraction) < len(fraction) {
		return time.Time{}, errNotEpoch
	}
	var remainder time.Duration
	for i, scale := 0, unit/10; i < len(fraction); i, scale = i+1, scale/10 {
		remainder += time.Duration(fraction[i]-'0') * scale
	}
	if text[0] == '-' {
		remainder = -remainder
	}
	unitsPerSecond := int64(time.Second / unit)
	t := time.Unix(count/unitsPerSecond, count%unitsPerSecond*int64(unit)+int64(remainder)).UTC()
	if t.Unix() < MinUnixSeconds || t.Unix() > MaxUnixSeconds {
		return time.Time{}, errEpochRange
	}
	return t, nil
}
