package pentaho

import (
	"fmt"
	"strings"
	"testing"
)

// runWithFields runs steps on rows such as "1|2", whose cells are the fields a, b and c of kinds, which
// spaces separate. The cell ~ is null. It returns a cell for each row: the field result, or ~ if the
// row was dropped or has a null result. Numbers and Dates are formatted as job files do.
func runWithFields(t *testing.T, kinds string, rows []string, steps ...string) (string, error) {
	t.Helper()
	stepTranslators["TestFields"] = func(b *builder, _ *element) {
		for i, name := range strings.Fields(kinds) {
			name, trimType, _ := strings.Cut(name, ":")
			meta, cell := newValueMeta(kind(name)), fmt.Sprintf(`split(%s, "|")[%d]`, b.getField("value").expression, i)
			meta.trimType = trimType
			v := value{meta, formatConditional(cell+` == "~"`, "nil", cell), cell + ` == "~"`}
			if function := map[kind]string{kindInteger: "int", kindNumber: "float", kindBigNumber: "decimal", kindDate: "time", kindBoolean: "bool"}[meta.kind]; function != "" {
				v = newValue(meta, function+"("+v.expression+")")
			}
			b.addField("abc"[i:i+1], v)
		}
	}
	stepTranslators["TestResult"] = func(b *builder, options *element) {
		f := b.getField(options.getText("field"))
		b.addField("text", value{newValueMeta(kindString), "javaString(" + f.expression + ")", f.isNull})
	}
	t.Cleanup(func() { delete(stepTranslators, "TestFields"); delete(stepTranslators, "TestResult") })
	var input strings.Builder
	for i, row := range rows {
		fmt.Fprintf(&input, "%d\t%s|\n", i, row)
	}
	output, err := runMapper(t, input.String(), append(append([]string{formatStep("TestFields")}, steps...), formatOutput("key", "text"))...)
	cells := strings.Split(strings.Repeat("~", len(rows)), "")
	for line := range strings.Lines(output) {
		var index int
		key, text, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if _, err := fmt.Sscan(key, &index); err != nil {
			t.Fatal(err)
		}
		cells[index] = text
	}
	return strings.Join(cells, ","), err
}

// A rowCase has the arguments of runWithFields, with commas between rows, and its expected result.
type rowCase struct{ step, kinds, rows, expected string }

func checkRowCases(t *testing.T, resultName string, cases []rowCase) {
	t.Helper()
	for i, c := range cases {
		t.Run(fmt.Sprintf("%d %s", i, c.rows), func(t *testing.T) {
			actual, err := runWithFields(t, c.kinds, strings.Split(c.rows, ","), c.step, formatStep("TestResult", formatElements("field", resultName)))
			checkResult(t, actual, err, c.expected)
		})
	}
}

func formatFieldPredicate(function string) string {
	return formatElements("leftvalue", "a", "function", function, "rightvalue", "b")
}

func formatConstantPredicate(name, function, kindName, text string) string {
	return formatElements("leftvalue", name, "function", function) + "<value>" + formatElements("type", kindName, "text", text) + "</value>"
}

func formatFilter(condition string, options ...string) string {
	return formatStep("FilterRows", formatList("compare", "condition", condition), formatElements(options...))
}

