package pentaho

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/riffle-mr/riffle/internal/lazy"
	"github.com/riffle-mr/riffle/internal/pattern"
)

// The limits of a Java pattern.
const (
	maxPatternBytes = 64 << 10
	maxPatternDepth = 200
)

// A patternParser translates the syntax of java.util.regex.Pattern. Its output has no flags: each
// construct is written as the characters and assertions that it has under Java's flags.
type patternParser struct {
	source string
	// isFullMatch anchors the pattern at both ends.
	isFullMatch bool
	// outputNames, if set, has a name for the whole match and for each group.
	outputNames []string

	rest, flags string
	depth       int
	groups      []patternGroup
	// repeatsEmpty says that a repeated group can match empty text.
	repeatsEmpty bool
}

type patternGroup struct {
	name       string
	canBeEmpty bool
}

// A patternNode is a translated part of a pattern.
type patternNode struct {
	text       string
	canBeEmpty bool
}

var (
	quotationPattern  = lazy.CompileRegexp(`(?s)\\Q.*?(?:\\E|$)|\\.`)
	quantifierPattern = lazy.CompileRegexp(`^(?:[?*+]|\{\d+(?:,\d*)?\})`)
	groupKindPattern  = lazy.CompileRegexp(`^\?(?:[=!>]|<[=!]|<([a-zA-Z][a-zA-Z0-9]*)>|([idmsuxU]*)(?:-([idmsuxU]*))?([:)]))`)
)

// parseJavaPattern runs p, and refuses a pattern that is invalid or unsupported.
func parseJavaPattern(p *patternParser, flags string) patternNode {
	if len(p.source) > maxPatternBytes || !utf8.ValidString(p.source) {
		p.refuse("it is not UTF-8 of at most %d KiB", maxPatternBytes>>10)
	}
	p.setFlags(flags, "")
	p.rest = quotationPattern().ReplaceAllStringFunc(p.source, func(token string) string {
		quoted, isQuotation := strings.CutPrefix(token, `\Q`)
		if !isQuotation {
			return token
		}
		var escaped strings.Builder
		for _, r := range strings.TrimSuffix(quoted, `\E`) {
			fmt.Fprintf(&escaped, `\x{%x}`, r)
		}
		return escaped.String()
	})
	node := p.parseAlternatives()
	if p.rest != "" {
		p.refuse("a ) has no (")
	}
	if p.outputNames != nil {
		node.text = "^(?P<" + p.outputNames[0] + ">" + node.text + ")$"
	} else if p.isFullMatch {
		node.text = "^(?:" + node.text + ")$"
	}
	compiled, err := pattern.Compile(node.text)
	if err != nil {
		p.refuse("%v", err)
	}
	// The linear engine treats empty iterations and empty matches unlike Java. An empty lookahead
	// selects the backtracking engine.
	if compiled.GetLinear() != nil && (p.repeatsEmpty || node.canBeEmpty && !p.isFullMatch) {
		node.text += "(?=)"
	}
	return node
}

func (p *patternParser) refuse(format string, args ...any) {
	refusef("in the pattern %#.200q, %s; rewrite the pattern", p.source, fmt.Sprintf(format, args...))
}

func (p *patternParser) hasFlag(letter string) bool { return strings.Contains(p.flags, letter) }

func (p *patternParser) setFlags(added, removed string) {
	expand := strings.NewReplacer("U", "Uu").Replace
	p.flags = strings.Join(strings.FieldsFunc(p.flags+expand(added), func(r rune) bool { return strings.ContainsRune(expand(removed), r) }), "")
}

// skipComments skips white space and comments under the flag x, which Java also does inside a class.
func (p *patternParser) skipComments() {
	for p.hasFlag("x") {
		if p.rest = strings.TrimLeft(p.rest, " \t\n\v\f\r"); !strings.HasPrefix(p.rest, "#") {
			return
		}
		end := strings.IndexFunc(p.rest+"\n", func(r rune) bool {
			return r == '\n' || !p.hasFlag("d") && strings.ContainsRune("\r\u0085\u2028\u2029", r)
		})
		p.rest = p.rest[end:]
	}
}

// peekPrefix reports whether the next token starts with prefix.
func (p *patternParser) peekPrefix(prefix string) bool {
	p.skipComments()
	return strings.HasPrefix(p.rest, prefix)
}

