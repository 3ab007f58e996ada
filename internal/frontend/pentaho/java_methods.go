package pentaho

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/lazy"
	"github.com/riffle-mr/riffle/internal/vector"
)

var (
	javaClassPattern = lazy.CompileRegexp(`^(?:String|Integer|Long|Double|Float|Boolean|Character|Math|StrictMath|System|BigDecimal|RoundingMode)$`)
	javaWrappedTypes = map[string]javaType{"String": javaString, "Integer": javaInt, "Long": javaLong, "Double": javaDouble, "Boolean": javaBoolean}
)

var javaStaticFields = map[string]javaOperand{
	"Integer.MIN_VALUE": newJavaInteger(javaInt, math.MinInt32),
	"Integer.MAX_VALUE": newJavaInteger(javaInt, math.MaxInt32),
	"Long.MIN_VALUE":    newJavaInteger(javaLong, math.MinInt64),
	"Long.MAX_VALUE":    newJavaInteger(javaLong, math.MaxInt64),
	"Double.MAX_VALUE":  newJavaDouble(math.MaxFloat64),
	"Double.NaN":        newJavaDouble(math.NaN()),
	"Math.PI":           newJavaDouble(math.Pi),
	"Math.E":            newJavaDouble(math.E),
	"Boolean.TRUE":      {javaType: javaBoolean, expression: "true", isReference: true},
	"Boolean.FALSE":     {javaType: javaBoolean, expression: "false", isReference: true},
	"BigDecimal.ZERO":   newJavaOperand(javaDecimal, "decimal(0)"),
	"BigDecimal.ONE":    newJavaOperand(javaDecimal, "decimal(1)"),
	"BigDecimal.TEN":    newJavaOperand(javaDecimal, "decimal(10)"),
}

// A javaOverload is a method for one list of parameter types, of which the first is that of the
// receiver unless the method is static. In template, %n is the expression of argument n, from 1, and
// #n is that in parentheses.
type javaOverload struct {
	parameters []javaType
	result     javaType
	template   string
}

