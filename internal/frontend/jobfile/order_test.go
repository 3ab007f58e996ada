package jobfile_test

import (
	"strings"
	"testing"
)

func TestQuantitiesDoNotSortAsText(t *testing.T) {
	const refusal = "do not sort correctly as text"
	files, cases := map[string]string{}, []jobCase{}
	for i, test := range []struct{ values, expectedMax, expectedError string }{
		{"9:30|10:15|11:00", "", refusal},
		{"9:30:00|10:15:00", "", refusal},
		{"10:30+05:00|09:00+00:00", "", refusal},
		{"2025-9|2025-10|2025-11", "", refusal},
		{"2025-W9|2025-W10", "", refusal},
		{"Q4 2024|Q1 2025", "", refusal},
		{"USD 9|USD 10", "", refusal},
		{"R$ 9|R$ 10", "", refusal},
		{"9 kg|10 kg|unknown", "", refusal},
		{"09:30|10:15|NA", "", refusal},
		{"9 kg|5 g", "", refusal},
		{"-1 kg|-2 kg", "", refusal},
		{"9GB|10GB", "", refusal},
		{"9|10 kg|11 kg", "", refusal},
		{"9,00,000|10,00,000", "", refusal},
		{strings.Repeat("1|", 40_000) + strings.Repeat("9 kg|", 40_000) + "10 kg", "", refusal},
		{"1,234|999|12,345", "", "decimal mark"},
		{"09:30|10:15:20|10:15", "10:15:20", ""},
		{"2025-09|2025-10", "2025-10", ""},
		{"USD 10|USD 25", "USD 25", ""},
		{"9 Main St|10 Downing St", "9 Main St", ""},
		{"SKU 9|SKU 10", "SKU 9", ""},
		{"9 kg|10 kg|apple|pear|fig", "pear", ""},
	} {
		path := string(rune('a'+i)) + ".csv"
		files[path] = "id,v\n1,\"" + strings.ReplaceAll(test.values, "|", "\"\n1,\"") + "\"\n"
		for _, job := range []string{"aggregate: {v: max(v)}", "order: v desc\nlimit: 1\nthen: [select: v]"} {
			cases = append(cases, jobCase{files[path][:20], path, job, "v | " + test.expectedMax, test.expectedError})
		}
	}
	setUpFiles(t, files)
	runJobCases(t, append(cases, jobCase{"declared text", "a.csv", "input: {columns: {v: text}}\naggregate: {v: max(v)}", "v | 9:30", ""},
		jobCase{"converted", "a.csv", "steps: [set: {t: 'time(v, \"%H:%M\")'}]\norder: t\nlimit: 1\nthen: [select: v]", "v | 9:30", ""}))
}

func TestExtremumKeepsItsOrder(t *testing.T) {
	setUpFiles(t, map[string]string{"in.csv": "k,day,n\na,9 Mar 2025,9\na,1 Jan 2020,1\nb,10 Apr 2025,10\nc,2 Feb 2026,100\n"})
	const first = "stages:\n- {key: k, aggregate: {day: max(day), n: max(n)}}\n- "
	const expected = "k,day,n | a,9 Mar 2025,9 | b,10 Apr 2025,10 | c,2 Feb 2026,100"
	runJobCases(t, []jobCase{
		{"date key", "in.csv", first + "{key: day}", expected, ""},
		{"date order", "in.csv", first + "{order: day}", expected, ""},
		{"number key", "in.csv", first + "{key: n}", expected, ""},
		{"number order", "in.csv", first + "{order: n}", expected, ""},
		{"hashed date key", "in.csv", first + "{key: day, partition: {hash: day, parts: 1}}", expected, ""},
		{"grouped by date", "in.csv", first + "{key: day desc, aggregate: {c: count()}}", "day,c | 2 Feb 2026,1 | 10 Apr 2025,1 | 9 Mar 2025,1", ""},
		{"through first", "in.csv", first + "{key: k, aggregate: {day: first(day), n: last(n)}}\n- {key: day}", expected, ""},
	})
}
