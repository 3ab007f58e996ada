package infer

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/vector"
)

// convertAll returns the type of texts and their converted values, from batches of batchSize.
func convertAll(texts []string, options textconv.ParseOptions, batchSize int) (Type, []string) {
	scanner, evidence := new(Scanner), Evidence{}
	for batch := range slices.Chunk(texts, batchSize) {
		var part Evidence
		scanner.Scan(batch, options, &part)
		evidence.Merge(part)
	}
	t := evidence.GetType()
	out, values := vector.New(vector.Of(t.Kind)), []string{}
	scanner.Scan(texts, options, &evidence)
	scanner.Convert(t, out)
	for row := range texts {
		values = append(values, out.GetText(row))
	}
	return t, values
}

func TestTypesAndValues(t *testing.T) {
	comma, dayFirst := textconv.ParseOptions{Decimal: ','}, textconv.ParseOptions{TimeLayout: "02/01/2006"}
	for _, test := range []struct {
		texts, expectedType, expectedValues string
		options                             textconv.ParseOptions
	}{
		{texts: "0|-7|9223372036854775807|-9223372036854775808", expectedType: "int"},
		{texts: "1||NA|null", expectedType: "int", expectedValues: "1|||"},
		{texts: "1.50|-2|0.125", expectedType: "decimal(18,3)", expectedValues: "1.5|-2|0.125"},
		{texts: "1234567890123456.78|-1", expectedType: "decimal(18,2)"},
		{texts: "12345678901234567.891||-1.5", expectedType: "decimal(38,3)"},
		{texts: "0.30000000000000004|123.5", expectedType: "float"},
		{texts: "1e5|2.5|NaN", expectedType: "float", expectedValues: "100000|2.5|NaN"},
		{texts: "-0.0|1", expectedType: "float", expectedValues: "-0|1"},
		{texts: "1,5|2", expectedType: "decimal(18,1)", expectedValues: "1.5|2", options: comma},
		{texts: "1.500|2", expectedType: "text", options: comma},
		{texts: "true|FALSE|", expectedType: "bool", expectedValues: "true|false|"},
		{texts: "1969-12-31|2024/2/29", expectedType: "date", expectedValues: "1969-12-31|2024-02-29"},
		{texts: "31/01/2025|NA", expectedType: "date", expectedValues: "2025-01-31|", options: dayFirst},
		{texts: "2025-01-31", expectedType: "date", options: dayFirst},
		{texts: "20250131", expectedType: "date", expectedValues: "2025-01-31", options: textconv.ParseOptions{TimeLayout: "20060102"}},
		{texts: "2025-01-31|2025-01-31 10:00:00.25", expectedType: "time", expectedValues: "2025-01-31T00:00:00Z|2025-01-31T10:00:00.25Z"},
		{texts: "2025-01-31T10:00:00Z|2025-01-31T10:00:00+02:00", expectedType: "time"},
		{texts: "2025-01-31T10:00:00Z|2025-01-31T10:00:00", expectedType: "text"},
		{texts: "2025-01-31T10:00:00.123456789Z", expectedType: "text"},
		{texts: "2025-02-30|2025-01-01", expectedType: "text"},
		{texts: "NA|US|", expectedType: "text"},
		{texts: "NA|", expectedType: "text"},
		{texts: "1e-5|9007199254740993", expectedType: "text"},
		{texts: "1e999|1.5", expectedType: "text"},
		{texts: "true|1", expectedType: "text"},
	} {
		texts := strings.Split(test.texts, "|")
		if test.expectedValues == "" {
			test.expectedValues = test.texts
		}
		for _, batchSize := range []int{1, len(texts)} {
			inferred, values := convertAll(texts, test.options, batchSize)
			name := inferred.Kind.String()
			if inferred.Kind == vector.Decimal {
				name += fmt.Sprintf("(%d,%d)", inferred.Precision, inferred.Scale)
			}
			if got := strings.Join(values, "|"); name != test.expectedType || got != test.expectedValues {
				t.Errorf("%s: got %s %s, expected %s %s", test.texts, name, got, test.expectedType, test.expectedValues)
			}
		}
	}
}

func TestCodesStayText(t *testing.T) {
	for code := range strings.SplitSeq("00501|-01|00|+1|1e5|12E3|12345678901234567890|1.|.5|-.5|-0|-|.| 1|1 |1,000|0x1F|1_000|1.2.3|01.5|1-2|NaN", "|") {
		if inferred, _ := convertAll([]string{"12", code}, textconv.ParseOptions{}, 2); inferred.Kind != vector.Text {
			t.Errorf("%q beside 12: got %v, expected text", code, inferred.Kind)
		}
	}
}

func describeAll(texts []string, batchSize, workerCount int) Description {
	t := vector.Type{Kind: vector.Text, Untyped: new(vector.Untyped)}
	var total Summary
	for part := range slices.Chunk(texts, len(texts)/workerCount+1) {
		summarizer := NewSummarizer(1)
		for batch := range slices.Chunk(part, batchSize) {
			summarizer.Add(0, t, &vector.Vector{Type: t, Len: len(batch), Strings: batch}, len(batch))
		}
		total.Merge(&summarizer.Summaries[0])
	}
	return total.Describe(t)
}

func TestDescriptionIgnoresOrderAndSplits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	values := strings.Split("|NA|null|0|9|10|-3|1.0|1.00|1e5|1e-5|-0.0|NaN|9007199254740993|9007199254740992|007|true|False|2024-01-31|2024-01-31 00:00:00|2024-01-31T00:00:00Z|a long text of several blocks", "|")
	for range 2000 {
		var texts []string
		for range 1 + random.IntN(4) {
			texts = append(texts, slices.Repeat([]string{values[random.IntN(len(values))]}, 1+random.IntN(3))...)
		}
		expected := describeAll(texts, len(texts), 1)
		random.Shuffle(len(texts), func(i, j int) { texts[i], texts[j] = texts[j], texts[i] })
		if got := describeAll(texts, 1+random.IntN(3), 1+random.IntN(3)); got != expected {
			t.Fatalf("%q: got %+v, expected %+v", texts, got, expected)
		}
		if inferred, _ := convertAll(texts, textconv.ParseOptions{}, 2); inferred.Kind.String() != expected.Type {
			t.Fatalf("%q: converted to %v, but described as %s", texts, inferred.Kind, expected.Type)
		}
	}
}

func TestDistinctEstimate(t *testing.T) {
	for _, count := range []int{1000, 30_000, 300_000} {
		var texts []string
		for n := range count {
			texts = append(texts, strconv.Itoa(n))
		}
		got := describeAll(texts, 1024, 3)
		if math.Abs(float64(got.DistinctCount)/float64(count)-1) > 0.03 || got.Min != "0" || got.Max != strconv.Itoa(count-1) {
			t.Errorf("%d integers: got %+v", count, got)
		}
	}
}
