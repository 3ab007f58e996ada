package pentaho

import "testing"

// A mapperCase runs step on input, and writes the fields key and value.
type mapperCase struct{ name, step, key, value, input, expected string }

func runMapperCases(t *testing.T, cases []mapperCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			actual, err := runMapper(t, c.input, c.step, formatOutput(c.key, c.value))
			checkResult(t, actual, err, c.expected)
		})
	}
}

// formatTarget returns the options of a new field.
func formatTarget(name, typeName string, options ...string) string {
	return formatElements(append([]string{"name", name, "type", typeName}, options...)...)
}

func TestSplitFields(t *testing.T) {
	formatSplitStep := func(delimiter, enclosure string, targets ...string) string {
		return formatStep("FieldSplitter", formatElements("splitfield", "value", "delimiter", delimiter, "enclosure", enclosure), formatList("fields", "field", targets...))
	}
	a, b := formatTarget("a", "String"), formatTarget("b", "String")
	withID, withoutID := formatTarget("a", "String", "id", "a="), formatTarget("b", "String", "id", "b=", "idrem", "Y")
	runMapperCases(t, []mapperCase{
		{"empty and missing are null", formatSplitStep(",", "", a, b), "a", "b", "1\tx,NA,z\n2\tx,\n3\tx\n4\t,y\n5\t\n", "x\tNA\n"},
		{"literal delimiter", formatSplitStep(`\t`, "", a, b), "a", "b", "1\tx\ty\\tz\n", "x\ty\tz\n"},
		{"conversion", formatSplitStep("||", "", formatTarget("a", "String", "ifnull", "none"), formatTarget("b", "Integer", "trimtype", "both", "format", "0")), "a", "b", "1\t|| 07 \n", "none\t7\n"},
		{"invalid number", formatSplitStep(",", "", a, formatTarget("b", "Integer")), "a", "b", "1\tx,y\n", `error: "y"`},
		{"enclosure", formatSplitStep(",", `"`, a, b), "a", "b", "1\t\"x,,y\",\"z\"\n2\tx,\"y,z\n3\t\"x\"\",y\n", "\"x,,y\"\t\"z\"\n\"x\"\"\ty\n"},
		{"IDs", formatSplitStep(",", "", withID, withoutID), "a", "b", "1\txb=0,b=1,a=2,b=3\n2\ta=1,b=\n", "a=2\t1\n"},
		{"IDs and a long delimiter", formatSplitStep("--", "", withID, withoutID), "a", "b", "1\tx---b=0--b=1-2--a=3\n", "a=3\t1-2\n"},
		{"input field is removed", formatSplitStep(",", "", a), "a", "value", "1\tx\n", `error: unknown field "value"`},
		{"no delimiter", formatSplitStep("", "", a), "key", "a", "1\tx\n", "error: needs a delimiter"},
	})
}

func TestSplitToRows(t *testing.T) {
	formatSplitStep := func(delimiter string, options ...string) string {
		return formatStep("SplitFieldToRows3", formatElements("splitfield", "value", "delimiter", delimiter, "newfield", "word"), formatElements(options...))
	}
	runMapperCases(t, []mapperCase{
		{"empty substrings", formatSplitStep(" "), "key", "word", "1\ta  NA \n2\t\n", "1\ta\n1\t\n1\tNA\n1\t\n2\t\n"},
		{"pattern", formatSplitStep(`[,;]\s*`, "delimiter_is_regex", "Y"), "key", "word", "1\t,a; b,\n2\t\n", "1\t\n1\ta\n1\tb\n1\t\n2\t\n"},
		{"lookahead", formatSplitStep(`(?=[A-Z])`, "delimiter_is_regex", "Y"), "key", "word", "1\tAbCd\n", "1\tAb\n1\tCd\n"},
		{"no delimiter", formatSplitStep(""), "key", "word", "1\tab\n", "1\ta\n1\tb\n1\t\n"},
		{"row number", formatSplitStep(",", "rownum", "Y", "rownum_field", "n", "resetrownumber", "Y"), "word", "n", "1\ta,b\n2\tc\n", "a\t1\nb\t2\nc\t1\n"},
		{"continuous row number", formatSplitStep(",", "rownum", "Y", "rownum_field", "n"), "key", "value", "", "error: never reset"},
	})
}
