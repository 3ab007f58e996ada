package pentaho

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
)

// escapeSeparator protects text from the escapes and parameters of a step's separator.
var escapeSeparator = strings.NewReplacer(`\`, `\x5c`, "${", `\x24{`).Replace

// getStringField refuses the step unless the field is a String.
func (b *builder) getStringField(name string) field {
	f := b.getField(name)
	if f.kind != kindString {
		refusef("the field %q has the type %s; convert it to a String with Select Values", name, f.kind)
	}
	return f
}

// readTargetMeta returns the type of a field that Split Fields or Regex Evaluation adds.
func readTargetMeta(options *element) valueMeta {
	meta := valueMeta{
		kind: parseKind(options.getText("type")), mask: options.getText("format"),
		decimalMark: options.getText("decimal"), groupingMark: options.getText("group"), currency: options.getText("currency"),
		length: options.getInt("length", -1), precision: options.getInt("precision", -1),
	}
	if trimType := strings.ToLower(options.getText("trimtype")); slices.Contains([]string{"left", "right", "both"}, trimType) {
		meta.trimType = trimType
	}
	return meta
}

// parseTarget converts text as the options of such a field say.
func (b *builder) parseTarget(text value, options *element) value {
	return b.parseText(text, readTargetMeta(options), options.getText("nullif"), options.getText("ifnull"))
}

func (b *builder) addSplitFields(options *element) {
	input, targets := b.getStringField(options.getText("splitfield")), options.findAll("fields/field")
	delimiter, enclosure := b.variables.substitute(options.getText("delimiter")), b.variables.substitute(options.getText("enclosure"))
	if delimiter == "" || targets == nil {
		refusef("it needs a delimiter and at least one new field; add them")
	}
	var columns []string
	for _, target := range targets {
		columns = append(columns, b.newDerivedColumn(target.getText("name"), input.expression))
	}
	if targets[0].getText("id") == "" {
		b.addStep("split", spec.NewMapping("field", input.expression).Put("separator", escapeSeparator(delimiter)).
			PutIf(enclosure != "", "enclosure", escapeSeparator(enclosure)).Put("into", columns).Put("extra", "ignore").Put("missing", "empty"))
	} else if enclosure != "" {
		refusef("IDs are not supported together with an enclosure; remove one of them, or use Regex Evaluation")
	} else {
		if input.isNull != "" {
			b.addRequirement(negate(input.isNull))
		}
		for i, target := range targets {
			b.addExtract(input.expression, formatIDPattern(target, delimiter, columns[i]), nil)
		}
	}
	// The new fields take the position of the input field.
	index := b.getFieldIndex(input.name)
	b.fields = slices.Delete(slices.Clone(b.fields), index, index+1)
	oldCount := len(b.fields)
	for i, target := range targets {
		b.addField(target.getText("name"), b.parseTarget(newValue(newValueMeta(kindString), columns[i]), target))
	}
	b.fields = slices.Concat(b.fields[:index], b.fields[oldCount:], b.fields[index:oldCount])
}

// formatIDPattern returns a pattern whose group column is the first substring that starts with the ID of target.
func formatIDPattern(target *element, delimiter, column string) string {
	id := target.getText("id")
	if id == "" || strings.Contains(id, delimiter) {
		refusef("the ID of the field %q is empty or contains the delimiter; correct it", target.getText("name"))
	}
	start, character := "(?:^|"+escapeText(delimiter)+")", "[^"+escapeText(delimiter)+"]"
	if utf8.RuneCountInString(delimiter) > 1 { // its occurrences may overlap each other or the ID
		character = "(?:(?!" + escapeText(delimiter) + ").)"
		start = fmt.Sprintf("(?s)^(?>.*?%s)*?(?=%s{%d})", escapeText(delimiter), character, utf8.RuneCountInString(id))
	}
	if target.getFlag("idrem", false) {
		return start + escapeText(id) + "(?P<" + column + ">" + character + "*)"
	}
	return start + "(?P<" + column + ">" + escapeText(id) + character + "*)"
}

func (b *builder) addSplitToRows(options *element) {
	b.requireAllRows()
	input, name := b.getStringField(b.variables.substitute(options.getText("splitfield"))), options.getText("newfield")
	delimiter, hasRowNumber := b.variables.substitute(options.getText("delimiter")), options.getFlag("rownum", false)
	numberName := b.variables.substitute(options.getText("rownum_field"))
	if name == "" || hasRowNumber && numberName == "" {
		refusef("a new field has no name; give it one")
	} else if hasRowNumber && !options.getFlag("resetrownumber", false) {
		refusef("a row number that is never reset depends on how Hadoop divides the input; reset it at each input row")
	}
	column, step := b.newColumn(name), new(spec.Mapping)
	if options.getFlag("delimiter_is_regex", false) || delimiter == "" {
		pieces := "splitRegex(" + input.expression + ", " + quoteText(translateJavaPattern(delimiter, "")) + ", -1)"
		step.Put("field", b.addColumn(name+" list", pieces))
	} else {
		step.Put("field", input.expression).Put("separator", escapeSeparator(delimiter)).Put("keep-empty", true)
	}
	step.Put("into", column)
	b.addField(name, value{newValueMeta(kindString), column, ""})
	if hasRowNumber {
		meta, numberColumn := newValueMeta(kindInteger), b.newColumn(numberName)
		meta.mask, meta.length, meta.precision = defaultMasks[kindInteger], 10, 0
		step.Put("number", numberColumn)
		b.addField(numberName, value{meta, numberColumn, ""})
	}
	b.addStep("explode", step)
}