// acceptPrefix is peekPrefix that consumes prefix.
func (p *patternParser) acceptPrefix(prefix string) (isFound bool) {
	p.skipComments()
	p.rest, isFound = strings.CutPrefix(p.rest, prefix)
	return isFound
}

// acceptMatch consumes a match of the anchored syntax, and returns its groups or nil.
func (p *patternParser) acceptMatch(syntax *regexp.Regexp) []string {
	match := syntax.FindStringSubmatch(p.rest)
	if match != nil {
		p.rest = p.rest[len(match[0]):]
	}
	return match
}

func (p *patternParser) readRune() rune {
	r, size := utf8.DecodeRuneInString(p.rest)
	if size == 0 {
		p.refuse("the end is inside a class or an escape")
	}
	p.rest = p.rest[size:]
	return r
}

// enterLevel counts a nested group or class until the returned function is called.
func (p *patternParser) enterLevel() (leaveLevel func()) {
	if p.depth++; p.depth > maxPatternDepth {
		p.refuse("the nesting exceeds %d levels", maxPatternDepth)
	}
	return func() { p.depth-- }
}

func (p *patternParser) parseAlternatives() patternNode {
	var text strings.Builder
	canBeEmpty, canSequenceBeEmpty := false, true
	for !p.peekPrefix(")") && p.rest != "" {
		if p.acceptPrefix("|") {
			text.WriteByte('|')
			canBeEmpty, canSequenceBeEmpty = canBeEmpty || canSequenceBeEmpty, true
			continue
		}
		node := p.parseQuantifier(p.parseAtom())
		text.WriteString(node.text)
		canSequenceBeEmpty = canSequenceBeEmpty && node.canBeEmpty
	}
	return patternNode{text.String(), canBeEmpty || canSequenceBeEmpty}
}

func (p *patternParser) parseQuantifier(atom patternNode) patternNode {
	if p.skipComments(); atom.text == "" || !quantifierPattern().MatchString(p.rest) {
		return atom
	}
	quantifier := leadingZerosPattern().ReplaceAllString(p.acceptMatch(quantifierPattern())[0], "$1")
	p.repeatsEmpty = p.repeatsEmpty || atom.canBeEmpty && quantifier != "?"
	atom = patternNode{atom.text + quantifier, atom.canBeEmpty || quantifier == "?" || quantifier == "*" || strings.HasPrefix(quantifier, "{0")}
	if p.acceptPrefix("?") {
		atom.text += "?"
	} else if p.acceptPrefix("+") {
		atom.text += "+"
	}
	return atom
}

// Package regexp reads x{01} as literal text.
var leadingZerosPattern = lazy.CompileRegexp(`\b0+(\d)`)

const lineTerminators = `\n\r\x{85}\x{2028}\x{2029}`

// selectByLineMode returns unixText under the flag d, where only \n ends a line.
func (p *patternParser) selectByLineMode(unixText, text string) string {
	if p.hasFlag("d") {
		return unixText
	}
	return text
}

func (p *patternParser) parseAtom() patternNode {
	switch r := p.readRune(); r {
	case '(':
		return p.parseGroup()
	case '[':
		return patternNode{text: p.parseClass().format()}
	case '\\':
		return p.parseEscape()
	case '.':
		if p.hasFlag("s") {
			return patternNode{text: "(?s:.)"}
		}
		return patternNode{text: p.selectByLineMode(".", "[^"+lineTerminators+"]")}
	case '^':
		if p.hasFlag("m") {
			return patternNode{p.selectByLineMode(`(?:(?<![^\n])(?!\z))`, `(?:(?<![^`+lineTerminators+`])(?!\z|(?<=\r)\n))`), true}
		}
		return patternNode{"^", true}
	case '$':
		return p.translateLineEnd(p.hasFlag("m"))
	case '?', '*', '+', '{':
		p.refuse("%c is not a valid quantifier there", r)
		return patternNode{}
	default:
		return patternNode{text: p.foldRange(r, r).format()}
	}
}

// translateLineEnd returns Java's $, which also matches before a final line terminator.
func (p *patternParser) translateLineEnd(isMultiline bool) patternNode {
	switch {
	case p.isFullMatch && p.depth == 0 && (p.peekPrefix("|") || p.rest == ""):
		return patternNode{"", true}
	case isMultiline:
		return patternNode{p.selectByLineMode("(?m:$)", `(?![^`+lineTerminators+`]|(?<=\r)\n)`), true}
	}
	return patternNode{p.selectByLineMode(`(?=\n?\z)`, `(?=(?:\r\n|(?<!\r)\n|[\r\x{85}\x{2028}\x{2029}])?\z)`), true}
}

