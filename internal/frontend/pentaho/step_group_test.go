package pentaho

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// formatGroupStep returns a step with one aggregate of value, named result.
func formatGroupStep(typeName, aggregateType string, groupNames []string, options ...string) string {
	var groups []string
	for _, name := range groupNames {
		groups = append(groups, "<field>"+formatElements("name", name)+"</field>")
	}
	return formatStep(typeName, "<group>"+strings.Join(groups, "")+"</group>", formatElements(options...),
		formatList("fields", "field", formatElements("aggregate", "result", "subject", "value", "type", aggregateType, "valuefield", "|")))
}

func formatSortStep(name string, options ...string) string {
	return formatStep("SortRows", formatList("fields", "field", formatElements(append([]string{"name", name}, options...)...)))
}

// newReduceEntry returns a job whose mapper copies keys and values.
func newReduceEntry(t *testing.T, valueType string, steps ...string) mapReduce {
	return mapReduce{
		mapper:      parsePhase(t, formatChain(formatInput("String", "String"), formatOutput("key", "value"))),
		reducer:     parsePhase(t, formatChain(append([]string{formatInput("String", valueType)}, steps...)...)),
		inputFormat: formatKeyValueText, reducerCount: 1,
	}
}

func TestAggregates(t *testing.T) {
	const numbers, texts = "b\t5\na\t-1\na\t-6\nb\t9\nb\t9\nc\t4\n", "a\t\na\t9\na\t\na\t10\na\tNA\na\t\nb\t\n"
	for _, test := range []struct{ step, aggregate, valueType, input, expected string }{
		{"GroupBy", "SUM", "Integer", numbers, "a\t-7\nb\t23\nc\t4\n"},
		{"GroupBy", "AVERAGE", "Integer", numbers, "a\t-3\nb\t7\nc\t4\n"},
		{"GroupBy", "MEDIAN", "Integer", numbers, "a\t-3.5\nb\t9.0\nc\t4.0\n"},
		{"GroupBy", "STD_DEV", "Integer", "a\t1\na\t1\na\t1\na\t5\na\t5\na\t5\nb\t3\n", "a\t2.0\nb\t0.0\n"},
		{"GroupBy", "STD_DEV_SAMPLE", "Integer", "a\t1\na\t2\na\t3\nb\t3\n", "a\t1.0\nb\tNaN\n"},
		{"GroupBy", "MIN", "Integer", numbers, "a\t-6\nb\t5\nc\t4\n"},
		{"GroupBy", "LAST_INCL_NULL", "Integer", numbers, "a\t-6\nb\t9\nc\t4\n"},
		{"GroupBy", "COUNT_DISTINCT", "Integer", numbers, "a\t2\nb\t2\nc\t1\n"},
		{"GroupBy", "CONCAT_COMMA", "Integer", numbers, "a\t-1, -6\nb\t5, 9, 9\nc\t4\n"},
		{"GroupBy", "PERCENTILE", "Integer", numbers, `error: step "s1" (GroupBy): the aggregate "result", PERCENTILE`},
		{"GroupBy", "SUM", "Integer", "a\t1.5\n", "error: input.txt:1"},
		{"GroupBy", "SUM", "String", numbers, "a\t-7.0\nb\t23.0\nc\t4.0\n"},
		{"GroupBy", "COUNT_ALL", "String", texts, "a\t3\nb\t0\n"},
		{"GroupBy", "COUNT_ANY", "String", texts, "a\t6\nb\t1\n"},
		{"GroupBy", "COUNT_DISTINCT", "String", texts, "a\t3\n"},
		{"GroupBy", "MIN", "String", texts, "a\t\nb\t\n"},
		{"GroupBy", "MAX", "String", texts, "a\tNA\nb\t\n"},
		{"GroupBy", "LAST", "String", texts, "a\t\nb\t\n"},
		{"GroupBy", "CONCAT_STRING", "String", texts, "a\t9||10|NA|\nb\t\n"},
		{"MemoryGroupBy", "COUNT_DISTINCT", "String", texts, "a\t3\nb\t0\n"},
		{"MemoryGroupBy", "MIN", "String", texts, "a\t10\nb\t\n"},
		{"MemoryGroupBy", "FIRST", "String", texts, "a\t\nb\t\n"},
		{"MemoryGroupBy", "LAST", "String", texts, "a\tNA\nb\t\n"},
	} {
		t.Run(test.step+" "+test.aggregate+" "+test.valueType, func(t *testing.T) {
			entry := newReduceEntry(t, test.valueType, formatGroupStep(test.step, test.aggregate, []string{"key"}), formatOutput("key", "result"))
			actual, err := runEntries(t, test.input, entry)
			checkResult(t, actual, err, test.expected)
		})
	}
}