// javaOverloads holds the methods that dereference all their arguments and return no null, by name.
// A static method has its class in its name.
var javaOverloads = func() map[string][]javaOverload {
	overloads := map[string][]javaOverload{}
	// In the template of several methods, @ is the name of each, without its class.
	add := func(names, template string, result javaType, parameters ...javaType) {
		for name := range strings.FieldsSeq(names) {
			method := name[strings.Index(name, ".")+1:]
			overloads[name] = append(overloads[name], javaOverload{parameters, result, strings.ReplaceAll(template, "@", method)})
		}
	}
	add("length", `java("@", %1)`, javaInt, javaString)
	add("isEmpty", `#1 == ""`, javaBoolean, javaString)
	add("trim toUpperCase toLowerCase", `java("@", %1)`, javaString, javaString)
	add("substring", `java("@", %1, %2)`, javaString, javaString, javaInt)
	add("substring", `java("@", %1, %2, %3)`, javaString, javaString, javaInt, javaInt)
	add("charAt", `java("substring", %1, %2, #2 + 1)`, javaChar, javaString, javaInt)
	add("contains startsWith endsWith", `#1 @ #2`, javaBoolean, javaString, javaString)
	add("concat", `concat(%1, %2)`, javaString, javaString, javaString)
	add("compareTo", `java("@", %1, %2)`, javaInt, javaString, javaString)
	for _, t := range []javaType{javaString, javaChar} {
		add("indexOf lastIndexOf", `java("@", %1, %2)`, javaInt, javaString, t)
		add("indexOf lastIndexOf", `java("@", %1, %2, %3)`, javaInt, javaString, t, javaInt)
		add("replace", `replace(%1, %2, %3)`, javaString, javaString, t, t)
	}

	add("Integer.parseInt Integer.valueOf", `java("parseInt", %1)`, javaInt, javaString)
	add("Long.parseLong Long.valueOf", `java("parseLong", %1)`, javaLong, javaString)
	add("Double.parseDouble Double.valueOf", `java("parseDouble", %1)`, javaDouble, javaString)
	for className, t := range javaWrappedTypes {
		add(className+".valueOf", `%1`, t, t)
		add(className+".toString", `javaString(%1)`, javaString, t)
	}
	add("booleanValue", `%1`, javaBoolean, javaBoolean)
	add("isNaN Double.isNaN", `#1 == float("NaN")`, javaBoolean, javaDouble)

	add("Math.abs", `java("intValue", abs(%1))`, javaInt, javaInt)
	for _, t := range []javaType{javaInt, javaLong} {
		add("Math.min Math.max", `@(%1, %2)`, t, t, t)
	}
	add("Math.abs", `abs(%1)`, javaLong, javaLong)
	add("Math.abs Math.sqrt Math.exp", `@(%1)`, javaDouble, javaDouble)
	add("Math.log", `ln(%1)`, javaDouble, javaDouble)
	add("Math.min Math.max Math.pow", `java("@", %1, %2)`, javaDouble, javaDouble, javaDouble)
	add("Math.floor Math.ceil", `java("@", %1)`, javaDouble, javaDouble)
	add("Math.round", `java("@", %1)`, javaLong, javaDouble)

	add("BigDecimal.valueOf", `decimal(%1)`, javaDecimal, javaLong)
	add("BigDecimal.valueOf", `decimal(%1)`, javaDecimal, javaDouble)
	add("add", `#1 + #2`, javaDecimal, javaDecimal, javaDecimal)
	add("subtract", `#1 - #2`, javaDecimal, javaDecimal, javaDecimal)
	add("multiply", `#1 * #2`, javaDecimal, javaDecimal, javaDecimal)
	add("min max", `@(%1, %2)`, javaDecimal, javaDecimal, javaDecimal)
	add("negate", `-#1`, javaDecimal, javaDecimal)
	add("abs", `abs(%1)`, javaDecimal, javaDecimal)
	add("signum", `#1 < 0 ? -1 : (#1 > 0 ? 1 : 0)`, javaInt, javaDecimal)

	for _, t := range []javaType{javaInt, javaLong, javaDecimal, javaDate} {
		add("compareTo", `#1 < #2 ? -1 : (#1 > #2 ? 1 : 0)`, javaInt, t, t)
	}
	add("getTime", `unixMilli(%1)`, javaLong, javaDate)
	add("before", `#1 < #2`, javaBoolean, javaDate, javaDate)
	add("after", `#1 > #2`, javaBoolean, javaDate, javaDate)
	return overloads
}()

func (t *javaTranslator) translateMember(n *javaNode) javaOperand {
	if className := t.getClassName(n.operands[0]); className != "" {
		if x, ok := javaStaticFields[className+"."+n.name]; ok {
			return x
		}
	} else if x := t.translateNode(n.operands[0]); x.javaType == javaArray && n.name == "length" {
		return newJavaLength("len(" + t.requireNonNull(x).expression + ")")
	}
	refusef("the member %.80q is not supported; write its value as a literal", n.source)
	return javaOperand{}
}

func newJavaLength(expression string) javaOperand {
	x := newJavaOperand(javaInt, expression)
	x.maxMagnitude = vector.MaxText
	return x
}

func (t *javaTranslator) translateIndex(n *javaNode) javaOperand {
	array, index := t.translateNode(n.operands[0]), t.promoteNumbers(n, t.translateNode(n.operands[1]))[0]
	if array.javaType != javaArray || index.javaType != javaInt {
		refusef("%.80q indexes a %s with a %s; index the result of split with an int", n.source, array.javaType, index.javaType)
	}
	array = t.requireNonNull(array)
	isInRange := parenthesize(index.expression) + " < len(" + array.expression + ")"
	if constant, isConstant := index.constant.(int64); !isConstant || constant < 0 {
		isInRange = joinConditions("and", parenthesize(index.expression)+" >= 0", isInRange)
	}
	t.requireCondition(isInRange)
	return newJavaOperand(javaString, parenthesize(array.expression)+"["+index.expression+"]")
}

