// Package sortkey holds what "riffle sort" and Streaming's KeyFieldBased classes
// share: the syntax of -k, and the encoding of numeric keys.
package sortkey

import (
	"strconv"
	"strings"

	"github.com/riffle-mr/riffle/internal/lazy"
)

// A Spec is the argument of a -k option: FIELD[.BYTE][nr][,FIELD[.BYTE][nr]].
type Spec struct {
	// Fields and bytes count from 1. LastField is 0 for the end of the text, and
	// LastByte is 0 for the end of the field.
	FirstField, FirstByte, LastField, LastByte int
	Numeric, Reverse                           bool
}

var specPattern = lazy.CompileRegexp(`^([1-9]\d{0,8})(?:\.0*([1-9]\d{0,8}))?([nr]*)(?:,(\d{1,9})(?:\.(\d{1,9}))?([nr]*))?$`)

// ParseSpec reports whether text is valid. It accepts a last field of 0, as Hadoop does.
func ParseSpec(text string) (spec Spec, ok bool) {
	match := specPattern().FindStringSubmatch(text)
	if match == nil {
		return spec, false
	}
	parseGroup := func(index int) int {
		n, _ := strconv.Atoi(match[index]) // 0 if omitted
		return n
	}
	modifiers := match[3] + match[6]
	return Spec{
		FirstField: parseGroup(1), FirstByte: max(parseGroup(2), 1), LastField: parseGroup(4), LastByte: parseGroup(5),
		Numeric: strings.Contains(modifiers, "n"), Reverse: strings.Contains(modifiers, "r"),
	}, true
}

// ApplyDefaults sets the global -n and -r options, unless s has a modifier of its own.
func (s *Spec) ApplyDefaults(numeric, reverse bool) {
	if !s.Numeric && !s.Reverse {
		s.Numeric, s.Reverse = numeric, reverse
	}
}
