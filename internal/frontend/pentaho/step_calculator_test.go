package pentaho

import (
	"strconv"
	"testing"
)

// formatCalculation returns an entry of a Calculator step.
func formatCalculation(name, typeName, kindName string, operands ...string) string {
	options := []string{"field_name", name, "calc_type", typeName, "value_type", kindName, "conversion_mask", ""}
	for i, operand := range operands {
		options = append(options, "field_"+"abc"[i:i+1], operand)
	}
	return "<calculation>" + formatElements(options...) + "</calculation>"
}

// formatCalculator returns a step that computes the field result from a, b and c.
func formatCalculator(typeName, kindName string) string {
	return formatStep("Calculator", formatCalculation("result", typeName, kindName, "a", "b", "c"))
}

func TestCalculatorArithmetic(t *testing.T) {
	checkRowCases(t, "result", []rowCase{
		{formatCalculator("ADD", "String"), "String String", "1|2,a|,|,a|~,~|b", "12,a,,~,~"},
		{formatCalculator("ADD", "String"), "String:both Boolean", " a |true,a|~", "aY,~"},
		{formatCalculator("ADD", "None"), "Integer Number", "1|2.5,1|-2.5,~|1", "4.0,-1.0,~"},
		{formatCalculator("ADD", "Integer"), "String String", "1|2", "12"},
		{formatCalculator("ADD", "Boolean"), "Boolean Boolean", "false|true,false|false,true|~", "true,false,~"},
		{formatCalculator("ADD", "Integer"), "Integer String", "1|2", "error: no valid type"},
		{formatCalculator("ADD3", "BigNumber"), "BigNumber Integer BigNumber", "0.1|1|0.2,1|1|~", "1.3,~"},
		{formatCalculator("SUBTRACT", "Integer"), "Integer String", "5|7,5|~,~|", "-2,~,~"},
		{formatCalculator("SUBTRACT", "Integer"), "Integer String", "5|", "error: require"},
		{formatCalculator("SUBTRACT", "Integer"), "Date Date", "2020-01-02|2020-01-01", "86400000"},
		{formatCalculator("SUBTRACT", "Integer"), "String String", "2|1", "error: not defined for the String"},
		{formatCalculator("MULTIPLY", "Number"), "Number Integer", "1.5|3,~|3", "4.5,~"},
		{formatCalculator("MULTIPLY", "String"), "String Integer", "ab|2,ab|0,ab|-1,ab|~", "abab,,ab,~"},
		{formatCalculator("MULTIPLY", "String"), "Integer String", "3|a", "aaa"},
		{formatCalculator("DIVIDE", "Number"), "Integer Integer", "7|2,-7|2,~|0,1|~", "3.0,-3.0,~,~"},
		{formatCalculator("DIVIDE", "Integer"), "Integer Integer", "1|0", "error: require"},
		{formatCalculator("DIVIDE", "Number"), "Number Integer", "7|2,1|0,-1|0,0|0,~|0,1|~", "3.5,Infinity,-Infinity,NaN,~,~"},
		{formatCalculator("DIVIDE", "Number"), "BigNumber Integer", "1|3", "error: 34 digits"},
		{formatCalculator("SQUARE", "Integer"), "Integer", "-3,~", "9,~"},
		{formatCalculator("SQUARE_ROOT", "Number"), "Integer", "7,~", "3.0,~"},
		{formatCalculator("SQUARE_ROOT", "Number"), "Number", "-1", "error: require"},
		{formatCalculator("PERCENT_1", "Integer"), "Integer Integer", "2|3", "66"},
		{formatCalculator("PERCENT_1", "Number"), "Number Number", "1|8", "12.5"},
		{formatCalculator("PERCENT_2", "Integer"), "Integer Integer", "19|10", "18"},
		{formatCalculator("PERCENT_2", "Number"), "Number Integer", "50|5", "47.5"},
		{formatCalculator("PERCENT_3", "BigNumber"), "BigNumber Integer", "19.99|10", "21.989"},
		{formatCalculator("COMBINATION_1", "Integer"), "Integer Integer Integer", "1|2|3", "7"},
		{formatCalculator("COMBINATION_2", "Number"), "Number Integer", "3|4", "5.0"},
		{formatCalculator("REMAINDER", "Integer"), "Integer Integer", "-7|2,~|0", "-1,~"},
		{formatCalculator("REMAINDER", "Integer"), "Integer Integer", "1|0", "error: require"},
		{formatCalculator("REMAINDER", "None"), "Integer Integer", "7|2,-7|2,-4|2,1|0,~|0", "1.0,-1.0,-0.0,NaN,~"},
		{formatCalculator("ABS", "Number"), "Number", "-1.5,~", "1.5,~"},
		{formatCalculator("NVL", "String"), "String String", "a|b,|b,~|b,~|,~|~", "a,,b,,~"},
		{formatCalculator("NVL", "Integer"), "Integer String", "1|x,~|2,~|", "1,2,~"},
		{formatCalculator("COPY_FIELD", "Integer"), "Number", "1.5,~", "2,~"},
		{formatCalculator("COPY_FIELD", "None"), "Number", "1", "error: a value type"},
		{formatCalculator("SOUNDEX", "String"), "String", "a", `error: calc_type "SOUNDEX"`},
	})
}

