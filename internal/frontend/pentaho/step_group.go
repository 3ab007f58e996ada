package pentaho

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

func (b *builder) addGroupBy(options *element)       { b.addGroupStep(options, true) }
func (b *builder) addMemoryGroupBy(options *element) { b.addGroupStep(options, false) }

// newCountMeta has the length that Pentaho gives counts.
func newCountMeta() valueMeta {
	return valueMeta{kind: kindInteger, mask: defaultMasks[kindInteger], length: 10}
}

func (b *builder) addGroupStep(options *element, isConsecutive bool) {
	b.requireAllRows()
	keepsRows := isConsecutive && options.getFlag("all_rows", false)
	var names, columns []string
	for _, entry := range options.findAll("group/field") {
		name := entry.getText("name")
		names, columns = append(names, name), append(columns, b.getSortColumn(name, isConsecutive && b.getField(name).sortColumn != ""))
	}
	g := b.newGrouping(columns, isConsecutive, keepsRows)
	if !isConsecutive && len(g.key) > len(b.scope) {
		b.addNote("Memory Group By writes its groups in sorted order, where Pentaho has the order of a hash table.")
	}
	var results []field
	for i := 0; i < len(names) && !keepsRows; i++ {
		// Equal values may differ in letter case, or be null or empty. Pentaho takes one row's.
		f := b.getField(names[i])
		if f.expression != columns[i] || f.kind == kindString && f.isNull != "" && !f.isNullIfEmpty() {
			f.value = g.selectValue(f.name, map[bool]string{true: "last", false: "first"}[isConsecutive], f.value)
		} else if f.isNull != "" {
			f.value = newValue(f.valueMeta, f.expression)
		}
		results = append(results, f)
	}
	hasCount := false
	for _, entry := range options.findAll("fields/field") {
		hasCount = hasCount || strings.HasPrefix(strings.ToUpper(entry.getText("type")), "COUNT_")
		results = append(results, field{name: entry.getText("aggregate"), value: g.addAggregate(entry, isConsecutive)})
	}
	if keepsRows && options.getFlag("add_linenr", false) && options.getText("linenr_fieldname") != "" {
		results = append(results, field{name: options.getText("linenr_fieldname"), value: value{newCountMeta(), g.rowNumber, ""}})
	}
	rowCount, writesEmptyGroup := "", options.getFlag("give_back_row", hasCount)
	if g.calls.Len() == 0 || len(g.key) == 0 && !writesEmptyGroup && !keepsRows {
		rowCount = g.addCall("row count", "count", "")
	}
	if g.addStages(); rowCount != "" && len(g.key) == 0 {
		b.addFilter(rowCount + " > 0")
	}
	if writesEmptyGroup && !keepsRows && len(g.key) > 0 && len(names) == 0 {
		b.addNote(`A Group By with no group fields writes no row for a file or key that has none left, despite "Always give back a result row".`)
	}
	if !keepsRows {
		b.fields = nil
	}
	for _, f := range results {
		if b.addField(f.name, f.value); f.sortColumn != "" {
			b.fields[len(b.fields)-1].sortColumn = f.sortColumn
		}
	}
}