// translateCall translates a method call, or a constructor as the valueOf of its class.
func (t *javaTranslator) translateCall(n *javaNode) javaOperand {
	name, nodes := n.name, n.operands
	if n.kind == javaConstructorNode {
		name = trimJavaPackage(n.name) + ".valueOf"
	} else if className := t.getClassName(nodes[0]); className != "" {
		name, nodes = className+"."+name, nodes[1:]
	}
	isStatic := strings.Contains(name, ".")
	arguments := t.translateNodes(nodes)
	if !isStatic {
		arguments[0] = t.requireNonNull(arguments[0])
	}
	var result javaOperand
	switch {
	case len(arguments) == 1:
		result = t.translateConversion(n, name, arguments[0])
	case len(arguments) == 2 && (name == "equals" || name == "equalsIgnoreCase" && arguments[0].javaType == javaString):
		result = t.translateEquals(n, arguments[0], arguments[1])
	case len(arguments) > 1 && arguments[0].javaType == javaString && !isStatic:
		result = t.translatePatternCall(n, arguments)
	}
	if result.javaType == "" {
		result = t.resolveOverload(n, name, arguments)
	}
	result.isReference = result.isReference || strings.HasSuffix(name, ".valueOf")
	return result
}

// translateConversion returns the zero operand unless name is a conversion that javaOverloads lacks.
func (t *javaTranslator) translateConversion(n *javaNode, name string, x javaOperand) javaOperand {
	target := javaType(strings.TrimSuffix(name, "Value"))
	switch isConstructor := n.kind == javaConstructorNode; {
	case name == "toString" || name == "String.valueOf" && !isConstructor && x.javaType != javaNull:
		return concatenateJavaStrings(convertToJavaString(n, x))
	case javaNumericRanks[target] >= javaNumericRanks[javaInt] && (javaNumericRanks[x.javaType] > 0 || x.javaType == javaDecimal):
		return t.unboxOperand(x).convertNumber(target)
	case (name == "Boolean.parseBoolean" || name == "Boolean.valueOf") && x.javaType == javaString:
		return newJavaOperand(javaBoolean, "lower("+x.expression+`) == "true"`)
	case name == "BigDecimal.valueOf" && isConstructor && x.javaType == javaString:
		t.requireCondition(parenthesize(x.expression) + ` matches "^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?$"`)
		return newJavaOperand(javaDecimal, "decimal("+x.expression+")")
	case name == "BigDecimal.valueOf" && isConstructor && x.javaType == javaDouble:
		refusef("%.80q keeps the double's full binary expansion, which is not supported; use java.math.BigDecimal.valueOf", n.source)
	case name == "Math.round" && x.javaType != javaDouble:
		refusef("%.80q rounds to float precision, which is not supported; cast the argument to double", n.source)
	}
	return javaOperand{}
}

// translateEquals translates equals and equalsIgnoreCase, which accept null.
func (t *javaTranslator) translateEquals(n *javaNode, x, y javaOperand) javaOperand {
	switch {
	case x.javaType == javaDecimal || x.javaType == javaArray:
		refusef("%.80q depends on the scale or identity of a %s; use compareTo", n.source, x.javaType)
	case x.javaType != y.javaType:
		refusef("%.80q is always false, since it compares a %s with a %s; convert one of them", n.source, x.javaType, y.javaType)
	case n.name == "equalsIgnoreCase":
		x.expression, y.expression = "lower(upper("+x.expression+"))", "lower(upper("+y.expression+"))"
	case x.javaType == javaDouble: // 0.0 differs from -0.0
		x.expression, y.expression = "javaString("+x.expression+")", "javaString("+y.expression+")"
	}
	isEqual := formatInfix(x, "==", y)
	if text, _ := x.constant.(string); y.isNull != "" && text == "" {
		isEqual = joinConditions("and", negate(y.isNull), isEqual)
	}
	return newJavaOperand(javaBoolean, isEqual)
}

