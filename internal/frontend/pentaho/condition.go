package pentaho

import (
	"slices"
	"strconv"
	"strings"
)

// maxConditions keeps the expression of a condition within the depth limit of job files.
const maxConditions = 400

// compatibleDateMask formats a Date in a condition, whatever its own mask.
const compatibleDateMask = "yyyy/MM/dd HH:mm:ss.SSS"

// translateCondition returns the expression of a Filter Rows condition, which is never null.
func (b *builder) translateCondition(condition *element) string {
	if condition == nil {
		refusef("it has no <condition> element; save the step with a current version of Pentaho")
	}
	if countConditions(condition) > maxConditions {
		refusef("it has more than %d conditions; use IN LIST, or several Filter Rows steps", maxConditions)
	}
	return b.translateConditionTree(condition)
}

func countConditions(condition *element) int {
	count := 1
	for _, child := range condition.findAll("conditions/condition") {
		count += countConditions(child)
	}
	return count
}

// runGuarded calls translate for the rows that meet condition, so that no step it adds fails another row.
func (b *builder) runGuarded(condition string, translate func()) {
	defer func(guard string) { b.guard = guard }(b.guard)
	b.guard = joinConditions("and", b.guard, condition)
	translate()
}

func (b *builder) translateConditionTree(condition *element) (result string) {
	function := strings.ToUpper(strings.TrimSpace(condition.getText("function")))
	switch children := condition.findAll("conditions/condition"); {
	case children != nil:
		result = b.translateConditionList(children)
	case function == "TRUE":
		result = "true"
	case condition.getText("leftvalue") == "":
		return "false" // even if it is negated
	default:
		result = b.translatePredicate(function, condition)
	}
	if condition.getFlag("negated", false) {
		return negate(result)
	}
	return result
}

// translateConditionList applies the operators from left to right: they have no precedence in Pentaho.
func (b *builder) translateConditionList(conditions []*element) string {
	result, previousOperator := b.translateConditionTree(conditions[0]), ""
	for _, condition := range conditions[1:] {
		name := strings.ToUpper(strings.TrimSpace(condition.getText("operator")))
		operator, guard := "and", result
		switch name {
		case "NOT": // Pentaho does not evaluate the operand
			continue
		case "OR", "OR NOT":
			operator, guard = "or", negate(result)
		case "XOR":
			operator, guard = "!=", ""
		}
		var operand string
		b.runGuarded(guard, func() { operand = b.translateConditionTree(condition) })
		if name == "OR NOT" || name == "AND NOT" {
			operand = negate(operand)
		}
		if operator != previousOperator || operator == "!=" {
			result = parenthesize(result)
		}
		result, previousOperator = result+" "+operator+" "+parenthesize(operand), operator
	}
	return result
}

func (b *builder) translatePredicate(function string, condition *element) string {
	left := b.getField(condition.getText("leftvalue"))
	switch function {
	case "IS NULL":
		return left.expression + " == nil"
	case "IS NOT NULL":
		return left.expression + " != nil"
	}
	right, constantText := b.getRightOperand(condition)
	switch function {
	case "<>":
		return b.formatFieldComparison(left, "!=", right)
	case "<", "<=", ">", ">=":
		return b.formatFieldComparison(left, function, right)
	case "IN LIST":
		return b.formatListTest(b.formatCompatibleText(left.value), right, constantText)
	case "CONTAINS", "STARTS WITH", "ENDS WITH":
		return b.formatSubstringTest(function, b.formatCompatibleText(left.value), b.formatCompatibleText(right))
	case "REGEXP", "LIKE":
		if right.expression == "nil" {
			return "false"
		} else if constantText == "" || right.kind != kindString && right.kind != kindInteger {
			refusef("the pattern of %s %s must be a String constant; enter it as the condition's value", left.name, function)
		} else if function == "LIKE" {
			constantText = strings.NewReplacer("%", ".*", "?", ".").Replace(constantText)
		}
		return joinConditions("and", left.expression+" != nil", formatFullMatch(b.formatCompatibleText(left.value).expression, constantText, ""))
	}
	return b.formatFieldComparison(left, "==", right) // also for an unknown function, as in Pentaho
}

// getRightOperand returns the constant of a condition and its text or, if that is null, its right field.
func (b *builder) getRightOperand(condition *element) (operand value, constantText string) {
	constant := condition.find("value")
	meta := newValueMeta(parseKind(constant.getText("type")))
	meta.mask, meta.length, meta.precision = constant.getText("mask"), constant.getInt("length", -1), constant.getInt("precision", -1)
	if constantText = constant.getText("text"); meta.kind != kindString {
		constantText = strings.TrimSpace(constantText)
	}
	switch name := condition.getText("rightvalue"); {
	case constantText != "" && !constant.getFlag("isnull", false):
		return value{meta, formatConditionConstant(meta.kind, constantText), ""}, constantText
	case name != "":
		return b.getField(name).value, ""
	case constant == nil:
		refusef("the condition on %q has no right operand; give it a field or a value", condition.getText("leftvalue"))
	}
	return value{newValueMeta(kindString), "nil", "true"}, ""
}

// formatConditionConstant returns the literal for text, which has the format that Pentaho saves constants in.
func formatConditionConstant(k kind, text string) string {
	if k == kindBoolean {
		return strconv.FormatBool(slices.Contains([]string{"Y", "YES", "TRUE", "1"}, strings.ToUpper(text)))
	}
	literal, err := formatConstant(text, k, valueMeta{mask: map[kind]string{kindDate: compatibleDateMask}[k]})
	if err != nil || k == "" {
		refusef("the constant %q is not a valid value of type %q; enter it again in the condition", text, k)
	}
	return literal
}

