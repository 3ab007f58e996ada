package jobfile_test

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile"
	"github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/internal/table"
	"github.com/riffle-mr/riffle/storage"
)

// A jobCase expects either an output, in which " | " stands for a line break, or an error.
type jobCase struct{ name, paths, job, expected, expectedError string }

func runJobCases(t *testing.T, cases []jobCase) {
	t.Helper()
	for _, c := range cases {
		got, err := runJob(t, c.job, newConfig(c.paths))
		if c.expectedError != "" {
			if err == nil || !strings.Contains(err.Error(), c.expectedError) {
				t.Errorf("%s: got error %v, expected %q", c.name, err, c.expectedError)
			}
		} else if expected := strings.ReplaceAll(c.expected, " | ", "\n") + "\n"; got != expected || err != nil {
			t.Errorf("%s: got %v\n%.500s\nexpected\n%s", c.name, err, got, expected)
		}
	}
}

// setUpFiles changes to a new directory that holds testdata, inputs and files.
func setUpFiles(t *testing.T, files map[string]string) {
	testdata, err := filepath.Abs("testdata")
	setUpInputs(t)
	if err = errors.Join(err, os.CopyFS(".", os.DirFS(testdata))); err != nil {
		t.Fatal(err)
	}
	storagetest.Put(t, storage.Local{}, ".", files)
}

// runToDirectory runs a job, and renames its output directory.
func runToDirectory(t *testing.T, job, paths, directory string) {
	t.Helper()
	_, err := runJob(t, job, newConfig(paths))
	if err = errors.Join(err, os.Rename("out", directory)); err != nil {
		t.Fatal(err)
	}
}