// translatePatternCall returns the zero operand unless n is a String method with a regular expression.
func (t *javaTranslator) translatePatternCall(n *javaNode, arguments []javaOperand) javaOperand {
	if map[string]int{"matches": 2, "split": 2, "replaceAll": 3, "replaceFirst": 3}[n.name] != len(arguments) {
		return javaOperand{}
	}
	var constants []string
	for _, x := range arguments[1:] {
		text, isConstant := x.constant.(string)
		if !isConstant || x.javaType != javaString {
			refusef("the arguments of %s in %.80q are not String literals; write literals, or use contains, indexOf or replace", n.name, n.source)
		}
		constants = append(constants, text)
	}
	switch text := arguments[0].expression; n.name {
	case "matches":
		return newJavaOperand(javaBoolean, formatFullMatch(text, constants[0], ""))
	case "split":
		return newJavaOperand(javaArray, formatSplit(text, constants[0]))
	default:
		return newJavaOperand(javaString, formatReplacement(text, constants[0], "", constants[1], n.name == "replaceFirst"))
	}
}

var javaPlaceholderPattern = lazy.CompileRegexp(`[%#]\d`)

// resolveOverload applies the first overload to whose parameter types the arguments can be widened.
func (t *javaTranslator) resolveOverload(n *javaNode, name string, arguments []javaOperand) javaOperand {
	index := slices.IndexFunc(javaOverloads[name], func(o javaOverload) bool {
		return slices.EqualFunc(arguments, o.parameters, func(x javaOperand, parameter javaType) bool {
			rank := javaNumericRanks[x.javaType]
			return x.javaType == parameter || 0 < rank && rank < javaNumericRanks[parameter]
		})
	})
	if index < 0 {
		refuseJavaCall(n, name, arguments)
	}
	overload := javaOverloads[name][index]
	for i, x := range arguments {
		if arguments[i] = t.requireNonNull(x); x.javaType != overload.parameters[i] {
			arguments[i] = arguments[i].convertNumber(overload.parameters[i])
		}
	}
	expression := javaPlaceholderPattern().ReplaceAllStringFunc(overload.template, func(placeholder string) string {
		if placeholder[0] == '#' {
			return parenthesize(arguments[placeholder[1]-'1'].expression)
		}
		return arguments[placeholder[1]-'1'].expression
	})
	switch name {
	case "length", "indexOf", "lastIndexOf":
		return newJavaLength(expression)
	case "Math.pow", "Math.exp", "Math.log":
		t.addNote("Math.pow, Math.exp and Math.log can differ from a JVM's results in the last digits of a double.")
	}
	return newJavaOperand(overload.result, expression)
}

func refuseJavaCall(n *javaNode, name string, arguments []javaOperand) {
	var types []string
	for _, x := range arguments {
		types = append(types, string(x.javaType))
	}
	// The alternatives are the methods of the same class, or with the same receiver type.
	className, _, isStatic := strings.Cut(name, ".")
	alternatives := slices.DeleteFunc(slices.Sorted(maps.Keys(javaOverloads)), func(other string) bool {
		if isStatic {
			return !strings.HasPrefix(other, className+".")
		}
		return strings.Contains(other, ".") || !slices.ContainsFunc(javaOverloads[other], func(o javaOverload) bool { return o.parameters[0] == arguments[0].javaType })
	})
	var remedy string
	if len(alternatives) > 0 {
		remedy = fmt.Sprintf("use methods such as %s, or compute the field in a Calculator step or in Go", strings.Join(alternatives, ", "))
	}
	refusef("the call %.80q, with the operand types (%s), is not supported; %s", n.source, strings.Join(types, ", "), cmp.Or(remedy, "compute the field in a Calculator step or in Go"))
}
