package pentaho

import (
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/internal/pattern"
)

// javaReplacements has a pattern, a text, and Java 17's result of text.replaceAll(pattern, "<$0>").
var javaReplacements = [][3]string{
	{"\\s", "a\u000b\u00a0", "a<\u000b>\u00a0"},
	{"(?U)\\w+\\s", "\u00e9\u00a0", "<\u00e9\u00a0>"},
	{"\\b", "a\u00e9 e\u0301_", "<>a\u00e9<> <>e\u0301_<>"},
	{".+", "a\rb\u0085c\n", "<a>\r<b>\u0085<c>\n"},
	{"(?d).+", "a\rb\n", "<a\rb>\n"},
	{"a$", "a\na\r\n", "a\n<a>\r\n"},
	{"(?m)^|$", "a\r\nb\n", "<>a<>\r\n<>b<>\n<>"},
	{"(?i)k\u00e9", "K\u00e9 \u212a\u00e9 k\u00c9", "<K\u00e9> \u212a\u00e9 k\u00c9"},
	{"(?iu)k\u00e9", "\u212a\u00c9", "<\u212a\u00c9>"},
	{"(?i)[^a-c]", "aBd", "aB<d>"},
	{"[a-e&&[^bd]]", "abcde", "<a>b<c>d<e>"},
	{"[^a[b]]", "abc", "ab<c>"},
	{"[\\w&&\\D]+", "a1_", "<a>1<_>"},
	{"[]a-]+", "]a-b", "<]a->b"},
	{"(?x)[a b#c\n]+ \\# # d", "a bc ab#", "a bc <ab#>"},
	{"\\Q.*\\E+", ".**a", "<.**>a"},
	{"\\p{Punct}\\p{Lu}\\p{IsGreek}", "-\u00c9\u03b1", "<-\u00c9\u03b1>"},
	{"\\h\\R\\v", "\u00a0\r\n\u000c", "<\u00a0\r\n\u000c>"},
	{"\\0101\\x42\\u0043\\cI\\uD83D\\uDE00", "ABC\u0009\U0001f600", "<ABC\u0009\U0001f600>"},
	{"a*", "baac", "<>b<aa><>c<>"},
	{"(?<n>a)(b)\\k<n>\\21", "abab1", "<abab1>"},
	{"a++a|(?>b+)c", "aabbc", "aa<bbc>"},
	{"(a(?i)b)c", "aBC aBc", "aBC <aBc>"},
	{"a{02}", "aaa", "<aa>a"},
}

func TestJavaPatternMatches(t *testing.T) {
	for _, c := range javaReplacements {
		compiled, err := pattern.Compile(translateJavaPattern(c[0], ""))
		if err != nil {
			t.Fatal(err)
		}
		matches, err := compiled.NewMatcher().FindAll(c[1], -1)
		actual, end := "", 0
		for _, match := range matches {
			actual, end = actual+c[1][end:match[0]]+"<"+c[1][match[0]:match[1]]+">", match[1]
		}
		if actual += c[1][end:]; err != nil || actual != c[2] {
			t.Errorf("%q: got %q and the error %v, expected %q", c[0], actual, err, c[2])
		}
	}
}

func TestJavaPatternRefusals(t *testing.T) {
	for source, expected := range map[string]string{
		`(a`: "has no )", `a)`: "has no (", `[a`: "inside a class", `*a`: "quantifier", `a{`: "quantifier", `[b-a]`: "reversed", `\X`: `\X`,
		`\p{InGreek}`: "InGreek", `\1(a)`: "no group", `(?i)(a)\1`: "(?u)", strings.Repeat("(", 1000): "nesting",
	} {
		if reason, _ := catchRefusal(func() { translateJavaPattern(source, "") }); !strings.Contains(reason, expected) {
			t.Errorf("%.20q: got the refusal %q, expected one with %q", source, reason, expected)
		}
	}
}

func TestJavaPatternExpressions(t *testing.T) {
	for _, c := range [][2]string{
		{formatFullMatch("s", "^a + # comment\n$", "x"), `s matches "^(?:^a+)$"`},
		{formatReplacement("s", `\.`, "", "-", false), `replace(s, ".", "-")`},
		{formatReplacement("s", `(?<n>a)`, "", `$10\$${n}`, true), `replaceRegex(s, "(a)", "${1}0$$${1}", 1)`},
		{formatSplit("s", `\s+`), `splitRegex(s, "[\\t-\\r ]+")`},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, expected %s", c[0], c[1])
		}
	}
}

// FuzzJavaPattern checks that each pattern is refused or has a translation with the same groups.
func FuzzJavaPattern(f *testing.F) {
	for _, c := range javaReplacements {
		f.Add(c[0])
	}
	f.Fuzz(func(t *testing.T, source string) {
		parser, translated := &patternParser{source: source}, ""
		if _, isRefused := catchRefusal(func() { translated = parseJavaPattern(parser, "").text }); isRefused {
			return
		}
		if compiled, err := pattern.Compile(translated); err != nil || len(compiled.GetGroupNames()) != len(parser.groups)+1 {
			t.Errorf("%q became %q, which lacks its %d groups; error %v", source, translated, len(parser.groups), err)
		}
	})
}
