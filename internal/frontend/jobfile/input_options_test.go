package jobfile_test

import "testing"

func TestInputOptions(t *testing.T) {
	setUpFiles(t, map[string]string{
		"latin1.csv": "city,n\nLima,2\nS\xe3o,1\n", "latin1.jsonl": "{\"a\":\"\xe9\"}\n", "latin1.txt": "\xe9", "utf16.csv": "a\x00\n\x00b\x00",
		"comments.csv": "# log\nk,n\na,1\n#b,2\n", "note.csv": "k,n\na,1\n# b, c\n", "colors.csv": "k,n\n#fff,1\n",
		"escapes.csv": "a,b\n1,x\\\\y\n2,\"\\\"z\\\"\"\n", "short.csv": "a,b,c\n1,2,3\n4\n", "trailing.csv": "a,b,\n1,2,\n3,4\n5,,\n",
		"nation.tbl": "0|ALGERIA|x, y|\n1|PERU||\n", "hive.txt": "a\x01b\n1\x012\n",
	})
	runJobCases(t, []jobCase{
		{"Latin-1", "latin1.csv", "input: {encoding: latin1}", "city,n | Lima,2 | São,1", ""},
		{"Latin-1 with no option", "latin1.csv", "", "", `latin1.csv:3: column city has "S\xe3o": it is not UTF-8 text; set encoding`},
		{"Latin-1 in an unused column", "latin1.csv", "aggregate: {n: sum(n)}", "n | 3", ""},
		{"unchecked bytes", "latin1.csv", "input: {encoding: utf-8}", "city,n | Lima,2 | S\xe3o,1", ""},
		{"UTF-16 with no option", "utf16.csv", "", "", "set encoding"},
		{"JSON Lines", "latin1.jsonl", "input: {encoding: latin1}", `{"a":"é"}`, ""},
		{"lines", "latin1.txt", "input: {format: lines, encoding: latin1}", "é", ""},
		{"files", "latin1.txt", "input: {format: files, encoding: latin1}\nsteps: [select: content]", "content | é", ""},
		{"comments", "comments.csv", "input: {comment: '#'}", "k,n | a,1", ""},
		{"comments with no option", "comments.csv", "", "", "comments.csv:4: the line could be a comment or a row; if lines that start with # are comments, set comment"},
		{"a comment with a separator", "note.csv", "", "", "set comment"},
		{"no comments", "note.csv", "input: {comment: ''}", "k,n | a,1 | # b, c", ""},
		{"an unquoted #", "note.csv", "input:\n  comment: #", "", "in quotes"},
		{"values that start with #", "colors.csv", "", "k,n | #fff,1", ""},
		{"escapes", "escapes.csv", `input: {escape: '\'}`, `a,b | 1,x\y | 2,"""z"""`, ""},
		{"escapes with no option", "escapes.csv", "", "", "set escape"},
		{"short rows", "short.csv", "input: {pad-rows: true}", "a,b,c | 1,2,3 | 4,,", ""},
		{"short rows with no option", "short.csv", "", "", "short.csv:3: the row has 1 fields, but the file has 3 columns; if rows omit their last empty fields, set pad-rows: true (skip-bad: true"},
		{"trailing separators", "trailing.csv", "", "a,b | 1,2 | 3,4 | 5,", ""},
		{"TPC-H", "nation.tbl", "input: {header: false, separator: '|'}\noutput: {header: false, separator: ','}", `0,ALGERIA,"x, y" | 1,PERU,`, ""},
		{"octal and hexadecimal separators", "hive.txt", `input: {separator: '\001'}` + "\n" + `output: {separator: '\x02'}`, "a\x02b | 1\x022", ""},
		{"a Unicode separator", "hive.txt", `input: {separator: '\u0001'}`, "a\x01b | 1\x012", ""},
	})
}
