package stats

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

const maxText = 200

// Clip shortens a key or record for showing, and copies it.
func Clip(s string) string {
	if len(s) <= maxText {
		return strings.Clone(s)
	}
	end := maxText
	for end > maxText-utf8.UTFMax && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end] + "…"
}

// Escape spells out, as Go would, whatever in s could act on a terminal or reorder
// text: control codes, direction marks and bytes that are not UTF-8.
func Escape(s string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if strconv.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			b.WriteString(s[:size])
		} else {
			b.WriteString(strings.Trim(strconv.Quote(s[:size]), `"`))
		}
		s = s[size:]
	}
	return b.String()
}

// Percent spells a share. Only all is 100%, and only none is 0%.
func Percent(part, whole int64) string {
	switch percent := 100 * float64(part) / float64(whole); {
	case part == 0 || whole == 0:
		return "0%"
	case percent < 0.1:
		return "<0.1%"
	case part < whole && percent > 99.9:
		return ">99.9%"
	case percent < 1 || part < whole && percent > 99:
		return fmt.Sprintf("%.1f%%", percent)
	default:
		return fmt.Sprintf("%.0f%%", percent)
	}
}

// Count spells a number of things, such as "1 key" or "1,200 keys".
func Count(n int64, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return humanize.Comma(n) + " " + thing
}

// list joins items with commas and "and". It says how many more there are in all.
func list(items []string, all int64) string {
	if more := all - int64(len(items)); more > 0 {
		items = append(items[:len(items):len(items)], humanize.Comma(more)+" more")
	}
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

// EscapeLines escapes text that may have several lines, such as an error, for a terminal.
func EscapeLines(text string) string {
	var b strings.Builder
	for {
		i := strings.IndexAny(text, "\n\t")
		if i < 0 {
			return b.String() + Escape(text)
		}
		b.WriteString(Escape(text[:i]) + text[i:i+1])
		text = text[i+1:]
	}
}