func TestReducerSeesItsWholePartition(t *testing.T) {
	const input = "b\t5\na\t1\na\t6\nb\t9\nb\t1\n"
	key, total := []string{"key"}, formatOutput("key", "result")
	for name, test := range map[string]struct {
		steps            []string
		isSingleThreaded bool
		reducerCount     int
		expected         string
	}{
		"no group fields":    {steps: []string{formatGroupStep("GroupBy", "SUM", nil), formatOutput("result", "result")}, expected: "22\t22\n"},
		"single-threaded":    {steps: []string{formatGroupStep("GroupBy", "SUM", nil), formatOutput("result", "result")}, isSingleThreaded: true, expected: "7\t7\n15\t15\n"},
		"several reducers":   {steps: []string{formatGroupStep("GroupBy", "SUM", nil), formatOutput("result", "result")}, reducerCount: 2, expected: "error: the job has several reducers"},
		"unsorted groups":    {steps: []string{formatGroupStep("GroupBy", "SUM", []string{"value"}), formatOutput("value", "result")}, expected: "error: add Sort Rows"},
		"sorted groups":      {steps: []string{formatSortStep("value"), formatGroupStep("GroupBy", "SUM", []string{"value"}), formatOutput("value", "result")}, expected: "9\t9\n6\t6\n5\t5\n1\t2\n"},
		"stable sort":        {steps: []string{formatSortStep("value", "ascending", "Y"), formatOutput("key", "value")}, expected: "a\t1\nb\t1\nb\t5\na\t6\nb\t9\n"},
		"sort of each key":   {steps: []string{formatSortStep("value"), formatOutput("key", "value")}, isSingleThreaded: true, expected: "a\t6\na\t1\nb\t9\nb\t5\nb\t1\n"},
		"sort of the totals": {steps: []string{formatGroupStep("GroupBy", "SUM", key), formatSortStep("result"), total}, expected: "b\t15\na\t7\n"},
		"all rows":           {steps: []string{formatGroupStep("GroupBy", "SUM", key, "all_rows", "Y"), formatOutput("value", "result")}, expected: "1\t7\n6\t7\n5\t15\n9\t15\n1\t15\n"},
		"cumulative sum":     {steps: []string{formatGroupStep("GroupBy", "CUM_SUM", key, "all_rows", "Y"), total}, expected: "a\t1\na\t7\nb\t5\nb\t14\nb\t15\n"},
		"first of each key": {
			steps:    []string{formatStep("Unique", formatList("fields", "field", formatElements("name", "key", "case_insensitive", "N"))), formatOutput("key", "value")},
			expected: "a\t1\nb\t5\n",
		},
		"counted duplicates": {
			steps: []string{
				formatSortStep("value"), formatStep("Unique", formatElements("count_rows", "Y", "count_field", "result"), formatList("fields", "field", formatElements("name", "value"))), total,
			},
			expected: "b\t1\na\t1\nb\t1\na\t2\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			entry := newReduceEntry(t, "Integer", test.steps...)
			entry.reducer.isSingleThreaded, entry.reducerCount = test.isSingleThreaded, cmp.Or(test.reducerCount, 1)
			actual, err := runEntries(t, input, entry)
			checkResult(t, actual, err, test.expected)
		})
	}
}

func TestSortWithoutLetterCaseMergesGroups(t *testing.T) {
	entry := newReduceEntry(t, "String", formatSortStep("value", "ascending", "Y", "case_sensitive", "N"),
		formatGroupStep("GroupBy", "COUNT_ALL", []string{"value"}), formatOutput("value", "result"))
	actual, err := runEntries(t, "1\tb\n2\t10\n3\tB\n4\t9\n5\ta\n", entry)
	checkResult(t, actual, err, "10\t1\n9\t1\na\t1\nB\t2\n")
}

func TestCombinerAndChainMatchDirectCount(t *testing.T) {
	random, input, counts := rand.New(rand.NewPCG(18, 1)), new(strings.Builder), map[string]int{}
	for range 3000 {
		key := fmt.Sprint(random.IntN(400))
		counts[key]++
		fmt.Fprintf(input, "%s\t1\n", key)
	}
	var expected strings.Builder
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&expected, "%s\t%d\n", key, counts[key])
	}
	newEntry := func(aggregateType string) mapReduce {
		return newReduceEntry(t, "Integer", formatGroupStep("GroupBy", aggregateType, []string{"key"}), formatOutput("key", "result"))
	}
	for _, combinerType := range []string{"SUM", "COUNT_ANY"} {
		entry := newEntry("SUM")
		entry.combiner = newEntry(combinerType).reducer
		if actual := repeatsReducer(entry); actual != (combinerType == "SUM") {
			t.Errorf("repeatsReducer with %s: got %t", combinerType, actual)
		}
		actual, err := runEntries(t, input.String(), entry, newEntry("MAX"))
		checkResult(t, actual, err, expected.String())
	}
}
