package expr

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/riffle-mr/riffle/internal/lazy"
)

const (
	conditionalRemedy = "write a conditional as condition ? a : b"
	listRemedy        = "write a list in square brackets, as in x in [1, 2]"
	logicRemedy       = "write and, or and not as lower-case operators, as in a and not b"
	nullTestRemedy    = "test for null with x == nil or x != nil"
)

// syntaxRemedies maps SQL and spreadsheet syntax to its equivalent. The patterns apply only to an
// expression that failed to parse, with its string literals emptied.
var syntaxRemedies = []struct {
	getPattern func() *regexp.Regexp
	remedy     string
}{
	{lazy.CompileRegexp(`\b(AND|And|OR|Or|NOT|Not)\b|(^|[(,])\s*(and|or)\s*\(`), logicRemedy},
	{lazy.CompileRegexp(`[^&]&[^&]`), "write and for a conjunction, and + to concatenate text"},
	{lazy.CompileRegexp(`(?i)\S\s+[ir]?like\s*"`), `for like, write x startsWith "a", x endsWith "a", x contains "a" or x matches "^a.*b$"`},
	{nullTestPattern, nullTestRemedy},
	{lazy.CompileRegexp(`^\s*=`), "remove the leading ="},
	{lazy.CompileRegexp(`[^=!<>\s]\s*=([^=]|$)`), "compare with =="},
	{lazy.CompileRegexp(`<>`), "write != for <>"},
	{lazy.CompileRegexp(`(?i)\S\s+between\s+\S`), "for between, write x >= low and x <= high"},
	{lazy.CompileRegexp(`(?i:\sin\s*\()|\s(IN|In)\s*\[`), listRemedy},
	{lazy.CompileRegexp(`(?i)\bcase\b.*\bwhen\b|\bif\s*\(.*,|\bif\b.*\bthen\b`), conditionalRemedy},
	{lazy.CompileRegexp(`(?i)\bcount\s*\(\s*\*\s*\)`), "write count() for count(*)"},
	{lazy.CompileRegexp(`(?i)\bcount\s*\(\s*distinct\b`), "write distinct(x) for count(distinct x)"},
	{lazy.CompileRegexp(`(?i)\bcast\s*\(|::`), "convert with int(x), decimal(x), float(x), string(x), date(x) or time(x)"},
	{lazy.CompileRegexp(`(?i)\sas\s+[\w"]+\s*$`), "remove as, and put the name before the expression"},
	{lazy.CompileRegexp(`[“”‘’]`), "write text in ASCII quotes"},
}

var (
	nullTestPattern      = lazy.CompileRegexp(`(?i)\sis\s+(not\s+)?(null|nil)\b`)
	stringLiteralPattern = lazy.CompileRegexp(`"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|` + "`[^`]*`")
	// sqlKeywordPattern matches the keywords that belong to a construct with a remedy of its own.
	sqlKeywordPattern = lazy.CompileRegexp(`(?i)(\sis)\s+not\b|(\sbetween\s+\S+)\s+and\b`)
	phrasePattern     = lazy.CompileRegexp(`[\pL_][\pL\pN_]*( +[\pL\pN_]+)+`)
	operatorPattern   = lazy.CompileRegexp(`\b(and|or|not|in|let|if|else|matches|contains|startsWith|endsWith)\b`)
)

// findSyntaxRemedies returns the remedies for text, which failed to parse, each after "; ".
func findSyntaxRemedies(text string) (remedies string) {
	code := sqlKeywordPattern().ReplaceAllString(stringLiteralPattern().ReplaceAllString(text, `""`), "$1$2")
	for _, rule := range syntaxRemedies {
		if rule.getPattern().MatchString(code) {
			remedies += "; " + rule.remedy
		}
	}
	if phrase := phrasePattern().FindString(operatorPattern().ReplaceAllString(code, ",")); remedies == "" && phrase != "" {
		return fmt.Sprintf("; write %.60q for text, or field(%.60[1]q) for a column", phrase)
	}
	return remedies
}

// functionRemedies maps SQL and spreadsheet functions, in lower case, to the equivalent operators.
var functionRemedies = map[string]string{
	"and": logicRemedy, "or": logicRemedy, "not": logicRemedy,
	"if": conditionalRemedy, "iif": conditionalRemedy, "ifs": conditionalRemedy,
	"isnull": nullTestRemedy, "isblank": nullTestRemedy,
	"coalesce": "write a ?? b", "ifnull": "write a ?? b", "nvl": "write a ?? b",
}

// An UnknownNameError reports an identifier that is not a column, or not a function.
type UnknownNameError struct {
	error
	Name       string
	IsFunction bool
}

func (e *UnknownNameError) Unwrap() error { return e.error }

// newUnknownFieldError wraps cause, the scope's error for name.
func newUnknownFieldError(name string, cause error) error {
	switch lower := strings.ToLower(name); lower {
	case "null", "none", "nil":
		cause = fmt.Errorf("unknown field %q; write nil for null", name)
	case "true", "false":
		cause = fmt.Errorf("unknown field %q; write %s in lower case", name, lower)
	}
	return &UnknownNameError{error: cause, Name: name}
}

// translateComparand is translate for an operand that is commonly a string literal. If it is an
// unknown identifier, the error shows it quoted.
func (t *translator) translateComparand(node ast.Node) *Expr {
	if identifier, ok := node.(*ast.IdentifierNode); ok && t.findVariable(identifier.Value) == nil && !literalNamePattern().MatchString(identifier.Value) {
		remedy := fmt.Sprintf(" (for text, write %q in quotes)", identifier.Value)
		if _, err := t.scope(identifier.Value); err != nil {
			abortOn(&UnknownNameError{error: fmt.Errorf("%w%s", err, remedy), Name: identifier.Value})
		} else if t.AddMemberRemedy != nil {
			t.AddMemberRemedy(identifier.Value, remedy)
		}
	}
	return t.translate(node)
}

var literalNamePattern = lazy.CompileRegexp(`(?i)^(null|none|nil|true|false)$`)
