package jobfile_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile"
	"github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

var inputs = map[string]string{
	"sales.csv":    "id,country,amount,day\n007,India,0.1,2025-01-14\n8,USA,12.50,2025-03-02\n9,India,0.2,2026-02-01\n10,,,2026-02-17\n11,India,-3,2024-12-31\n",
	"regions.csv":  "country,region\nIndia,Asia\nPeru,Americas\n",
	"swapped.csv":  "region,country\nAfrica,Chad\n",
	"padded.csv":   "country, region\nFiji, Oceania\n",
	"twice.csv":    "country,region\nIndia,Asia\nIndia,South Asia\n",
	"bad.csv":      "id,amount\n1,5\n2,five\n3\n4,\"6\"\n",
	"wider.csv":    "id,country,amount,day,note\n1,Peru,1,2025-01-01,x\n",
	"empty.csv":    "",
	"european.csv": "\ufeffSales report\r\n\r\nCountry;Amount;Day\r\nIndia;1,5;31/01/2025\r\nIndia;2,25;01/02/2025\r\n",
	"formula.csv":  "name,n\n=1+1,-2\n",
	"events.jsonl": `{"id":9007199254740993,"user":{"name":"ann"},"tags":"a b"}` + "\n" + `{"user":{"name":"bob"}, "id":2,"tags":null}` + "\n",
	"app.log":      "INFO 12ms a\nWARN 340ms b\nINFO 9ms c\n",
	"access.log": `192.0.2.1 - ann [09/Dec/2024:23:59:59 -0500] "GET /a?q=\"x\" HTTP/1.1" 200 900 "-" "S \"b\""` + "\n" +
		`192.0.2.2 - - [10/Dec/2024:00:01:00 +0000] "HEAD / HTTP/1.1" 304 -` + "\n",
}

// setUpInputs changes to a new directory that holds the inputs.
func setUpInputs(t testing.TB) {
	t.Chdir(t.TempDir())
	storagetest.Put(t, storage.Local{}, ".", inputs)
}

// runJob runs a job, less its version line, and returns its files: the text alone of a
// single one, and otherwise each after its name.
func runJob(t testing.TB, text string, config riffle.Config) (string, error) {
	job := &jobfile.Job{Name: "job.yaml", Text: []byte("version: 1\n" + text)}
	config.Output, config.Overwrite = "out", true
	if err := job.Resolve(t.Context(), config); err != nil {
		return "", err
	}
	if _, err := job.Run(t.Context(), config); err != nil {
		return "", err
	}
	files := storagetest.Files(t, storage.Local{}, "out")
	delete(files, "_SUCCESS")
	var all strings.Builder
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if len(files) > 1 {
			fmt.Fprintf(&all, "[%s]\n", name)
		}
		all.WriteString(files[name])
	}
	return all.String(), nil
}

func newConfig(paths string) riffle.Config { return riffle.Config{Inputs: strings.Fields(paths)} }

