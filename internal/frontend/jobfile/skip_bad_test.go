package jobfile_test

import "testing"

func TestSinkFailureRejectsAllExplodedRows(t *testing.T) {
	setUpFiles(t, map[string]string{"in.csv": "id,tags\n1,a b\n2,c \xff d\n3,e\n"})
	const job = "skip-bad: true\nsteps: [explode: {field: tags, separator: ' '}, select: tags]\noutput: {format: jsonl}\n"
	const rejected, rows = "[_rejected/part-m-00000] | 2,c \xff d | ", ` | {"tags":"a"} | {"tags":"b"} | {"tags":"e"}`
	runJobCases(t, []jobCase{
		{"map only", "in.csv", job, rejected + "[part-m-00000.jsonl]" + rows, ""},
		{"sorted", "in.csv", job + "key: tags", rejected + "[part-r-00000.jsonl]" + rows, ""},
	})
}
