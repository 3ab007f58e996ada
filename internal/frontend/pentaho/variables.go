package pentaho

import (
	"maps"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/riffle-mr/riffle/internal/lazy"
)

// variables holds Pentaho's variables by name.
type variables map[string]string

// The limits of one substitution. Values can refer to each other, and so grow exponentially.
const (
	maxVariableDepth     = 50
	maxSubstitutionCount = 10_000
	maxSubstitutedBytes  = 1 << 20
)

var (
	// variablePatterns are in the order in which Pentaho applies them.
	variablePatterns = []func() *regexp.Regexp{lazy.CompileRegexp(`(?s)%%(.*?)%%`), lazy.CompileRegexp(`\$\{([^}]*)\}`)}
	hexPattern       = lazy.CompileRegexp(`\$\[[^\]]+\]`)
)

// substitute replaces the references in text, as environmentSubstitute does. One to an undefined
// variable stays as it is written.
func (v variables) substitute(text string) string {
	substitutionCount, byteCount := 0, 0
	var expand func(text string, pattern *regexp.Regexp, depth int) string
	expand = func(text string, pattern *regexp.Regexp, depth int) string {
		return pattern.ReplaceAllStringFunc(text, func(reference string) string {
			name := pattern.FindStringSubmatch(reference)[1]
			replacement, isDefined := v[name]
			if !isDefined && strings.HasPrefix(name, "Internal.Hadoop.") {
				refusef("the variable %s depends on Hadoop's tasks; give it a value with -D %[1]s=VALUE", name)
			} else if !isDefined || replacement == reference {
				return reference
			}
			substitutionCount, byteCount = substitutionCount+1, byteCount+len(replacement)
			if depth == maxVariableDepth || substitutionCount > maxSubstitutionCount || byteCount > maxSubstitutedBytes {
				refusef("the variable %s refers to itself, or exceeds the limit of %d levels, %d references or %d MiB; give it a plain value with -D", name, maxVariableDepth, maxSubstitutionCount, maxSubstitutedBytes>>20)
			}
			return expand(replacement, pattern, depth+1)
		})
	}
	for _, getPattern := range variablePatterns {
		pattern := getPattern()
		text = expand(text, pattern, 0)
	}
	return hexPattern().ReplaceAllStringFunc(text, decodeHexList)
}

// decodeHexList decodes "$[41,42]". Pentaho decodes each byte alone, and reads an invalid number as 0.
func decodeHexList(reference string) string {
	var result strings.Builder
	for digits := range strings.SplitSeq(strings.TrimRight(reference[2:len(reference)-1], ","), ",") {
		number, _ := strconv.ParseInt(digits, 16, 32)
		if code := byte(number); code < 0x80 {
			result.WriteByte(code)
		} else {
			result.WriteRune('\uFFFD')
		}
	}
	return result.String()
}

// findReferences returns the names of the variables that text refers to.
func findReferences(text string) (names []string) {
	for _, getPattern := range variablePatterns {
		pattern := getPattern()
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			if match[1] != "" {
				names = append(names, match[1])
			}
		}
	}
	return names
}

// collectReferences adds the variables that e and its descendants refer to.
func collectReferences(e *element, names map[string]bool) {
	for _, name := range findReferences(e.text) {
		names[name] = true
	}
	for _, child := range e.children {
		collectReferences(child, names)
	}
}

// getSystemVariables returns the system properties of Java that jobs commonly use.
func getSystemVariables() variables {
	system := variables{"java.io.tmpdir": os.TempDir(), "file.separator": "/", "line.separator": "\n"}
	if directory, err := os.UserHomeDir(); err == nil {
		system["user.home"] = directory
	}
	if directory, err := os.Getwd(); err == nil {
		system["user.dir"] = directory
	}
	return system
}

// mergeVariables returns the union of layers, of which later ones take precedence.
func mergeVariables(layers ...variables) variables {
	merged := variables{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	return merged
}
