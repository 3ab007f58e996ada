package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/rows/jsonrows"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/vector"
)

// A testColumn has one value for each row. "<null>" is null, and a JSON value is as written.
type testColumn struct {
	name   string
	t      vector.Type
	values []string
}

var (
	untypedText = vector.Type{Kind: vector.Text, Untyped: &vector.Untyped{}}
	jsonType    = vector.Type{Kind: vector.JSON, Untyped: &vector.Untyped{}}
)

// A fixture is a batch, and the scope of its columns.
type fixture struct {
	Compiler
	batch    *vector.Batch
	columns  []*vector.Column
	counters map[string]int64
}

func newFixture(t testing.TB, columns ...testColumn) *fixture {
	f := &fixture{batch: vector.NewBatch(0), counters: map[string]int64{}}
	for _, column := range columns {
		v := vector.New(column.t)
		for _, value := range column.values {
			var err error
			switch {
			case value == "<null>":
				v.AppendNull()
			case column.t.Kind == vector.JSON:
				err = new(jsonrows.Walker).Walk("["+value+"]", func(_, text string, kind rows.Kind) { appendJSONValue(v, text, kind) })
			default:
				err = appendParsed(v, value, textconv.ParseOptions{})
			}
			if err != nil {
				t.Fatalf("column %s, value %q: %v", column.name, value, err)
			}
		}
		f.addColumn(column.name, v)
	}
	return f
}

func (f *fixture) addColumn(name string, v *vector.Vector) {
	f.columns = append(f.columns, &vector.Column{ID: len(f.columns), Name: name, Type: v.Type})
	f.batch.Len, f.batch.Vectors = v.Len, append(f.batch.Vectors, v)
}

func (f *fixture) findColumn(name string) (*vector.Column, error) {
	for _, column := range f.columns {
		if rows.Fold(column.Name) == rows.Fold(name) {
			return column, nil
		}
	}
	return nil, fmt.Errorf("unknown field %q", name)
}

func (f *fixture) compile(t testing.TB, source string) *Expr {
	e, err := f.Compile(source, f.findColumn)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return e
}

// evaluate returns the text of each row, with "!" and the error for an invalid one.
func (f *fixture) evaluate(e *Expr) []string {
	evaluator := e.NewEvaluator(func(name string, n int64) { f.counters[name] += n })
	var result *vector.Vector
	for range 2 { // the second call reuses buffers
		clear(f.counters)
		f.batch.Failures = nil
		result = evaluator(f.batch)
	}
	texts := make([]string, result.Len)
	for row := range texts {
		texts[row] = result.GetText(row)
	}
	for _, failure := range slices.Backward(f.batch.Failures) {
		texts[failure.Row] = "!" + failure.Err.Error()
	}
	return texts
}

// checkResults takes the expected rows of each expression, joined by "|". One that starts
// with "!" is part of an error.
func (f *fixture) checkResults(t *testing.T, results map[string]string) {
	t.Helper()
	for source, expected := range results {
		var actual []string
		if e, err := f.Compile(source, f.findColumn); err != nil {
			actual = []string{"!" + err.Error()}
		} else {
			actual = f.evaluate(e)
		}
		checkRows(t, source, actual, expected)
	}
}

func checkRows(t *testing.T, name string, actual []string, expected string) {
	t.Helper()
	if !slices.EqualFunc(actual, strings.Split(expected, "|"), func(actual, expected string) bool {
		part, isError := strings.CutPrefix(expected, "!")
		return actual == expected || isError && strings.HasPrefix(actual, "!") && strings.Contains(actual, part)
	}) {
		t.Errorf("%s: expected %q, got %q", name, expected, strings.Join(actual, "|"))
	}
}

func newColumn(name string, kind vector.Kind, values ...string) testColumn {
	return testColumn{name, vector.Of(kind), values}
}

func newScalarFixture(t testing.TB) *fixture {
	f := newFixture(t, newColumn("s", vector.Text, "Héllo, World"), newColumn("n", vector.Int, "7"), newColumn("none", vector.Int, ""),
		newColumn("d", vector.Decimal, "0.10"), newColumn("f", vector.Float, "2.675"), newColumn("t", vector.Timestamp, "2024-12-31T23:30:15-05:00"),
		newColumn("unit price", vector.Int, "3"), testColumn{"raw", untypedText, []string{"12"}}, newColumn("clock", vector.TimeOfDay, "09:30"),
		newColumn("id", vector.UUID, "123e4567-e89b-12d3-a456-426614174000"), newColumn("blob", vector.Bytes, "é"), newColumn("void", vector.Null, "<null>"))
	f.GetParameter = func(string) (*Expr, error) { return Literal("12.0", true), nil }
	return f
}

