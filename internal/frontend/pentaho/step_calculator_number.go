package pentaho

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// getNumericKind returns the type of field A, in which Pentaho computes the result.
func (c *calculation) getNumericKind() kind {
	f := c.getOperand(0)
	if !f.kind.isNumeric() {
		refusef("%s is not defined for the %s field %q; convert it to a number with Select Values first", c.typeName, f.kind, f.name)
	}
	return f.kind
}

// convertNumber converts an expression between numeric types, as Pentaho does.
func (c *calculation) convertNumber(expression string, source, target kind) string {
	return c.convertValue(newValue(newValueMeta(source), expression), newValueMeta(target)).expression
}

func (c *calculation) translateAddition() value {
	fields := []field{c.getOperand(0), c.getOperand(1)}
	if c.typeName == "ADD3" {
		fields = append(fields, c.getOperand(2))
	}
	k := fields[0].kind
	if k != kindString && slices.ContainsFunc(fields, func(f field) bool { return f.kind == kindString }) {
		refusef("%s of the %s field %q and a String has no valid type in Pentaho; give the fields one type with Select Values", c.typeName, k, fields[0].name)
	}
	operands, isNull := c.convertOperands(slices.Repeat([]kind{k}, len(fields))...)
	switch k {
	case kindString:
		isNeverEmpty := false
		for _, f := range fields {
			isNeverEmpty = isNeverEmpty || f.isNullIfEmpty() && f.trimType == ""
		}
		result := newCalculatedText("concat("+strings.Join(operands, ", ")+")", isNull)
		if isNeverEmpty {
			return newValue(result.valueMeta, result.expression)
		}
		return result
	case kindBoolean: // Pentaho ignores the value of field C
		return newCalculatedValue(k, formatConditional(isNull, "nil", operands[0]+" or "+operands[1]), isNull)
	}
	return newCalculatedValue(c.getNumericKind(), strings.Join(operands, " + "), isNull)
}

func (c *calculation) translateArithmetic() value {
	first := c.getOperand(0)
	switch {
	case c.typeName == "SUBTRACT" && first.kind == kindDate:
		operands, isNull := c.convertOperands(kindDate, kindInteger)
		return newCalculatedValue(kindInteger, "unixMilli("+operands[0]+") - "+operands[1], isNull)
	case c.typeName == "MULTIPLY" && first.kind == kindString && c.getOperand(1).kind.isNumeric():
		operands, isNull := c.convertOperands(kindString, kindInteger)
		return newCalculatedText(formatRepetition(operands[0], operands[1]), isNull)
	case c.typeName == "MULTIPLY" && first.kind.isNumeric() && c.getOperand(1).kind == kindString:
		operands, isNull := c.convertOperands(kindInteger, kindString)
		return newCalculatedText(formatRepetition(operands[1], operands[0]), isNull)
	case c.typeName == "REMAINDER":
		return c.translateRemainder()
	case c.typeName == "SQUARE":
		return newCalculatedValue(c.getNumericKind(), first.expression+" * "+first.expression, first.isNull)
	}
	k, operandCount := c.getNumericKind(), 2
	if c.typeName == "COMBINATION_1" {
		operandCount = 3
	}
	operands, isNull := c.convertOperands(slices.Repeat([]kind{k}, operandCount)...)
	x, y := operands[0], operands[1]
	percentage := fmt.Sprintf(map[kind]string{kindInteger: "div(%s, 100)", kindNumber: "%s / 100", kindBigNumber: `%s * decimal("0.01")`}[k], x+" * "+y)
	var expression string
	switch c.typeName {
	case "SUBTRACT":
		expression = x + " - " + y
	case "MULTIPLY":
		expression = x + " * " + y
	case "DIVIDE":
		expression = c.formatQuotient(k, x, y, isNull)
	case "PERCENT_1":
		expression = c.formatQuotient(k, "100 * "+x, y, isNull)
	case "PERCENT_2":
		expression = x + " - " + percentage
	case "PERCENT_3":
		expression = x + " + " + percentage
	default:
		expression = x + " + " + y + " * " + operands[2]
	}
	return newCalculatedValue(k, expression, isNull)
}

// formatRepetition repeats text count times, or once if count is negative.
func formatRepetition(text, count string) string {
	return fmt.Sprintf(`padRight("", len(%s) * (%s < 0 ? 1 : %[2]s), %[1]s)`, text, count)
}

// hasNonzeroDivisor reports whether field B is a constant that is not zero in any numeric type.
func (c *calculation) hasNonzeroDivisor() bool {
	divisor, err := strconv.Atoi(c.constants[c.getOperand(1).expression])
	return err == nil && divisor != 0
}

// requireDivisor fails a row whose Integer divisor is 0, where a job file would give null.
func (c *calculation) requireDivisor(divisor, isNull string) {
	if !c.hasNonzeroDivisor() {
		c.addRequirement(joinConditions("or", isNull, divisor+" != 0"))
	}
}

