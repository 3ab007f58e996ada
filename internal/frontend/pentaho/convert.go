package pentaho

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/riffle-mr/riffle/internal/textconv"
)

// convertValue returns v as the type of target, as ValueMetaBase.convertData does. The mask, marks
// and trimming are those of v, not of target.
func (b *builder) convertValue(v value, target valueMeta) value {
	target.kind = cmp.Or(target.kind, kindString)
	switch from, to := v.kind, target.kind; {
	case to == kindString:
		v = b.formatValue(v)
	case from == to:
	case from == kindString:
		return newValue(target, formatParse(formatStrip(v.expression, v.trimType), v.valueMeta, to))
	case to == kindBoolean && from.isNumeric():
		test := parenthesize(v.expression) + " != 0"
		if from == kindNumber { // Pentaho truncates it first
			test = "abs(" + v.expression + ") >= 1"
		}
		v.expression = formatConditional(v.isNull, "nil", test)
	case !from.isNumeric() && !to.isNumeric():
		refusef("Pentaho cannot convert a %s to a %s; convert it to an Integer first", from, to)
	case to == kindDate && from == kindInteger:
		v.expression = "fromUnixMilli(" + v.expression + ")"
	case to == kindDate:
		v.expression = "fromUnixMilli(int(" + v.expression + "))"
	case from == kindDate:
		return b.convertValue(value{newValueMeta(kindInteger), "unixMilli(" + v.expression + ")", v.isNull}, target)
	case from == kindNumber && to == kindInteger:
		v.expression = `java("round", ` + v.expression + ")"
	default:
		v.expression = numberTypeNames[to] + "(" + v.expression + ")"
	}
	v.valueMeta = target
	return v
}

var numberTypeNames = map[kind]string{kindInteger: "int", kindNumber: "float", kindBigNumber: "decimal"}

// formatValue returns v as a String, as ValueMetaBase.getString does.
func (b *builder) formatValue(v value) value {
	switch v.kind {
	case kindString:
		v.expression = formatStrip(v.expression, v.trimType)
	case kindBoolean:
		ifTrue, ifFalse := `"Y"`, `"N"`
		if v.length >= 3 {
			ifTrue, ifFalse = `"true"`, `"false"`
		}
		v.expression = formatConditional(v.isNull, "nil", formatConditional(v.expression, ifTrue, ifFalse))
	case kindDate:
		mask := v.getDateMask()
		if compileDateMask(mask); !textconv.IsDateMask(mask) {
			refusef("the date mask %q would be read as a Go or strftime layout; remove its digits and percent signs", mask)
		}
		v.expression = "format(" + v.expression + ", " + quoteText(mask) + ")"
	default:
		if mask, arguments := v.compileNumberMask(v.getFormatMask()); v.kind == kindInteger && isPlainIntegerMask(mask) {
			v.expression = "string(" + v.expression + ")"
		} else {
			v.expression = "format(" + v.expression + ", " + arguments + ")"
		}
	}
	v.valueMeta = newValueMeta(kindString)
	return v
}

// formatStrip trims Java's whitespace from text. mode is a trimType, or "blank".
func formatStrip(text, mode string) string {
	switch mode {
	case "left", "right", "blank":
		return "strip(" + text + ", " + quoteText(mode) + ")"
	case "both":
		return "strip(" + text + ")"
	}
	return text
}

// formatParse returns text as the kind to, which is not String, with the mask and marks of source.
func formatParse(text string, source valueMeta, to kind) string {
	switch to {
	case kindBoolean:
		return formatConditional(parenthesize(text)+" == nil", "nil", "lower("+text+`) in ["y", "yes", "true", "1"]`)
	case kindDate:
		if err := compileDateMask(source.getDateMask()).CheckParsable(); err != nil {
			refusef("%v", err)
		}
		return "parseTime(" + text + ", " + quoteText(source.getDateMask()) + ")"
	}
	_, arguments := source.compileNumberMask(cmp.Or(source.mask, localeNumberMask))
	return map[kind]string{kindInteger: "parseInt", kindNumber: "parseFloat", kindBigNumber: "parseDecimal"}[to] + "(" + text + ", " + arguments + ")"
}

// parseText returns the String v as the type of target, as ValueMetaBase.convertDataFromString does
// with the mask, marks and trimming of target. nullIf and ifNull are the options of that method, and
// may be empty. A String that matches nullIf, or else is blank, becomes empty but not null.
func (b *builder) parseText(v value, target valueMeta, nullIf, ifNull string) value {
	text, nullPattern := v.expression, regexp.QuoteMeta(nullIf)+" *"
	if ifNull != "" {
		if nullIf != "" && strings.EqualFold(ifNull[:min(len(nullIf), len(ifNull))], nullIf) && strings.Trim(ifNull[len(nullIf):], " ") == "" {
			ifNull = ""
		}
		// Pentaho pads or truncates nullIf to the length of the text, so each of its prefixes matches.
		for size := range nullIf {
			nullPattern += "|" + regexp.QuoteMeta(nullIf[:size])
		}
		v.isNull = ""
	} else if nullIf == "" {
		nullPattern = ""
	}
	if nullPattern != "" {
		text = formatConditional(parenthesize(text)+" matches "+quoteText("(?i)^(?:"+nullPattern+")$"), quoteText(ifNull), text)
	}
	stripped := formatStrip(text, target.trimType)
	if stripped == text && nullIf == "" {
		stripped = formatStrip(text, "blank")
	}
	if target.kind = cmp.Or(target.kind, kindString); target.kind == kindString {
		return value{target, stripped, v.isNull}
	}
	return newValue(target, formatParse(stripped, target, target.kind))
}

// formatJavaValue returns the expression for Java's toString of v, which is numeric or a Boolean.
func formatJavaValue(v value) string {
	switch v.kind {
	case kindNumber:
		return "javaString(" + v.expression + ")"
	case kindBigNumber:
		refusef("Java prints the trailing zeros of a BigNumber, which Riffle does not keep; convert it to a String with Select Values")
	}
	return "string(" + v.expression + ")"
}
