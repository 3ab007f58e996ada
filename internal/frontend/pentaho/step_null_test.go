package pentaho

import "testing"

func formatNullIf(name, text string) string {
	return formatStep("NullIf", formatList("fields", "field", formatElements("name", name, "value", text)))
}

func TestIfNull(t *testing.T) {
	byField := func(options ...string) string {
		return formatStep("IfNull", formatElements("selectFields", "Y"), formatList("fields", "field", formatElements("name", "a")+formatElements(options...)))
	}
	byType := formatStep("IfNull", formatElements("selectValuesType", "Y"),
		formatList("valuetypes", "valuetype", formatElements("name", "Integer", "value", "7"), formatElements("name", "String", "value", "none")))
	checkRowCases(t, "a", []rowCase{
		{byField("value", "007"), "String", "x,,~,NA", "x,007,007,NA"},
		{byField("value", "-1"), "Integer", "0,~", "0,-1"},
		{byField("value", "1.5"), "Number", "2,~", "2.0,1.5"},
		{byField("value", "Y"), "Boolean", "false,~", "false,true"},
		{byField("value", "31.12.1999", "mask", "dd.MM.yyyy"), "Date", "~", "1999-12-31T00:00:00Z"},
		{byField("value", "x", "set_empty_string", "Y"), "String", "a,,~", "a,,"},
		{byField("set_empty_string", "Y"), "Integer", "~", "error: cannot hold an empty string"},
		{byField(), "String", "a,,~", "a,~,~"},
		{byType, "Integer", "1,~", "1,7"},
		{byType, "String", "~", "none"},
		{byType, "Number", "~", "~"},
		{formatStep("IfNull", formatElements("replaceAllByValue", "0")), "BigNumber String", "1.5|a,~|~", "1.5,0"},
		{formatStep("IfNull", formatElements("replaceAllByValue", "none")), "String Integer", "~|1", "none"},
		{formatStep("IfNull", formatElements("replaceAllByValue", "none")), "Integer", "~", "error: none"},
	})
}

func TestNullIf(t *testing.T) {
	checkRowCases(t, "a", []rowCase{
		{formatNullIf("a", "-"), "String", "-,x,,~", "~,x,,~"},
		{formatNullIf("a", "-"), "String:both", " - ,x", "~,x"},
		{formatNullIf("a", ""), "String", "x,,~", "x,~,~"},
		{formatNullIf("a", "0"), "Integer", "0,1,~", "~,1,~"},
		{formatNullIf("a", "1.50"), "Number", "1.5,1", "~,1.0"},
	})
}