func TestCalculatorRounding(t *testing.T) {
	cases := []rowCase{
		{formatCalculator("ROUND_1", "None"), "Number", "2.5,-2.5,-2.6,~", "3,-2,-3,~"},
		{formatCalculator("ROUND_1", "Number"), "BigNumber", "-0.5", "0.0"},
		{formatCalculator("ROUND_STD_1", "None"), "Number", "2.5,-2.5,~", "3,-3,~"},
		{formatCalculator("ROUND_2", "None"), "Number Integer", "2.675|2,-2.675|2,-2.676|2,1|~,~|1", "2.68,-2.67,-2.68,~,~"},
		{formatCalculator("ROUND_2", "Integer"), "Integer Integer", "15|-1,-15|-1,15|1", "20,-10,15"},
		{formatCalculator("ROUND_STD_2", "BigNumber"), "BigNumber Integer", "-2.675|2", "-2.68"},
		{formatCalculator("CEIL", "None"), "Number", "1.1,-1.9,~", "2,-1,~"},
		{formatCalculator("CEIL", "Number"), "Number", "1.1,-0.5,-1.5,~", "2.0,-0.0,-1.0,~"},
		{formatCalculator("FLOOR", "Number"), "Number", "1.9,-0.5", "1.0,-1.0"},
		{formatCalculator("ROUND_CUSTOM_1", "Number"), "Number Integer", "1|1", "error: must be a constant"},
	}
	for mode, expected := range map[int]string{
		roundHalfCeiling: "6,3,2,1,3,-1,-2,-2,-5", roundUp: "6,3,2,2,3,-2,-2,-3,-6", roundDown: "5,2,1,1,3,-1,-1,-2,-5",
		roundCeiling: "6,3,2,2,3,-1,-1,-2,-5", roundFloor: "5,2,1,1,3,-2,-2,-3,-6", roundHalfUp: "6,3,2,1,3,-1,-2,-3,-6",
		roundHalfDown: "5,2,2,1,3,-1,-2,-2,-5", roundHalfEven: "6,2,2,1,3,-1,-2,-2,-6",
	} {
		step := formatStep("Calculator", formatCalculation("mode", "CONSTANT", "Integer", strconv.Itoa(mode)), formatCalculation("result", "ROUND_CUSTOM_1", "Integer", "a", "mode"))
		cases = append(cases, rowCase{step, "Number", "5.5,2.5,1.6,1.1,3,-1.1,-1.6,-2.5,-5.5", expected})
	}
	checkRowCases(t, "result", cases)
}