// In an expected result, " | " stands for a line break.
var jobs = []struct{ name, paths, job, expected string }{
	{"a copy", "regions.csv", "", "country,region | India,Asia | Peru,Americas"},
	{"a copy of untidy files", "regions.csv swapped.csv padded.csv", "key: country", "country,region | Chad,Africa | Fiji,Oceania | India,Asia | Peru,Americas"},
	{"files with different columns", "regions.csv wider.csv", "", "country,region,id,amount,day,note | India,Asia,,,, | Peru,Americas,,,, | Peru,,1,1,2025-01-01,x"},
	{"text keys", "sales.csv", "key: id\nthen: [select: id]", "id | 007 | 10 | 11 | 8 | 9"},
	{"typed keys", "sales.csv", "input: {columns: {id: int}}\nkey: id desc\nthen: [select: id]", "id | 11 | 10 | 9 | 8 | 7"},
	{"a sort", "sales.csv", "order: amount desc\nthen: [select: id]", "id | 8 | 9 | 007 | 11 | 10"},
	{"order and limit", "sales.csv", "key: country\norder: day desc\nlimit: 2\nthen: [select: [country, id]]", "country,id | ,10 | India,9 | India,007 | USA,8"},
	{"flat aggregates", "sales.csv", "key: country\naggregate: {n: count(), some: count(amount), sum: sum(amount), low: min(amount), last: max(day), mean: mean(amount)}",
		"country,n,some,sum,low,last,mean | ,1,0,,,2026-02-17, | India,3,3,-2.7,-3,2026-02-01,-0.9 | USA,1,1,12.5,12.50,2025-03-02,12.5"},
	{"exact sums", "sales.csv", "steps:\n- filter: id in ['007', '9']\naggregate: {sum: sum(amount)}", "sum | 0.3"},
	{"streamed aggregates", "sales.csv", "order: day\naggregate:\n  m: median(amount)\n  p: percentile(amount, 100)\n  d: distinct(country)\n  f: first(id)\n  l: last(amount)\n  t: top(id, 2, amount)\n  j: join(id, '+')",
		`m,p,d,f,l,t,j | 0.15,12.5,2,11,0.2,"[""8"",""9""]",11+007+8+9+10`},
	{"having", "sales.csv", "key: country\naggregate: {n: count()}\nthen: [filter: n > 1]", "country,n | India,3"},
	{"stages", "sales.csv", "stages:\n- {key: country, aggregate: {n: count()}}\n- {key: n, aggregate: {countries: count()}}", "n,countries | 1,2 | 3,1"},
	{"small steps", "regions.csv", "steps:\n- constants: {n: 007, m: 2}\n- set: {m: m * 2}\n- rename: {country: region, region: country}\n- translate: {field: country, table: {Asia: 1}, default: 0}\n- drop: region",
		"country,n,m | 1,007,4 | 0,007,4"},
	{"split and extract", "app.log", "input: {format: lines}\nsteps:\n- split: {field: line, separator: ' ', into: [level, rest], extra: keep}\n- extract: {field: rest, pattern: '(?P<ms>\\d{2,})', columns: {ms: int}, missing: drop}\n- select: [level, ms]",
		"INFO\t12 | WARN\t340"},
	{"a pattern", "app.log", "input: {pattern: '(?P<level>\\w+) (?P<ms>\\d+)ms'}\nkey: level\naggregate: {ms: sum(ms)}", "level,ms | INFO,21 | WARN,340"},
	{"Apache", "access.log", "input: {format: apache}\nsteps: [select: [user, time, method, path, bytes, agent]]\noutput: {format: jsonl}",
		`{"user":"ann","time":"2024-12-09T23:59:59-05:00","method":"GET","path":"/a?q=\"x\"","bytes":900,"agent":"S \"b\""} | {"user":"","time":"2024-12-10T00:01:00Z","method":"HEAD","path":"/","bytes":0,"agent":""}`},
	{"JSON as it was", "events.jsonl", "steps: [filter: user.name == 'bob']", `{"user":{"name":"bob"}, "id":2,"tags":null}`},
	{"JSON numbers", "events.jsonl", "steps: [explode: {field: tags, separator: ' '}]\nkey: [tags, id]\naggregate: {n: count()}", `{"tags":"a","id":9007199254740993,"n":1} | {"tags":"b","id":9007199254740993,"n":1}`},
	{"a European file", "european.csv", "input: {decimal: ',', time-layout: '%d/%m/%Y'}\nkey: country\naggregate: {sum: sum(amount), day: max(day)}", "country,sum,day | India,3.75,01/02/2025"},
	{"an empty file", "empty.csv", "key: country\naggregate: {n: count()}", "country,n"},
	{"a spreadsheet", "formula.csv", "output: {spreadsheet: true}", "\ufeffname,n | '=1+1,-2"},
	{"lookup", "sales.csv", "steps:\n- lookup: {file: regions.csv, key: country}\n- select: [id, region]", "id,region | 007,Asia | 8, | 9,Asia | 10, | 11,Asia"},
	{"inner join", "sales.csv twice.csv", "steps:\n- filter: amount == '0.1'\n- join: {key: country}\n- select: [id, region]", "id,region | 007,Asia | 007,South Asia"},
	{"full join", "sales.csv", "steps: [join: {file: regions.csv, key: country, type: full}]\nkey: [country, region]\naggregate: {n: count(id)}", "country,region,n | ,,1 | India,Asia,3 | Peru,Americas,0 | USA,,1"},
	{"hash", "regions.csv", "key: country\npartition: {hash: country, parts: 2}\noutput: {format: text}", "[part-r-00000] | India\tAsia | [part-r-00001] | Peru\tAmericas"},
	{"ranges", "sales.csv", "key: day\nthen: [select: id]\npartition: {ranges: year(date(day)), bounds: [2025, 2026]}\noutput: {format: text}", "[part-r-00000] | 11 | [part-r-00001] | 007 | 8 | [part-r-00002] | 9 | 10"},
	{"modulo", "sales.csv", "key: id\nthen: [select: id]\npartition: {modulo: -int(id), parts: 2}\noutput: {format: text}", "[part-r-00000] | 10 | 8 | [part-r-00001] | 007 | 11 | 9"},
	{"an expression", "regions.csv", "key: country\npartition: {expression: len(country) - 4, parts: 2}", "[part-r-00000.csv] | country,region | Peru,Americas | [part-r-00001.csv] | country,region | India,Asia"},
	{"folders", "regions.csv", "partition: {folders: region}", "[region=Americas/part-r-00000.csv] | country,region | Peru,Americas | [region=Asia/part-r-00000.csv] | country,region | India,Asia"},
	{"bad records", "bad.csv", "skip-bad: true\naggregate: {sum: sum(amount)}", "[_rejected/part-m-00000] | 2,five | 3 | [part-r-00000.csv] | sum | 11"},
}

