package pentaho

import (
	"strconv"
	"strings"

	"github.com/riffle-mr/riffle/internal/lazy"
)

// A kind is one of Pentaho's data types, by its name in XML.
type kind string

// The comments give the types of job files that hold them.
const (
	kindString    kind = "String"    // text
	kindInteger   kind = "Integer"   // int
	kindNumber    kind = "Number"    // float
	kindBigNumber kind = "BigNumber" // decimal
	kindDate      kind = "Date"      // time
	kindBoolean   kind = "Boolean"   // bool
)

// parseKind returns "" for the type None, or for none.
func parseKind(name string) kind {
	for _, k := range []kind{kindString, kindInteger, kindNumber, kindBigNumber, kindDate, kindBoolean} {
		if strings.EqualFold(name, string(k)) {
			return k
		}
	}
	if name != "" && name != "-" && !strings.EqualFold(name, "None") {
		refusef("the type %s is not supported; use String, Integer, Number, BigNumber, Date or Boolean", name)
	}
	return ""
}

func (k kind) isNumeric() bool { return k == kindInteger || k == kindNumber || k == kindBigNumber }

// A valueMeta is a type, and the options that convert its values to and from text.
type valueMeta struct {
	kind                                      kind
	mask, decimalMark, groupingMark, currency string
	// length and precision are -1 if they are not set.
	length, precision int
	// trimType is "", "left", "right" or "both".
	trimType string
}

func newValueMeta(k kind) valueMeta {
	return valueMeta{kind: k, mask: defaultMasks[k], length: -1, precision: -1}
}

// A value is a job-file expression that computes a Pentaho value.
type value struct {
	valueMeta
	// expression is null where Pentaho's value is. For a String, that is the same as "".
	expression string
	// isNull is the condition under which Pentaho's value is null, or "" if it never is. It tells a
	// null String, which MapReduce Output drops, from an empty one. It is never null itself.
	isNull string
}

// newValue returns a value that is null exactly where expression is null or "".
func newValue(meta valueMeta, expression string) value {
	return value{meta, expression, parenthesize(expression) + " == nil"}
}

// isNullIfEmpty reports whether v is as newValue returns it.
func (v value) isNullIfEmpty() bool { return v == newValue(v.valueMeta, v.expression) }

// A field is a value of the rows between two steps. Its expression is the name of a column.
type field struct {
	name string
	value
	// sortColumn, if set, is what Sort Rows compared instead, as later comparisons then do.
	sortColumn string
}

// quoteText returns the literal of an expression for text.
func quoteText(text string) string { return strconv.Quote(text) }

var (
	stringLiteralPattern = lazy.CompileRegexp(`"(?:[^"\\]|\\.)*"`)
	innerGroupPattern    = lazy.CompileRegexp(`\([^()\[\]]*\)|\[[^()\[\]]*\]`)
	identifierPattern    = lazy.CompileRegexp(`\b[A-Za-z_]\w*`)
)

// parenthesize returns expression in a form that can be an operand.
func parenthesize(expression string) string {
	outline := stringLiteralPattern().ReplaceAllString(expression, "_")
	for previous := ""; outline != previous; {
		previous, outline = outline, innerGroupPattern().ReplaceAllString(outline, "_")
	}
	if strings.ContainsAny(outline, " +-*/%<>=!?") {
		return "(" + expression + ")"
	}
	return expression
}

// joinConditions combines the conditions that are not "" with operator, "and" or "or".
func joinConditions(operator string, conditions ...string) string {
	var operands []string
	for _, condition := range conditions {
		if condition != "" {
			operands = append(operands, condition)
		}
	}
	for i := 0; i < len(operands) && len(operands) > 1; i++ {
		operands[i] = parenthesize(operands[i])
	}
	return strings.Join(operands, " "+operator+" ")
}

// negate returns the opposite of a condition that is never null.
func negate(condition string) string {
	if operand, ok := strings.CutSuffix(condition, " == nil"); ok && parenthesize(operand) == operand {
		return operand + " != nil"
	}
	return "not " + parenthesize(condition)
}

// formatConditional returns ifTrue where condition holds, and ifFalse elsewhere. The condition "" never holds.
func formatConditional(condition, ifTrue, ifFalse string) string {
	if condition == "" || ifTrue == ifFalse {
		return ifFalse
	}
	return parenthesize(condition) + " ? " + parenthesize(ifTrue) + " : " + parenthesize(ifFalse)
}
