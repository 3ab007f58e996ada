package pattern

import (
	"regexp"
	"regexp/syntax"
	"strings"
)

var (
	// tokenPattern matches a quotation, an escape, a class, a comment group, flags, or one character.
	tokenPattern = regexp.MustCompile(`(?s)^(?:\\Q.*?(?:\\E|$)|\\\d+|\\.|\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]\\])*\]|\(\?#[^)]*\)|\(\?[a-zA-Z-]+[:)]|.)`)
	flagsPattern = regexp.MustCompile(`^\(\?([a-zA-Z]*)(?:-([a-zA-Z]*))?([:)])$`)
)

// normalizeSource removes the flag x, its white space and its comments, which as in Perl are literal
// inside a class. It also rejects what the backtracking engine would misread: an unknown escape,
// which it takes as a literal, and a class that package regexp does not accept.
func normalizeSource(source string) (string, error) {
	var result strings.Builder
	isFreeSpacing, previous := false, ""
	var enclosingModes []bool
	for source != "" {
		token := tokenPattern.FindString(source)
		source = source[len(token):]
		switch flags := flagsPattern.FindStringSubmatch(token); {
		case isFreeSpacing && token == "#":
			_, source, _ = strings.Cut(source, "\n")
			continue
		case isFreeSpacing && strings.Contains(" \t\n\v\f\r", token), strings.HasPrefix(token, "(?#"):
			continue
		case flags != nil:
			if flags[3] == ":" {
				enclosingModes = append(enclosingModes, isFreeSpacing)
			}
			isFreeSpacing = (isFreeSpacing || strings.Contains(flags[1], "x")) && !strings.Contains(flags[2], "x")
			letters := strings.TrimSuffix(strings.ReplaceAll(flags[1]+"-"+flags[2], "x", ""), "-")
			if strings.Trim(letters, "imsU-") != "" {
				return "", &syntax.Error{Code: syntax.ErrInvalidPerlOp, Expr: token}
			}
			token = strings.TrimSuffix("(?"+letters+flags[3], "(?)")
		case token == "(":
			enclosingModes = append(enclosingModes, isFreeSpacing)
		case token == ")" && len(enclosingModes) > 0:
			isFreeSpacing, enclosingModes = enclosingModes[len(enclosingModes)-1], enclosingModes[:len(enclosingModes)-1]
		case token[0] == '[':
			if _, err := syntax.Parse(token, syntax.Perl); err != nil {
				return "", err
			}
		case len(token) == 2 && token[0] == '\\' && strings.Contains("ceghijlmoquyCEFHIJKLMNOTUVY", token[1:]):
			return "", &syntax.Error{Code: syntax.ErrInvalidEscape, Expr: token}
		case isDigit(token[0]) && len(previous) > 1 && previous[0] == '\\' && isDigit(previous[1]):
			result.WriteString("(?:)") // \1 0 is not \10
		}
		result.WriteString(token)
		previous = token
	}
	return result.String(), nil
}

func isDigit(character byte) bool { return '0' <= character && character <= '9' }
