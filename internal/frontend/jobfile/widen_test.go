package jobfile_test

import (
	"strings"
	"testing"
)

func TestLateJSONValuesWidenParquetColumns(t *testing.T) {
	const early = `{"a":1,"b":{"c":[1]},"d":1,"e":0.5}` + "\n"
	setUpFiles(t, map[string]string{
		"late.jsonl": strings.Repeat(early, 5000) + `{"a":1.5,"b":{"c":[2.5],"f":true},"d":"x","e":0.12345678901234567890123}` + "\n",
	})
	for directory, job := range map[string]string{"copied": "", "sorted": "skip-bad: true\norder: [a]\n"} {
		runToDirectory(t, job+"output: {format: parquet}", "late.jsonl", directory)
		runJobCases(t, []jobCase{{
			name: directory, paths: directory, job: "steps: [{filter: a > 1}]\noutput: {format: jsonl}",
			expected: `{"a":1.5,"b":{"c":[2.5],"f":true},"d":"\"x\"","e":"0.12345678901234567890123"}`,
		}})
	}
}