func (c *calculation) formatQuotient(k kind, dividend, divisor, isNull string) string {
	switch {
	case k == kindBigNumber:
		refusef("%s of a BigNumber has 34 digits, which job files cannot compute; convert %q to a Number first", c.typeName, c.getOperand(0).name)
	case k == kindInteger:
		c.requireDivisor(divisor, isNull)
		return "div(" + dividend + ", " + divisor + ")"
	case c.hasNonzeroDivisor():
		return dividend + " / " + divisor
	}
	return `java("/", ` + dividend + ", " + divisor + ")"
}

// translateRemainder computes in the type of the result.
func (c *calculation) translateRemainder() value {
	k := c.target.kind
	if k != kindInteger && k != kindNumber {
		refusef("REMAINDER is not supported for the type %s; set the value type of %q to Integer or Number", k, c.name)
	}
	operands, isNull := c.convertOperands(k, k)
	if k == kindNumber {
		return newCalculatedValue(k, `java("%", `+operands[0]+", "+operands[1]+")", isNull)
	}
	c.requireDivisor(operands[1], isNull)
	return newCalculatedValue(k, operands[0]+" % "+operands[1], isNull)
}

func (c *calculation) translateSquareRoot() value {
	k := c.getNumericKind()
	if c.typeName == "SQUARE_ROOT" {
		operands, isNull := c.convertOperands(kindNumber)
		c.addRequirement(joinConditions("or", isNull, operands[0]+" >= 0"))
		return newCalculatedValue(k, c.convertNumber("sqrt("+operands[0]+")", kindNumber, k), isNull)
	}
	operandKind := kindNumber
	if k == kindInteger {
		operandKind = k
	}
	operands, isNull := c.convertOperands(operandKind, operandKind)
	return newCalculatedValue(k, c.convertNumber(fmt.Sprintf("sqrt(%s * %[1]s + %s * %[2]s)", operands[0], operands[1]), kindNumber, k), isNull)
}

// translateUnaryFunction translates ABS, ROUND_1, CEIL and FLOOR. The last three compute with a Number.
func (c *calculation) translateUnaryFunction() value {
	k, f := c.getNumericKind(), c.getOperand(0)
	if c.typeName == "ABS" {
		return newCalculatedValue(k, "abs("+f.expression+")", f.isNull)
	} else if k == kindInteger {
		return f.value
	}
	resultKind, method := kindNumber, strings.ToLower(c.typeName)
	if c.typeName == "ROUND_1" {
		resultKind, method = kindInteger, "round"
	}
	expression := "java(" + quoteText(method) + ", " + c.convertNumber(f.expression, k, kindNumber) + ")"
	if c.target.kind != resultKind {
		resultKind, expression = k, c.convertNumber(expression, resultKind, k)
	}
	return newCalculatedValue(resultKind, expression, f.isNull)
}

// The numbers of BigDecimal's rounding modes, and of Pentaho's own roundHalfCeiling.
const (
	roundHalfCeiling = iota - 1
	roundUp
	roundDown
	roundCeiling
	roundFloor
	roundHalfUp
	roundHalfDown
	roundHalfEven
)

// translateRounding rounds the decimal digits of field A, as BigDecimal.setScale does.
func (c *calculation) translateRounding() value {
	kinds, mode := []kind{c.getNumericKind()}, roundHalfUp
	if strings.HasSuffix(c.typeName, "_2") {
		kinds = append(kinds, kindInteger)
	}
	if c.typeName == "ROUND_2" {
		mode = roundHalfCeiling
	} else if strings.HasPrefix(c.typeName, "ROUND_CUSTOM") {
		f := c.getOperand(len(kinds))
		var err error
		if mode, err = strconv.Atoi(c.constants[f.expression]); err != nil || mode < roundHalfCeiling || mode > roundHalfEven {
			refusef("the rounding mode %q must be a constant from -1 to 6; set it with a CONSTANT calculation in this step", f.name)
		}
	}
	operands, isNull := c.convertOperands(kinds...)
	number, scale := operands[0], append(operands, "0")[1]
	if kinds[0] == kindNumber && mode != roundHalfUp {
		number = "decimal(" + number + ")"
	}
	expression := formatRounding(number, scale, mode)
	return newCalculatedValue(kinds[0], c.convertNumber(expression, kindBigNumber, kinds[0]), isNull)
}

// formatRounding returns the decimal that results from rounding number to scale digits after the point.
func formatRounding(number, scale string, mode int) string {
	arguments := "(" + number + ", " + scale + ")"
	nearest, ceiling, floor := "round"+arguments, "ceil"+arguments, "floor"+arguments
	towardZero := formatConditional(number+" < 0", ceiling, floor)
	isMidpoint := ceiling + " + " + floor + " == 2 * " + number // also true if no digit is dropped
	switch mode {
	case roundHalfCeiling:
		return formatConditional(number+" < 0 and "+isMidpoint, ceiling, nearest)
	case roundUp:
		return formatConditional(number+" < 0", floor, ceiling)
	case roundDown:
		return towardZero
	case roundCeiling:
		return ceiling
	case roundFloor:
		return floor
	case roundHalfDown:
		return formatConditional(isMidpoint, towardZero, nearest)
	case roundHalfEven:
		return formatConditional(isMidpoint+" and "+floor+" != "+number, "2 * round("+number+` * decimal("0.5"), `+scale+")", nearest)
	}
	return nearest
}
