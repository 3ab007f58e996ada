package jobfile_test

import (
	"strings"
	"testing"
)

func TestBacktrackingPatterns(t *testing.T) {
	setUpFiles(t, map[string]string{"in.txt": "a=1,bb=22,,\n", "slow.txt": "b\n" + strings.Repeat("a", 100) + "b\n"})
	const lines = "input: {format: lines}\nsteps:\n"
	runJobCases(t, []jobCase{
		{"input", "in.txt", `input: {pattern: '(?x) (?P<name> (\w) \2 ) (?= = ) # a doubled letter'}`, "name | bb", ""},
		{"extract", "in.txt", lines + `- extract: {field: line, pattern: '(?<=b=)(?P<n>\d++)(?P<x>x)?(?P<y>y*)', matched: {has_x: x, has_y: y}}` + "\n- select: [n, has_x, has_y]", "22\tfalse\ttrue", ""},
		{"explode", "in.txt", lines + `- explode: {field: line, pattern: '\w+(?==)', number: n}` + "\n- select: [n, line]", "1\ta | 2\tbb", ""},
		{"matches", "in.txt", lines + `- set: {a: 'line matches "a(?!=)"', b: 'line matches "(b)\\1"'}` + "\n- select: [a, b]", "false\ttrue", ""},
		{"replaceRegex", "in.txt", lines + `- set: {line: 'replaceRegex(line, "(?<==)(\\d)", "<$1>", 1)'}`, "a=<1>,bb=22,,", ""},
		{"splitRegex", "in.txt", lines + `- set: {a: 'join(splitRegex(line, ","), "/")', b: 'join(splitRegex(line, "[=,]", -1), "/")', c: 'join(splitRegex(line, ",", 2), "/")'}` + "\n- select: [a, b, c]",
			"a=1/bb=22\ta/1/bb/22//\ta=1/bb=22,,", ""},
		{"a timeout is not dropped", "slow.txt", lines + `- extract: {field: line, pattern: '^(?P<n>a|aa)+\1$', missing: drop}`, "", "exceeds the backtracking limit"},
	})
}