func TestJobs(t *testing.T) {
	setUpInputs(t)
	for _, test := range jobs {
		expected := strings.ReplaceAll(test.expected, " | ", "\n") + "\n"
		if got, err := runJob(t, test.job, newConfig(test.paths)); got != expected || err != nil {
			t.Errorf("%s: got %v\n%s\nexpected\n%s", test.name, err, got, expected)
		}
	}
}

func TestBinaryFormatsRoundTrip(t *testing.T) {
	setUpInputs(t)
	for format, expected := range map[string]string{"parquet": "day,amount\n2025-03-02,12.5\n", "seqfile": "key,value\n2025-03-02,12.5\n"} {
		_, err := runJob(t, "input: {columns: {day: date, amount: decimal}}\nsteps: [filter: amount > 1, select: [day, amount]]\noutput: {format: "+format+"}", newConfig("sales.csv"))
		if err = errors.Join(err, storage.Local{}.Rename(t.Context(), "out", format)); err != nil {
			t.Fatal(err)
		}
		if got, err := runJob(t, "input: {format: "+format+"}\noutput: {format: csv}", newConfig(format)); got != expected || err != nil {
			t.Errorf("%s: got %q, %v", format, got, err)
		}
	}
}

func TestJobErrorsNameTheirLine(t *testing.T) {
	setUpInputs(t)
	for job, expectedError := range map[string]string{
		"kee: id":                                        `job.yaml:2: unknown job key "kee"; did you mean "key"?`,
		"key: id\naggregate: {n: sum(amuont)}":           `job.yaml:3: unknown field "amuont"; did you mean "amount"?`,
		"steps:\n- set: {a: uper(id)}":                   `job.yaml:3: unknown function "uper"; did you mean "upper"?`,
		"steps:\n- filter: len(id) > 'many'":             `job.yaml:3: "many" is not an int`,
		"steps:\n- filter: id = 1":                       "compare with ==",
		"aggregate: {n: avg(amount)}":                    `did you mean "mean"?`,
		"key: id\npartition: {modulo: amount, parts: 2}": "only the fields of the key",
		"key: id\norder: [day: [}":                       "job.yaml:3: this is not YAML",
		"key: id\nkey: day":                              "job.yaml:3: the key \"key\" is given twice",
		"parameters: {since: }":                          "give it with -D since=VALUE",
		"input: {delimiter: x}":                          "delimiter has no effect on csv input",
		"steps: [join: {key: id}]":                       "needs 2 inputs",
		"description: " + strings.Repeat("[", 100) + strings.Repeat("]", 100): "nested more than 64 deep",
		"steps:\n- filter: " + strings.Repeat("not ", 600) + "true":           "nested 500 deep",
	} {
		if _, err := runJob(t, job, newConfig("sales.csv")); !errors.Is(err, riffle.ErrConfig) || !strings.Contains(err.Error(), expectedError) {
			t.Errorf("%.80s\ngot %.300v\nexpected %s", job, err, expectedError)
		}
	}
}

