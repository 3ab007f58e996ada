package pentaho

import (
	"cmp"
	"strings"

	"github.com/riffle-mr/riffle/internal/textconv"
)

// defaultMasks are equivalent to those that Pentaho gives a new numeric field. Only a step that
// clears the mask, by setting an empty one, lets the field's length determine it.
var defaultMasks = map[kind]string{kindInteger: "0", kindNumber: "0.0#########", kindBigNumber: "0.0###################"}

const (
	// localeNumberMask parses a String that has no mask.
	localeNumberMask = "#,##0.###"
	maxMaskDigits    = 400
)

func (m valueMeta) getDateMask() string { return cmp.Or(m.mask, "yyyy/MM/dd HH:mm:ss.SSS") }

// getFormatMask returns the mask that formats a numeric value.
func (m valueMeta) getFormatMask() string {
	if m.mask != "" || m.length < 1 {
		return cmp.Or(m.mask, defaultMasks[m.kind])
	} else if m.length > maxMaskDigits {
		refusef("the length %d exceeds the limit of %d digits; set a format", m.length, maxMaskDigits)
	}
	digits := strings.Repeat("0", m.length)
	switch {
	case m.kind == kindInteger:
	case m.precision < 0:
		digits += ".00"
	case m.precision <= m.length:
		digits = digits[m.precision:] + "." + digits[:m.precision]
	case m.precision == m.length+1: // the point overwrites the sign's position
		return "." + digits + "0;-" + digits + "0"
	default:
		digits += "0"
	}
	return " " + digits + ";-" + digits
}

// getMarks returns the decimal mark and the grouping mark.
func (m valueMeta) getMarks() string {
	return string([]rune(m.decimalMark + ".")[0]) + string([]rune(m.groupingMark + ",")[0])
}

// compileNumberMask also returns the arguments that pass source and m's marks to a job-file function.
func (m valueMeta) compileNumberMask(source string) (_ *textconv.NumberMask, arguments string) {
	marks := m.getMarks()
	if strings.Contains(source, "¤") && (marks != ".," || cmp.Or(m.currency, "$") != "$") {
		refusef("the mask %q has a currency sign, and the field has its own symbols; write the currency in the mask, in single quotes", source)
	}
	mask, err := textconv.CompileNumberMask(source, marks)
	if err != nil {
		refusef("%v", err)
	}
	if arguments = quoteText(source); marks != ".," {
		arguments += ", " + quoteText(marks)
	}
	return mask, arguments
}

// isPlainIntegerMask reports whether mask formats each integer as Long.toString does.
func isPlainIntegerMask(mask *textconv.NumberMask) bool {
	for _, text := range []string{"0", "1", "-9223372036854775808"} {
		if string(mask.AppendDecimal(nil, []byte(text))) != text {
			return false
		}
	}
	return true
}

func compileDateMask(source string) *textconv.DateMask {
	mask, err := textconv.CompileDateMask(source)
	if err != nil {
		refusef("%v", err)
	}
	return mask
}
