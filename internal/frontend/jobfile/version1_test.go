package jobfile_test

import "testing"

func TestHeaderThatLooksLikeData(t *testing.T) {
	setUpFiles(t, map[string]string{"dated.csv": "1,2024-01-01,5\n2,2024-01-02,6\n"})
	runJobCases(t, []jobCase{
		{name: "all columns named", paths: "dated.csv", job: `steps: [select: ["5", "1", "2024-01-01"]]`, expected: "5,1,2024-01-01 | 6,2,2024-01-02"},
		{name: "all columns named in order", paths: "dated.csv", job: `steps: [select: ["1", "2024-01-01", "5"]]`, expected: "1,2024-01-01,5 | 2,2024-01-02,6"},
		{name: "one column named", paths: "dated.csv", job: `steps: [select: ["5"]]`, expected: "5 | 6"},
		{name: "unnamed columns copied", paths: "dated.csv", job: "output: {format: jsonl}", expectedError: "looks like data"},
	})
}

func TestInexactJSONNumbersInParquet(t *testing.T) {
	setUpFiles(t, map[string]string{"numbers.jsonl": `{"n":12345678901234567890}` + "\n" + `{"n":1.5}` + "\n"})
	runToDirectory(t, "output: {format: parquet}", "numbers.jsonl", "table")
	runJobCases(t, []jobCase{{name: "digits kept", paths: "table", job: "output: {format: csv}", expected: "n | 12345678901234567890 | 1.5"}})
}

func TestAmbiguousDecimalMarkRemedy(t *testing.T) {
	setUpFiles(t, map[string]string{"comma.csv": "k;v\na;1,5\n"})
	runJobCases(t, []jobCase{{name: "one remedy", paths: "comma.csv", job: "aggregate: {total: sum(v)}", expectedError: "to ',' or '.' (skip-bad: true"}})
}

// The min or max of untyped values keeps its spelling, and the order that chose it.
func TestUntypedExtremesInLaterSteps(t *testing.T) {
	setUpFiles(t, map[string]string{"in.csv": "k,n\na,9\na,10.0\nb,9\nb,2\nc,100\n", "codes.csv": "k,n\na,00501\na,12.50\nb,NA\n", "dates.csv": "k,n\na,2025-01-31\n"})
	const stage = "stages:\n- {key: [k], aggregate: {low: min(n), high: max(n)}}\n"
	runJobCases(t, []jobCase{
		{name: "sum", paths: "in.csv", job: stage + "- {steps: [set: {s: low + high}]}", expected: "k,low,high,s | a,9,10.0,19 | b,2,9,11 | c,100,100,200"},
		{name: "comparison", paths: "in.csv", job: stage + "- {steps: [filter: high > low, select: [k]]}", expected: "k | a | b"},
		{name: "text literal", paths: "in.csv", job: stage + `- {steps: [filter: high > "9", select: [k]]}`, expected: "k | a | c"},
		{name: "JSON", paths: "codes.csv", job: stage + "output: {format: jsonl}", expected: `{"k":"a","low":12.50,"high":"00501"} | {"k":"b","low":null,"high":null}`},
		{name: "date key", paths: "dates.csv", job: stage + "- {key: [low], aggregate: {k: first(k)}}", expected: "low,k | 2025-01-31,a"},
		{name: "key", paths: "in.csv", job: stage + "- {key: [high], aggregate: {k: first(k)}}", expected: "high,k | 9,b | 10,a | 100,c"},
	})
}