func (p *patternParser) parseGroup() patternNode {
	defer p.enterLevel()()
	p.skipComments()
	outerFlags, opening, number := p.flags, "(", 0
	switch kind := p.acceptMatch(groupKindPattern()); {
	case kind == nil || kind[1] != "":
		var group patternGroup
		if kind != nil {
			if group.name = kind[1]; p.findGroupNumber(group.name) > 0 {
				p.refuse("two groups have the name %s", group.name)
			}
		}
		p.groups = append(p.groups, group)
		if number = len(p.groups); number < len(p.outputNames) {
			opening = "(?P<" + p.outputNames[number] + ">"
		}
	case kind[4] == "":
		opening += kind[0]
	default:
		if p.setFlags(kind[2], kind[3]); kind[4] == ")" {
			return patternNode{"", true}
		}
		opening = "(?:"
	}
	body := p.parseAlternatives()
	if !p.acceptPrefix(")") {
		p.refuse("a ( has no )")
	}
	if p.flags = outerFlags; number > 0 {
		p.groups[number-1].canBeEmpty = body.canBeEmpty
	}
	return patternNode{opening + body.text + ")", body.canBeEmpty || strings.ContainsAny(opening, "=!")}
}

// findGroupNumber returns -1 if no group has the name.
func (p *patternParser) findGroupNumber(name string) int {
	if index := slices.IndexFunc(p.groups, func(group patternGroup) bool { return group.name == name }); index >= 0 {
		return index + 1
	}
	return -1
}

var (
	assertionPattern = lazy.CompileRegexp(`^[AbBGRzZ]`)
	referencePattern = lazy.CompileRegexp(`^(?:k<(\w+)>|[1-9]\d*)`)
)

// parseEscape reads what follows a backslash outside a class.
func (p *patternParser) parseEscape() patternNode {
	if reference := p.acceptMatch(referencePattern()); reference != nil {
		return p.translateReference(reference[0], reference[1])
	}
	assertion := p.acceptMatch(assertionPattern())
	if assertion == nil {
		if class, ok := p.parseClassEscape(); ok {
			return patternNode{text: class.format()}
		}
		r := p.parseCharacterEscape()
		return patternNode{text: p.foldRange(r, r).format()}
	}
	// Before Java 19, \b takes every letter and digit as a word character, and the marks after one.
	before, after := `[\pL\p{Nd}]\p{Mn}*|_`, `[\pL\p{Nd}_]|(?<=[\pL\p{Nd}]\p{Mn}*)\p{Mn}`
	if p.hasFlag("U") {
		before, after = "["+unicodeWordClass+"]", "["+unicodeWordClass+"]"
	}
	switch assertion[0] {
	case "b":
		return patternNode{fmt.Sprintf("(?:(?<=%s)(?!%s)|(?<!%[1]s)(?=%[2]s))", before, after), true}
	case "B":
		return patternNode{fmt.Sprintf("(?:(?<=%s)(?=%s)|(?<!%[1]s)(?!%[2]s))", before, after), true}
	case "R":
		return patternNode{text: `(?:\r\n|[\v\f` + lineTerminators + `])`}
	case "Z":
		return p.translateLineEnd(false)
	}
	return patternNode{`\` + assertion[0], true}
}

// translateReference translates the backreference token, which has a name or else starts with a number.
func (p *patternParser) translateReference(token, name string) patternNode {
	var number int
	if name != "" {
		number = p.findGroupNumber(name)
	} else {
		number, p.rest = p.cutGroupNumber(token + p.rest)
	}
	if number < 0 || number > len(p.groups) {
		p.refuse(`no group precedes \%s`, token)
	}
	text := fmt.Sprintf(`\k<%d>`, number)
	if number < len(p.outputNames) {
		text = `\k<` + p.outputNames[number] + ">"
	}
	if p.hasFlag("i") {
		if text = "(?i:" + text + ")"; !p.hasFlag("u") {
			p.refuse("a backreference that ignores case needs the flag (?u)")
		}
	}
	return patternNode{text, true}
}
