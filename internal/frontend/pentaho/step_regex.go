package pentaho

import (
	"cmp"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
)

// addExtract adds an extract step that keeps the rows that do not match. matched may be nil.
func (b *builder) addExtract(column, pattern string, matched *spec.Mapping) {
	b.addStep("extract", spec.NewMapping("field", column).Put("pattern", pattern).Put("missing", "empty").PutIf(matched != nil, "matched", matched))
}

// readRegexOptions returns the pattern of Regex Evaluation, and Java's inline letters for its flags.
func (b *builder) readRegexOptions(options *element) (source, flags string) {
	if source = options.getText("script"); source == "" {
		refusef("it has no pattern; add one")
	} else if options.getFlag("canoneq", false) {
		refusef("canonical equivalence is not supported; turn it off")
	} else if options.getFlag("usevar", false) {
		source = b.variables.substitute(source)
	}
	for i, name := range []string{"caseinsensitive", "comment", "dotall", "multiline", "unicode", "unix"} {
		if options.getFlag(name, false) {
			flags += "ixsmud"[i : i+1]
		}
	}
	return source, flags
}

func (b *builder) addRegexEvaluation(options *element) {
	source, flags := b.readRegexOptions(options)
	input, resultName := b.formatValue(b.getField(options.getText("matcher")).value), b.variables.substitute(options.getText("resultfieldname"))
	replacesFields := options.getFlag("replacefields", false)
	putField := func(name string, v value) {
		if replacesFields && b.findFieldIndex(name) >= 0 {
			b.replaceField(name, v)
		} else {
			b.addField(name, v)
		}
	}
	// Pentaho takes empty text as null, which never matches.
	text := b.addColumn("regex input", input.expression)
	if !options.getFlag("allowcapturegroups", false) {
		if resultName == "" {
			refusef("it has neither a result field nor capture groups; add one")
		}
		putField(resultName, value{newValueMeta(kindBoolean), text + " != nil and " + formatFullMatch(text, source, flags), ""})
		return
	}
	if b.guard != "" { // a row outside the guard must not reach the pattern's timeout
		text = b.addColumn("regex input", "string("+text+")")
	}
	targets := options.findAll("fields/field")
	match, groups := b.addCaptures(text, source, flags, targets)
	for i, target := range targets {
		meta, group, unchanged := readTargetMeta(target), groups[i], newValue(valueMeta{}, "nil")
		if index := b.findFieldIndex(target.getText("name")); replacesFields && index >= 0 {
			unchanged = b.fields[index].value
			group = b.fallBackToOldValue(group, unchanged, meta)
		}
		v := b.parseTarget(group, target)
		if target.getText("ifnull") != "" || group != groups[i] { // Pentaho converts nothing for empty text
			isEmpty := text + " == nil"
			v = value{v.valueMeta, formatConditional(isEmpty, unchanged.expression, v.expression), formatConditional(isEmpty, cmp.Or(unchanged.isNull, "false"), cmp.Or(v.isNull, "false"))}
		}
		groups[i] = v
	}
	if resultName != "" {
		putField(resultName, value{newValueMeta(kindBoolean), match + " != nil", ""})
	}
	for i, target := range targets {
		putField(target.getText("name"), groups[i])
	}
}

// addCaptures matches all of the column text. It returns the column of the match, and a String for
// each group, which is null unless the group takes part in the match.
func (b *builder) addCaptures(text, source, flags string, targets []*element) (match string, groups []value) {
	parser := &patternParser{source: source, isFullMatch: true, outputNames: []string{b.newDerivedColumn("match", text)}}
	for _, target := range targets {
		if target.getText("name") == "" {
			refusef("a capture group's field has no name; give it one")
		}
		parser.outputNames = append(parser.outputNames, b.newDerivedColumn(target.getText("name"), text))
	}
	node := parseJavaPattern(parser, flags)
	if len(parser.groups) != len(targets) {
		refusef("its pattern has %d capture groups, but it has %d fields; give each group one field", len(parser.groups), len(targets))
	}
	var matched *spec.Mapping
	for i, column := range parser.outputNames[1:] {
		group := newValue(newValueMeta(kindString), column)
		if parser.groups[i].canBeEmpty {
			flag := b.newDerivedColumn("has "+column, text)
			if matched, group.isNull = cmp.Or(matched, new(spec.Mapping)).Put(flag, column), "not "+flag; node.canBeEmpty {
				group.isNull += " or " + text + " == nil"
			}
		}
		groups = append(groups, group)
	}
	b.addExtract(text, node.text, matched)
	return parser.outputNames[0], groups
}