// formatCompatibleText returns v as a String, as ValueMetaBase.getCompatibleString does.
func (b *builder) formatCompatibleText(v value) value {
	switch v.kind {
	case kindInteger, kindNumber:
		return value{newValueMeta(kindString), formatJavaValue(v), v.isNull}
	case kindDate:
		v.mask = compatibleDateMask
	}
	return b.formatValue(v)
}

// formatNotNull returns the condition that v is not null, or "" if it never is.
func formatNotNull(v value) string {
	if v.isNull == "" {
		return ""
	}
	return negate(v.isNull)
}

// formatFieldComparison follows ValueMetaBase.compare: right takes the type of left, and null, which
// includes the empty String, is less than any other value. The result is never null.
func (b *builder) formatFieldComparison(left field, operator string, right value) string {
	if right.expression == "nil" {
		isNull, isNotNull := left.expression+" == nil", left.expression+" != nil"
		return map[string]string{"==": isNull, "!=": isNotNull, "<": "false", "<=": isNull, ">": isNotNull, ">=": "true"}[operator]
	}
	if left.kind == kindInteger && right.kind == kindNumber {
		left.value = b.convertValue(left.value, right.valueMeta)
	} else if left.kind != right.kind {
		right = b.convertValue(right, newValueMeta(left.kind))
	}
	isOrdering := operator != "==" && operator != "!="
	formatOperand := func(v value) string {
		if v.valueMeta = left.valueMeta; v.kind == kindString {
			v = b.formatValue(v)
		}
		switch {
		case v.kind == kindNumber && isOrdering: // NaN is the greatest Number, but the least float
			return "-" + parenthesize(v.expression)
		case v.kind == kindString && left.sortColumn != "":
			return "lower(upper(" + v.expression + "))"
		case v.kind == kindString && b.isColumn(v.expression) && (isOrdering || b.isColumn(right.expression)):
			return "string(" + v.expression + ")" // untyped text would compare as numbers
		}
		return parenthesize(v.expression)
	}
	x, y := formatOperand(left.value), formatOperand(right)
	if left.kind == kindNumber && isOrdering {
		x, y = y, x
	}
	comparison := x + " " + operator + " " + y
	leftOperand, rightOperand := parenthesize(left.expression), parenthesize(right.expression)
	switch isString := left.kind == kindString; {
	case isString && left.trimType == "", !isString && left.isNull == "" && right.isNull == "":
		return comparison
	case isString || right.isNull != "":
		return formatConditional(leftOperand+" == nil or "+rightOperand+" == nil",
			"("+leftOperand+" != nil) "+operator+" ("+rightOperand+" != nil)", comparison)
	case operator == "!=" || operator[0] == '<':
		return leftOperand + " == nil or " + comparison
	}
	return leftOperand + " != nil and " + comparison
}

// formatSubstringTest translates CONTAINS, STARTS WITH or ENDS WITH for two Strings.
func (b *builder) formatSubstringTest(function string, text, part value) string {
	operator := map[string]string{"CONTAINS": "contains", "STARTS WITH": "startsWith", "ENDS WITH": "endsWith"}[function]
	test := parenthesize(text.expression) + " " + operator + " " + parenthesize(part.expression)
	switch {
	case part.expression != `""` && stringLiteralPattern().FindString(part.expression) == part.expression:
		return test
	case function == "ENDS WITH":
		return joinConditions("and", parenthesize(text.expression)+" != nil", formatNotNull(part), test)
	case part.isNull != "": // Pentaho throws a NullPointerException
		b.addRequirement(joinConditions("or", text.isNull, formatNotNull(part)))
	}
	return joinConditions("and", formatNotNull(text), test)
}

// formatListTest translates IN LIST. A semicolon ends an item unless a backslash precedes it, and
// backslashes are then removed. constantText is "" unless list is a constant.
func (b *builder) formatListTest(text, list value, constantText string) string {
	const escapedSemicolon = "\uffff" // a noncharacter, which text does not contain
	if constantText != "" && list.kind == kindString {
		var items []string
		for item := range strings.SplitSeq(strings.TrimSuffix(strings.ReplaceAll(constantText, `\;`, escapedSemicolon), ";"), ";") {
			items = append(items, quoteText(strings.NewReplacer(escapedSemicolon, ";", `\`, "").Replace(item)))
		}
		test := parenthesize(text.expression) + " in [" + strings.Join(items, ", ") + "]"
		if slices.Contains(items, `""`) {
			return joinConditions("and", formatNotNull(text), test)
		}
		return test
	}
	listText := b.formatValue(list).expression
	items := formatTextReplacement("trimSuffix("+formatTextReplacement(listText, `\;`, escapedSemicolon)+`, ";")`, `\`, "")
	return joinConditions("and", formatNotNull(text), parenthesize(listText)+" != nil",
		`concat(";", `+items+`, ";") contains concat(";", `+formatTextReplacement(text.expression, ";", escapedSemicolon)+`, ";")`)
}

// formatTextReplacement returns the expression that replaces each occurrence of old in expression.
func formatTextReplacement(expression, old, replacement string) string {
	return "replace(" + expression + ", " + quoteText(old) + ", " + quoteText(replacement) + ")"
}
