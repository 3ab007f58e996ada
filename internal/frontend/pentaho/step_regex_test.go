package pentaho

import (
	"strings"
	"testing"
)

func TestRegexEvaluation(t *testing.T) {
	formatRegexStep := func(script, flags string, targets ...string) string {
		options := formatElements("script", script, "matcher", "value", "resultfieldname", "result")
		for name := range strings.FieldsSeq(flags) {
			options += formatElements(name, "Y")
		}
		if targets != nil {
			options += formatElements("allowcapturegroups", "Y") + formatList("fields", "field", targets...)
		}
		return formatStep("RegexEval", options)
	}
	a, b := formatTarget("a", "String"), formatTarget("b", "String")
	runMapperCases(t, []mapperCase{
		{"full match", formatRegexStep("a* | b # comment", "comment caseinsensitive"), "key", "result", "1\tAa\n2\tab\n3\t\n", "1\ttrue\n2\tfalse\n3\tfalse\n"},
		{"result with groups", formatRegexStep("(.*)", "", a), "key", "result", "1\tNA\n2\t\n", "1\ttrue\n2\tfalse\n"},
		{"empty or unmatched group", formatRegexStep(`(x)?(?:=(\d*))?`, "", a, b), "key", "b", "1\tx=5\n2\tx=\n3\tx\n4\ty\n5\t\n", "1\t5\n2\t\n"},
		{"empty text", formatRegexStep(`(.*)`, "", a), "key", "a", "1\t\n2\tx\n", "2\tx\n"},
		{"backreference", formatRegexStep(`(?<n>\w)(?=\w)(\1)`, "", a, b), "a", "b", "1\txx\n2\txy\n", "x\tx\n"},
		{"default value", formatRegexStep(`n(\d+)`, "", formatTarget("a", "Integer", "ifnull", "0")), "key", "a", "1\tn07\n2\tx\n3\t\n", "1\t7\n2\t0\n"},
		{"replaced field", formatRegexStep(`<(.+)>`, "replacefields", formatTarget("key", "String")), "key", "result", "1\t<x>\n2\ty\n3\t\n", "x\ttrue\n2\tfalse\n3\tfalse\n"},
		{"group count", formatRegexStep(`(a)(b)`, "", a), "key", "a", "", "error: 2 capture groups"},
		{"canonical equivalence", formatRegexStep(`a`, "canoneq"), "key", "value", "", "error: canonical"},
		{"timeout", formatRegexStep(`(a|aa)+\1`, "", a), "key", "a", "1\taa\n2\t" + strings.Repeat("a", 100) + "b\n", "error: exceeds the backtracking limit"},
	})
}

func TestReplaceInString(t *testing.T) {
	formatEntry := func(search, replacement string, options ...string) string {
		return formatElements("in_stream_name", "value", "replace_string", search, "replace_by_string", replacement) + formatElements(options...)
	}
	formatReplaceStep := func(entries ...string) string {
		return formatStep("ReplaceString", formatList("fields", "field", entries...))
	}
	byKey := formatReplaceStep(formatEntry("a", "", "replace_field_by_string", "key"))
	runMapperCases(t, []mapperCase{
		{"literal ignores case", formatReplaceStep(formatEntry("a.", "-")), "key", "value", "1\tA.a.ab\n", "1\t--ab\n"},
		{"empty result is not null", formatReplaceStep(formatEntry("a", "", "case_sensitive", "yes")), "key", "value", "1\ta\n2\tA\n", "1\t\n2\tA\n"},
		{"whole word", formatReplaceStep(formatEntry("caf", "x", "whole_word", "yes")), "key", "value", "1\tcaf café\n", "1\tx café\n"},
		{"Unicode case", formatReplaceStep(formatEntry("é", "e", "is_unicode", "yes")), "key", "value", "1\tÉ\n", "1\te\n"},
		{"groups", formatReplaceStep(formatEntry(`(\d)(\d)`, `$2x\$$1`, "use_regex", "yes", "out_stream_name", "new")), "value", "new", "1\t12\n", "12\t2x$1\n"},
		{"empty matches", formatReplaceStep(formatEntry("a*", "X", "use_regex", "yes")), "key", "value", "1\tbaac\n2\t\n", "1\tXbXXcX\n2\tX\n"},
		{"entries in order", formatReplaceStep(formatEntry("a", "b"), formatEntry("b", "c"), formatEntry("d", "e", "set_empty_string", "Y")), "key", "value", "1\tabd\n", "1\tcc\n"},
		{"field", byKey, "key", "value", "x\\$1\tbab\n$\tb\n", "x\\$1\tbx$1b\n$\tb\n"},
		{"field with a group", byKey, "key", "value", "$0\ta\n", "error: input.txt"},
		{"unknown group", formatReplaceStep(formatEntry("a", "$1")), "key", "value", "", "error: not a group"},
	})
}