func TestBadDataStopsTheJob(t *testing.T) {
	setUpInputs(t)
	for _, test := range []struct{ paths, job, expectedError string }{
		{"bad.csv", "aggregate: {n: count()}", "bad.csv:4"},
		{"sales.csv", "input: {columns: {country: int}}", `sales.csv:2: column country has "India"`},
		{"sales.csv", "steps: [require: country != '']", "sales.csv:5: the job requires"},
		{"sales.csv", "steps: [lookup: {file: twice.csv, key: country}]", `different rows for "India"`},
		{"european.csv", "key: country\naggregate: {sum: sum(amount)}", "decimal"},
		{"european.csv", "steps: [filter: day startsWith '01']\naggregate: {day: max(date(trim(day)))}", "a layout as its second argument"},
		{"app.log", "input: {format: apache}", "app.log:1: the line is not like"},
		{"regions.csv", "key: country\npartition: {expression: len(country), parts: 2}", "India"},
	} {
		if _, err := runJob(t, test.job, newConfig(test.paths)); err == nil || !strings.Contains(err.Error(), test.expectedError) {
			t.Errorf("%s\ngot %v\nexpected %s", test.job, err, test.expectedError)
		}
	}
}

func TestParametersAreNeverCode(t *testing.T) {
	setUpInputs(t)
	config := newConfig("regions.csv")
	for value, expected := range map[string]string{"Peru": "country,region\nPeru,Americas\n", `x" or true or "`: "country,region\n"} {
		config.Settings = map[string]string{"name": value}
		if got, err := runJob(t, "parameters: {name: }\nsteps:\n- filter: country == \"${name}\"", config); got != expected || err != nil {
			t.Errorf("%s: got %q, %v", value, got, err)
		}
	}
}

func TestPreview(t *testing.T) {
	setUpInputs(t)
	var out bytes.Buffer
	job, config := &jobfile.Job{Name: "job.yaml", Text: []byte("version: 1\nsteps:\n- join: {key: country}\n- select: id")}, newConfig("sales.csv regions.csv")
	if err := errors.Join(job.Resolve(t.Context(), config), job.Preview(t.Context(), config, &out)); err != nil || !strings.Contains(out.String(), "select (line 4): 3 rows\n  id\n  007\n") {
		t.Errorf("got %v\n%s", err, &out)
	}
}

// A job is either refused or run; it never panics.
func FuzzJob(f *testing.F) {
	for _, test := range jobs {
		if !strings.Contains(test.job, "file:") {
			f.Add(test.job, inputs[strings.Fields(test.paths)[0]])
		}
	}
	f.Fuzz(func(t *testing.T, text, input string) {
		if strings.Contains(text, "lookup") || strings.Contains(text, "file") {
			t.Skip("it could read any file")
		}
		job := &jobfile.Job{Text: []byte("version: 1\n" + text)}
		config := riffle.Config{Inputs: []string{"-"}, Stdin: strings.NewReader(input), Output: "-", Stdout: new(bytes.Buffer), Workers: 1, Memory: 16 << 20}
		if job.Resolve(t.Context(), config) == nil {
			if report, err := job.Run(t.Context(), config); report.Stack != "" {
				t.Fatal(err, report.Stack)
			}
		}
	})
}
