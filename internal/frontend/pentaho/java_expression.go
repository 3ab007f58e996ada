package pentaho

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// maxInlineLength is the length above which a subexpression is stored in a column. Operators repeat
// their operands, so the output would otherwise grow exponentially with the nesting depth.
const maxInlineLength = 400

// A javaTranslator translates the expressions of one step. A null dereference or an integer division
// by zero becomes a require step, under a guard that selects the rows for which Java evaluates it.
type javaTranslator struct {
	*builder
	// fieldName is the field being computed.
	fieldName string
	// assertions are conditions that hold for all rows within the guard.
	assertions []string
}

func (t *javaTranslator) translateNode(n *javaNode) javaOperand {
	x := t.translateOperation(n)
	if len(x.expression) > maxInlineLength && x.constant == nil {
		isNullIfEmpty := x.isNullIfEmpty()
		if x.expression, x.concatArguments = t.addColumn(t.fieldName+" operand", x.expression), ""; isNullIfEmpty {
			x.isNull = x.expression + " == nil"
		}
	}
	if len(x.isNull) > maxInlineLength {
		x.isNull = t.addColumn(t.fieldName+" operand is null", x.isNull)
	}
	return x
}

func (t *javaTranslator) translateNodes(nodes []*javaNode) (operands []javaOperand) {
	for _, n := range nodes {
		operands = append(operands, t.translateNode(n))
	}
	return operands
}

func (t *javaTranslator) translateOperation(n *javaNode) javaOperand {
	switch n.kind {
	case javaLiteralNode:
		return parseJavaLiteral(n.name)
	case javaIdentifierNode:
		return t.translateField(n.name)
	case javaUnaryNode:
		return t.translateUnary(n)
	case javaBinaryNode:
		return t.translateBinary(n)
	case javaConditionalNode:
		return t.translateConditional(n)
	case javaCastNode:
		return t.translateCast(n)
	case javaMemberNode:
		return t.translateMember(n)
	case javaIndexNode:
		return t.translateIndex(n)
	}
	return t.translateCall(n)
}

// requireCondition fails the rows within the guard for which condition is false.
func (t *javaTranslator) requireCondition(condition string) {
	if !slices.Contains(t.assertions, condition) {
		t.addRequirement(condition)
		t.assertions = append(t.assertions, condition)
	}
}

// requireNonNull fails the rows in which x is null.
func (t *javaTranslator) requireNonNull(x javaOperand) javaOperand {
	if x.isNull != "" {
		t.requireCondition(negate(x.isNull))
	}
	x.isNull = ""
	return x
}

func (t *javaTranslator) unboxOperand(x javaOperand) javaOperand {
	x = t.requireNonNull(x)
	x.isReference = false
	return x
}

// runGuarded calls translate with the guard narrowed to the rows for which condition holds.
func (t *javaTranslator) runGuarded(condition string, translate func()) {
	guard, assertionCount := t.guard, len(t.assertions)
	narrowedGuard := joinConditions("and", guard, condition)
	if len(narrowedGuard) > maxInlineLength {
		narrowedGuard = t.addColumn(t.fieldName+" guard", "bool("+condition+")")
	}
	t.guard, t.assertions = narrowedGuard, append(t.assertions, condition)
	translate()
	t.guard, t.assertions = guard, t.assertions[:assertionCount]
}

func (t *javaTranslator) translateBoolean(n *javaNode) string {
	x := t.translateNode(n)
	if x.javaType != javaBoolean {
		refusef("%.80q has the type %s, not boolean; compare it with a value", n.source, x.javaType)
	}
	return t.requireNonNull(x).expression
}

// promoteNumbers unboxes the operands of n, and converts them to their widest type, at least int.
func (t *javaTranslator) promoteNumbers(n *javaNode, operands ...javaOperand) []javaOperand {
	target := javaInt
	for _, x := range operands {
		if javaNumericRanks[x.javaType] == 0 {
			refusef("%.80q needs int, long or double operands, not %s; use a method such as compareTo, add or Long.parseLong", n.source, x.javaType)
		} else if javaNumericRanks[x.javaType] > javaNumericRanks[target] {
			target = x.javaType
		}
	}
	for i, x := range operands {
		operands[i] = t.unboxOperand(x).convertNumber(target)
	}
	return operands
}