var scalarResults = map[string]string{
	`d + 0.2`: "0.3", `d * n - 1`: "-0.3", `n / 2`: "3.5", `n / 0`: "", `-n % 4`: "-3", `2 ** 10`: "1024",
	`d * 123456789012345678 * 1000000`: "12345678901234567800000", `n * 9223372036854775807`: "!does not fit in an int",
	`none + 1`: "", `none ?? 5`: "5", `none == nil`: "true", `none > 1 or true`: "true", `none > 1 and true`: "",
	`round(f, 2)`: "2.68", `round(-2.5)`: "-3", `floor(-d)`: "-1", `ceil(d)`: "1", `fixed(d, 3)`: "0.100", `abs(-n)`: "7", `int(f)`: "2",
	`max(n, none, d)`: "7", `min(n, raw)`: "7", `sqrt(16)`: "4", `log10(1000) > 2.99`: "true", `decimal(raw) + 1`: "13",
	`raw + 1`: "13", `raw == "12"`: "true", `s + 1`: "!s is text, where a decimal is needed", `s > n`: "!is text, where an int is needed",
	`upper(s)`: "HÉLLO, WORLD", `s[1:4]`: "éll", `s[-5:]`: "World", `len(s)`: "12", `indexOf(s, "W")`: "7", `s.Lower()`: "héllo, world",
	`replace(s, "l", "")`: "Héo, Word", `replaceRegex(s, "(.*), (.*)", "$2 $1")`: "World Héllo", `padLeft(string(n), 3, "0")`: "007",
	`trim(" a ") + trimPrefix(s, "Héllo")`: "a, World", `concat(n, "-", d)`: "7-0.1", `s matches "^H.l"`: "true", `s contains "x"`: "false",
	`split(s, ", ")`: `["Héllo","World"]`, `split(s, ", ")[-1]`: "World", `join(uniq(split("a b a", " ")), "+")`: "a+b", `"a" in split("b a", " ")`: "true",
	`n in [1, 7]`: "true", `n not in 1..6`: "true", `n in [d, 7.0]`: "true", `n > 5 ? "big" : "small"`: "big", `let x = n * 2; x + x`: "28",
	`field("unit price") * unit_price`: "9", `{a: n, b: [s, none]}`: `{"a":7,"b":["Héllo, World",null]}`,
	`year(t)`: "2024", `year(inZone(t, "UTC"))`: "2025", `quarter(t)`: "4", `week(t)`: "1", `weekday(t)`: "2", `date(t)`: "2024-12-31",
	`format(t, "%d %b %y, %H:%M")`: "31 Dec 24, 23:30", `t > "2025-01-01"`: "true", `addDays(date(t), 60)`: "2025-03-01", `unix(fromUnix(n))`: "7",
	`daysBetween("2024-12-01", t)`: "30", `secondsBetween(t, addSeconds(t, n))`: "7", `date("1/2/2025", "%d/%m/%Y")`: "2025-02-01",
	`t + 1`: "!use addDays", `inZone(t, "Mars")`: "!not a time zone", `padLeft(s, 1000000000, "x")`: "!more than 64 MiB",
	`raw == ${p}`: "false", `n < ${p}`: "true", `raw >= ${p}`: "true", `"a${p}"`: "a12.0", `raw + raw`: "!could add or join", `raw < raw`: "!could compare",
	`max(raw, raw) + min(raw, raw)`: "24", `(raw ?? "") + raw`: "1212", `raw * raw`: "144", `raw + "x"`: "12x", `raw % 5`: "2", `raw / 8`: "1.5", `abs(raw - 20.5)`: "8.5", `raw > "2"`: "false", `raw ? 1 : 2`: "!give the column a type",
	`clock > "09:00"`: "true", `minute(clock)`: "30", `id == "123E4567-E89B-12D3-A456-426614174000"`: "true", `blob > "a"`: "true", `len(blob)`: "2",
	`void + 1`: "", `void ?? n`: "7", `void == ""`: "true", `n > void`: "", `lower(void)`: "", `nil`: "", `nil ?? nil`: "", `n > 9 ? nil : t`: "2024-12-31T23:30:15-05:00",
	`n == 7.0`: "true", `n == 7.5`: "false", `d < 0.101`: "true", `5 < n`: "true", `n in 1..3`: "false", `n in []`: "false", `none in [1, nil]`: "true",
	`n in [1, 2, 3, 4, 5, 6, 7, 8, 9]`: "true", `d in [1, 2, 3, 4, 5, 6, 7, 8, 0.1]`: "true", `raw in [11, 12.0]`: "true", `s in ["a", "b"]`: "false",
	`round(1250, -2)`: "1300", `fixed(n, 0)`: "7", `fixed(f, 1)`: "2.7", `round(f * 1e-40)`: "0", `ceil(f * 1e-40)`: "1", `d * 1e49 * 100`: "!limited to 50 digits",
	`int("x")`: "!not a number", `lowr(s)`: `!did you mean "lower"`, `n = 1`: "!compare with ==", `lower(s, s)`: "!takes (text), not 2", `{a: 1, a: 2}`: "!two members",
	`{a: {b: n}}.a.b + 1`: "8", `[n, s][1]`: "Héllo, World", `padRight("é", 4, "ab")`: "éaba", `date(t) == "2024-12-31"`: "true", `s matches s`: "!same for every row",
	strings.Repeat("-", 600) + "n": "!is limited to", "let a = n;" + strings.Repeat("let a = a + a;", 40) + "a": "!is limited to",
	strings.Repeat("none ?? ", 100) + "n": "7",
}