// fallBackToOldValue returns group or, where that is null, the text of the field that it replaces.
func (b *builder) fallBackToOldValue(group, old value, target valueMeta) value {
	if target.kind = cmp.Or(target.kind, kindString); old.kind != target.kind {
		refusef("it replaces a %s field with a %s, which fails in Pentaho unless every row matches; capture into a new field", old.kind, target.kind)
	}
	old.valueMeta = target
	old = b.formatValue(old)
	result := value{group.valueMeta, formatConditional(group.isNull, old.expression, group.expression), ""}
	if old.isNull != "" {
		result.isNull = joinConditions("and", group.isNull, old.isNull)
	}
	return result
}

func (b *builder) addReplaceInString(options *element) {
	// A replacement comes from the input row, whatever earlier entries did to its field.
	inputRow := &builder{branch: b.branch}
	inputRow.fields = slices.Clone(b.fields)
	for _, entry := range options.findAll("fields/field") {
		input := b.getStringField(inputRow.getField(entry.getText("in_stream_name")).name)
		source, flags := b.readSearchOptions(entry)
		result := input.value
		if name := entry.getText("replace_field_by_string"); entry.getFlag("set_empty_string", false) {
			result.expression = formatReplacement(input.expression, source, flags, "", false)
		} else if name == "" {
			result.expression = formatReplacement(input.expression, source, flags, b.variables.substitute(entry.getText("replace_by_string")), false)
		} else {
			result = b.replaceByField(input.value, source, flags, b.formatValue(inputRow.getField(name).value))
		}
		// A pattern that matches empty text must leave null as it is.
		if parseJavaPattern(&patternParser{source: source}, flags).canBeEmpty {
			result.expression = formatConditional(input.isNull, "nil", result.expression)
		}
		if name := b.variables.substitute(entry.getText("out_stream_name")); name == "" {
			b.replaceField(input.name, result)
		} else {
			result.valueMeta = newValueMeta(kindString)
			b.addField(name, result)
		}
	}
}

// readSearchOptions returns the Java pattern and flags of an entry of Replace in String.
func (b *builder) readSearchOptions(entry *element) (source, flags string) {
	isSet := func(name string) bool {
		return slices.Contains([]string{"y", "yes", "true"}, strings.ToLower(entry.getText(name)))
	}
	if source = b.variables.substitute(entry.getText("replace_string")); isSet("whole_word") && !isSet("use_regex") {
		source = `\b\Q` + source + `\E\b`
	} else if isSet("whole_word") {
		source = `\b` + source + `\b`
	} else if !isSet("use_regex") {
		source = escapeText(source)
	}
	if !isSet("case_sensitive") {
		flags += "i"
	}
	if isSet("is_unicode") {
		flags += "U"
	}
	return source, flags
}

// replaceByField replaces each match in input with replacement. Where that is null, the result is
// null if all of input matches, and else input.
func (b *builder) replaceByField(input value, source, flags string, replacement value) value {
	pattern, template := quoteText(translateJavaPattern(source, flags)), parenthesize(replacement.expression)
	// The groups that a row's template names are not supported, so such a row fails.
	b.addRequirement(template + " matches " + quoteText(`(?s)^(?:[^$\\]|\\.)*$`) + " or not (" + input.expression + " matches " + pattern + ")")
	unescaped := "replaceRegex(" + template + ", " + quoteText(`(?s)\\(?:(\$)|(.))`) + `, "$1$1$2")`
	result := value{input.valueMeta, "replaceRegex(" + input.expression + ", " + pattern + ", " + unescaped + ")", input.isNull}
	if replacement.isNull != "" {
		isFullMatch := formatFullMatch(input.expression, source, flags)
		result.expression = formatConditional(replacement.isNull, formatConditional(isFullMatch, "nil", input.expression), result.expression)
		result.isNull = joinConditions("or", input.isNull, joinConditions("and", replacement.isNull, isFullMatch))
	}
	return result
}