func TestConditionFunctions(t *testing.T) {
	byConstant := func(function, kindName, text string) string {
		return formatConstantPredicate("a", function, kindName, text)
	}
	const integerPairs, textPairs = "1|2,2|2,3|2,~|-1,-1|~,~|~", "10|9,NA|NA,b|a,~|a,a|,|~"
	for _, c := range []struct{ condition, kinds, rows, expected string }{
		{formatFieldPredicate("="), "Integer Integer", integerPairs, "NYNNNY"},
		{formatFieldPredicate("<>"), "Integer Integer", integerPairs, "YNYYYN"},
		{formatFieldPredicate("<"), "Integer Integer", integerPairs, "YNNYNN"},
		{formatFieldPredicate("<="), "Number Number", integerPairs, "YYNYNY"},
		{formatFieldPredicate(">"), "BigNumber Integer", integerPairs, "NNYNYN"},
		{formatFieldPredicate(">="), "Integer Number", integerPairs + ",2|2.2", "NYYNYYN"},
		{formatFieldPredicate("="), "Integer String", "7|007,7|8,~|,0|", "YNYN"},
		{formatFieldPredicate("="), "String String", textPairs, "NYNNNY"},
		{formatFieldPredicate("<"), "String String", textPairs, "YNNYNN"},
		{formatFieldPredicate("="), "String:both String", " a|a , |~,|~", "YNY"},
		{formatFieldPredicate("<"), "Boolean Boolean", "false|true,true|false,~|false", "YNY"},
		{byConstant("<", "Integer", " -5"), "Integer", "-6,-5,~", "YNY"},
		{byConstant(">=", "Integer", "-5"), "Integer", "-6,-5,~", "NYN"},
		{byConstant("<>", "Integer", "0"), "Integer", "0,1,~", "NYY"},
		{byConstant(">", "Number", "1.5E1"), "Number", "15,15.5,NaN,~", "NYYN"},
		{byConstant("<", "Number", "2.4"), "Integer", "2,3,~", "YNY"},
		{byConstant("=", "BigNumber", "1.50"), "BigNumber", "1.5,2,~", "YNN"},
		{byConstant("=", "Boolean", "N"), "Boolean", "false,true,~", "YNN"},
		{byConstant(">", "Date", "2020/01/02 03:04:05.006"), "Date", "2020-01-02T03:04:05.006Z,2020-01-02T03:04:05.007Z,~", "NYN"},
		{byConstant("<", "String", "9"), "String", "10,9,~,", "YNYY"},
		{byConstant(">", "String", "5"), "Integer", "10,5,~", "YNN"},
		{byConstant("=", "String", ""), "String", "a,,~", "NYY"},
		{byConstant(">", "Integer", ""), "Integer", "-1,~", "YN"},
		{byConstant("IS NULL", "", ""), "String", "a, ,,~,null", "NNYYN"},
		{byConstant("IS NOT NULL", "", ""), "Integer", "0,~", "YN"},
		{byConstant("TRUE", "", ""), "String", "~", "Y"},
		{byConstant("IN LIST", "String", `a;b\;c;\d;`), "String", "a,b,b;c,d,,~", "YNYYNN"},
		{byConstant("IN LIST", "String", "1;;20"), "Integer", "1,2,20,~", "YNYN"},
		{byConstant("IN LIST", "String", "1.0;2"), "Number", "1,2", "YN"},
		{formatFieldPredicate("IN LIST"), "String String", `a|b;a,a;b|a;b,a;b|a\;b,|a;,|a;;,~|;,|`, "YNYNYNN"},
		{byConstant("CONTAINS", "String", `"b`), "String", `a"bc,b,,~`, "YNNN"},
		{byConstant("STARTS WITH", "String", "2020/01"), "Date", "2020-01-02,2020-02-01,~", "YNN"},
		{formatFieldPredicate("STARTS WITH"), "String String", "ab|a,ab|b,|,~|,~|~", "YNYNN"},
		{formatFieldPredicate("ENDS WITH"), "String String", "ab|a,ab|b,|,a|,~|", "NYNYN"},
		{byConstant("=", "String", "${x}"), "String", "${x},x", "YN"},
		{byConstant("REGEXP", "String", "a|b*"), "String", "a,ab,bb,,~", "YNYNN"},
		{byConstant("LIKE", "String", "a?c%"), "String", "abc,abcde,ac,xabc,~", "YYNNN"},
	} {
		t.Run(c.kinds+" "+c.rows, func(t *testing.T) {
			checkCondition(t, c.condition, c.kinds, c.rows, c.expected)
			opposite := strings.NewReplacer("Y", "N", "N", "Y").Replace(c.expected)
			checkCondition(t, c.condition+formatElements("negated", "Y"), c.kinds, c.rows, opposite)
		})
	}
}

// checkCondition compares expected with a Y for each row that condition keeps, and an N for each other.
func checkCondition(t *testing.T, condition, kinds, rows, expected string) {
	t.Helper()
	cells, err := runWithFields(t, kinds, strings.Split(rows, ","), formatFilter(condition), formatStep("TestResult", formatElements("field", "key")))
	actual := ""
	for cell := range strings.SplitSeq(cells, ",") {
		actual += map[bool]string{true: "N", false: "Y"}[cell == "~"]
	}
	checkResult(t, actual, err, expected)
}

