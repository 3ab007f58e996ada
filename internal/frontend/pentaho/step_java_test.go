package pentaho

import (
	"os"
	"strings"
	"testing"
)

func formatFormula(name, valueType, source string, options ...string) string {
	return "<formula>" + formatElements(append([]string{"field_name", name, "value_type", valueType, "formula_string", source}, options...)...) + "</formula>"
}

// runFormulas writes the field result for the fields s, n, d and flag. The input has s, a tab, n, a space and d.
func runFormulas(t *testing.T, input string, formulas ...string) (string, error) {
	t.Helper()
	return runMapper(t, input,
		formatStep("Janino",
			formatFormula("s", "String", `key.equals("null") ? null : key`),
			formatFormula("n", "Integer", `s == null ? null : Long.valueOf(value.substring(0, value.indexOf(' ')))`),
			formatFormula("d", "Number", `s == null ? null : Double.valueOf(value.substring(value.indexOf(' ')))`),
			formatFormula("flag", "Boolean", `s == null ? null : Boolean.valueOf(n > 0)`)),
		formatStep("Janino", append(formulas,
			formatFormula("label", "String", `"result"`),
			formatFormula("text", "String", `result == null ? "null" : "[" + result + "]"`))...),
		formatOutput("label", "text"))
}

// readJavaCases returns the cells of each line: an expression, its value type, and the result that
// Janino 3.0.8 on Java 17 gives for each input of TestJavaExpressionResults.
func readJavaCases(t testing.TB) (cases [][]string) {
	content, err := os.ReadFile("testdata/java_expressions.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(content)) {
		cases = append(cases, strings.Split(strings.TrimRight(line, "\r\n"), "\t"))
	}
	return cases
}

func TestJavaExpressionResults(t *testing.T) {
	inputs := []string{" Ab,ß,, \t7 2.5\n", "42\t-3 -0.0\n", "\t0 NaN\n", "null\t\n", "a😀b,é\t3000000000 -1e10\n"}
	for _, cells := range readJavaCases(t) {
		t.Run(cells[0], func(t *testing.T) {
			formula := formatFormula("result", cells[1], cells[0])
			var validInput, expected string
			for i, result := range cells[2:] {
				if result == "fails" {
					actual, err := runFormulas(t, inputs[i], formula)
					checkResult(t, actual, err, "error: input.txt")
				} else {
					validInput, expected = validInput+inputs[i], expected+"result\t"+result+"\n"
				}
			}
			actual, err := runFormulas(t, validInput, formula)
			checkResult(t, actual, err, expected)
		})
	}
}

func TestJavaExpressionErrors(t *testing.T) {
	for source, message := range map[string]string{
		`s == "a"`:                         `field "result": "s == \"a\"" compares object identity, not values; use equals`,
		`"" + (n == Long.valueOf(1))`:      "object identity",
		`"" + n.equals(1)`:                 "always false",
		`s.hashCode()`:                     "use methods such as charAt,",
		`"" + Math.random()`:               "use methods such as Math.abs,",
		`org.example.Keys.build(s)`:        `"org.example.Keys.build(s)", with the operand types (String), is not supported`,
		`"" + (n & 1)`:                     `unsupported syntax at "& 1)"`,
		`s;`:                               `unsupported syntax at ";"`,
		`"a`:                               "unsupported syntax",
		`s +`:                              "ends unexpectedly",
		``:                                 "ends unexpectedly",
		`"" + 1.5f`:                        "the literal 1.5f",
		`"" + 2147483648`:                  "the literal 2147483648",
		`"\d"`:                             `the escape sequence \d`,
		`"\uD83D"`:                         "unpaired surrogate",
		`S`:                                "write S as s",
		`flg`:                              "flag",
		`n`:                                `type long to the value type "String"`,
		`s.charAt(0)`:                      "type char",
		`flag ? s : 1`:                     "the types String and int",
		`s.replaceAll(s, "")`:              "not String literals",
		`"" + java.math.BigDecimal.ONE`:    "Select Values",
		`"" + n * Long.MAX_VALUE`:          "does not fit",
		`"😀".substring(1)`:                 "splits a surrogate pair",
		strings.Repeat("(", 101) + "s":     "more than 100 levels",
		strings.Repeat("s+", 8<<10) + "s ": "the limit is 16384",
	} {
		actual, err := runFormulas(t, "a\t2 1\n", formatFormula("result", "String", source))
		checkResult(t, actual, err, "error: "+message)
	}
}

