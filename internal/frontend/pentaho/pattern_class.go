package pentaho

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/riffle-mr/riffle/internal/lazy"
)

// A characterClass is the text between the brackets of a class, in the syntax of package regexp.
type characterClass struct {
	items     string
	isNegated bool
}

var singleItemPattern = lazy.CompileRegexp(`^(?:\\?.|\\x\{\w+\})$`)

func (c characterClass) format() string {
	switch {
	case c.items == "":
		return characterClass{`\x00-\x{10ffff}`, !c.isNegated}.format()
	case c.isNegated:
		return "[^" + c.items + "]"
	case singleItemPattern().MatchString(c.items):
		return c.items
	}
	return "[" + c.items + "]"
}

// getItems returns the items of an equal class that is not negated.
func (c characterClass) getItems() string {
	if !c.isNegated {
		return c.items
	}
	tree, err := syntax.Parse(c.format(), syntax.Perl)
	if err != nil {
		refusef("a class of the pattern is not supported: %v; simplify it", err)
	}
	var items strings.Builder
	switch tree.Op {
	case syntax.OpAnyChar:
		return `\x00-\x{10ffff}`
	case syntax.OpAnyCharNotNL:
		return `\x00-\t\v-\x{10ffff}`
	case syntax.OpLiteral:
		if items.WriteString(escapeRune(tree.Rune[0])); tree.Flags&syntax.FoldCase != 0 {
			items.WriteString(escapeRune(unicode.SimpleFold(tree.Rune[0])))
		}
	default:
		for bounds := range slices.Chunk(tree.Rune, 2) {
			items.WriteString(formatRange(bounds[0], bounds[1]))
		}
	}
	return items.String()
}

func (c characterClass) negate() characterClass { return characterClass{c.items, !c.isNegated} }

func (c characterClass) unite(other characterClass) characterClass {
	if c == (characterClass{}) {
		return other
	}
	return characterClass{items: c.getItems() + other.getItems()}
}

// escapeRune returns r as a literal, inside or outside a class.
func escapeRune(r rune) string {
	if index := strings.IndexRune("\t\n\r", r); index >= 0 {
		return `\` + "tnr"[index:index+1]
	} else if r == '-' {
		return `\-`
	} else if !unicode.IsPrint(r) {
		return fmt.Sprintf(`\x{%x}`, r)
	}
	return regexp.QuoteMeta(string(r))
}

// escapeText returns a pattern, in Java's syntax or that of job files, that matches text.
func escapeText(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		escaped.WriteString(escapeRune(r))
	}
	return escaped.String()
}

func formatRange(low, high rune) string {
	if low == high {
		return escapeRune(low)
	}
	return escapeRune(low) + "-" + escapeRune(high)
}

// foldRange returns the characters from low to high and, under the flag i, their other cases.
// Without the flag u, only ASCII letters have cases.
func (p *patternParser) foldRange(low, high rune) characterClass {
	class := characterClass{items: formatRange(low, high)}
	if !p.hasFlag("i") {
		return class
	} else if !p.hasFlag("u") {
		for _, first := range "aA" {
			if from, to := max(low, first), min(high, first+25); from <= to {
				class.items += formatRange(from^0x20, to^0x20)
			}
		}
		return class
	}
	contains := func(r rune) bool { return low <= r && r <= high }
	for _, cases := range unicode.CaseRanges {
		for r := rune(cases.Lo); r <= rune(cases.Hi); r++ {
			upper := unicode.ToUpper(r)
			if folded := unicode.ToLower(upper); !contains(r) && (contains(upper) || contains(folded) || low == high && folded == unicode.ToLower(unicode.ToUpper(low))) {
				class.items += escapeRune(r)
			}
		}
	}
	return class
}

// parseClass reads what follows a [.
func (p *patternParser) parseClass() characterClass {
	defer p.enterLevel()()
	var isNegated bool
	p.rest, isNegated = strings.CutPrefix(p.rest, "^")
	class := p.parseUnion(true)
	for p.acceptPrefix("&&") {
		class = class.negate().unite(p.parseUnion(false).negate()).negate()
	}
	if p.acceptPrefix("]"); isNegated {
		return class.negate()
	}
	return class
}

// parseUnion reads up to && or ]. A ] is a literal if it is the first item of the class.
func (p *patternParser) parseUnion(isFirst bool) (union characterClass) {
	if p.peekPrefix("&&") || !isFirst && p.peekPrefix("]") {
		p.refuse("&& lacks an operand")
	}
	for ; !p.peekPrefix("&&") && (isFirst || !p.peekPrefix("]")); isFirst = false {
		union = union.unite(p.parseClassItem())
	}
	return union
}

func (p *patternParser) parseClassItem() characterClass {
	low := p.readRune()
	switch low {
	case '[':
		return p.parseClass()
	case '\\':
		if class, ok := p.parseClassEscape(); ok {
			return class
		}
		low = p.parseCharacterEscape()
	}
	high := low
	if !p.peekPrefix("-]") && !p.peekPrefix("-[") && p.acceptPrefix("-") {
		if p.acceptPrefix(`\`) {
			high = p.parseCharacterEscape()
		} else {
			high = p.readRune()
		}
	}
	if high < low {
		p.refuse("the range %c-%c is reversed", low, high)
	}
	return p.foldRange(low, high)
}

const unicodeWordClass = `\pL\pM\p{Nl}\p{Nd}\p{Pc}\x{200c}\x{200d}\x{24b6}-\x{24e9}\x{1f130}-\x{1f149}\x{1f150}-\x{1f169}\x{1f170}-\x{1f189}`

var (
	classEscapePattern = lazy.CompileRegexp(`^(?:[dDhHsSvVwW]|[pP](?:\{([^}]*)\}|(\w)))`)
	// escapeClasses has the items of each escape without and with the flag U.
	escapeClasses = map[string][2]string{
		"d": {`\d`, `\p{Nd}`}, "s": {`\t-\r `, `\t-\r\x{85}\pZ`}, "w": {`\w`, unicodeWordClass},
		"h": {`\t\x{180e}\p{Zs}`, `\t\x{180e}\p{Zs}`}, "v": {`\v\f` + lineTerminators, `\v\f` + lineTerminators},
	}
	posixClasses = map[string]string{
		"Lower": "a-z", "Upper": "A-Z", "ASCII": `\x00-\x7f`, "Alpha": "a-zA-Z", "Digit": `\d`, "Alnum": `a-zA-Z\d`, "Punct": "!-/:-@\\[-`{-~",
		"Graph": "!-~", "Print": " -~", "Blank": `\t `, "Cntrl": `\x00-\x1f\x7f`, "XDigit": `a-fA-F\d`, "Space": `\t-\r `,
	}
	propertyAliases = map[string]string{
		"IsLetter": "L", "IsDigit": "Nd", "IsPunctuation": "P", "IsControl": "Cc", "javaLetter": "L", "javaDigit": "Nd",
	}
	propertyPattern = lazy.CompileRegexp(`^(Is|sc=|script=|gc=|general_category=)?(.*)`)
)

