package pattern

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestMatchesAndEngine(t *testing.T) {
	for _, c := range []struct {
		source, text, expected string
		isLinear               bool
	}{
		{"(?x) (\\d+) \\  # count (\n [ #] \\# \\Q a\\E", "12  # a", "<12  # a|12>", true},
		{`(?x: a b ) c(?ix) D (?-x) e(?#note)`, "ab cd E", "<ab cd E|>", true},
		{`(a(?x) b) c`, "ab c", "<ab c|ab>", true},
		{`a*`, "baac", "<|><aa|><|>", true},
		{`a*(?=)`, "baac", "<|><aa|><|><|>", false},
		{`(?P<first>a)(b)(?=c)`, "abd abc", "<ab|a>", false},
		{`(?<first>a)(b)\2\1\k<first>`, "abbaa", "<abbaa|a>", false},
		{`(?x) (a) \1 0`, "aa0", "<aa0|a>", false},
		{`(?<=\$)\d+`, "1 $23 ٣", "<23|>", false},
		{`a++a|(?>b+)b|c`, "aabbc", "<c|>", false},
		{`(?<!x)\b\w+\b$`, "éa\n", "", false},
		{`(?<=é)(.)[[:alpha:]]`, "\xffé\xfez", "<\xfez|\xfe>", false},
	} {
		compiled, err := Compile(c.source)
		if err != nil {
			t.Fatalf("%q: %v", c.source, err)
		}
		matches, err := compiled.NewMatcher().FindAll(c.text, -1)
		var actual []byte
		for _, match := range matches {
			actual = compiled.ExpandTemplate(actual, "<$0|$1>", c.text, match)
		}
		if isLinear := compiled.GetLinear() != nil; err != nil || string(actual) != c.expected || isLinear != c.isLinear {
			t.Errorf("%q: got %q, linear %v and the error %v, expected %q", c.source, actual, isLinear, err, c.expected)
		}
	}
}

func TestInvalidPatterns(t *testing.T) {
	for _, source := range []string{`(a`, `(?=a`, `a**`, `\h(?=a)`, `[\h](?=a)`, `(a)\2`, `(?n)(a)`, `(?x)[a`, `a\`} {
		if _, err := Compile(source); err == nil {
			t.Errorf("%q compiled, expected an error", source)
		}
	}
}

func TestTimeoutsStopTheMatcher(t *testing.T) {
	compiled, err := Compile(`^(a|aa)+\1$`)
	if err != nil {
		t.Fatal(err)
	}
	matcher := compiled.NewMatcher()
	matcher.timeoutCount = maxTimeouts - 1
	if _, err := matcher.FindFirst(strings.Repeat("a", 100) + "b"); !errors.Is(err, ErrLimit) || errors.Is(err, ErrStopped) {
		t.Errorf("got the error %v, expected only ErrLimit", err)
	}
	if _, err := matcher.FindFirst("aa"); !errors.Is(err, ErrStopped) {
		t.Errorf("got the error %v, expected ErrStopped", err)
	}
}

// FuzzCompile checks that a pattern of package regexp has the same first match after normalizeSource.
func FuzzCompile(f *testing.F) {
	for _, source := range []string{`[]a #]+\Q(?x)\E`, "(?x) a # b\n(?-x: c)", `(?i:a)(?<=a)\1`, `[[:^alpha:]\]]`} {
		f.Add(source, "a ](?x)")
	}
	f.Fuzz(func(t *testing.T, source, text string) {
		_, _ = Compile(source)
		expected, err := regexp.Compile(source)
		normalized, normalizeErr := normalizeSource(source)
		if err != nil || normalizeErr != nil {
			return
		}
		if actual, err := regexp.Compile(normalized); err != nil || !slices.Equal(actual.FindStringSubmatchIndex(text), expected.FindStringSubmatchIndex(text)) {
			t.Errorf("%q became %q, which differs on %q; error %v", source, normalized, text, err)
		}
	})
}