func TestScalarExpressions(t *testing.T) { newScalarFixture(t).checkResults(t, scalarResults) }

func FuzzExpression(f *testing.F) {
	for source := range scalarResults {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		fixture := newScalarFixture(t)
		if e, err := fixture.Compile(source, fixture.findColumn); err == nil {
			if first, second := fixture.evaluate(e), fixture.evaluate(e); len(first) != 1 || !slices.Equal(first, second) {
				t.Errorf("expected one repeatable row, got %.100q and %.100q", first, second)
			}
		}
	})
}

func TestUntypedText(t *testing.T) {
	newFixture(t, testColumn{"v", untypedText, []string{"9", "10.5", "NA", `\N`, "", "word", "$80.00", "9%"}},
		testColumn{"day", untypedText, []string{"2024-02-29", "2024-03-01T10:00:00Z", "N/A", "null", "", "1/2/2024", "2023-02-29", "Mar 5, 2020"}},
	).checkResults(t, map[string]string{
		`v > 9`:                       `false|true||||!(Type "v" text)|!remove any symbol|!remove any symbol`,
		`v ?? 0`:                      "9|10.5|0|0|0|!v has|!v has|!v has",
		`decimal(v)`:                  "9|10.5|!not a number|!not a number||!word|!$80|!9%",
		`v == ""`:                     "false|false|false|false|true|false|false|false",
		`len(v) < 2 and v > 1`:        "true|false|false|false||false|false|false",
		`len(v) > 1 or v > 1`:         "true|true|true|true||true|true|true",
		`v matches "^9$" ? v * 2 : 0`: "18|0|0|0|0|0|0|0",
		`month(day)`:                  "2|3||||!set TimeLayout|!not a date|3",
		`day > date("2024-03-01")`:    "false|true||||!layout|!not a date|false",
	})
}

func TestThreeValuedLogic(t *testing.T) {
	newFixture(t, newColumn("a", vector.Bool, "t", "t", "t", "f", "f", "f", "", "", ""), newColumn("b", vector.Bool, "t", "f", "", "t", "f", "", "t", "f", "")).checkResults(t, map[string]string{
		`a and b`: "true|false||false|false|false||false|", `a and bool(string(b))`: "true|false||false|false|false||false|",
		`a or b`: "true|true|true|true|false||true||", `a or bool(string(b))`: "true|true|true|true|false||true||",
		`!a`: "false|false|false|true|true|true|||", `a ? 1.5 : int(b)`: "1.5|1.5|1.5|1|0||1|0|",
	})
}

