package jobfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

func TestDateOrderOfWholeColumn(t *testing.T) {
	ambiguous := strings.Repeat("01/02/2025\n", 8000) // longer than the sample
	setUpFiles(t, map[string]string{
		"day.csv": "d\n01.02.2025\n15.01.2025 9:30 pm\n", "month.csv": "d\n1/2/2025\n1/15/2025\n", "equal.csv": "d\n03/03/2025\n",
		"late-day.csv": "d\n" + ambiguous + "15/01/2025\n", "late-month.csv": "d\n" + ambiguous + "01/15/2025\n",
		"ambiguous.csv": "d\n01/02/2025\n", "mixed.csv": "d\n15/01/2025\n" + ambiguous + "01/15/2025\n", "short.csv": "d\n15/01/25\n",
	})
	const declared = "input: {columns: {d: date}}\n"
	runJobCases(t, []jobCase{
		{"day first", "day.csv", "input: {columns: {d: time}}", "d | 2025-02-01T00:00:00Z | 2025-01-15T21:30:00Z", ""},
		{"month first", "month.csv", declared, "d | 2025-01-02 | 2025-01-15", ""},
		{"equal day and month", "equal.csv", declared, "d | 2025-03-03", ""},
		{"late day", "late-day.csv", declared + "distinct: true", "d | 2025-01-15 | 2025-02-01", ""},
		{"late month", "late-month.csv", declared + "distinct: true", "d | 2025-01-02 | 2025-01-15", ""},
		{"a function", "late-month.csv", "aggregate: {m: max(month(d))}", "m | 1", ""},
		{"computed text", "late-month.csv", "aggregate: {m: max(month(date(trim(d))))}", "m | 1", ""},
		{"ordering", "late-month.csv", "aggregate: {d: max(d)}", "d | 01/15/2025", ""},
		{"ambiguous", "ambiguous.csv", declared, "", "could come first; set time-layout"},
		{"ambiguous with skip-bad", "ambiguous.csv", declared + "skip-bad: true", "", "could come first; set time-layout"},
		{"mixed", "mixed.csv", declared, "", "mixed.csv:8003: column d has \"01/15/2025\": some dates"},
		{"mixed with skip-bad", "mixed.csv", declared + "skip-bad: true", "", "others the month; set time-layout"},
		{"a short year", "short.csv", declared, "", `(time-layout) to "%d/%m/%y" or "%m/%d/%y"`},
	})
}

func TestEpochsAndWeekYears(t *testing.T) {
	setUpFiles(t, map[string]string{"in.csv": "s,ms\n1735603200,1735603200123\n-1.5,-1500\n"})
	runJobCases(t, []jobCase{
		{"layouts", "in.csv", "input: {time-layout: unix, columns: {s: time, ms: {type: time, time-layout: unix-ms}}}",
			"s,ms | 2024-12-31T00:00:00Z,2024-12-31T00:00:00.123Z | 1969-12-31T23:59:58.5Z,1969-12-31T23:59:58.5Z", ""},
		{"functions", "in.csv", "steps:\n- set: {t: fromUnixMilli(ms)}\n- set: {ms: unixMilli(t), y: weekYear(t), w: 'format(t, \"%G-%V-%u %s\")'}\n- select: [ms, y, w]",
			"ms,y,w | 1735603200123,2025,2025-01-2 1735603200 | -1500,1970,1970-01-3 -2", ""},
		{"the wrong unit", "in.csv", "input: {time-layout: '%s', columns: {ms: time}}", "", "unix-ms for milliseconds"},
		{"no layout", "in.csv", "input: {columns: {s: time}}", "", "(time-layout) to unix or unix-ms"},
		{"weeks in a layout", "in.csv", "input: {time-layout: '%G-%V'}", "", "only for format"},
	})
}

func TestNullMarkerRemedy(t *testing.T) {
	setUpInputs(t)
	for marker, expected := range map[string]string{"NA": "NA", "N/A": "N/A", "#N/A": "'#N/A'", "null": "'null'", "-": "'-'"} {
		storagetest.Put(t, storage.Local{}, ".", map[string]string{"in.csv": "k,n\na,1\nb," + marker + "\n"})
		_, err := runJob(t, "input: {columns: {n: int}}", newConfig("in.csv"))
		_, remedy, _ := strings.Cut(fmt.Sprint(err), "if it means no value, set ")
		if remedy != "empty: "+expected {
			t.Fatalf("%s: got error %v", marker, err)
		}
		runJobCases(t, []jobCase{{marker, "in.csv", "input: {columns: {n: int}, " + remedy + "}", "k,n | a,1 | b,", ""}})
	}
}
