package pentaho

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/riffle-mr/riffle/internal/lazy"
)

// A javaType is the static type of an expression, with a wrapper class as its primitive type.
type javaType string

const (
	javaNull    javaType = "null"
	javaBoolean javaType = "boolean"
	javaChar    javaType = "char" // text of one character
	javaInt     javaType = "int"
	javaLong    javaType = "long"
	javaDouble  javaType = "double"
	javaString  javaType = "String"
	javaDecimal javaType = "BigDecimal"
	javaDate    javaType = "Date"
	javaArray   javaType = "String[]"
)

var (
	// javaTypes has the type of each kind of field.
	javaTypes = map[kind]javaType{kindString: javaString, kindInteger: javaLong, kindNumber: javaDouble, kindBigNumber: javaDecimal, kindDate: javaDate, kindBoolean: javaBoolean}
	// javaNumericRanks orders the numeric types by widening conversion. Other types have the rank 0.
	javaNumericRanks = map[javaType]int{javaChar: 1, javaInt: 2, javaLong: 3, javaDouble: 4}
)

// A javaOperand is a job-file expression that computes a Java value.
type javaOperand struct {
	javaType javaType
	// expression and isNull are as in value.
	expression, isNull string
	// isReference is false for a primitive value.
	isReference bool
	// constant is the string, int64 or float64 of a literal, and otherwise nil.
	constant any
	// concatArguments is set if expression is a call of concat.
	concatArguments string
	// maxMagnitude bounds an int, so that arithmetic that cannot overflow needs no narrowing.
	maxMagnitude float64
}

// newJavaOperand returns an operand that is never null.
func newJavaOperand(t javaType, expression string) javaOperand {
	return javaOperand{javaType: t, expression: expression, isReference: javaNumericRanks[t] == 0 && t != javaBoolean, maxMagnitude: -math.MinInt32}
}

func newJavaText(t javaType, text string) javaOperand {
	x := newJavaOperand(t, quoteText(text))
	x.constant = text
	return x
}

func newJavaInteger(t javaType, n int64) javaOperand {
	x := newJavaOperand(t, strconv.FormatInt(n, 10))
	if x.constant, x.maxMagnitude = n, math.Abs(float64(n)); n == math.MinInt64 { // its magnitude is not a valid literal
		x.expression = "int(" + quoteText(x.expression) + ")"
	}
	return x
}

func newJavaDouble(f float64) javaOperand {
	text := strconv.FormatFloat(f, 'g', -1, 64)
	if math.IsInf(f, 0) || math.IsNaN(f) || text == "-0" { // these have no decimal literal
		text = quoteText(text)
	}
	x := newJavaOperand(javaDouble, "float("+text+")")
	x.constant = f
	return x
}

func (x javaOperand) isNullIfEmpty() bool { return x.isNull == parenthesize(x.expression)+" == nil" }

// isNonZeroConstant reports whether x is a numeric literal other than 0.
func (x javaOperand) isNonZeroConstant() bool {
	return x.constant != nil && x.constant != int64(0) && x.constant != 0.0
}

// formatJavaCall returns a call of the job-file function java.
func formatJavaCall(method string, arguments ...javaOperand) string {
	call := "java(" + quoteText(method)
	for _, x := range arguments {
		call += ", " + x.expression
	}
	return call + ")"
}

// convertNumber applies a primitive conversion to int, long or double.
func (x javaOperand) convertNumber(target javaType) javaOperand {
	if text, isConstant := x.constant.(string); isConstant {
		x = newJavaInteger(javaInt, int64([]rune(text)[0]))
	} else if x.javaType == javaChar { // its code is its difference from U+0000
		x = newJavaOperand(javaInt, formatJavaCall("compareTo", x, newJavaText(javaChar, "\x00")))
		x.maxMagnitude = math.MaxUint16
	}
	switch n, isConstant := x.constant.(int64); {
	case x.javaType == target, x.javaType == javaInt && target == javaLong:
		x.javaType = target
		return x
	case target == javaDouble && isConstant:
		return newJavaDouble(float64(n))
	case target == javaDouble:
		return newJavaOperand(target, "float("+x.expression+")")
	}
	return newJavaOperand(target, formatJavaCall(string(target)+"Value", x))
}

var (
	javaIntegerPattern = lazy.CompileRegexp(`^(-?)(0[xX][\da-fA-F_]+|0[bB][01_]+|\d[\d_]*)([lL]?)$`)
	javaDoublePattern  = lazy.CompileRegexp(`^(-?[\d._]+(?:[eE][-+]?\d+)?)[dD]?$`)
	// javaCharacterPattern matches one character of a literal, or one escape sequence.
	javaCharacterPattern = lazy.CompileRegexp(`\\u+[\da-fA-F]{4}|\\[0-3][0-7]{2}|\\[0-7]{1,2}|\\?.`)
)

func parseJavaLiteral(token string) javaOperand {
	switch {
	case token == "null":
		return javaOperand{javaType: javaNull, expression: "nil", isNull: "true", isReference: true}
	case token == "true" || token == "false":
		return newJavaOperand(javaBoolean, token)
	case token[0] == '"':
		return newJavaText(javaString, decodeJavaText(token))
	case token[0] == '\'':
		text := decodeJavaText(token)
		if len(utf16.Encode([]rune(text))) != 1 {
			refusef("the char literal %.40s is not one character; use double quotes", token)
		}
		return newJavaText(javaChar, text)
	}
	if match := javaIntegerPattern().FindStringSubmatch(token); match != nil {
		t, bitSize := javaInt, 32
		if match[3] != "" {
			t, bitSize = javaLong, 64
		}
		n, err := strconv.ParseInt(match[1]+match[2], 0, bitSize)
		if match[1] == "" && match[2][0] == '0' { // a hexadecimal, octal or binary literal may set the sign bit
			var bits uint64
			bits, err = strconv.ParseUint(match[2], 0, bitSize)
			n = int64(bits) << (64 - bitSize) >> (64 - bitSize)
		}
		if err == nil {
			return newJavaInteger(t, n)
		}
	} else if match := javaDoublePattern().FindStringSubmatch(token); match != nil {
		if f, err := strconv.ParseFloat(strings.ReplaceAll(match[1], "_", ""), 64); err == nil {
			return newJavaDouble(f)
		}
	}
	refusef("the literal %.40s is not a valid int, long or double; write it as 1, 1L or 1.5", token)
	return javaOperand{}
}

// decodeJavaText returns the value of a String or char literal.
func decodeJavaText(token string) string {
	var units []uint16
	for _, item := range javaCharacterPattern().FindAllString(token[1:len(token)-1], -1) {
		escape, isEscape := strings.CutPrefix(item, `\`)
		if !isEscape {
			units = append(units, utf16.Encode([]rune(item))...)
			continue
		}
		code, err := strconv.ParseUint(escape, 8, 8)
		if index := strings.IndexByte(`btnfr"'\`, escape[0]); index >= 0 {
			code, err = uint64("\b\t\n\f\r\"'\\"[index]), nil
		} else if escape[0] == 'u' {
			code, err = strconv.ParseUint(strings.TrimLeft(escape, "u"), 16, 16)
		}
		if err != nil || code == '\\' && escape[0] == 'u' { // Java reads that as the start of another escape sequence
			refusef(`the escape sequence %s in %.40s is invalid; write a backslash as \\`, item, token)
		}
		units = append(units, uint16(code))
	}
	characters := utf16.Decode(units)
	if !slices.Equal(utf16.Encode(characters), units) {
		refusef("the literal %.40s has an unpaired surrogate; write the whole character", token)
	}
	return string(characters)
}