func TestJSONValues(t *testing.T) {
	newFixture(t, testColumn{"a", jsonType, []string{`9`, `"9"`, `1.0`, `null`}}, testColumn{"b", jsonType, []string{`10`, `"10"`, `1`, `null`}},
		testColumn{"flag", jsonType, []string{`true`, `false`, `null`, `3`}}, testColumn{"tags", jsonType, []string{`["ab", "c", "ab"]`, `[1, {"id": 2}]`, `[]`, `null`}},
		testColumn{"user", jsonType, []string{`{"User_ID": 1, "userId": 2}`, `{"user id": 3}`, `{"a": {"b": "\u00e9"}}`, `5`}},
	).checkResults(t, map[string]string{
		`a < b`: "true|false|false|", `a >= b`: "false|true|true|", `a == b`: "false|false|true|true", `a + b`: "19|910|2|", `a + b + 1`: "20|911|3|", `a * 2`: "18|18|2|",
		`flag ? 1 : 0`: "1|0|0|!flag has", `[a ?? "x"]`: `[9]|["9"]|[1.0]|["x"]`, `max(a, b)`: "10|10|1|",
		`len(tags)`: "3|2|0|0", `"a" in tags`: "false|false|false|false", `"ab" in tags`: "true|false|false|false", `1 in tags`: "false|true|false|false",
		`tags[1]`: `c|{"id": 2}||`, `last(tags).id`: "|2||", `join(uniq(tags), "+")`: `ab+c|1+{"id": 2}||`, `first(a)`: "!not a JSON array|!array|!array|",
		`user.userId`: "2|3||", `user["a"].b`: "||é|", `user["user" + string(len(tags) > 9 ? "" : "Id")]`: "2|3||",
	})
}

func TestNestedValues(t *testing.T) {
	f := newFixture(t, newColumn("n", vector.Int, "2", "2", "0"))
	entry := vector.Type{Kind: vector.Struct, Fields: []vector.Field{{Name: "key", Type: vector.Of(vector.Text)}, {Name: "item_value", Type: vector.Of(vector.Int)}}}
	list, entries, numbers := vector.New(vector.ListOf(entry)), vector.New(vector.Type{Kind: vector.Map, Fields: vector.ListOf(entry).Fields}), vector.New(vector.ListOf(vector.Of(vector.Int)))
	for _, v := range []*vector.Vector{list, entries, numbers} {
		for _, keys := range [][]string{{"a", "B b"}, {"c"}} {
			for i, key := range keys {
				if item := v.Children[0]; v == numbers {
					item.AppendInt(int64(i + 1))
				} else {
					item.Children[0].AppendString(key)
					item.Children[1].AppendInt(int64(i + 1))
					item.EndRow()
				}
			}
			v.EndRow()
		}
		v.AppendNull()
	}
	f.addColumn("list", list)
	f.addColumn("entries", entries)
	f.addColumn("numbers", numbers)
	f.checkResults(t, map[string]string{
		`len(list)`: "2|1|", `list[-1].itemValue`: "2|1|", `first(list).kye`: `!"list[0].key"`, `n in numbers`: "true|false|", `1.0 in numbers`: "true|true|",
		`join(numbers, "-")`: "1-2|1|", `uniq(numbers)`: "[1,2]|[1]|", `numbers[n - 1] + 1`: "3||", `n > 0 ? numbers : nil`: "[1,2]|[1]|", `numbers == numbers`: "true|true|",
		`entries.a`: "1||", `entries.b_b`: "2||", `entries[last(list).key]`: "2|1|", `"c" in entries`: "false|true|", `len(entries)`: "2|1|",
		`numbers[1:]`: "[2]|[]|", `numbers[-9:-1]`: "[1]|[]|", `indexOf(numbers, 2)`: "1|-1|", `lastIndexOf(numbers, 1)`: "0|0|",
		`{x: numbers}`: `{"x":[1,2]}|{"x":[1]}|{"x":null}`, `n > 0 ? numbers : list`: "!has the type",
	})
}

func TestUnknownJSONMember(t *testing.T) {
	payload := jsonType
	payload.Fields = []vector.Field{{Name: "size", Type: jsonType}}
	f := newFixture(t, testColumn{"payload", payload, []string{`{"size": 1}`, `{"late": null}`}})
	f.checkResults(t, map[string]string{`payload.late`: "|"})
	f.IsSampleComplete = true
	f.checkResults(t, map[string]string{`payload.sise`: `!did you mean "payload.size"`, `payload.Size`: "1|"})
}