func inspectFields(t *testing.T, path string) (fields string) {
	t.Helper()
	source, err := table.Inspect(t.Context(), storage.Local{}, nil, []string{path}, table.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, field := range source.Schema.Fields {
		fields += fmt.Sprintf("%s: %v; ", field.Name, field.Type)
	}
	return fields
}

func TestParquetTypes(t *testing.T) {
	setUpFiles(t, nil)
	const toCSV = "\noutput: {format: csv}"
	runJobCases(t, []jobCase{
		{name: "added column", paths: "added-column", job: toCSV, expected: "k,n,extra | a,1, | b,2,new"},
		{name: "optional column", paths: "added-column", job: "input: {columns: {extra: {type: text, optional: true}, absent: {type: int, optional: true}}}" + toCSV, expected: "k,n,extra,absent | a,1,, | b,2,new,"},
		{name: "float32", paths: "float32.parquet", job: toCSV, expected: "id,f | 1,0.1"},
		{name: "time of day", paths: "time-of-day.parquet", job: toCSV, expected: "id,opens | 1,10:30:00"},
		{name: "null type first", paths: "null-type-first", job: "aggregate: {max: max(x), min: min(x)}" + toCSV, expected: "max,min | 10,9"},
		{name: "null and empty key", paths: "null-and-empty-key.parquet", job: "stages: [{key: k, aggregate: {n: count()}}, {aggregate: {groups: count()}}]" + toCSV, expected: "groups | 3"},
	})
	runToDirectory(t, "", "nested-round-trip.parquet", "copy")
	if got := inspectFields(t, "copy"); !strings.Contains(got, "tags: list of text") {
		t.Errorf("the copy has the fields %s", got)
	}
}

func TestPartitionedParquetOmitsDirectoryColumns(t *testing.T) {
	setUpFiles(t, nil)
	runToDirectory(t, "partition: {folders: region}\noutput: {format: parquet}", "regions.csv", "table")
	if got := inspectFields(t, "table/region=Asia/part-r-00000.parquet"); got != "country: text; " {
		t.Errorf("the file has the fields %s", got)
	}
	runJobCases(t, []jobCase{
		{name: "round trip", paths: "table", job: "output: {format: csv}", expected: "country,region | Peru,Americas | India,Asia"},
		{name: "no other column", paths: "regions.csv", job: "partition: {folders: [region, country]}\noutput: {format: parquet}", expectedError: "keep another field"},
	})
}

func TestLateJSONMembers(t *testing.T) {
	setUpFiles(t, map[string]string{"late.jsonl": strings.Repeat(`{"id":1}`+"\n", 20_000) + `{"id":2,"late":5,"user":{"name":"ann"}}` + "\n"})
	runJobCases(t, []jobCase{
		{name: "filter", paths: "late.jsonl", job: "steps: [filter: late > 1]", expected: `{"id":2,"late":5,"user":{"name":"ann"}}`},
		{name: "rename and drop", paths: "late.jsonl", job: "steps: [filter: id == 2, rename: {late: n}, drop: user]", expected: `{"id":2,"n":5}`},
		{name: "path", paths: "late.jsonl", job: "key: user.name\naggregate: {sum: sum(late)}\noutput: {format: csv}", expected: `user.name,sum | "", | ann,5`},
		{name: "optional", paths: "late.jsonl", job: "input: {columns: {absent: {optional: true}}}\naggregate: {n: count(absent)}", expected: `{"n":0}`},
		{name: "optional path", paths: "late.jsonl", job: "input: {columns: {user.zip: {optional: true}, a.b: {optional: true}}}\naggregate: {n: count(user.zip), m: count(a.b)}", expected: `{"n":0,"m":0}`},
		{name: "unknown", paths: "late.jsonl", job: "aggregate: {sum: sum(absent)}", expectedError: "absent"},
		{name: "dropped", paths: "late.jsonl", job: "steps: [drop: id, filter: id == 1]", expectedError: `unknown field "id"`},
	})
}

func TestLateNestedMemberIsCheckedBeforeFilters(t *testing.T) {
	const early, late = `{"id":1,"user":{"name":"a"},"items":[{"sku":1}]}` + "\n", `{"id":2,"top":{"x":1},"user":{"Zip":5},"items":[{},{"tax":2}]}` + "\n"
	setUpFiles(t, map[string]string{"late/day=1/a.jsonl": early, "late/day=2/a.jsonl": strings.Repeat(early, 3000) + late})
	var cases []jobCase
	for _, c := range []jobCase{
		{name: "filter", job: "steps: [filter: id == 1]\naggregate: {n: count(user.zip), m: 'count(items[0].tax)'}", expected: `{"n":0,"m":0}`},
		{name: "directory filter", job: "steps: [filter: day == 1]\naggregate: {n: count(user.zip), m: count(top)}", expected: `{"n":0,"m":0}`},
		{name: "conditional", job: "aggregate: {n: 'count(id == 1 ? user.zip : nil)'}", expected: `{"n":0}`},
		{name: "explode", job: "steps: [explode: {field: items}, filter: id == 1]\naggregate: {n: count(items.tax)}", expected: `{"n":0}`},
		{name: "aggregate", job: "aggregate: {u: first(user), l: list(user)}\nthen: [set: {a: u.zip, b: 'l[-1].zip'}, select: [a, b]]", expected: `{"a":null,"b":5}`},
		{name: "unknown with no rows left", job: "steps: [filter: id == 3]\naggregate: {n: count(user.nme)}", expectedError: `did you mean "user.name"`},
		{name: "unknown in a late member", job: "steps: [filter: id == 1]\naggregate: {n: count(top.y)}", expectedError: `"top.y"`},
		{name: "unknown in items", job: "steps: [explode: {field: items}]\naggregate: {n: count(items.skuu)}", expectedError: `did you mean "items.sku"`},
		{name: "unknown in drop", job: "steps: [drop: usr]", expectedError: `did you mean "user"`},
		{name: "member of an array", job: "aggregate: {n: count(items.sku)}", expectedError: "items[0].sku"},
	} {
		c.paths = "late"
		cases = append(cases, c)
	}
	runJobCases(t, cases)
}

func TestJSONArraysAreNotText(t *testing.T) {
	setUpFiles(t, map[string]string{"tags.jsonl": `{"t": ["\u00e9", "b", "\u00e9"], "o": {"x": 1, "y": 2}}` + "\n" + `{"t": []}` + "\n" + `{"t": null}` + "\n"})
	var cases []jobCase
	for expression, expected := range map[string]string{
		`t[1:2]`: `["b"] [] null`, `len(t[:-1])`: "2 0 0", `indexOf(t, "b")`: "1 -1 null", `lastIndexOf(t, "é")`: "2 -1 null",
		`t == []`: "false true false", `t != ["é", "b", "é"]`: "false true true", `o == {y: 2, x: 1}`: "true false false",
	} {
		cases = append(cases, jobCase{
			name: expression, paths: "tags.jsonl", job: "steps: [set: {r: '" + expression + "'}, select: r]",
			expected: `{"r":` + strings.ReplaceAll(expected, " ", `} | {"r":`) + "}",
		})
	}
	runToDirectory(t, "steps: [set: {r: 't[1:]'}, select: r]\noutput: {format: parquet}", "tags.jsonl", "sliced")
	if got := inspectFields(t, "sliced"); got != "r: list of text; " {
		t.Errorf("the slice has the Parquet field %s", got)
	}
	runJobCases(t, cases)
}

func TestPartialDatesAreNotOrderedAsText(t *testing.T) {
	setUpFiles(t, map[string]string{"months.csv": "v\n1/2024\n12/2023\n", "clock.csv": "v\n9:30 AM\n1:00 PM\n", "iso.csv": "v\n2024-01\n2023-12\n"})
	const job = "aggregate: {max: max(v)}"
	runJobCases(t, []jobCase{
		{name: "months", paths: "months.csv", job: job, expectedError: "layout"},
		{name: "months with a layout", paths: "months.csv", job: "input: {time-layout: 1/2006}\n" + job, expected: "max | 1/2024"},
		{name: "clock", paths: "clock.csv", job: job, expectedError: "layout"},
		{name: "clock with a layout", paths: "clock.csv", job: "input: {time-layout: '3:04 PM'}\n" + job, expected: "max | 1:00 PM"},
		{name: "year first", paths: "iso.csv", job: job, expected: "max | 2024-01"},
	})
}

func TestFieldsThatShareAColumn(t *testing.T) {
	setUpFiles(t, nil)
	runJobCases(t, []jobCase{
		{name: "key", paths: "regions.csv", job: "steps: [set: {copy: country}]\nkey: [country, copy]\naggregate: {n: count()}", expected: "country,copy,n | India,India,1 | Peru,Peru,1"},
		{name: "right join", paths: "swapped.csv regions.csv", job: "steps: [set: {copy: country}, join: {key: country, type: right, take: []}]", expected: "region,country,copy | ,India, | ,Peru,"},
	})
}

func TestRejectedRecordLeavesNoExplodedRows(t *testing.T) {
	setUpFiles(t, map[string]string{"lists.csv": "id,items\n1,1 2\n2,3 x 4\n"})
	runJobCases(t, []jobCase{{
		name: "explode", paths: "lists.csv", job: "skip-bad: true\nsteps: [explode: {field: items, separator: ' '}]\naggregate: {sum: sum(items)}",
		expected: "[_rejected/part-m-00000] | 2,3 x 4 | [part-r-00000.csv] | sum | 3",
	}})
}

func TestLookupDoesNotRenameRejectedFiles(t *testing.T) {
	setUpFiles(t, nil)
	runJobCases(t, []jobCase{{
		name: "lookup", paths: "swapped.csv", job: "skip-bad: true\nsteps: [lookup: {file: regions.csv, key: country, take: [], missing: bad}]",
		expected: "[_rejected/part-m-00000] | Africa,Chad | [part-m-00000.csv] | region,country",
	}})
}

func TestJobRunsAgainWithTheOrderOfAllValues(t *testing.T) {
	text := "code\n" + strings.Repeat("9\n10\n", 20_000) + strings.Repeat("abc\n", 50_000)
	setUpFiles(t, map[string]string{"codes.csv": text})
	const job = "aggregate: {min: min(code), max: max(code)}"
	runJobCases(t, []jobCase{{name: "file", paths: "codes.csv", job: job, expected: "min,max | 10,abc"}})
	if got, err := runJob(t, job, riffle.Config{Inputs: []string{"-"}, Stdin: strings.NewReader(text)}); got != "min,max\n10,abc\n" || err != nil {
		t.Errorf("a pipe: got %q, %v", got, err)
	}
}

func TestPartitionCountAppliesToAJoin(t *testing.T) {
	setUpFiles(t, nil)
	config := newConfig("regions.csv regions.csv")
	config.Partitions = 2
	got, err := runJob(t, "steps: [join: {key: country, take: []}]\noutput: {format: text}", config)
	if expected := "[part-r-00000]\nIndia\tAsia\n[part-r-00001]\nPeru\tAmericas\n"; got != expected || err != nil {
		t.Errorf("got %q, %v, expected %q", got, err, expected)
	}
	if _, err := runJob(t, "", config); !errors.Is(err, riffle.ErrConfig) {
		t.Errorf("a map-only job: got error %v, expected ErrConfig", err)
	}
}

func TestShippedJobBuildsTheSameStages(t *testing.T) {
	setUpFiles(t, nil)
	explainTwice := func(job *jobfile.Job, config riffle.Config) {
		var encoded, expected, got bytes.Buffer
		shipped := new(jobfile.Job)
		if err := job.Resolve(t.Context(), config); err != nil {
			t.Fatal(err)
		}
		err := errors.Join(job.Explain(config, &expected), gob.NewEncoder(&encoded).Encode(job), gob.NewDecoder(&encoded).Decode(shipped), shipped.Explain(config, &got))
		if err != nil || got.String() != expected.String() || !strings.Contains(got.String(), "Stage 1") {
			t.Errorf("got %v\n%s\nexpected\n%s", err, &got, &expected)
		}
	}
	for _, test := range jobs {
		explainTwice(&jobfile.Job{Name: "job.yaml", Text: []byte("version: 1\n" + test.job)}, newConfig(test.paths))
	}
	job, err := jobfile.Command{Kind: jobfile.Group, By: []string{"country"}, Aggregates: []string{"max:amount"}, Input: jobfile.InputFlags{SkipLines: new(0), NoQuotes: new(false)}}.NewJob()
	if err != nil {
		t.Fatal(err)
	}
	explainTwice(job, newConfig("sales.csv"))
}

func TestPreviewReadsAtMostItsLimit(t *testing.T) {
	setUpFiles(t, map[string]string{"long.csv": "n\n" + strings.Repeat("1\n", 3000)})
	var out bytes.Buffer
	job, config := &jobfile.Job{Text: []byte("version: 1")}, newConfig("long.csv")
	if err := errors.Join(job.Resolve(t.Context(), config), job.Preview(t.Context(), config, &out)); err != nil || !strings.HasPrefix(out.String(), "input: 1000 rows\n") {
		t.Errorf("got %v\n%s", err, &out)
	}
}

func TestPreviewWarnsOfALateMember(t *testing.T) {
	setUpFiles(t, map[string]string{"late.jsonl": strings.Repeat(`{"id":1}`+"\n", 20_000) + `{"late":5}` + "\n"})
	var out bytes.Buffer
	job, config := &jobfile.Job{Text: []byte("version: 1\nsteps: [filter: late > 1]")}, newConfig("late.jsonl")
	if err := errors.Join(job.Resolve(t.Context(), config), job.Preview(t.Context(), config, &out)); err != nil || !strings.Contains(out.String(), `Among those, no record has the member "late"`) {
		t.Errorf("got %v\n%s", err, &out)
	}
}
