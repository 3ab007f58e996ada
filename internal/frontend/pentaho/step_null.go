package pentaho

import (
	"slices"

	"github.com/riffle-mr/riffle/internal/lazy"
)

var plainNumberPattern = lazy.CompileRegexp(`^-?\d{1,15}(\.\d+)?$`)

// convertConstant returns text, which is written in the format of source, as the type of target.
// A plain number becomes a literal.
func (b *builder) convertConstant(text string, source, target valueMeta) value {
	if target.kind.isNumeric() && source.mask+source.decimalMark+source.groupingMark == "" && plainNumberPattern().MatchString(text) {
		if literal, err := formatConstant(text, target.kind, source); err == nil {
			return value{target, literal, ""}
		}
	}
	source.kind = kindString
	return b.convertValue(value{source, quoteText(text), ""}, target)
}

func (b *builder) addIfNull(options *element) {
	switch entries := options.findAll("valuetypes/valuetype"); {
	case options.getFlag("selectFields", false):
		if entries = options.findAll("fields/field"); entries == nil {
			refusef("it selects no field; add one, or remove the step")
		}
		for _, entry := range entries {
			b.replaceNull(entry.getText("name"), entry.getText("value"), entry.getText("mask"), entry.getFlag("set_empty_string", false))
		}
	case options.getFlag("selectValuesType", false):
		if entries == nil {
			refusef("it selects no type; add one, or remove the step")
		}
		entriesByKind := map[kind]*element{}
		for _, entry := range entries {
			entriesByKind[kind(entry.getText("name"))] = entry
		}
		for _, f := range slices.Clone(b.fields) {
			if entry := entriesByKind[f.kind]; entry != nil {
				b.replaceNull(f.name, entry.getText("value"), entry.getText("mask"), entry.getFlag("set_type_empty_string", false))
			}
		}
	default:
		for _, f := range slices.Clone(b.fields) {
			if text := options.getText("replaceAllByValue"); f.kind == kindDate {
				b.replaceNull(f.name, text, options.getText("replaceAllMask"), false)
			} else {
				b.replaceNull(f.name, text, "", options.getFlag("setEmptyStringAll", false))
			}
		}
	}
}

// replaceNull sets a field to text where it is null, as an empty String also is.
func (b *builder) replaceNull(name, text, mask string, setsEmptyString bool) {
	f := b.getField(name)
	switch {
	case f.kind != kindString && f.isNull == "":
	case setsEmptyString && f.kind != kindString:
		refusef("the %s field %q cannot hold an empty string; give it a replacement value", f.kind, f.name)
	case setsEmptyString:
		b.replaceField(name, value{f.valueMeta, f.expression, ""})
	case text == "":
		b.replaceField(name, newValue(f.valueMeta, f.expression))
	default:
		source := f.valueMeta
		if mask = b.variables.substitute(mask); mask != "" {
			source.mask = mask
		}
		text = b.variables.substitute(text)
		replacement := b.convertConstant(text, source, f.valueMeta)
		if replacement.isNull != "" && f.kind != kindBoolean {
			// Invalid text must fail only the rows that are null. The field adds nothing to it there,
			// but keeps it from being parsed when the job is compiled.
			source.kind = kindString
			replacement = b.convertValue(value{source, "concat(" + f.expression + ", " + quoteText(text) + ")", ""}, f.valueMeta)
		}
		b.replaceField(name, value{f.valueMeta, f.expression + " ?? " + parenthesize(replacement.expression), replacement.isNull})
	}
}

func (b *builder) addNullIf(options *element) {
	for _, entry := range options.findAll("fields/field") {
		f, text := b.getField(entry.getText("name")), entry.getText("value")
		if text == "" { // the empty String equals null
			if f.kind == kindString {
				b.replaceField(f.name, newValue(f.valueMeta, f.expression))
			}
			continue
		}
		source := newValueMeta(kindString)
		source.mask = f.mask
		isEqual := b.formatFieldComparison(f, "==", b.convertConstant(text, source, f.valueMeta))
		result := newValue(f.valueMeta, formatConditional(isEqual, "nil", f.expression))
		if f.kind == kindString && !f.isNullIfEmpty() {
			result.isNull = joinConditions("or", f.isNull, isEqual)
		}
		b.replaceField(f.name, result)
	}
}