func TestOrderDoesNotDependOnSample(t *testing.T) {
	for _, test := range []struct{ values, expected string }{
		{"9|010|NA", "9|10|"}, {"9|10|word", `9|10|!(Type "v" text)`}, {"9|a|b|NA", "9|a|b|NA"}, {"9|a", "9|!v has"}, {"NA|null", "|"},
		{"$9|$10|x", "!symbol|!symbol|!v has"}, {"2024-01-02|1/2/2024|N/A", "2024-01-02T00:00:00Z|!layout|"},
	} {
		for _, sample := range []vector.TypeCounts{{}, {Times: 1}, {Others: 1}} {
			f := newFixture(t, testColumn{"v", vector.Type{Kind: vector.Text, Untyped: &vector.Untyped{Sample: sample}}, strings.Split(test.values, "|")})
			e := f.Ordered(f.compile(t, `v != "absent" ? v : ""`))
			actual := f.evaluate(e)
			if wrongOrder, ok := errors.AsType[*OrderError](e.GetCheck()(f.counters)); ok {
				f.Compiler = Compiler{Orderings: map[int]vector.Kind{wrongOrder.Number: wrongOrder.Kind}}
				actual = f.evaluate(f.Ordered(f.compile(t, "v")))
			}
			checkRows(t, fmt.Sprint(test.values, sample), actual, test.expected)
		}
	}
}

func TestFinalOrderFailsAtOnce(t *testing.T) {
	f := newFixture(t, testColumn{"v", untypedText, []string{"1", "a", "b"}})
	f.IsFinal = true
	e := f.Ordered(f.compile(t, "v"))
	checkRows(t, "v", f.evaluate(e), "1|!v has|!v has")
	if err := e.GetCheck()(f.counters); err == nil || !strings.Contains(err.Error(), `(Type "v" text)`) {
		t.Errorf("expected an error that asks for a type, got %v", err)
	}
}

func TestDeclare(t *testing.T) {
	for _, test := range []struct {
		column      testColumn
		declaration Declaration
		expected    string
	}{
		{testColumn{"v", untypedText, []string{"1", " - ", "NA", ""}}, Declaration{Kind: vector.Int, EmptyWords: []string{"-"}}, `1||!column v has "NA"|`},
		{testColumn{"v", untypedText, []string{"a", "-", ""}}, Declaration{EmptyWords: []string{"-"}, Required: true}, "a|!is required|!is required"},
		{testColumn{"v", jsonType, []string{`"1/2/2024"`, "null"}}, Declaration{Kind: vector.Date, TimeLayout: "2/1/2006"}, "2024-02-01|"},
		{newColumn("v", vector.Float, "2", "1.5", ""), Declaration{Kind: vector.Int}, "2|!not a whole number|"},
		{newColumn("v", vector.Int, "20240131"), Declaration{Kind: vector.Date, TimeLayout: "20060102"}, "2024-01-31"},
		{newColumn("v", vector.Int, "-999", "5"), Declaration{Kind: vector.Text, EmptyWords: []string{"NA", "-999"}}, "|5"},
	} {
		f := newFixture(t, test.column)
		e, err := Declare(f.compile(t, "v"), test.declaration)
		if err != nil {
			t.Fatal(err)
		}
		checkRows(t, e.String(), f.evaluate(e), test.expected)
	}
}

func TestComparisonKeepsColumnUnconverted(t *testing.T) {
	f := newFixture(t, newColumn("n", vector.Int, "5"), newColumn("d", vector.Decimal, "5"), newColumn("day", vector.Date, "2024-01-01"),
		testColumn{"f", vector.Type{Kind: vector.Float, Bits: 32}, []string{fmt.Sprint(float64(float32(0.1)))}})
	for _, source := range []string{`n == 5.0`, `d <= 5`, `day >= "2024-01-01"`, `day == time("2024-01-01")`, `n in [4, 5.0]`, `f == 0.1`} {
		e := f.compile(t, source)
		if e.Args[0].Column == nil || e.Args[1].Constant == nil || e.Args[0].Type.Kind != e.Args[1].Type.Kind {
			t.Errorf("%s: expected a column and a constant of one kind, got %v", source, e)
		}
		checkRows(t, source, f.evaluate(e), "true")
	}
}

func TestDictionaryHint(t *testing.T) {
	f := newFixture(t, newColumn("s", vector.Text, "b", "<null>", "a", "b"))
	f.batch.Vectors[0].Dictionary = newFixture(t, newColumn("s", vector.Text, "a", "b")).batch.Vectors[0]
	f.batch.Vectors[0].Codes = []uint32{1, 2, 0, 1}
	f.checkResults(t, map[string]string{`s != "b"`: "false|true|true|false", `"a" < s`: "true|false|false|true", `s in ["a", ""]`: "false|true|true|false"})
}
