package pentaho

import (
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
)

func (b *builder) addValueMapper(options *element) {
	f, targetName, defaultText := b.getField(options.getText("field_to_use")), options.getText("target_field"), options.getText("non_match_default")
	sources, targets, maxLength := readValueMappings(options)
	_, mapsEmpty := targets[""]
	if defaultText != "" && !mapsEmpty { // the default does not apply to an empty value
		sources = append(sources, "")
	}
	table := new(spec.Mapping)
	for _, source := range sources {
		table.Put(source, targets[source])
	}
	// A String that is mapped in place keeps its other values through the step's own default.
	keepsOthers := targetName == "" && f.kind == kindString && f.trimType == ""
	sourceColumn := b.addColumn(f.name+" text", b.formatCompatibleText(f.value).expression)
	resultName := f.name
	if targetName != "" {
		resultName = targetName
	}
	column := b.newDerivedColumn(resultName, sourceColumn)
	b.addStep("translate", spec.NewMapping("field", sourceColumn).Put("into", column).Put("table", table).
		PutIf(defaultText != "" || !keepsOthers, "default", defaultText))
	mapped := newValue(newValueMeta(kindString), column)
	if targetName != "" {
		if mapped.length = maxLength; defaultText != "" {
			mapped.length = max(maxLength, countUTF16Units(defaultText))
		}
		b.addField(targetName, mapped)
		return
	}

	result := newValue(f.valueMeta, column)
	isMapped := "true"
	if defaultText == "" {
		var literals []string
		for _, source := range sources {
			literals = append(literals, quoteText(source))
		}
		isMapped = sourceColumn + " in [" + strings.Join(literals, ", ") + "]"
	} else if !mapsEmpty {
		isMapped = sourceColumn + " != nil"
	}
	if !keepsOthers {
		result = newValue(f.valueMeta, formatConditional(isMapped, b.convertValue(mapped, f.valueMeta).expression, f.expression))
	}
	if f.kind == kindString && !f.isNullIfEmpty() && !mapsEmpty { // an empty String stays one
		if result.isNull = f.isNull; slices.ContainsFunc(sources, func(source string) bool { return source != "" && targets[source] == "" }) {
			result.isNull = joinConditions("or", f.isNull, f.expression+" != nil and "+parenthesize(result.expression)+" == nil")
		}
	}
	b.replaceField(f.name, result)
}

// readValueMappings returns the distinct source values, the last target of each, and the maximum
// length of a target, or -1.
func readValueMappings(options *element) (sources []string, targets map[string]string, maxLength int) {
	targets, maxLength = map[string]string{}, -1
	for _, entry := range options.findAll("fields/field") {
		source, target := entry.getText("source_value"), entry.getText("target_value")
		_, isDuplicate := targets[source]
		if source == "" && (isDuplicate || target == "") {
			refusef("Pentaho accepts only one empty source value, which must have a target value; remove the other")
		}
		if targets[source] = target; !isDuplicate {
			sources = append(sources, source)
		}
		if target != "" {
			maxLength = max(maxLength, countUTF16Units(target))
		}
	}
	return sources, targets, maxLength
}

// countUTF16Units returns the length of text in Java.
func countUTF16Units(text string) int { return len(utf16.Encode([]rune(text))) }