// addAggregate returns one result of a Group By, in terms of the columns of g.
func (g *grouping) addAggregate(entry *element, isConsecutive bool) value {
	name, typeName := entry.getText("aggregate"), strings.ToUpper(entry.getText("type"))
	if typeName == "COUNT_ANY" {
		return value{newCountMeta(), g.addCall(name, "count", ""), ""}
	}
	subject := g.getField(entry.getText("subject"))
	switch typeName {
	case "COUNT_ALL":
		return value{newCountMeta(), g.addCall(name, "count", formatTyped(subject.value)), ""}
	case "COUNT_DISTINCT":
		count := value{newCountMeta(), g.addCall(name, "distinct", formatTyped(subject.value)), ""}
		if isConsecutive && (subject.isNull != "" || subject.kind == kindString) { // a count of no values is null
			return newValue(count.valueMeta, count.expression+" > 0 ? "+count.expression+" : nil")
		}
		return count
	case "FIRST_INCL_NULL", "LAST_INCL_NULL":
		return g.selectValue(name, strings.ToLower(strings.TrimSuffix(typeName, "_INCL_NULL")), subject.value)
	case "FIRST", "LAST", "MIN", "MAX":
		if subject.sortColumn != "" && typeName[0] == 'M' {
			refusef("%s of a field that was sorted without letter case is not supported; make the sort case-sensitive", typeName)
		}
		return g.addExtreme(name, strings.ToLower(typeName), subject.value, isConsecutive)
	case "CONCAT_COMMA":
		return g.addConcatenation(name, subject.value, ", ")
	case "CONCAT_STRING":
		return g.addConcatenation(name, subject.value, g.variables.substitute(entry.getText("valuefield")))
	}
	return g.addArithmetic(name, typeName, subject.value, isConsecutive)
}

// formatTyped returns the expression of v, with text that is never read as a number or null marker.
func formatTyped(v value) string {
	if v.kind == kindString {
		return "string(" + v.expression + ")"
	}
	return v.expression
}

func (g *grouping) addArithmetic(name, typeName string, subject value, isConsecutive bool) value {
	if !subject.kind.isNumeric() || typeName == "MEDIAN" || strings.HasPrefix(typeName, "STD_DEV") {
		subject = g.convertValue(subject, newValueMeta(kindNumber))
	}
	meta, argument := subject.valueMeta, subject.expression
	if isConsecutive { // Memory Group By keeps the mask
		meta = valueMeta{kind: meta.kind, mask: defaultMasks[meta.kind], length: meta.length, precision: meta.precision}
	}
	var result string
	switch {
	case typeName == "SUM" && len(g.key) > 0 && slices.Contains(g.onesColumns, argument):
		result = g.addCall(name, "count", "")
	case typeName == "SUM":
		result = g.addCall(name, "sum", argument)
	case typeName == "AVERAGE" && meta.kind == kindInteger:
		result = fmt.Sprintf("div(%s, %s)", g.addCall(name+" sum", "sum", argument), g.addCall(name+" count", "count", argument))
	case typeName == "AVERAGE" && meta.kind == kindNumber:
		result = g.addCall(name+" sum", "sum", argument) + " / " + g.addCall(name+" count", "count", argument)
	case typeName == "MEDIAN":
		return value{meta, g.addCall(name, "median", argument) + ` ?? float("NaN")`, ""}
	case typeName == "STD_DEV":
		result = fmt.Sprintf("%s == 1 ? 0.0 : %s * sqrt((%[1]s - 1) / %[1]s)", g.addCall(name+" count", "count", argument), g.addCall(name+" sample", "stddev", argument))
	case typeName == "STD_DEV_SAMPLE":
		result = fmt.Sprintf(`%s == 1 ? float("NaN") : %s`, g.addCall(name+" count", "count", argument), g.addCall(name+" sample", "stddev", argument))
	case typeName == "CUM_SUM" && g.rowNumber != "":
		result = g.addRunningCall(name, "sum", argument)
	case typeName == "CUM_AVG" && g.rowNumber != "" && meta.kind != kindBigNumber:
		meta, result = newValueMeta(kindNumber), g.addRunningCall(name+" sum", "sum", argument)+" / "+g.addRunningCall(name+" count", "count", argument)
	default:
		refusef("the aggregate %q, %s of a %s, is not supported; remove it, and add mean, percentile or a window to the imported job file", name, typeName, meta.kind)
	}
	if subject.isNull == "" && len(g.key) > 0 { // a group has a row
		return value{meta, result, ""}
	}
	return newValue(meta, result)
}