func TestConditionOperators(t *testing.T) {
	formatOperand := func(operator, name string) string {
		return formatElements("operator", operator) + formatConstantPredicate(name, "=", "Integer", "1")
	}
	formatGroup := func(conditions ...string) string { return formatList("conditions", "condition", conditions...) }
	a := formatOperand("-", "a")
	for _, c := range []struct{ condition, expected string }{
		{formatGroup(a, formatOperand("OR", "b"), formatOperand("AND", "c")), "NNNYNYNY"},
		{formatGroup(a, formatOperand("AND", "b"), formatOperand("OR", "c")), "NYNYNYYY"},
		{formatGroup(a, formatOperand("XOR", "b"), formatOperand("XOR", "c")), "NYYNYNNY"},
		{formatGroup(a, formatOperand("OR NOT", "b"), formatOperand("AND NOT", "c")), "YNNNYNYN"},
		{formatGroup(a, formatOperand("-", "b"), formatOperand("NOT", "c")), "NNNNNNYY"},
		{formatGroup(a, formatElements("operator", "OR", "negated", "Y")+formatGroup(formatOperand("-", "b"), formatOperand("OR", "c"))), "YNNNYYYY"},
		{formatElements("negated", "Y"), "NNNNNNNN"},
		{formatGroup(strings.Split(strings.Repeat(a+",", maxConditions), ",")...), "error: more than 400 conditions"},
		{formatFieldPredicate("REGEXP"), "error: must be a String constant"},
		{formatConstantPredicate("a", "=", "Integer", "x"), `error: the constant "x"`},
		{formatConstantPredicate("d", "=", "Integer", "1"), `error: field "d"`},
	} {
		checkCondition(t, c.condition, "Integer Integer Integer", "~|0|0,0|~|1,0|1|~,0|1|1,1|0|0,1|0|1,1|1|0,1|1|1", c.expected)
	}
	contains := formatFieldPredicate("CONTAINS")
	checkCondition(t, contains, "String String", "a|~", "error: require")
	checkCondition(t, formatGroup(formatConstantPredicate("b", "IS NULL", "", ""), formatElements("operator", "OR")+contains), "String String", "a|~,a|b,a|a", "YNY")
}

func TestFilterRouting(t *testing.T) {
	formatRouter := func(function, text, trueName, falseName string) string {
		return formatFilter(formatConstantPredicate("value", function, "String", text), "send_true_to", trueName, "send_false_to", falseName)
	}
	formatLabel := func(text string) string {
		return formatStep("Calculator", formatCalculation("label", "CONSTANT", "String", text))
	}
	input, dummy := formatInput("String", "String"), formatStep("Dummy")
	output, labelOutput := formatOutput("key", "value"), formatOutput("key", "label")
	deadEnd, diamond := [][2]int{{0, 1}, {1, 2}, {1, 3}}, [][2]int{{0, 1}, {1, 2}, {1, 3}, {2, 4}, {3, 4}}
	for name, c := range map[string]struct{ graph, expected string }{
		"true target":  {formatGraph(deadEnd, input, formatRouter("<", "2", "s3", "s2"), dummy, output), "a\t0\nb\t1\ne\t\n"},
		"false target": {formatGraph(deadEnd, input, formatRouter("<", "2", "s2", "s3"), dummy, output), "c\t2\nd\tx\n"},
		"one target":   {formatChain(input, formatRouter("<", "2", "", "s2"), output), "c\t2\nd\tx\n"},
		"join": {
			formatGraph(diamond, input, formatRouter("<", "2", "s2", "s3"), formatLabel("low"), formatLabel("high"), labelOutput),
			"a\tlow\nb\tlow\nc\thigh\nd\thigh\ne\tlow\n",
		},
		"direct hop": {
			formatGraph([][2]int{{0, 1}, {1, 2}, {1, 3}, {2, 3}}, input, formatRouter("<", "2", "s2", "s3"), formatNullIf("value", "1"), output),
			"a\t0\nc\t2\nd\tx\ne\t\n",
		},
		"nested join": {
			formatGraph([][2]int{{0, 1}, {1, 2}, {1, 3}, {3, 4}, {3, 5}, {4, 6}, {5, 6}, {6, 7}, {2, 7}}, input, formatRouter("=", "x", "s2", "s3"), formatLabel("word"),
				formatRouter(">", "0", "s4", "s5"), formatLabel("high"), formatLabel("low"), dummy, labelOutput),
			"a\tlow\nb\thigh\nc\thigh\nd\tword\ne\tlow\n",
		},
		"three sources": {
			formatGraph([][2]int{{0, 1}, {1, 2}, {1, 3}, {3, 4}, {3, 5}, {4, 6}, {2, 6}, {5, 6}}, input, formatRouter("=", "x", "s2", "s3"), formatLabel("word"),
				formatRouter(">", "0", "s4", "s5"), formatLabel("high"), formatLabel("low"), labelOutput),
			"a\tlow\nb\thigh\nc\thigh\nd\tword\ne\tlow\n",
		},
		"filter and conversion on a branch": {
			formatGraph([][2]int{{0, 1}, {1, 2}, {1, 3}, {3, 4}, {4, 5}, {2, 5}}, input, formatRouter("=", "x", "s2", "s3"),
				formatStep("Calculator", formatCalculation("label", "CONSTANT", "Integer", "-1")), formatFilter(formatConstantPredicate("value", "<>", "String", "1")),
				formatStep("Calculator", formatCalculation("label", "COPY_FIELD", "Integer", "value")), labelOutput),
			"a\t0\nc\t2\nd\t-1\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			actual, err := runEntries(t, "a\t0\nb\t1\nc\t2\nd\tx\ne\t\n", mapReduce{mapper: parsePhase(t, c.graph), inputFormat: formatKeyValueText})
			checkResult(t, actual, err, c.expected)
		})
	}
}
