package pentaho

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/riffle-mr/riffle/internal/lazy"
	"github.com/riffle-mr/riffle/internal/pattern"
)

// translateJavaPattern returns a job-file pattern that finds the same matches and groups as Java's
// source does. flags has Java's inline letters, such as "ix".
func translateJavaPattern(source, flags string) string {
	return parseJavaPattern(&patternParser{source: source}, flags).text
}

// formatFullMatch returns the condition for String.matches.
func formatFullMatch(textExpression, source, flags string) string {
	return parenthesize(textExpression) + " matches " + quoteText(parseJavaPattern(&patternParser{source: source, isFullMatch: true}, flags).text)
}

// formatReplacement returns the expression for String.replaceAll or replaceFirst.
func formatReplacement(textExpression, source, flags, javaReplacement string, isFirstOnly bool) string {
	parser := &patternParser{source: source}
	translated := parseJavaPattern(parser, flags).text
	if compiled, err := pattern.Compile(translated); err == nil && !isFirstOnly && !strings.ContainsAny(javaReplacement, `$\`) {
		if literal, isLiteral := compiled.GetLiteral(); isLiteral {
			return "replace(" + textExpression + ", " + quoteText(literal) + ", " + quoteText(javaReplacement) + ")"
		}
	}
	arguments := []string{textExpression, quoteText(translated), quoteText(parser.translateReplacement(javaReplacement))}
	if isFirstOnly {
		arguments = append(arguments, "1")
	}
	return "replaceRegex(" + strings.Join(arguments, ", ") + ")"
}

// formatSplit returns the list that String.split does.
func formatSplit(textExpression, source string) string {
	return "splitRegex(" + textExpression + ", " + quoteText(translateJavaPattern(source, "")) + ")"
}

var replacementTokenPattern = lazy.CompileRegexp(`(?s)\\.?|\$(?:\d+|\{\w+\})?`)

// translateReplacement returns the template of replaceRegex for one of Matcher.replaceAll.
func (p *patternParser) translateReplacement(replacement string) string {
	return replacementTokenPattern().ReplaceAllStringFunc(replacement, func(token string) string {
		if token[0] == '\\' && len(token) > 1 {
			return strings.ReplaceAll(token[1:], "$", "$$")
		}
		number, suffix := -1, ""
		if name, isNamed := strings.CutPrefix(token, "${"); isNamed {
			number = p.findGroupNumber(strings.TrimSuffix(name, "}"))
		} else if len(token) > 1 {
			number, suffix = p.cutGroupNumber(token[1:])
		}
		if number < 0 || number > len(p.groups) {
			refusef(`%s in the replacement %q is not a group of the pattern; write \$ for a dollar sign and \\ for a backslash`, token, replacement)
		}
		return fmt.Sprintf("${%d}%s", number, suffix)
	})
}

// cutGroupNumber reads one digit of text, and more while they are the number of a group.
func (p *patternParser) cutGroupNumber(text string) (number int, rest string) {
	number, rest = int(text[0]-'0'), text[1:]
	for rest != "" {
		digit, err := strconv.Atoi(rest[:1])
		if err != nil || 10*number+digit > len(p.groups) {
			break
		}
		number, rest = 10*number+digit, rest[1:]
	}
	return number, rest
}
