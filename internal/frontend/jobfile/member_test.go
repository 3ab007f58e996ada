package jobfile_test

import (
	"strings"
	"testing"
)

func TestMembersOfComputedValues(t *testing.T) {
	const record, lastRecord = `{"k":"p","a":{"p":{"q":1}},"b":{"p":{"r":2}}}` + "\n", `{"k":"p","a":null,"b":{"late":3,"p":{"late":4}}}` + "\n"
	setUpFiles(t, map[string]string{
		"small.jsonl": record + lastRecord, "large.jsonl": strings.Repeat(record, 3000) + lastRecord,
		"right.jsonl": `{"k":"p","c":{"z":1}}` + "\n",
	})
	var cases []jobCase
	for _, path := range []string{"small.jsonl", "large.jsonl"} {
		for source, expected := range map[string]string{
			"(a ?? b).late": "3", "(a ?? b).p.late": "4", "(b ?? a).p.r": "2", "(a ?? b).p.r": "null", "b[k].late": "4", "[a, b][1].late": "3", "{v: b}.v.late": "3",
			"(b ?? c).late": "3", "(b ?? c).typo": "",
			"(a ?? b).typo": "", "(a ?? b).p.typo": "", "(k == 'p' ? a : b).typo": "", "b[k].typo": "", "[a, b][1].typo": "", "{v: b}.v.typo": "",
		} {
			c := jobCase{name: path + " " + source, paths: path, job: `aggregate: {m: "max(` + source + `)"}`, expected: `{"m":` + expected + "}"}
			if strings.Contains(source, "?? c") {
				c.job = "steps: [join: {file: right.jsonl, key: k}]\n" + c.job
			}
			if expected == "" {
				c.expectedError = "typo"
			}
			cases = append(cases, c)
		}
	}
	runJobCases(t, cases)
}