func (t *javaTranslator) translateUnary(n *javaNode) javaOperand {
	if n.name == "!" {
		return newJavaOperand(javaBoolean, negate(t.translateBoolean(n.operands[0])))
	}
	x := t.translateNode(n.operands[0])
	if n.name == "+" {
		return t.promoteNumbers(n, x)[0]
	}
	return t.translateArithmetic(n, "*", x, newJavaInteger(javaInt, -1)) // 0 - x would lose the sign of -0.0
}

func (t *javaTranslator) translateCast(n *javaNode) javaOperand {
	x, target := t.translateNode(n.operands[0]), javaType(n.name)
	switch wrappedType := javaWrappedTypes[n.name]; {
	case javaNumericRanks[target] >= javaNumericRanks[javaInt]:
		return t.promoteNumbers(n, x)[0].convertNumber(target)
	case wrappedType != "" && (x.javaType == wrappedType || x.javaType == javaNull):
		x.javaType, x.isReference = wrappedType, true
	default:
		refusef("the cast in %.80q is not supported; cast to int, long or double, or use String.valueOf", n.source)
	}
	return x
}

func (t *javaTranslator) translateBinary(n *javaNode) javaOperand {
	if n.name == "&&" || n.name == "||" {
		var right string
		left := t.translateBoolean(n.operands[0])
		operator, condition := "and", left
		if n.name == "||" {
			operator, condition = "or", negate(left)
		}
		t.runGuarded(condition, func() { right = t.translateBoolean(n.operands[1]) })
		return newJavaOperand(javaBoolean, joinConditions(operator, left, right))
	}
	x, y := t.translateNode(n.operands[0]), t.translateNode(n.operands[1])
	switch {
	case n.name == "+" && (x.javaType == javaString || y.javaType == javaString):
		return concatenateJavaStrings(convertToJavaString(n, x), convertToJavaString(n, y))
	case javaPrecedences[n.name] >= javaPrecedences["+"]:
		return t.translateArithmetic(n, n.name, x, y)
	}
	return newJavaOperand(javaBoolean, t.translateComparison(n, x, y))
}

func formatInfix(x javaOperand, operator string, y javaOperand) string {
	return parenthesize(x.expression) + " " + operator + " " + parenthesize(y.expression)
}

// translateArithmetic wraps an int that overflows. A long that overflows fails the row.
func (t *javaTranslator) translateArithmetic(n *javaNode, operator string, x, y javaOperand) javaOperand {
	operands := t.promoteNumbers(n, x, y)
	x, y = operands[0], operands[1]
	result := newJavaOperand(x.javaType, formatInfix(x, operator, y))
	switch isDivision := operator == "/" || operator == "%"; {
	case x.javaType == javaDouble:
		if operator == "%" || operator == "/" && !y.isNonZeroConstant() {
			result.expression = formatJavaCall(operator, x, y)
		}
	case isDivision:
		if !y.isNonZeroConstant() {
			t.requireCondition(parenthesize(y.expression) + " != 0")
		}
		if result.maxMagnitude = x.maxMagnitude; operator == "/" {
			result.expression = "div(" + x.expression + ", " + y.expression + ")"
		}
	case operator == "*":
		result.maxMagnitude = x.maxMagnitude * y.maxMagnitude
	default:
		result.maxMagnitude = x.maxMagnitude + y.maxMagnitude
	}
	if result.javaType == javaInt && result.maxMagnitude > math.MaxInt32 {
		return newJavaOperand(javaInt, formatJavaCall("intValue", result))
	}
	return result
}

func (t *javaTranslator) translateComparison(n *javaNode, x, y javaOperand) string {
	operator := n.name
	isEquality := operator == "==" || operator == "!="
	if isEquality && x.javaType == javaNull {
		x, y = y, x
	}
	switch {
	case isEquality && y.javaType == javaNull:
		if !t.isColumn(x.expression) && x.javaType != javaNull { // its evaluation can still fail the row
			t.addColumn(t.fieldName+" operand", x.expression)
		}
		if operator == "!=" {
			return negate(cmp.Or(x.isNull, "false"))
		}
		return cmp.Or(x.isNull, "false")
	case isEquality && x.isReference && y.isReference:
		refusef("%.80q compares object identity, not values; use equals", n.source)
	case isEquality && x.javaType == y.javaType && (x.javaType == javaBoolean || x.javaType == javaChar):
		return formatInfix(t.requireNonNull(x), operator, t.requireNonNull(y))
	}
	operands := t.promoteNumbers(n, x, y)
	x, y = operands[0], operands[1]
	comparison := formatInfix(x, operator, y)
	// In job files NaN equals itself and is less than every number. In Java it is unordered.
	lesser := y
	if operator[0] == '<' || isEquality && x.constant != nil {
		lesser = x
	}
	if f, isConstant := lesser.constant.(float64); x.javaType != javaDouble || isConstant && !math.IsNaN(f) {
		return comparison
	} else if operator == "!=" {
		return joinConditions("or", comparison, formatInfix(lesser, "==", newJavaDouble(math.NaN())))
	}
	return joinConditions("and", comparison, formatInfix(lesser, "!=", newJavaDouble(math.NaN())))
}