func TestJavaExpressionReplacesField(t *testing.T) {
	for formula, expected := range map[string]string{
		formatFormula("x", "Integer", "n * 2", "replace_field", "N"):      "result\t[4]\n",
		formatFormula("x", "Integer", "null", "replace_field", "n"):       "result\t[null]\n",
		formatFormula("x", "String", "s", "replace_field", "n"):           "error: keeps its type Integer",
		formatFormula("x", "String", "s", "replace_field", "missingName"): "error: missingName",
		formatFormula("", "String", "s"):                                  "error: has no field name",
	} {
		actual, err := runFormulas(t, "a\t2 1\n", formula, formatFormula("result", "String", `"" + n`))
		checkResult(t, actual, err, expected)
	}
}

// newJavaTestTranslator has the fields of runFormulas, and one of each other type.
func newJavaTestTranslator() *javaTranslator {
	b := newBuilder()
	for name, k := range map[string]kind{"s": kindString, "n": kindInteger, "d": kindNumber, "flag": kindBoolean, "amount": kindBigNumber, "day": kindDate} {
		b.fields = append(b.fields, field{name: name, value: newValue(newValueMeta(k), b.newColumn(name))})
	}
	return &javaTranslator{builder: b, fieldName: "result"}
}

func TestJavaExpressionShortForms(t *testing.T) {
	for source, expected := range map[string]string{
		`s + '\t' + n + '\t' + 1`:           `concat(s ?? "null", "\t", string(n) ?? "null", "\t", 1)`,
		`s == null ? 0 : s.length() + 1`:    `(s == nil) ? 0 : (java("length", s) + 1)`,
		`day != null && day.getTime() > 10`: `(day != nil) and (unixMilli(day) > 10)`,
	} {
		translator := newJavaTestTranslator()
		if actual := translator.translateNode(parseJava(source)).expression; actual != expected || translator.steps != nil {
			t.Errorf("%s: got %s after %d steps, expected %s alone", source, actual, len(translator.steps), expected)
		}
	}
}

// Each level repeats its operand, so an inlined translation would have 2^30 or more terms.
func TestJavaExpressionNestedOperands(t *testing.T) {
	for _, c := range []struct{ template, operand, expected string }{
		{`new Long(X).compareTo(Long.valueOf(0)) * 2L`, "n", "2"},
		{`(X + "").length() > 0 && d < 2 ? s : null`, "s", "a"},
		{`flag && n > 0 ? 4 / (X) : 0`, "n", "2"},
	} {
		source := c.operand
		for range 30 {
			source = strings.Replace(c.template, "X", "("+source+")", 1)
		}
		actual, err := runFormulas(t, "a\t2 1\n", formatFormula("result", "String", `"" + (`+source+")"))
		checkResult(t, actual, err, "result\t["+c.expected+"]\n")
	}
}

// FuzzJavaExpression checks that any source is refused, or translated to an expression of bounded length.
func FuzzJavaExpression(f *testing.F) {
	for _, cells := range readJavaCases(f) {
		f.Add(cells[0])
	}
	f.Fuzz(func(t *testing.T, source string) {
		var x javaOperand
		_, isRefused := catchRefusal(func() { x = newJavaTestTranslator().translateNode(parseJava(source)) })
		if !isRefused && (x.expression == "" || x.constant == nil && len(x.expression) > maxInlineLength) {
			t.Errorf("%q is translated to %q", source, x.expression)
		}
	})
}
