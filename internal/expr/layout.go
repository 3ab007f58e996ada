package expr

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/riffle-mr/riffle/internal/textconv"
)

// directives has Go's layouts for those of strftime: to write, and to read where
// that is more lenient.
var directives = map[byte][2]string{
	'Y': {"2006"}, 'y': {"06"}, 'm': {"01", "1"}, 'b': {"Jan"}, 'B': {"January"}, 'd': {"02", "2"}, 'e': {"_2"}, 'j': {"002"},
	'a': {"Mon"}, 'A': {"Monday"}, 'H': {"15"}, 'I': {"03", "3"}, 'p': {"PM"}, 'M': {"04"}, 'S': {"05"},
	'z': {"-0700", "Z0700"}, 'Z': {"MST"}, 'F': {time.DateOnly}, 'T': {time.TimeOnly},
}

// numericDirectives are those that Go's layouts lack, with their minimum digit counts.
var numericDirectives = map[byte]numericDirective{
	'G': {func(t time.Time) int64 { return int64(getWeekYear(t)) }, 4},
	'V': {func(t time.Time) int64 { return int64(getWeek(t)) }, 2},
	'u': {func(t time.Time) int64 { return int64(getWeekday(t)) }, 1},
	's': {time.Time.Unix, 1},
}

type numericDirective struct {
	getValue func(time.Time) int64
	width    int
}

// A layoutSegment is fixed text and then one of Go's layouts, a numericDirective or a mask.
type layoutSegment struct {
	prefix, writeLayout, readLayout string
	numericDirective
	mask *textconv.DateMask
}

func (s layoutSegment) appendTime(dst []byte, t time.Time) []byte {
	if dst = append(dst, s.prefix...); s.mask != nil {
		return s.mask.AppendTime(dst, t)
	} else if s.getValue == nil {
		return t.AppendFormat(dst, s.writeLayout)
	}
	start := len(dst)
	for dst = strconv.AppendInt(dst, s.getValue(t), 10); len(dst)-start < s.width; {
		dst = slices.Insert(dst, start, '0')
	}
	return dst
}

// splitLayout splits a layout, which is strftime's if it has a %, and otherwise Java's or Go's.
func splitLayout(layout string) (segments []layoutSegment, err error) {
	switch layout {
	case textconv.UnixLayout, "%s":
		return []layoutSegment{{readLayout: textconv.UnixLayout, numericDirective: numericDirectives['s']}}, nil
	case textconv.UnixMilliLayout:
		return []layoutSegment{{readLayout: layout, numericDirective: numericDirective{time.Time.UnixMilli, 1}}}, nil
	}
	if textconv.IsDateMask(layout) {
		mask, err := textconv.CompileDateMask(layout)
		if err != nil {
			return nil, err
		}
		return []layoutSegment{{mask: mask}}, nil
	} else if !strings.Contains(layout, "%") {
		return []layoutSegment{{writeLayout: layout, readLayout: layout}}, nil
	}
	for rest := layout; rest != ""; {
		text, after, found := strings.Cut(rest, "%")
		segment := layoutSegment{prefix: text}
		if strings.HasPrefix(after, "%") {
			segment.prefix += "%"
		} else if directive, ok := numericDirectives[(after + " ")[0]]; ok {
			segment.numericDirective = directive
		} else if found {
			layouts, ok := directives[(after + " ")[0]]
			if !ok {
				return nil, fmt.Errorf("the time layout %q has the unknown %%%.1s; use %%Y %%y %%m %%b %%B %%d %%e %%j %%a %%A %%H %%I %%p %%M %%S %%z %%Z %%F %%T %%G %%V %%u %%s", layout, after)
			}
			// Digits that run together must have their full width.
			if segment.writeLayout, segment.readLayout = layouts[0], layouts[1]; segment.readLayout == "" || segment.writeLayout != "-0700" && (strings.HasPrefix(after[1:], "%") || text == "" && segments != nil) {
				segment.readLayout = segment.writeLayout
			}
		}
		segments, rest = append(segments, segment), after[min(len(after), 1):]
	}
	return segments, nil
}

// toStrftimeLayout is the inverse of ToGoLayout, for messages.
var toStrftimeLayout = strings.NewReplacer(
	"January", "%B", "Monday", "%A", "Z0700", "%z", "-0700", "%z", "2006", "%Y", "Jan", "%b", "Mon", "%a", "MST", "%Z", "002", "%j",
	"01", "%m", "02", "%d", "03", "%I", "04", "%M", "05", "%S", "06", "%y", "15", "%H", "_2", "%e", "PM", "%p", "1", "%m", "2", "%d", "3", "%I",
).Replace

// translateLayouts returns reason with the layouts that it quotes in strftime's notation.
func translateLayouts(reason error) error {
	original, ok := errors.AsType[*textconv.LayoutError](reason)
	if !ok {
		return reason
	}
	translated := *original
	translated.Layouts = nil
	for _, layout := range original.Layouts {
		translated.Layouts = append(translated.Layouts, toStrftimeLayout(layout))
	}
	return &translated
}

// ToGoLayout converts a layout for reading, such as %d/%m/%Y, to the form of
// textconv.ParseOptions.TimeLayout.
func ToGoLayout(layout string) (string, error) {
	segments, err := splitLayout(layout)
	var b strings.Builder
	for _, segment := range segments {
		if segment.mask != nil {
			return segment.mask.ToLayout(), segment.mask.CheckParsable()
		}
		if segment.getValue != nil && segment.readLayout == "" {
			return "", fmt.Errorf("the time layout %q cannot be parsed: %%G, %%V and %%u are only for format, and %%s must be the whole layout", layout)
		}
		if time.Unix(0, 0).UTC().Format(segment.prefix) != segment.prefix {
			return "", fmt.Errorf("in the time layout %q, %q would be read as part of the date", layout, segment.prefix)
		}
		b.WriteString(segment.prefix + segment.readLayout)
	}
	return b.String(), err
}
