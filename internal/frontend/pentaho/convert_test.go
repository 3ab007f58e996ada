package pentaho

import (
	"strings"
	"testing"
)

func TestParseTextAppliesNullOptions(t *testing.T) {
	defer delete(stepTranslators, "ParseText")
	for _, test := range []struct {
		kind                     kind
		trimType, nullIf, ifNull string
		values, expected         string // with "|" between rows; a null row is dropped
	}{
		{kindString, "", "", "", " a |  |", " a |"},
		{kindString, "left", "", "", " a ", "a "},
		{kindString, "", "N/A", "", "n/a  |N| ", "|N| "},
		{kindString, "", "N/A", "none", "n/a |n/||NA", "none|none|none|NA"},
		{kindString, "", "", "none", "  ||a", "none|none|a"},
		{kindInteger, "", "", "", "1|  |", "1"},
		{kindInteger, "both", "-", "", " 1 |- |-2", "1|-2"},
		{kindInteger, "", "-", "0", "-||5", "0|0|5"},
		{kindInteger, "", "0", "0", "0||5", "5"},
	} {
		stepTranslators["ParseText"] = func(b *builder, _ *element) {
			target := newValueMeta(test.kind)
			target.trimType = test.trimType
			text := b.getField("value")
			b.replaceField("value", b.parseText(newValue(text.valueMeta, text.expression), target, test.nullIf, test.ifNull))
		}
		formatLines := func(values string) string { return "k\t" + strings.ReplaceAll(values, "|", "\nk\t") + "\n" }
		actual, err := runMapper(t, formatLines(test.values), formatStep("ParseText"), formatOutput("key", "value"))
		checkResult(t, actual, err, formatLines(test.expected))
	}
}

func TestFormatValueUsesStringForPlainIntegers(t *testing.T) {
	for mask, expected := range map[string]string{"": "string(x)", "#": "string(x)", "####0;-####0": "string(x)", "00": `format(x, "00")`, "#,###": `format(x, "#,###")`} {
		meta := newValueMeta(kindInteger)
		meta.mask = mask
		checkResult(t, newBuilder().formatValue(newValue(meta, "x")).expression, nil, expected)
	}
}