func TestCalculatorDates(t *testing.T) {
	var cases []rowCase
	for typeName, expected := range map[string]string{
		"YEAR_OF_DATE": "2021,2021,2020,2022,~", "QUARTER_OF_DATE": "1,1,4,4,~", "MONTH_OF_DATE": "1,1,12,12,~", "DAY_OF_MONTH": "2,3,27,31,~",
		"DAY_OF_YEAR": "2,3,362,365,~", "DAY_OF_WEEK": "7,1,1,7,~", "WEEK_OF_YEAR": "1,2,1,53,~", "WEEK_OF_YEAR_ISO8601": "53,53,52,52,~",
		"YEAR_OF_DATE_ISO8601": "2020,2020,2020,2022,~", "HOUR_OF_DAY": "13,0,0,0,~", "MINUTE_OF_HOUR": "14,0,0,0,~", "SECOND_OF_MINUTE": "15,0,0,0,~",
	} {
		cases = append(cases, rowCase{formatCalculator(typeName, "None"), "Date", "2021-01-02T13:14:15Z,2021-01-03,2020-12-27,2022-12-31,~", expected})
	}
	for typeName, expected := range map[string]string{
		"DATE_DIFF": "0,0,~", "DATE_DIFF_HR": "23,-23,~", "DATE_DIFF_MN": "1439,-1439,~", "DATE_DIFF_SEC": "86399,-86399,~", "DATE_DIFF_MSEC": "86399500,-86399500,~",
	} {
		cases = append(cases, rowCase{formatCalculator(typeName, "None"), "Date Date", "2020-01-02|2020-01-01T00:00:00.5Z,2020-01-01T00:00:00.5Z|2020-01-02,~|2020-01-01", expected})
	}
	checkRowCases(t, "result", append(cases, []rowCase{
		{formatCalculator("ADD_DAYS", "None"), "Date Integer", "2020-02-28T01:00:00Z|2", "2020-03-01T01:00:00Z"},
		{formatCalculator("ADD_DAYS", "None"), "Date Integer", "~|2", "error: require"},
		{formatCalculator("ADD_HOURS", "None"), "Date Integer", "2020-01-01|-1", "2019-12-31T23:00:00Z"},
		{formatCalculator("ADD_MINUTES", "None"), "Date Integer", "2020-01-01|61", "2020-01-01T01:01:00Z"},
		{formatCalculator("ADD_SECONDS", "None"), "Date Integer", "2020-01-01|61", "2020-01-01T00:01:01Z"},
		{
			formatCalculator("ADD_MONTHS", "None"), "Date Integer", "2020-01-31T01:00:00Z|1,2020-01-31|-14,2020-10-31|2",
			"2020-02-29T01:00:00Z,2018-11-30T00:00:00Z,2020-12-31T00:00:00Z",
		},
		{formatCalculator("REMOVE_TIME_FROM_DATE", "None"), "Date", "1969-12-31T13:14:15Z,~", "1969-12-31T00:00:00Z,~"},
	}...))
}

func TestCalculatorText(t *testing.T) {
	checkRowCases(t, "result", []rowCase{
		{formatCalculator("UPPER_CASE", "None"), "String", "aéß,,~", "AÉSS,,~"},
		{formatCalculator("LOWER_CASE", "None"), "Number", "1e10,~", "1.0e10,~"},
		{formatCalculator("STRING_LEN", "None"), "String", "é𝟘,,~", "3,0,0"},
		{formatCalculator("STRING_LEN", "None"), "Integer", "-10,~", "3,0"},
		{formatCalculator("GET_ONLY_DIGITS", "None"), "String", "a1b2,a,,~", "12,,~,~"},
		{formatCalculator("REMOVE_DIGITS", "None"), "String", "a1b2,1,", "ab,,~"},
		{formatCalculator("USE_CDATA", "None"), "String", "a,,~", "<![CDATA[a]]>,<![CDATA[]]>,~"},
		{formatCalculator("REMOVE_TAB", "None"), "String", "a\tb,~", "ab,~"},
	})
}

func TestCalculatorTemporaryFields(t *testing.T) {
	step := formatStep("Calculator",
		"<calculation>"+formatElements("field_name", "divisor", "calc_type", "CONSTANT", "field_a", "8", "value_type", "Integer", "remove", "Y")+"</calculation>",
		"<calculation>"+formatElements("field_name", "result", "calc_type", "DIVIDE", "field_a", "a", "field_b", "divisor", "value_type", "String", "conversion_mask", "0.00")+"</calculation>")
	checkRowCases(t, "result", []rowCase{{step, "Number", "4,~", "0.50,~"}})
	checkRowCases(t, "divisor", []rowCase{{step, "Number", "4", `error: field "divisor"`}})
}