// parseClassEscape reads what follows a backslash, if that is a class such as \d or \p{L}.
func (p *patternParser) parseClassEscape() (characterClass, bool) {
	escape := p.acceptMatch(classEscapePattern())
	if escape == nil {
		return characterClass{}, false
	}
	letter := strings.ToLower(escape[0][:1])
	class := characterClass{escapeClasses[letter][0], letter != escape[0][:1]}
	if letter == "p" {
		class.items = p.translateProperty(escape[1] + escape[2])
	} else if p.hasFlag("U") {
		class.items = escapeClasses[letter][1]
	}
	return class, true
}

// translateProperty returns the items of \p{name}.
func (p *patternParser) translateProperty(name string) string {
	if items, ok := posixClasses[name]; ok && !p.hasFlag("U") {
		if p.hasFlag("i") && (name == "Lower" || name == "Upper") {
			return posixClasses["Alpha"]
		}
		return items
	} else if alias, ok := propertyAliases[name]; ok {
		name = alias
	}
	parts := propertyPattern().FindStringSubmatch(name)
	prefix, property := parts[1], parts[2]
	if property == "LC" || p.hasFlag("i") && slices.Contains([]string{"Lu", "Ll", "Lt"}, property) {
		return `\p{Lu}\p{Ll}\p{Lt}`
	} else if unicode.Categories[property] != nil {
		return `\p{` + property + "}"
	}
	for script := range unicode.Scripts {
		if prefix != "" && strings.EqualFold(script, property) {
			return `\p{` + script + "}"
		}
	}
	p.refuse(`\p{%s} is not supported, unlike ranges, general categories such as \p{Lu} and scripts such as \p{IsLatin}`, name)
	return ""
}

var characterCodePattern = lazy.CompileRegexp(`^(?:0([0-3][0-7]{2}|[0-7]{1,2})|x([[:xdigit:]]{2})|x\{([[:xdigit:]]+)\}|u([dD][89abAB][[:xdigit:]]{2})\\u([[:xdigit:]]{4})|u([[:xdigit:]]{4}))`)

// parseCharacterEscape reads what follows a backslash, which must be one character.
func (p *patternParser) parseCharacterEscape() rune {
	if code := p.acceptMatch(characterCodePattern()); code != nil {
		parseDigits := func(digits string, base int) rune {
			number, _ := strconv.ParseInt(digits, base, 32) // 0 if empty, and the maximum on overflow
			return rune(number)
		}
		r := parseDigits(code[1], 8) + parseDigits(code[2]+code[3]+code[6], 16)
		if code[4] != "" {
			r = utf16.DecodeRune(parseDigits(code[4], 16), parseDigits(code[5], 16))
		}
		if !utf8.ValidRune(r) {
			p.refuse(`\%s is not a Unicode character`, code[0])
		}
		return r
	}
	r := p.readRune()
	if index := strings.IndexRune("aefnrt", r); index >= 0 {
		return rune("\a\x1b\f\n\r\t"[index])
	} else if r == 'c' {
		return p.readRune() ^ 0x40
	} else if r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
		p.refuse(`the escape \%c is not supported there`, r)
	}
	return r
}
