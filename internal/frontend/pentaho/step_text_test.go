package pentaho

import "testing"

func TestStringOperations(t *testing.T) {
	formatOperations := func(options ...string) string {
		return formatStep("StringOperations", formatList("fields", "field", formatElements("in_stream_name", "a")+formatElements(options...)))
	}
	checkRowCases(t, "a", []rowCase{
		{formatOperations("trim_type", "both", "lower_upper", "upper"), "String", " aé , ,,~", "AÉ,,,~"},
		{formatOperations("trim_type", "left", "lower_upper", "lower"), "String", " A ,\u00a0A", "a ,\u00a0a"},
		{formatOperations("trim_type", "right", "padding_type", "left", "pad_char", "0", "pad_len", "3"), "String", "7 ,1234, ,~", "007,1234,,~"},
		{formatOperations("padding_type", "left", "pad_char", "xy", "pad_len", "5"), "String", "a,ab,abcdef", "xyxya,yxyab,abcdef"},
		{formatOperations("padding_type", "right", "pad_char", "xy", "pad_len", "5"), "String", "ab,", "abxyx,"},
		{formatOperations("padding_type", "right", "pad_len", "5"), "String", "ab", "ab"},
		{formatOperations("digits", "digits_only"), "String", "a1b2٣𝟘,ab,~", "12٣,,~"},
		{formatOperations("digits", "remove", "remove_special_characters", "space"), "String", "a1 b2𝟘", "ab𝟘"},
		{formatOperations("remove_special_characters", "horizontal tab"), "String", "a\tb", "ab"},
		{formatOperations("init_cap", "yes"), "String", "o'NEIL a_b 2nd ßÉ,,~", "O'Neil A_b 2nd Sé,,~"},
		{formatOperations("mask_xml", "Use CDATA", "init_cap", "N"), "String", "a,,~", "<![CDATA[a]]>,,~"},
		{formatOperations("mask_xml", "escapesql"), "String", "it's", "it''s"},
		{formatOperations("out_stream_name", "copy", "lower_upper", "upper"), "String", "a", "a"},
		{formatOperations("mask_xml", "escapehtml"), "String", "a", `error: mask_xml "escapehtml" is not supported`},
		{formatOperations(), "Integer", "1", "error: convert it to a String"},
	})
	checkRowCases(t, "result", []rowCase{{formatStep("StringOperations", formatList("fields", "field",
		formatElements("in_stream_name", "a", "lower_upper", "upper"),
		formatElements("in_stream_name", "a", "out_stream_name", "result", "digits", "remove_digits"))), "String", "a1,1,~", "a,,~"}})
}

func TestConcatFields(t *testing.T) {
	formatConcat := func(options string, firstOptions ...string) string {
		return formatStep("ConcatFields", options, "<ConcatFields>"+formatElements("targetFieldName", "result", "removeSelectedFields", "Y")+"</ConcatFields>",
			formatList("fields", "field", formatElements("name", "a")+formatElements(firstOptions...), formatElements("name", "b")))
	}
	plain, enclosed := formatElements("separator", ";"), formatElements("separator", ";", "enclosure", "'")
	const fastDump = "<file><fast_dump>Y</fast_dump></file>"
	checkRowCases(t, "result", []rowCase{
		{formatConcat(plain), "String String", "a|b,~|b,|~", "a;b,;b,;"},
		{formatConcat(""), "String String", "1|2,|~", "12,~"},
		{formatConcat(plain, "nullif", "none", "trim_type", "both"), "String String", " a |b,|b,~|b, |b", "a;b,none;b,none;b,;b"},
		{formatConcat(plain, "length", "3"), "String String", "abcd|x,a|x,|x,~|x", "abc;x,a  ;x,   ;x,;x"},
		{formatConcat(plain, "format", "0.00"), "Number Boolean", "1.5|true,~|~", "1.50;Y,;"},
		{formatConcat(plain, "format", "yyyy"), "Date Integer", "2020-01-02|7", "2020;7"},
		{formatConcat(enclosed), "String String", "a;b|c", "a;b;c"},
		{formatConcat(enclosed + formatElements("enclosure_fix_disabled", "N")), "String String", "a;b|c,it's|", "'a;b';c,'it''s';"},
		{formatConcat(enclosed + formatElements("enclosure_forced", "Y")), "String String", "a|,~|b", "'a';,;'b'"},
		{formatConcat(enclosed+fastDump+formatElements("enclosure_forced", "Y"), "nullif", "none"), "String Number", "it's|1,|~,~|2", "'it's';'1.0','';'','none';'2.0'"},
		{formatConcat(fastDump), "String String", "~|~", ""},
		{formatConcat(formatElements("header", "Y")), "String String", "a|b", "error: a header"},
		{formatStep("ConcatFields", plain, "<ConcatFields><targetFieldName>result</targetFieldName></ConcatFields>"), "String", "x", "0;x|;x"},
	})
	checkRowCases(t, "a", []rowCase{{formatConcat(plain), "String String", "a|b", `error: field "a"`}})
}
