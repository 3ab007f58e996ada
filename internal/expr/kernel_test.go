package expr

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/vector"
)

func generateTexts(random *rand.Rand, count int, generate func(*rand.Rand) string) []string {
	texts := make([]string, count)
	for i := range texts {
		texts[i] = generate(random)
	}
	return texts
}

func generateNumber(random *rand.Rand) string {
	text := []byte(strconv.FormatUint(random.Uint64()>>random.IntN(64), 10))
	if random.IntN(2) == 0 {
		text = slices.Insert(text, random.IntN(len(text)+1), '.')
	}
	return "-"[:random.IntN(2)] + string(text)
}

// corruptText sometimes replaces one byte.
func corruptText(random *rand.Rand, text string) string {
	const replacements = "0139.,-+e :/\x00\xba\xff"
	if index := random.IntN(4 * len(text)); index < len(text) {
		return text[:index] + replacements[random.IntN(len(replacements)):][:1] + text[index+1:]
	}
	return text
}

func TestFastParsersAgreeWithGeneralParser(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 150 {
		for _, kind := range []vector.Kind{vector.Int, vector.Decimal, vector.Float, vector.Date, vector.Timestamp} {
			texts := generateTexts(random, 1+random.IntN(30), func(random *rand.Rand) string {
				if kind.IsNumber() {
					return corruptText(random, generateNumber(random))
				}
				layout := []string{time.DateOnly, time.DateTime, time.RFC3339}[random.IntN(3)]
				return corruptText(random, time.Unix(random.Int64N(3e11)-6e10, 0).UTC().Format(layout))
			})
			format := textconv.ParseOptions{Decimal: "\x00.,"[random.IntN(3)]}
			f := newFixture(t, newColumn("v", vector.Text, texts...))
			for row, actual := range f.evaluate(newParse(f.compile(t, "v"), kind, parseOptions{format: format})) {
				expected := vector.New(vector.Of(kind))
				if err := appendParsed(expected, texts[row], format); err != nil && isPossibleNullMarker(texts[row]) {
					checkRows(t, texts[row], []string{actual}, "!set Empty")
				} else if err != nil {
					checkRows(t, texts[row], []string{actual}, "!"+translateLayouts(err).Error())
				} else {
					checkRows(t, texts[row], []string{actual}, expected.GetText(0))
				}
			}
		}
	}
}

func TestDecimalKernelsAgreeWithRationals(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		count := 1 + random.IntN(3)
		x, y := generateTexts(random, count, generateNumber), generateTexts(random, count, generateNumber)
		f := newFixture(t, testColumn{"x", untypedText, x}, newColumn("y", vector.Decimal, y...))
		for op, compute := range map[string]func(z, x, y *big.Rat) *big.Rat{"+": (*big.Rat).Add, "-": (*big.Rat).Sub, "*": (*big.Rat).Mul} {
			for row, text := range f.evaluate(f.compile(t, "x "+op+" y")) {
				if expected := compute(new(big.Rat), parseRational(t, x[row]), parseRational(t, y[row])); expected.Cmp(parseRational(t, text)) != 0 {
					t.Fatalf("%s %s %s: expected %v, got %s", x[row], op, y[row], expected, text)
				}
			}
		}
		for op, results := range map[string][3]bool{"<": {true}, "<=": {true, true}, "==": {1: true}, "!=": {true, false, true}, ">": {2: true}, ">=": {1: true, 2: true}} {
			for operand, values := range map[string][]string{"decimal(x)": x, `decimal("` + y[0] + `")`: slices.Repeat(y[:1], count)} {
				for row, actual := range f.evaluate(f.compile(t, operand+op+"y")) {
					if expected := results[1+parseRational(t, values[row]).Cmp(parseRational(t, y[row]))]; actual != strconv.FormatBool(expected) {
						t.Fatalf("%s %s %s: expected %t, got %s", values[row], op, y[row], expected, actual)
					}
				}
			}
		}
	}
}

func parseRational(t *testing.T, text string) *big.Rat {
	r, ok := new(big.Rat).SetString(text)
	if !ok {
		t.Fatalf("expected a number, got %q", text)
	}
	return r
}

func TestOverflowFailsOnlyItsRow(t *testing.T) {
	newFixture(t, newColumn("a", vector.Int, "9223372036854775807", "-9223372036854775808", "", "3"), newColumn("b", vector.Int, "1", "1", "-9223372036854775808", "-1")).checkResults(t, map[string]string{
		`a + b`: "!does not fit|-9223372036854775807||2", `a - b`: "9223372036854775806|!does not fit||4", `a * 2`: "!does not fit|!does not fit||6",
		`b < 0 ? a + 1 : 0`: "0|0||4", `abs(a)`: "9223372036854775807|!does not fit||3", `a + 0.5`: "9223372036854775807.5|-9223372036854775807.5||3.5", `int(a + 1.5)`: "!does not fit|-9223372036854775806||4",
	})
}

func BenchmarkKernels(b *testing.B) {
	const rowCount = 1024
	random := rand.New(rand.NewPCG(5, 6))
	generateColumn := func(name string, t vector.Type, generate func(*rand.Rand) string) testColumn {
		return testColumn{name, t, generateTexts(random, rowCount, generate)}
	}
	generatePrice := func(random *rand.Rand) string { return fmt.Sprintf("%.2f", random.Float64()*1e5) }
	f := newFixture(b,
		generateColumn("small", untypedText, func(random *rand.Rand) string { return strconv.Itoa(random.IntN(100)) }),
		generateColumn("price", untypedText, generatePrice),
		generateColumn("signed", untypedText, func(random *rand.Rand) string { return fmt.Sprintf("%.2f", random.NormFloat64()*1e3) }),
		generateColumn("ratio", untypedText, func(random *rand.Rand) string { return strconv.FormatFloat(float64(random.IntN(1e8))/1e6, 'f', -1, 64) }),
		generateColumn("day", untypedText, func(random *rand.Rand) string { return time.Unix(random.Int64N(2e9), 0).UTC().Format(time.DateOnly) }),
		generateColumn("name", vector.Type{Kind: vector.Text, Untyped: &vector.Untyped{Sample: vector.TypeCounts{Others: 1}}}, func(random *rand.Rand) string { return fmt.Sprintf("id%03d", random.IntN(100)) }),
		generateColumn("d", vector.Of(vector.Decimal), generatePrice))
	for _, source := range []string{
		`int(small)`, `decimal(price)`, `decimal(signed)`, `decimal(ratio)`, `float(ratio)`, `date(day)`, `year(date(day))`,
		`name == "id007"`, `d > 5`, `d > 5 and d < 500`, `d * (1 - d)`, `d > 50000 ? d * d : 0`, `name`, `price`,
	} {
		b.Run(source, func(b *testing.B) {
			evaluate := f.Ordered(f.compile(b, source)).NewEvaluator(func(string, int64) {})
			fastest := time.Hour // unlike the mean, it is stable on a busy machine
			for b.Loop() {
				start := time.Now()
				evaluate(f.batch)
				fastest = min(fastest, time.Since(start))
			}
			b.ReportMetric(float64(fastest)/rowCount, "min-ns/row")
		})
	}
}