func (t *javaTranslator) translateConditional(n *javaNode) javaOperand {
	condition := t.translateBoolean(n.operands[0])
	var branches [2]javaOperand
	guards := [2]string{condition, negate(condition)}
	for i, guard := range guards {
		t.runGuarded(guard, func() { branches[i] = t.translateNode(n.operands[i+1]) })
	}
	x, y := branches[0], branches[1]
	result := newJavaOperand(x.javaType, "")
	switch xRank, yRank := javaNumericRanks[x.javaType], javaNumericRanks[y.javaType]; {
	case x.javaType == javaNull:
		result.javaType, result.isReference = y.javaType, true
	case y.javaType == javaNull:
		result.isReference = true
	case x.javaType == y.javaType:
		result.isReference = x.isReference && y.isReference
	case min(xRank, yRank) < javaNumericRanks[javaInt]:
		refusef("the branches of %.80q have the types %s and %s; convert them to one type", n.source, x.javaType, y.javaType)
	case yRank > xRank:
		result.javaType = y.javaType
	}
	for i, guard := range guards {
		if !result.isReference && branches[i].isNull != "" {
			t.runGuarded(guard, func() { branches[i] = t.unboxOperand(branches[i]) })
		}
		if !result.isReference && branches[i].javaType != result.javaType {
			branches[i] = branches[i].convertNumber(result.javaType)
		}
		if branches[i].isNull != "" && guard == negate(branches[i].isNull) {
			branches[i].isNull = ""
		}
	}
	x, y = branches[0], branches[1]
	result.maxMagnitude = max(x.maxMagnitude, y.maxMagnitude)
	// formatConditional would omit the condition of equal branches, and with it any failure.
	result.expression = parenthesize(condition) + " ? " + parenthesize(x.expression) + " : " + parenthesize(y.expression)
	var nullConditions [2]string
	for i, guard := range guards {
		if nullConditions[i] = restrictCondition(guard, branches[i].isNull); branches[i].javaType == javaNull {
			nullConditions[i] = guard
		}
	}
	result.isNull = joinConditions("or", nullConditions[:]...)
	return result
}

// convertToJavaString applies Java's string conversion, in which null becomes "null". The result
// is an argument for concat, which formats integers and Booleans as Java does.
func convertToJavaString(n *javaNode, x javaOperand) javaOperand {
	result := x
	result.isNull = ""
	switch x.javaType {
	case javaNull:
		return newJavaText(javaString, "null")
	case javaDecimal, javaDate, javaArray:
		refusef("%.80q converts a %s to a String, which is not supported; format it with Select Values first", n.source, x.javaType)
	case javaDouble:
		result.expression = "javaString(" + x.expression + ")"
	case javaInt, javaLong, javaBoolean:
		if x.isNull != "" {
			result.expression = "string(" + x.expression + ")"
		}
	}
	if x.isNullIfEmpty() {
		return newJavaOperand(javaString, parenthesize(result.expression)+` ?? "null"`)
	} else if x.isNull != "" {
		return newJavaOperand(javaString, formatConditional(x.isNull, `"null"`, result.expression))
	}
	return result
}

// concatenateJavaStrings joins results of convertToJavaString in one call of concat.
func concatenateJavaStrings(operands ...javaOperand) javaOperand {
	var arguments, constants []string
	for _, x := range operands {
		if text, isConstant := x.constant.(string); isConstant {
			constants = append(constants, text)
		}
		if x.constant != "" {
			arguments = append(arguments, cmp.Or(x.concatArguments, x.expression))
		}
	}
	if len(constants) == len(operands) { // a regular expression must remain a constant
		return newJavaText(javaString, strings.Join(constants, ""))
	}
	joinedArguments := strings.Join(arguments, ", ")
	result := newJavaOperand(javaString, "concat("+joinedArguments+")")
	result.concatArguments = joinedArguments
	return result
}
