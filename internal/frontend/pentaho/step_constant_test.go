package pentaho

import (
	"strings"
	"testing"
)

func TestAddConstants(t *testing.T) {
	entry := func(typeName, text string, options ...string) string {
		return formatElements(append([]string{"name", "c", "type", typeName, "nullif", text}, options...)...)
	}
	for _, test := range []struct {
		entries  []string
		expected string // the last entry as a String; "null" drops the row
	}{
		{[]string{entry("String", ` "a" `)}, ` "a" `},
		{[]string{entry("String", "")}, "null"},
		{[]string{entry("String", "x", "set_empty_string", "Y")}, ""},
		{[]string{entry("Integer", "+007")}, "7"},
		{[]string{entry("Integer", "-9223372036854775808")}, "-9223372036854775808"},
		{[]string{entry("Integer", "5", "length", "3")}, " 005"},
		{[]string{entry("Integer", "")}, "null"},
		{[]string{entry("Integer", "1.0")}, "error: is invalid"},
		{[]string{entry("Number", "1,234.5")}, "1234.5"},
		{[]string{entry("Number", "1E22")}, "10000000000000000000000.0"},
		{[]string{entry("Number", "")}, "null"},
		{[]string{entry("Number", "1,5", "decimal", ",", "format", "0.00")}, "1.50"},
		{[]string{entry("Number", "1,5", "decimal", ","), entry("Number", "2,5")}, "2.5"},
		{[]string{entry("BigNumber", "1.250e1")}, "12.5"},
		{[]string{entry("Boolean", "yes")}, "N"},
		{[]string{entry("Boolean", "y")}, "Y"},
		{[]string{entry("Boolean", "")}, "null"},
		{[]string{entry("Date", "2020-1-2", "format", "yyyy-MM-dd")}, "2020-01-02"},
		{[]string{entry("Date", "")}, "null"},
		{[]string{entry("Date", "1/2/20")}, "error: no format"},
		{[]string{entry("", "1")}, "error: has no type"},
	} {
		name := []string{"c", "c_1"}[len(test.entries)-1]
		actual, err := runMapper(t, "k\tv\n", formatStep("Constant", formatList("fields", "field", test.entries...)),
			formatSelectStep(formatSelectEntry("meta", name, "type", "String")), formatOutput("key", name))
		if test.expected == "null" {
			test.expected = ""
		} else if !strings.HasPrefix(test.expected, "error: ") {
			test.expected = "k\t" + test.expected + "\n"
		}
		checkResult(t, actual, err, test.expected)
	}
}