// selectValue returns v in a group's first or last row. Aggregates skip nulls and empty text, so
// those are encoded.
func (g *grouping) selectValue(name, function string, v value) value {
	if v.kind == kindString {
		encoded := g.addCall(name, function, formatConditional(v.isNull, `"0"`, `concat("1", `+v.expression+")"))
		return value{v.valueMeta, encoded + "[1:]", `not (` + encoded + ` startsWith "1")`}
	}
	result := g.addCall(name, function, v.expression)
	if v.isNull != "" {
		result = formatConditional(g.addCall(name+" is null", function, parenthesize(v.isNull)+" ? 1 : 0")+" == 1", "nil", result)
	}
	return newValue(v.valueMeta, result)
}

// addExtreme returns the first, last, min or max of the values that are not null. An empty String is
// such a value in Group By. Memory Group By prefers any other, except in the first row of a first.
func (g *grouping) addExtreme(name, function string, v value, isConsecutive bool) value {
	if v.kind != kindString || v.isNullIfEmpty() {
		return newValue(v.valueMeta, g.addCall(name, function, formatTyped(v)))
	}
	if !isConsecutive || function == "max" {
		firstRow, result := g.selectValue(name+" first", "first", v), g.addCall(name, function, formatTyped(v))
		if function == "first" {
			result = formatConditional(firstRow.isNull, result, firstRow.expression)
		}
		return value{v.valueMeta, result, joinConditions("and", firstRow.isNull, parenthesize(result)+" == nil")}
	}
	encoded := g.addCall(name, function, formatConditional(v.isNull, "nil", `concat("1", `+v.expression+")"))
	return value{v.valueMeta, encoded + "[1:]", encoded + " == nil"}
}

func (g *grouping) addConcatenation(name string, subject value, separator string) value {
	text, literal := g.formatValue(subject), quoteText(separator)
	if subject.kind != kindString || subject.isNullIfEmpty() || separator == "" {
		return value{newValueMeta(kindString), g.addCall(name, "join", formatTyped(text)+", "+literal), ""}
	}
	// An empty value gets a separator too, unless all values before it were empty.
	all := g.addCall(name+" all", "join", formatConditional(text.isNull, "nil", "concat("+literal+", "+text.expression+")")+`, ""`)
	first := g.addCall(name+" first", "first", formatTyped(text))
	result := fmt.Sprintf(`%s == nil ? "" : %s[indexOf(%[2]s, concat(%s, %[1]s)) + %[4]d:]`, first, all, literal, utf8.RuneCountInString(separator))
	return value{newValueMeta(kindString), result, ""}
}

// describeReduction returns the same text for two phases that only take the same SUM, MIN or MAX of
// each key's values, and "" for any other phase.
func describeReduction(p *phase) string {
	steps, _ := p.sortSteps()
	if len(steps) != 3 || steps[0].typeName != "HadoopEnterPlugin" || steps[2].typeName != "HadoopExitPlugin" ||
		steps[1].typeName != "GroupBy" && steps[1].typeName != "MemoryGroupBy" || steps[1].getFlag("all_rows", false) {
		return ""
	}
	inputs, groups, aggregates := steps[0].findAll("fields/field"), steps[1].findAll("group/field"), steps[1].findAll("fields/field")
	if len(inputs) != 2 || len(groups) != 1 || len(aggregates) != 1 {
		return ""
	}
	name, typeName, valueKind := aggregates[0].getText("aggregate"), aggregates[0].getText("type"), kind(inputs[1].getText("type"))
	actual := []string{
		inputs[0].getText("name"), groups[0].getText("name"), steps[2].getText("outkeyfieldname"),
		aggregates[0].getText("subject"), steps[2].getText("outvaluefieldname"),
	}
	if !slices.Equal(actual, []string{"key", "key", "key", "value", name}) || strings.EqualFold(name, "key") ||
		!slices.Contains([]string{"SUM", "MIN", "MAX"}, typeName) || valueKind != kindInteger && valueKind != kindNumber {
		return ""
	}
	return fmt.Sprint(inputs[0].getText("type"), valueKind, typeName)
}
