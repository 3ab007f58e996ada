package main

import (
	"bytes"
	"fmt"
	"math"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

// runCommandLine runs riffle in this process with the space-separated words of line, and then args.
func runCommandLine(t *testing.T, line string, args ...string) (stdout string, err error) {
	var out bytes.Buffer
	root := rootCommand()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetArgs(append(strings.Fields(line), args...))
	root.SetOut(&out)
	err = root.ExecuteContext(t.Context())
	return out.String(), err
}

func setUpFiles(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	storagetest.Put(t, storage.Local{}, ".", files)
}

func TestErrorsNameTheRemedy(t *testing.T) {
	setUpFiles(t, map[string]string{
		"a.csv": "city,paid\nParis,3\nRome,5\n", "b.csv": "town,x\nParis,3\n",
		"dates.csv": "d,x\n01/02/2025,1\n", "times.csv": "d,x\n01.02.2025 9:30 PM,1\n",
		"headerless.csv": "1,Paris,3.5\n2,Rome,4.5\n", "sparse.csv": "Ann,,\nBob,Rome,4\n", "names.csv": "Ann,Paris\nBob,Rome\n",
		"large.jsonl": strings.Repeat(`{"id":1}`+"\n", 20_000),
		"dates.yaml":  "version: 1\ninput: {columns: {d: date}}",
		"filter.yaml": "version: 1\nsteps: [filter: n > 3]\naggregate: {n: count()}",
		"join.yaml":   "version: 1\nsteps: [join: {key: city}]",
	})
	const where, group = "convert a.csv out.csv --where", "group a.csv out.csv --by city"
	for _, test := range []struct{ line, lastArg, expected string }{
		{where, "paid > 1 AND paid < 5", `in "paid > 1 AND paid < 5", at character 10: unexpected token Identifier("AND"); write and, or and not as lower-case operators, as in a and not b`},
		{where, "paid > 1 OR paid < 5", `in "paid > 1 OR paid < 5", at character 10: unexpected token Identifier("OR"); write and, or and not as lower-case operators, as in a and not b`},
		{where, "NOT paid > 1", `in "NOT paid > 1", at character 5: unexpected token Identifier("paid"); write and, or and not as lower-case operators, as in a and not b`},
		{where, "NOT (paid > 1)", `unknown function "NOT"; write and, or and not as lower-case operators, as in a and not b`},
		{where, "city LIKE 'P%'", `in "city LIKE 'P%'", at character 6: unexpected token Identifier("LIKE"); for like, write x startsWith "a", x endsWith "a", x contains "a" or x matches "^a.*b$"`},
		{where, "city not like 'P%'", `in "city not like 'P%'", at character 10: unexpected token Identifier("like"); for like, write x startsWith "a", x endsWith "a", x contains "a" or x matches "^a.*b$"`},
		{where, "city is null", `in "city is null", at character 6: unexpected token Identifier("is"); test for null with x == nil or x != nil`},
		{where, "city IS NOT NULL", `in "city IS NOT NULL", at character 6: unexpected token Identifier("IS"); test for null with x == nil or x != nil`},
		{where, "city == NULL", `unknown field "NULL"; write nil for null`},
		{where, "(paid > 1) == TRUE", `unknown field "TRUE"; write true in lower case`},
		{where, "city = 'A AND B <> C'", `in "city = 'A AND B <> C'", at character 6: unexpected token Operator("="); compare with ==`},
		{where, "city <> 'Rome' AND paid = 3", `in "city <> 'Rome' AND paid = 3", at character 7: unexpected token Operator(">"); write and, or and not as lower-case operators, as in a and not b; compare with ==; write != for <>`},
		{where, "paid BETWEEN 1 AND 2", `in "paid BETWEEN 1 AND 2", at character 6: unexpected token Identifier("BETWEEN"); for between, write x >= low and x <= high`},
		{where, "paid in (1, 2)", `in "paid in (1, 2)", at character 11: unexpected token Operator(","); write a list in square brackets, as in x in [1, 2]`},
		{where, "city in ('Paris')", `in needs a list, not "Paris"; write a list in square brackets, as in x in [1, 2]`},
		{where, "case when paid > 1 then true else false end", `in "case when paid > 1 then true else false end", at character 6: unexpected token Identifier("when"); write a conditional as condition ? a : b`},
		{where, "IF(paid > 1, true, false)", `unknown function "IF"; write a conditional as condition ? a : b`},
		{where, "=paid > 1", `in "=paid > 1", at character 1: unexpected token Operator("="); remove the leading =`},
		{where, "city == Rome", `unknown field "Rome"; the nearest is "city", of: city, paid, _file (for text, write "Rome" in quotes)`},
		{where, "city in [Rome]", `unknown field "Rome"; the nearest is "city", of: city, paid, _file (for text, write "Rome" in quotes)`},
		{where, "paid > 1 and city == New York", `in "paid > 1 and city == New York", at character 26: unexpected token Identifier("York"); write "New York" for text, or field("New York") for a column`},
		{group + " --agg", "count(*)", `in "count(*)", at character 7: unexpected token Operator("*"); write count() for count(*)`},
		{group + " --agg", "count(distinct paid)", `in "count(distinct paid)", at character 16: unexpected token Identifier("paid"); write distinct(x) for count(distinct x)`},
		{group + " --agg", "sum(paid) as total", `in "sum(paid) as total", at character 11: unexpected token Identifier("as"); remove as, and put the name before the expression`},
		{group + " --where", "count > 3", `"count" is the result of an aggregate, and --where and --set apply before grouping; filter the groups with --having`},
		{group + " --agg sum:paid --where", "sum_paid > 3", `"sum_paid" is the result of an aggregate, and --where and --set apply before grouping; filter the groups with --having`},
		{group + " --where", "sum(paid) > 3", `sum is an aggregate, which this expression cannot call; name its result and use that name, as in riffle group --agg 'total=sum(x)' --having 'total > 3'`},
		{group + " --having", "count() > 3", `count is an aggregate, which this expression cannot call; name its result and use that name, as in riffle group --agg 'total=sum(x)' --having 'total > 3'`},
		{"group large.jsonl out.csv --by id --where", "count > 3", `no record has the member "count"; the nearest is "id" ("count" is the result of an aggregate, and --where and --set apply before grouping; filter the groups with --having)`},
		{"convert large.jsonl out.csv --where", "id == Paris", `no record has the member "Paris"; the nearest is "id" (for text, write "Paris" in quotes)`},
		{"run filter.yaml a.csv", "out.csv", "filter.yaml:2: \"n\" is the result of an aggregate, and steps apply before grouping; move this step under then\n  2 | steps: [filter: n > 3]"},
		{"join --on city a.csv", "b.csv", `only two paths are given; after the left and right inputs, add an output file or directory, or - for standard output`},
		{"join --on city a.csv b.csv", "out.csv", `the key is not in the right input, b.csv: unknown field "city"; the nearest is "town", of: town, x, _file; if the inputs name it differently, write --on city=RIGHT_NAME`},
		{"join --on town a.csv b.csv", "out.csv", `the key is not in the left input: unknown field "town"; the nearest is "city", of: city, paid, _file; if the inputs name it differently, write --on LEFT_NAME=town`},
		{"run join.yaml a.csv", "b.csv", "join.yaml:1: the job needs 2 inputs, as each join with no file takes one, but it was given 1; the last path is the output, so add one, or - for standard output\n  1 | version: 1"},
		{"run join.yaml a.csv b.csv", "out.csv", "join.yaml:2: the key is not in the right input, b.csv: unknown field \"city\"; the nearest is \"town\", of: town, x, _file; if the inputs name it differently, write key: {city: RIGHT_NAME}\n  2 | steps: [join: {key: city}]"},
		{"run dates.yaml dates.csv", "out.csv", `column d: in every date, the day or the month could come first; set time-layout to a layout such as '%d/%m/%Y' or '%m/%d/%Y'`},
		{"describe dates.csv --type", "d:date", `column d: in every date, the day or the month could come first; set --time-layout to a layout such as '%d/%m/%Y' or '%m/%d/%Y'`},
		{"describe times.csv --type", "d:time", `column d: in every date, the day or the month could come first; set --time-layout to a layout such as '%d.%m.%Y %I:%M %p' or '%m.%d.%Y %I:%M %p'`},
		{"describe dates.csv --set", "y=date(trim(d))", `column the result of trim: in every date, the day or the month could come first; give date or time a layout as its second argument, such as "%d/%m/%Y" or "%m/%d/%Y"`},
		{"describe dates.csv --set", "y=date('1/2/25')", `column "1/2/25" has "1/2/25": the day or the month could come first; set the time layout (the second argument of date or time) to "%d/%m/%y" or "%m/%d/%y"`},
		{"convert headerless.csv", "out.parquet", `headerless.csv: the first row, "1,Paris,3.5", looks like data; if there is no header, set --no-header, and otherwise set --skip-lines to the number of lines above the header`},
		{"convert headerless.csv out.csv --select", "name", `unknown field "name"; the nearest is "1", of: 1, Paris, 3.5, _file; the first row is read as the header, so if there is none, set --no-header for the columns c1, c2 and so on`},
		{"convert names.csv out.csv --select", "c1", `unknown field "c1"; the nearest is "Ann", of: Ann, Paris, _file; the first row is read as the header, so if there is none, set --no-header for the columns c1, c2 and so on`},
		{"convert sparse.csv", "out.parquet", `sparse.csv: the first row, "Ann,,", could be a title or the header; set --skip-lines to the number of lines above the header; if there is no header, set --no-header`},
	} {
		if _, err := runCommandLine(t, test.line, test.lastArg); err == nil || err.Error() != test.expected {
			t.Errorf("%s %q:\ngot      %q\nexpected %q", test.line, test.lastArg, fmt.Sprint(err), test.expected)
		}
	}
}

func TestSuggestedLayoutParsesTheInput(t *testing.T) {
	for _, text := range []string{"01/02/2025", "1.2.2025", "01-02-2025 21:30", "1/2/2025 9:30:15 PM"} {
		setUpFiles(t, map[string]string{"in.csv": "d,x\n" + text + ",1\n"})
		_, err := runCommandLine(t, "describe in.csv --type d:time")
		quotedParts := strings.Split(fmt.Sprint(err), "'")
		if len(quotedParts) != 5 {
			t.Fatalf("%s: expected two quoted layouts, got %v", text, err)
		}
		if stdout, err := runCommandLine(t, "head in.csv --type d:time --time-layout", quotedParts[1]); err != nil || !strings.Contains(stdout, "2025-02-01") {
			t.Errorf("%s with %s: got %q, %v", text, quotedParts[1], stdout, err)
		}
	}
}

func TestDescribeFindsLateMembers(t *testing.T) {
	records := strings.Repeat(`{"id":1}`+"\n", 20_000)
	var dynamicMembers strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&dynamicMembers, `{"k%d":1}`+"\n", i)
	}
	setUpFiles(t, map[string]string{
		"late.jsonl":    records + `{"id":2,"zip":"x"}` + "\n" + records + `{"caf\u00e9":7,"zip":"y"}` + "\n",
		"dynamic.jsonl": records + dynamicMembers.String(),
		"job.yaml":      "version: 1\ndescribe: true",
	})
	const expected = "column,type,rows,nulls,distinct,min,max\nid,int,40002,1,2,1,2\ncafé,int,40002,40001,1,7,7\nzip,text,40002,40000,2,x,y\n"
	for _, flags := range []string{"", "--skip-bad", "--workers 1"} {
		stdout, err := runCommandLine(t, "describe late.jsonl "+flags)
		if err != nil || strings.Join(strings.Fields(stdout), ",") != strings.Join(strings.Fields(expected), ",") {
			t.Errorf("%q: got %v\n%s", flags, err, stdout)
		}
	}
	_, err := runCommandLine(t, "run -q job.yaml late.jsonl out/result.csv")
	storagetest.Check(t, err)
	newFSSession(t, "out").holds("@", map[string]string{"result.csv": expected})

	const limitMessage = "describe is limited to 4096 JSON members that the start of the input lacks; select the fields to describe"
	if _, err := runCommandLine(t, "describe dynamic.jsonl"); err == nil || err.Error() != limitMessage {
		t.Errorf("got %v, expected %s", err, limitMessage)
	}
}

