package pentaho

import (
	"cmp"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/riffle-mr/riffle/internal/lazy"
)

var bigDecimalPattern = lazy.CompileRegexp(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

// addConstants translates Add Constants.
func (b *builder) addConstants(options *element) {
	// Pentaho has one parser for numbers and one for dates, so their options carry over to later fields.
	var numberFormat, dateFormat valueMeta
	for _, entry := range options.findAll("fields/field") {
		name, text, meta := entry.getText("name"), entry.getText("nullif"), newValueMeta(parseKind(entry.getText("type")))
		meta.mask, meta.length, meta.precision = entry.getText("format"), entry.getInt("length", -1), entry.getInt("precision", -1)
		switch isEmptyString := entry.getFlag("set_empty_string", false); {
		case name == "":
			continue
		case isEmptyString && cmp.Or(meta.kind, kindString) == kindString:
			meta.kind = kindString
			b.addField(name, value{meta, `""`, ""})
			continue
		case isEmptyString:
			refusef("the %s %q is set to the empty string; make it a String", meta.kind, name)
		case meta.kind == "":
			refusef("the field %q has no type; set one", name)
		case text == "":
			typeName := cmp.Or(numberTypeNames[meta.kind], map[kind]string{kindDate: "time", kindBoolean: "bool"}[meta.kind], "string")
			b.addField(name, newValue(meta, typeName+"(nil)"))
			continue
		}
		format := meta
		switch meta.kind {
		case kindNumber:
			numberFormat = valueMeta{
				mask:         cmp.Or(meta.mask, numberFormat.mask),
				decimalMark:  cmp.Or(entry.getText("decimal"), numberFormat.decimalMark),
				groupingMark: cmp.Or(entry.getText("group"), numberFormat.groupingMark),
				currency:     cmp.Or(entry.getText("currency"), numberFormat.currency),
			}
			format = numberFormat
		case kindDate:
			dateFormat.mask = cmp.Or(meta.mask, dateFormat.mask)
			format = dateFormat
		}
		literal, err := formatConstant(text, meta.kind, format)
		if err != nil {
			refusef("the value %q of the %s %q is invalid: %v; correct the value or its format", text, meta.kind, name, err)
		}
		b.addField(name, value{meta, literal, ""})
	}
}

// formatConstant returns the literal for text, which is not empty. format applies to a Number or a Date.
func formatConstant(text string, k kind, format valueMeta) (string, error) {
	switch k {
	case kindInteger:
		number, err := strconv.ParseInt(text, 10, 64)
		if number == math.MinInt64 { // its magnitude is not an int
			return "int(" + quoteText(text) + ")", errors.Unwrap(err)
		}
		return strconv.FormatInt(number, 10), errors.Unwrap(err)
	case kindNumber:
		mask, _ := format.compileNumberMask(cmp.Or(format.mask, localeNumberMask))
		number, err := mask.ParseFloat(text)
		literal := strconv.FormatFloat(number, 'g', -1, 64)
		if literal == "-0" || strings.ContainsAny(literal, "eIN") {
			literal = quoteText(literal)
		}
		return "float(" + literal + ")", err
	case kindBigNumber:
		if !bigDecimalPattern().MatchString(text) {
			return "", strconv.ErrSyntax
		}
		return "decimal(" + quoteText(text) + ")", nil
	case kindBoolean:
		return strconv.FormatBool(strings.EqualFold(text, "Y") || strings.EqualFold(text, "true")), nil
	case kindDate:
		if format.mask == "" {
			return "", errors.New("it has no format, and the default depends on the version of Java")
		}
		mask := compileDateMask(format.mask)
		if err := mask.CheckParsable(); err != nil {
			return "", err
		}
		t, err := mask.ParseInstant(text)
		return "time(" + quoteText(t.Format(time.RFC3339Nano)) + ")", err
	}
	return quoteText(text), nil
}
