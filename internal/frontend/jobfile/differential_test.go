package jobfile_test

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

// The differential test uses only job files, input files and output files, so
// that it is independent of how jobs are executed.

// A columnType generates cells in the canonical format, in which they are also output.
type columnType struct {
	name string
	// declaration is the type under input.columns, or "" for an untyped column.
	declaration string
	isNumeric   bool
	// isQuoted is set if the values are strings in a JSON array.
	isQuoted bool
	compare  func(a, b string) int
	generate func(*rand.Rand) string
	// Each element of extremes is a set of values that may occur in one group.
	extremes [][]string
}

func parseRational(text string) *big.Rat {
	value, _ := new(big.Rat).SetString(text)
	return value
}

func parseFloat(text string) float64 {
	value, _ := strconv.ParseFloat(text, 64)
	return value
}

func formatRational(value *big.Rat) string {
	digitCount, _ := value.FloatPrec()
	return value.FloatString(digitCount)
}

func formatFloat(value float64) string {
	if magnitude := math.Abs(value); magnitude != 0 && (magnitude < 1e-6 || magnitude >= 1e21) {
		return strconv.FormatFloat(value, 'e', -1, 64)
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}

func compareRationals(a, b string) int { return parseRational(a).Cmp(parseRational(b)) }

func compareTimes(a, b string) int {
	left, _ := time.Parse(time.RFC3339Nano, a)
	right, _ := time.Parse(time.RFC3339Nano, b)
	return left.Compare(right)
}

func generateInt(random *rand.Rand) int64 {
	return random.Int64N(2<<random.IntN(40)) - 1<<random.IntN(30)
}

func generateDecimal(random *rand.Rand) string {
	return formatRational(big.NewRat(generateInt(random), int64(math.Pow10(random.IntN(7)))))
}

func pickElement[T any](random *rand.Rand, elements ...T) T {
	return elements[random.IntN(len(elements))]
}

var (
	largestDecimal  = strings.Repeat("9", 50)
	decimalExtremes = [][]string{
		{largestDecimal, "-" + largestDecimal, "1"},
		{"9223372036854775807", "9223372036854775808", "-9223372036854775808", "-9.223372036854775808", "0.000000000000000001"},
		{"0." + strings.Repeat("0", 39) + "1", "-0.1234567890123456789", "0", "1000"},
		{"0.1"},
	}
)

var columnTypes = []columnType{
	{name: "int", declaration: "int", isNumeric: true, compare: compareRationals,
		generate: func(random *rand.Rand) string { return fmt.Sprint(generateInt(random)) },
		extremes: [][]string{
			{"9223372036854775807", "-9223372036854775808", "0", "-1"},
			{"9223372036854775807", "9223372036854775806", "9223372036854775801"},
			{"-1073741824", "1073741823", "1073741822"},
			{"-9007199254740993", "-9007199254740995", "-9007199254740997"},
		}},
	{name: "decimal", declaration: "decimal", isNumeric: true, compare: compareRationals, generate: generateDecimal, extremes: decimalExtremes},
	{name: "untyped", isNumeric: true, compare: compareRationals, generate: generateDecimal, extremes: decimalExtremes},
	{name: "float", declaration: "float", isNumeric: true,
		compare: func(a, b string) int { return cmp.Compare(parseFloat(a), parseFloat(b)) },
		generate: func(random *rand.Rand) string {
			return formatFloat(math.Ldexp(random.NormFloat64(), random.IntN(60)-30))
		},
		extremes: [][]string{
			{"1.7976931348623157e+308", "-1.7976931348623157e+308", "1e+300", "1"},
			{"5e-324", "-5e-324", "1.5e-323", "2.2250738585072014e-308", "0"},
			{"1e-200", "3e-200", "0"},
			{"1e+200", "3e+200"},
			{"2.5e+120", "2.6e+120", "3.8e-121", "3.9e-121"},
			{"1000000000000000.1", "1000000000000000.2", "1000000000000000.4"},
			{"Infinity", "-Infinity", "1", "2"},
			{"NaN", "Infinity", "-1", "3"},
		}},
	{name: "text", declaration: "text", isQuoted: true, compare: strings.Compare,
		generate: func(random *rand.Rand) string { return fmt.Sprint("w", random.IntN(50)) },
		extremes: [][]string{{"a", "A", "a b", "a,b", `a"b`, "a\nb", "é", "日本", "007", "7", "null", strings.Repeat("z", 300)}}},
	{name: "bool", declaration: "bool", compare: strings.Compare,
		generate: func(random *rand.Rand) string { return pickElement(random, "true", "false") },
		extremes: [][]string{{"false"}, {"true"}}},
	{name: "date", declaration: "date", isQuoted: true, compare: strings.Compare,
		generate: func(random *rand.Rand) string {
			return time.Unix(random.Int64N(4e9)-2e9, 0).UTC().Format(time.DateOnly)
		},
		extremes: [][]string{{"0001-01-01", "9999-12-31", "1970-01-01", "1969-12-31", "2024-02-29"}}},
	{name: "time", declaration: "time", isQuoted: true, compare: compareTimes,
		generate: func(random *rand.Rand) string {
			zone := time.FixedZone("", 1800*(random.IntN(48)-24))
			return time.Unix(random.Int64N(4e9)-2e9, random.Int64N(1e9)).In(zone).Format(time.RFC3339Nano)
		},
		extremes: [][]string{{"0001-01-01T00:00:00Z", "9999-12-31T23:59:59.999999999Z", "1970-01-01T00:00:00Z", "1969-12-31T23:59:59.999999999Z", "1970-01-01T00:00:00.000000001Z", "1970-01-01T01:00:00+05:30"}}},
}

// An inputRow has the aggregated column x, which may be empty, and the column rank.
type inputRow struct {
	x    string
	rank int
}

// A referenceGroup computes the expected aggregates of one group.
type referenceGroup struct {
	columnType
	rows []inputRow
	// values has the non-empty cells in input order, and sorted has them in ascending order.
	values, sorted []string
}

// An expectedCell is exact text or, if tolerance is positive, a float.
type expectedCell struct {
	text      string
	tolerance float64
	// isOverflow is set if the result's type cannot represent it, so that the job must fail.
	isOverflow bool
}

func (e expectedCell) matches(actual string) bool {
	return actual == e.text || e.tolerance > 0 && actual != "" && math.Abs(parseFloat(actual)-parseFloat(e.text)) <= e.tolerance
}

func expectText(value any) expectedCell { return expectedCell{text: fmt.Sprint(value)} }

func expectFloat(value, tolerance float64) expectedCell {
	if math.IsInf(value, 0) {
		return expectText(strings.Replace(fmt.Sprint(value), "+", "", 1) + "inity")
	}
	return expectedCell{text: formatFloat(value), tolerance: tolerance}
}

func expectDecimal(value *big.Rat) expectedCell {
	text := formatRational(value)
	digits := strings.Replace(strings.TrimPrefix(strings.TrimPrefix(text, "-"), "0."), ".", "", 1)
	return expectedCell{text: text, isOverflow: len(digits) > 50}
}

func roundToFloat(value *big.Rat) float64 {
	rounded, _ := value.Float64()
	return rounded
}

func (g referenceGroup) parseNumber(text string) *big.Rat {
	if g.name == "float" {
		return new(big.Rat).SetFloat64(parseFloat(text))
	}
	return parseRational(text)
}

// sumNonFinite returns the sum of the infinities and NaNs, which is 0 if there are none.
func sumNonFinite(values ...string) (sum float64) {
	for _, text := range values {
		if value := parseFloat(text); math.IsInf(value, 0) || math.IsNaN(value) {
			sum += value
		}
	}
	return sum
}

func (g referenceGroup) computeSum() *big.Rat {
	sum := new(big.Rat)
	for _, text := range g.values {
		sum.Add(sum, g.parseNumber(text))
	}
	return sum
}

// expectQuotient returns the sum over divisor as a float. The sum of floats drops
// the bits that are more than 116 below the highest bit of the largest term.
func (g referenceGroup) expectQuotient(divisor int) expectedCell {
	if sum := sumNonFinite(g.values...); sum != 0 {
		return expectFloat(sum, 0)
	}
	quotient, tolerance := roundToFloat(new(big.Rat).Quo(g.computeSum(), big.NewRat(int64(divisor), 1))), 0.0
	largest := max(-parseFloat(g.sorted[0]), parseFloat(g.sorted[len(g.sorted)-1]))
	if g.name == "float" && slices.ContainsFunc(g.values, func(text string) bool { return text != "0" && math.Abs(parseFloat(text)) < largest*0x1p-63 }) {
		tolerance = largest*0x1p-116*float64(len(g.values)) + math.Abs(quotient)*0x1p-52
	}
	return expectFloat(quotient, tolerance)
}

func (g referenceGroup) expectSum() expectedCell {
	if g.name == "float" {
		return g.expectQuotient(1)
	}
	sum := g.computeSum()
	expected := expectDecimal(sum)
	expected.isOverflow = expected.isOverflow || g.name == "int" && !sum.Num().IsInt64()
	return expected
}

// expectStddev rounds each decimal to the nearest float first, as stddev does.
func (g referenceGroup) expectStddev() expectedCell {
	count := int64(len(g.values))
	if count < 2 {
		return expectedCell{}
	} else if sumNonFinite(g.values...) != 0 {
		return expectText("NaN")
	}
	sum, squares := new(big.Rat), new(big.Rat)
	for _, text := range g.values {
		value := new(big.Rat).SetFloat64(parseFloat(text))
		if g.name == "int" {
			value = parseRational(text)
		}
		sum.Add(sum, value)
		squares.Add(squares, value.Mul(value, value))
	}
	squares.Sub(squares, sum.Mul(sum, sum).Quo(sum, big.NewRat(count, 1)))
	variance := new(big.Float).SetPrec(200).SetRat(squares.Quo(squares, big.NewRat(count-1, 1)))
	stddev, _ := variance.Sqrt(variance).Float64()
	if stddev == 0 {
		return expectText(0)
	}
	return expectFloat(stddev, max(stddev*0x1p-52, math.SmallestNonzeroFloat64))
}

// expectCorrelation pairs x with rank or, if isWithItself is set, with x in the rows of positive rank.
func (g referenceGroup) expectCorrelation(isWithItself bool) expectedCell {
	rows := slices.DeleteFunc(slices.Clone(g.rows), func(row inputRow) bool { return row.x == "" || isWithItself && row.rank == 0 })
	var xs, ys []modelCell
	for _, row := range rows {
		if len(rows) < 2 {
			break
		} else if sumNonFinite(row.x) != 0 {
			return expectText("NaN")
		}
		xs, ys = append(xs, g.parseNumber(row.x)), append(ys, toIntCell(row.rank))
	}
	if isWithItself {
		ys = xs
	}
	if correlation, isDefined := computeCorrelation(xs, ys).(*big.Rat); isDefined {
		return expectFloat(roundToFloat(correlation), 0)
	}
	return expectedCell{}
}

func (g referenceGroup) expectPercentile(percent string) expectedCell {
	position := new(big.Rat).Mul(parseRational(percent), big.NewRat(int64(len(g.sorted)-1), 100))
	index := new(big.Int).Quo(position.Num(), position.Denom()).Int64()
	if position.IsInt() || g.sorted[index] == g.sorted[index+1] {
		return expectText(g.sorted[index])
	}
	low, high := g.sorted[index], g.sorted[index+1]
	if sum := sumNonFinite(low, high); sum != 0 {
		return expectFloat(sum, 0)
	}
	value := new(big.Rat).Sub(g.parseNumber(high), g.parseNumber(low))
	value.Mul(value, position.Sub(position, big.NewRat(index, 1))).Add(value, g.parseNumber(low))
	if g.name != "float" {
		return expectDecimal(value)
	}
	return expectFloat(roundToFloat(value), max(max(-parseFloat(low), parseFloat(high))*0x1p-51, math.SmallestNonzeroFloat64))
}

func (g referenceGroup) expectArray(values []string, limit int, isQuoted bool) expectedCell {
	values = slices.Clone(values[:min(limit, len(values))])
	for i, text := range values {
		if isQuoted || sumNonFinite(text) != 0 {
			values[i] = strconv.Quote(text)
		}
	}
	return expectText("[" + strings.Join(values, ",") + "]")
}

type referenceAggregate struct {
	call string
	// isCombined is set if mappers combine the aggregate when its argument is not text.
	isCombined, needsNumber bool
	// needsValue is set if the result is empty unless the group has a value.
	needsValue bool
	expect     func(referenceGroup) expectedCell
}

func newPercentileAggregate(call, percent string) referenceAggregate {
	return referenceAggregate{call: call, needsNumber: true, needsValue: true, expect: func(g referenceGroup) expectedCell { return g.expectPercentile(percent) }}
}

var referenceAggregates = []referenceAggregate{
	{call: "count()", isCombined: true, expect: func(g referenceGroup) expectedCell { return expectText(len(g.rows)) }},
	{call: "count(x)", isCombined: true, expect: func(g referenceGroup) expectedCell { return expectText(len(g.values)) }},
	{call: "distinct(x)", expect: func(g referenceGroup) expectedCell { return expectText(len(slices.Compact(slices.Clone(g.sorted)))) }},
	{call: "approxDistinct(x)", isCombined: true, expect: func(g referenceGroup) expectedCell { return expectText(len(slices.Compact(slices.Clone(g.sorted)))) }},
	{call: "count() * 2 - count(x)", isCombined: true, expect: func(g referenceGroup) expectedCell { return expectText(2*len(g.rows) - len(g.values)) }},
	{call: "corr(x, rank)", isCombined: true, needsNumber: true, expect: func(g referenceGroup) expectedCell { return g.expectCorrelation(false) }},
	{call: "corr(rank > 0 ? x :nil, x)", isCombined: true, needsNumber: true, expect: func(g referenceGroup) expectedCell { return g.expectCorrelation(true) }},
	{call: "sum(x)", isCombined: true, needsNumber: true, needsValue: true, expect: referenceGroup.expectSum},
	{call: "mean(x)", isCombined: true, needsNumber: true, needsValue: true, expect: func(g referenceGroup) expectedCell { return g.expectQuotient(len(g.values)) }},
	{call: "stddev(x)", isCombined: true, needsNumber: true, expect: referenceGroup.expectStddev},
	{call: "min(x)", isCombined: true, needsValue: true, expect: func(g referenceGroup) expectedCell { return expectText(g.sorted[0]) }},
	{call: "max(x)", isCombined: true, needsValue: true, expect: func(g referenceGroup) expectedCell { return expectText(g.sorted[len(g.sorted)-1]) }},
	newPercentileAggregate("median(x)", "50"),
	newPercentileAggregate("percentile(x, 0)", "0"),
	newPercentileAggregate("percentile(x, 12.5)", "12.5"),
	newPercentileAggregate("percentile(x, 95)", "95"),
	newPercentileAggregate("percentile(x, 100)", "100"),
	{call: "first(x)", needsValue: true, expect: func(g referenceGroup) expectedCell { return expectText(g.values[0]) }},
	{call: "last(x)", needsValue: true, expect: func(g referenceGroup) expectedCell { return expectText(g.values[len(g.values)-1]) }},
	{call: "join(x, '|')", expect: func(g referenceGroup) expectedCell { return expectText(strings.Join(g.values, "|")) }},
	{call: "list(x)", expect: func(g referenceGroup) expectedCell {
		return g.expectArray(g.values, len(g.values), g.isQuoted || g.declaration == "")
	}},
	{call: "top(x, 3)", expect: func(g referenceGroup) expectedCell {
		descending := slices.Clone(g.sorted)
		slices.Reverse(descending)
		return g.expectArray(descending, 3, g.isQuoted)
	}},
	{call: "top(x, 2, rank)", expect: func(g referenceGroup) expectedCell {
		var values []string
		for _, row := range slices.SortedStableFunc(slices.Values(g.rows), func(a, b inputRow) int { return b.rank - a.rank }) {
			if row.x != "" {
				values = append(values, row.x)
			}
		}
		return g.expectArray(values, 2, g.isQuoted || g.declaration == "")
	}},
}

func newReferenceGroup(column columnType, rows []inputRow) referenceGroup {
	g := referenceGroup{columnType: column, rows: rows}
	for _, row := range rows {
		if row.x != "" {
			g.values = append(g.values, row.x)
		}
	}
	g.sorted = slices.SortedFunc(slices.Values(g.values), column.compare)
	return g
}

func (g referenceGroup) expectAggregate(a referenceAggregate) expectedCell {
	isCount := strings.HasPrefix(a.call, "count") || strings.HasPrefix(a.call, "distinct") || strings.HasPrefix(a.call, "approxDistinct")
	if len(g.rows) == 0 && !isCount || len(g.values) == 0 && a.needsValue {
		return expectedCell{}
	}
	return a.expect(g)
}

// generateGroups writes in.csv with the rows of all groups interleaved. Each group
// has only empty cells, ordinary values, or values from one set of extremes.
func generateGroups(t *testing.T, random *rand.Rand, column columnType, groupCount, rowCount int) map[string]referenceGroup {
	var text strings.Builder
	writer, rows, offset := csv.NewWriter(&text), map[string][]inputRow{}, random.IntN(100)
	records := [][]string{{"k", "x", "rank"}}
	for i := range rowCount {
		index := random.IntN(1 + random.IntN(groupCount))
		key, row := fmt.Sprint("k", index), inputRow{rank: random.IntN(5)}
		switch kind := (index + offset) % (len(column.extremes) + 3); {
		case i == 0 && column.declaration == "": // a number, from which the type is inferred
			row.x = "1"
		case kind == 0 || random.IntN(6) == 0:
		case kind < 3:
			row.x = column.generate(random)
		default:
			row.x = pickElement(random, column.extremes[kind-3]...)
		}
		rows[key], records = append(rows[key], row), append(records, []string{key, row.x, fmt.Sprint(row.rank)})
	}
	if err := writer.WriteAll(records); err != nil {
		t.Fatal(err)
	}
	storagetest.Put(t, storage.Local{}, ".", map[string]string{"in.csv": text.String()})
	groups := map[string]referenceGroup{}
	for key := range rows {
		groups[key] = newReferenceGroup(column, rows[key])
	}
	return groups
}

// checkAggregates runs one job over the given groups of in.csv, and compares every cell.
// If some results overflow, the job must fail, and is run again without their groups.
func checkAggregates(t *testing.T, column columnType, groups map[string]referenceGroup, aggregates []referenceAggregate, isKeyed bool, config riffle.Config) {
	keys := slices.Sorted(maps.Keys(groups))
	job := fmt.Sprintf("input: {columns: {rank: int%s}}\nsteps: [filter: \"k in ['%s']\"]\n",
		map[bool]string{true: ", x: " + column.declaration}[column.declaration != ""], strings.Join(keys, "','"))
	if isKeyed {
		job += "key: k\n"
	} else if len(groups) == 0 {
		keys, groups = []string{""}, map[string]referenceGroup{"": newReferenceGroup(column, nil)}
	}
	job += "aggregate:\n"
	expected, representable := map[string][]expectedCell{}, maps.Clone(groups)
	for i, a := range aggregates {
		job += fmt.Sprintf("  a%d: %s\n", i, a.call)
		for key, group := range groups {
			if expected[key] = append(expected[key], group.expectAggregate(a)); expected[key][i].isOverflow {
				delete(representable, key)
			}
		}
	}
	output, err := runJob(t, job, config)
	if len(representable) < len(groups) {
		if err == nil || !strings.Contains(err.Error(), "aggregate a") {
			t.Errorf("expected an overflow error, got %v\n%s", err, job)
		}
		checkAggregates(t, column, representable, aggregates, isKeyed, config)
		return
	}
	records, parseErr := csv.NewReader(strings.NewReader(output)).ReadAll()
	if err != nil || parseErr != nil || len(records) != 1+len(keys) {
		t.Errorf("expected %d rows, got %.200q, %.300v, %v\n%s", len(keys), output, err, parseErr, job)
		return
	}
	for row, key := range keys {
		record := records[1+row]
		if isKeyed && record[0] != key {
			t.Fatalf("row %d: expected the key %s, got %s", row, key, record[0])
		}
		for i, actual := range record[len(record)-len(aggregates):] {
			if !expected[key][i].matches(actual) {
				t.Errorf("%s of %.12q: expected %.200q, got %.200q", aggregates[i].call, groups[key].values[:min(len(groups[key].values), 8)], expected[key][i].text, actual)
				return
			}
		}
	}
}

func TestAggregatesMatchExactReference(t *testing.T) {
	for typeIndex, column := range columnTypes {
		all := slices.DeleteFunc(slices.Clone(referenceAggregates), func(a referenceAggregate) bool { return a.needsNumber && !column.isNumeric })
		combined := slices.DeleteFunc(slices.Clone(all), func(a referenceAggregate) bool { return !a.isCombined })
		for seed, size := range []struct{ groupCount, rowCount int }{{60, 200}, {22, 1500}, {1, 5}, {1, 40}, {1, 400}, {1, 0}} {
			t.Run(fmt.Sprint(column.name, "/seed", seed), func(t *testing.T) {
				t.Chdir(t.TempDir())
				random := rand.New(rand.NewPCG(uint64(seed), uint64(typeIndex)))
				groups, isKeyed := generateGroups(t, random, column, size.groupCount, size.rowCount), size.groupCount > 1
				// With all aggregates in one stage, none is combined.
				selections := [][]referenceAggregate{all, combined}
				if seed == 0 { // alone, an aggregate also sees the groups in which others overflow
					selections = slices.AppendSeq(selections, slices.Chunk(all, 1))
				}
				for _, aggregates := range selections {
					checkAggregates(t, column, groups, aggregates, isKeyed, riffle.Config{
						Inputs: []string{"in.csv"}, Workers: 1 + random.IntN(3),
						Memory: pickElement[int64](random, 4<<20, 1<<28), SplitSize: pickElement[int64](random, 0, 2000),
					})
				}
			})
		}
	}
}

func TestNumericAggregatesRejectOtherTypes(t *testing.T) {
	t.Chdir(t.TempDir())
	storagetest.Put(t, storage.Local{}, ".", map[string]string{"in.csv": "x,rank\n"})
	for _, column := range columnTypes {
		for _, a := range referenceAggregates {
			if !a.needsNumber || column.isNumeric {
				continue
			}
			_, err := runJob(t, fmt.Sprintf("input: {columns: {x: %s}}\naggregate:\n  a: %s", column.declaration, a.call), newConfig("in.csv"))
			if err == nil || !strings.Contains(err.Error(), "is needed") {
				t.Errorf("%s of %s: expected a type error, got %v", a.call, column.name, err)
			}
		}
	}
}