func TestDescribeSetsTheHeapLimit(t *testing.T) {
	setUpFiles(t, map[string]string{"in.csv": "a\nx\n"})
	t.Setenv("GOMEMLIMIT", "")
	debug.SetMemoryLimit(math.MaxInt64)
	defer memory.LimitProcess(memory.DefaultTotal())
	_, err := runCommandLine(t, "describe in.csv --memory 128MiB")
	if limit := debug.SetMemoryLimit(-1); err != nil || limit > 128<<20 {
		t.Errorf("the heap limit is %d, expected at most 128 MiB; %v", limit, err)
	}
}

// checkSingleFileOutput tests an OUTPUT with a format's extension, in the empty directory at url.
func checkSingleFileOutput(t *testing.T, url string) {
	setUpFiles(t, map[string]string{"in.csv": "id,city\n2,Rome\n1,Paris\n", "malformed.csv": "id,city\n3,Oslo\n4\n"})
	checkResult := func(line string, expectsError bool, expected string) {
		t.Helper()
		if _, err := runCommandLine(t, line, "-q", storage.Join(url, "result.csv")); (err != nil) != expectsError {
			t.Fatalf("%s: got the error %v", line, err)
		}
		if files := storagetest.Files(t, cli.Storage(), url); len(files) != 1 || files["result.csv"] != expected {
			t.Fatalf("%s: got %q, expected only result.csv with %q", line, files, expected)
		}
	}
	checkResult("convert --order id in.csv", false, "id,city\n1,Paris\n2,Rome\n")
	checkResult("convert in.csv", true, "id,city\n1,Paris\n2,Rome\n")
	checkResult("convert --overwrite malformed.csv", true, "id,city\n1,Paris\n2,Rome\n")
	checkResult("convert --overwrite in.csv", false, "id,city\n2,Rome\n1,Paris\n")

	_, err := runCommandLine(t, "convert -q in.csv", storage.Join(url, "result.parquet"))
	storagetest.Check(t, err)
	if stdout, err := runCommandLine(t, "head", storage.Join(url, "result.parquet")); err != nil || stdout != "id  city\n2   Rome\n1   Paris\n" {
		t.Errorf("result.parquet: got %q, %v", stdout, err)
	}
}

func TestSingleFileOutput(t *testing.T) { checkSingleFileOutput(t, t.TempDir()) }
