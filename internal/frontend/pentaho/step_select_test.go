package pentaho

import (
	"strings"
	"testing"
)

// formatSelectEntry returns a field, remove or meta element of Select Values.
func formatSelectEntry(tag, name string, options ...string) string {
	return "<" + tag + ">" + formatElements(append([]string{"name", name}, options...)...) + "</" + tag + ">"
}

func formatSelectStep(entries ...string) string {
	return formatStep("SelectValues", "<fields>"+strings.Join(entries, "")+"</fields>")
}

func TestSelectValuesConverts(t *testing.T) {
	const mask = "conversion_mask"
	convert := func(typeName string, options ...string) string {
		return formatSelectStep(formatSelectEntry("meta", "value", append([]string{"type", typeName}, options...)...))
	}
	for _, test := range []struct {
		name, values, expected string // with "|" between rows
		steps                  []string
	}{
		{"default integer", "1,234|-1.9||007", "1234|-1|7", []string{convert("Integer"), convert("String")}},
		{"mask without grouping", "1,234", "error: with the mask", []string{convert("Integer", mask, "#")}},
		{"blank number", " ", "error: with the mask", []string{convert("Integer")}},
		{"length", "12|-3", " 0012|-0003", []string{convert("Integer", "length", "4"), convert("String")}},
		{"precision", "1.256", " 001.26", []string{convert("Number", "length", "5", "precision", "2"), convert("String")}},
		{"default number", "2|0.12345678901234", "2.0|0.123456789", []string{convert("Number"), convert("String")}},
		{"marks", "1.234,5", "1.234,50", []string{convert("BigNumber", mask, "#,##0.00", "decimal_symbol", ",", "grouping_symbol", ".")}},
		{"double writable", "1E7|3", "1.0E7|3.0", []string{convert("Number")}},
		{"rounding", "2.5|-2.5|0.49999999999999994||1152921504606846976", "3|-2|0|1152921504606846976", []string{convert("Number"), convert("Integer")}},
		{"truncation", "2.9|-2.9", "2|-2", []string{convert("BigNumber"), convert("Integer")}},
		{"boolean", "yes|TRUE|1|t|| y", "Y|Y|Y|N|N", []string{convert("Boolean"), convert("String")}},
		{"long boolean", "y|n", "true|false", []string{convert("Boolean", "length", "3"), convert("String")}},
		{"number to boolean", "0.9|-1|", "0|1", []string{convert("Number"), convert("Boolean"), convert("Integer")}},
		{"default date", "2020/01/02 03:04:05.006|", "2020/01/02 03:04:05.006", []string{convert("Date")}},
		{"date in UTC", "31/Dec/2019:23:00:00 -0800", "2020-01", []string{convert("Date", mask, "dd/MMM/yyyy:HH:mm:ss Z"), convert("String", mask, "yyyy-MM")}},
		{"date to number", "1970-01-02 ignored", "8.64E7", []string{convert("Date", mask, "yyyy-MM-dd"), convert("Number")}},
		{"integer to date", "1500", "1970/01/01 00:00:01.500", []string{convert("Integer"), convert("Date")}},
		{"invalid date", "2021-02-29", "error: out of range", []string{convert("Date", mask, "yyyy-MM-dd")}},
		{"numeric mask in a locale", "2.1.2020", "2.1.2020", []string{convert("Date", mask, "d.M.yyyy", "date_format_locale", "de_DE")}},
		{"names in a locale", "", "error: locale de_DE", []string{convert("Date", mask, "MMM", "date_format_locale", "de_DE")}},
		{"time zone", "", "error: time zone Asia/Tokyo", []string{convert("Date", "date_format_timezone", "Asia/Tokyo")}},
		{"unknown letter", "", "error: unknown letter b", []string{convert("Date", mask, "bb")}},
		{"date to boolean", "", "error: cannot convert a Date", []string{convert("Date"), convert("Boolean")}},
	} {
		t.Run(test.name, func(t *testing.T) {
			formatLines := func(values string) string { return "k\t" + strings.ReplaceAll(values, "|", "\nk\t") + "\n" }
			if !strings.HasPrefix(test.expected, "error: ") {
				test.expected = formatLines(test.expected)
			}
			actual, err := runMapper(t, formatLines(test.values), append(test.steps, formatOutput("key", "value"))...)
			checkResult(t, actual, err, test.expected)
		})
	}
}

func TestSelectValuesArrangesFields(t *testing.T) {
	entry := formatSelectEntry
	for _, test := range [][2]string{
		{entry("field", "C") + entry("field", "a", "rename", "x") + entry("field", "a"), "c=c x=a a=a"},
		{entry("field", "b") + formatElements("select_unspecified", "Y"), "b=b a=a c=c"},
		{entry("field", "a", "rename", "b") + formatElements("select_unspecified", "Y"), "b=a b_1=b c=c"},
		{entry("field", "a", "rename", "x") + entry("field", "b") + entry("remove", "x"), "b=b"},
		{entry("remove", "c") + entry("meta", "a", "rename", "z", "type", "-"), "b=b z=a"},
		{entry("field", "a") + entry("field", "b", "rename", "a"), "error: two fields"},
		{entry("meta", "a") + entry("meta", "a"), "error: twice"},
		{entry("remove", "d"), `error: "d"`},
		{"", "error: lists no field"},
	} {
		root, err := parseXML([]byte("<step>" + formatSelectStep(test[0]) + "</step>"))
		if err != nil {
			t.Fatal(err)
		}
		b := newBuilder()
		for _, name := range []string{"c", "b", "a"} {
			b.addField(name, newValue(newValueMeta(kindString), `""`))
		}
		if reason, isRefused := catchRefusal(func() { b.addSelectValues(root) }); isRefused {
			err = problems{{reason: reason}}
		}
		var actual []string
		for _, f := range b.fields {
			actual = append(actual, f.name+"="+f.expression)
		}
		checkResult(t, strings.Join(actual, " "), err, test[1])
	}
}
