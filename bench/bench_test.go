package main

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/riffle-mr/riffle/bench/internal/data"
)

type files map[string]string

func (f files) write(t *testing.T) string {
	dir := t.TempDir()
	for name, content := range f {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestVerifier(t *testing.T) {
	const abc = "a\t1\na\t2\nb\t3\n"
	loose, exact := expectation{order: byKey}, expectation{order: byKey, exact: true}
	for _, c := range []struct {
		name, engine  string
		expect        expectation
		first, second files
		expectedError string
	}{
		{"cut into parts", "peer", exact, files{"p": abc}, files{"p0": abc[:4], "p1": abc[4:], "_SUCCESS": "x", ".p0.crc": "x"}, ""},
		{"equal keys swapped", "peer", loose, files{"p": abc}, files{"p": "a\t2\na\t1\nb\t3\n"}, ""},
		{"equal keys swapped by Riffle", "riffle-yaml", loose, files{"p": abc}, files{"p": "a\t2\na\t1\nb\t3\n"}, "another order"},
		{"parts swapped", "peer", exact, files{"p": abc}, files{"p0": abc[8:], "p1": abc[:8]}, "another order"},
		{"unsorted", "peer", loose, files{"p": abc}, files{"p": abc[8:] + abc[:8]}, "not sorted"},
		{"line lost", "peer", loose, files{"p": abc}, files{"p": abc[:8]}, "differ"},
		{"line changed", "peer", loose, files{"p": abc}, files{"p": "a\t1\na\t2\nb\t4\n"}, "differ"},
		{"one pair for another", "peer", loose, files{"p": "a\na\n"}, files{"p": "b\nb\n"}, "differ"},
		{"nothing written", "peer", loose, files{"p": abc}, files{}, "no lines"},
		{"numbers as text", "peer", expectation{order: byFields(',', "tn")}, files{"p": "a,9\na,10\n"}, files{"p": "a,10\na,9\n"}, "not sorted"},
		{"other header", "peer", expectation{header: true}, files{"p": "n\n1\n2\n"}, files{"p0": "N\n1\n", "p1": "N\n2\n"}, ""},
		{"escaped directory", "peer", expectation{directories: true}, files{"k=a b/p": "1\n"}, files{"k=a%20b/q": "1\n"}, ""},
		{"wrong directory", "peer", expectation{directories: true}, files{"k=a/p": "1\n", "k=b/p": "2\n"}, files{"k=a/p": "2\n", "k=b/p": "1\n"}, "differ"},
	} {
		t.Run(c.name, func(t *testing.T) {
			v := verifier{expectation: c.expect}
			if err := v.check("riffle", c.first.write(t)); err != nil {
				t.Fatal(err)
			}
			err := v.check(c.engine, c.second.write(t))
			if (err == nil) != (c.expectedError == "") || err != nil && !strings.Contains(err.Error(), c.expectedError) {
				t.Errorf("got %v, expected error %q", err, c.expectedError)
			}
		})
	}
}

func TestSession(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the harness needs a Unix shell")
	}
	o := options{data: t.TempDir(), scale: 1, repeats: 1, timeout: time.Minute, discard: true, json: filepath.Join(t.TempDir(), "saved.json")}
	w := workload{name: "sort", group: "test", input: data.Records.Resized("in.txt", 2*data.KB), expect: sortedCopy, engines: []engine{
		{"riffle", shell, "sort $IN >$OUT"},
		{"loses-a-line", shell, "sort $IN | sed 1d >$OUT"},
		{"exits-badly", shell, "sort $IN >$OUT; false | true"},
	}}
	if err := measureAll(t.Context(), o, []workload{w}, &report{}); err != nil {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(o.data); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}

	var saved report
	if err := saved.load([]string{o.json}); err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{"", "its 19 lines differ from the 20 of the input", "exit status 1"} {
		if got := strings.TrimSpace(saved.Results[0].Entries[i].Failure); got != want {
			t.Errorf("%s: got failure %q, want %q", w.engines[i].name, got, want)
		}
	}
	if err := run(t.Context(), options{load: o.json}, nil); err == nil || err.Error() != "2 failed" {
		t.Errorf("got %v, want 2 failed", err)
	}
}

func TestTableAndChart(t *testing.T) {
	r := report{Results: []result{{Group: "g", Workload: "a<b", InputBytes: data.GB, WriteSeconds: []float64{0.4}, Checked: true, Entries: []entry{
		{Engine: "hadoop", Seconds: []float64{30}},
		{Engine: "riffle", Seconds: []float64{9, 1, 2}, PeakBytes: 5 << 20},
		{Engine: "polars", Seconds: []float64{5, 7}},
		{Engine: "duckdb", Seconds: []float64{0.1}, Failure: "differs"},
	}}}}
	var table bytes.Buffer
	r.printTables(&table)
	const want = "| a<b | 1 GB | 2.00 s **3.00×** (5 MiB) | 30.0 s† (0 MiB) | 6.00 s (0 MiB) | **failed** | 0.40 s |"
	if !strings.Contains(table.String(), want) {
		t.Errorf("got\n%s\nwant a row\n%s", &table, want)
	}

	var widths []string
	for svg := xml.NewDecoder(bytes.NewReader(r.chart())); ; {
		token, err := svg.Token()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		if e, ok := token.(xml.StartElement); ok && e.Name.Local == "rect" {
			widths = append(widths, e.Attr[2].Value)
		}
	}
	if want := []string{"10.0", "150.0", "50.0"}; !slices.Equal(widths, want) {
		t.Errorf("got bars %v, want %v", widths, want)
	}
}

func TestTargets(t *testing.T) {
	ran := func(engine string, seconds float64, peakMiB int64) entry {
		return entry{Engine: engine, Seconds: []float64{seconds}, PeakBytes: peakMiB << 20}
	}
	r := report{Results: []result{
		{Workload: "sort-1GB-spilled", InputBytes: data.GB, Entries: []entry{ran("riffle", 1, 588)}},
		{Workload: "sort-10GB", InputBytes: 10 * data.GB, Entries: []entry{ran("riffle", 20, 590), ran("duckdb", 80, 0), ran("coreutils", 60, 0)}},
		{Workload: "csv", InputBytes: data.GB, Entries: []entry{ran("riffle", 1, 0), {Engine: "duckdb", Failure: "differs"}}},
	}}
	var table bytes.Buffer
	r.printTargets(&table)
	const want = `
| sort-10GB | riffle within 1.3× the time per byte of sort-1GB-spilled | 2.00× | **no** |
| sort-10GB | riffle within 589 MiB | 590 MiB | **no** |
| sort-1GB-spilled | riffle within 589 MiB | 588 MiB | yes |
| sort-10GB | riffle 2× as fast as the fastest peer | 4.00× | yes |

`
	if !strings.HasSuffix(table.String(), "|---|"+want) {
		t.Errorf("got\n%s\nwant the rows%s", &table, want)
	}
}

func TestSpeedupOrWriteBound(t *testing.T) {
	for _, c := range []struct {
		peerSeconds, writeSeconds float64
		expectedMet               bool
	}{{3, 0.1, true}, {2, 0.9, true}, {2.9, 0.7, false}} {
		o, ok := requireSpeedupOrWriteBound(3, 1.25)(nil, result{WriteSeconds: []float64{c.writeSeconds}, Entries: []entry{
			{Engine: "riffle", Seconds: []float64{1}}, {Engine: "clickhouse", Seconds: []float64{c.peerSeconds}},
		}})
		if !ok || (o.margin >= 1) != c.expectedMet {
			t.Errorf("%+v: got %+v, %v", c, o, ok)
		}
	}
}

func TestRefusal(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the harness needs a Unix shell")
	}
	refusing := workload{input: data.Records.Resized("in.txt", data.KB), engines: []engine{
		{"riffle", shell, "echo raise --memory; exit 1"}, {"riffle-crash", shell, "echo panic; exit 1"},
	}}
	allowed := refusing
	allowed.allowRefusal = true
	var r report
	if err := measureAll(t.Context(), options{data: t.TempDir(), scale: 1, repeats: 2, timeout: time.Minute}, []workload{refusing, allowed}, &r); err != nil {
		t.Fatal(err)
	}
	if e := r.Results[1].Entries[0]; r.failures() != 3 || e.Refusal != "raise --memory" || e.PeakBytes == 0 {
		t.Errorf("expected 3 failures and 1 refusal with its peak, got %+v", r.Results)
	}
}

func TestProfile(t *testing.T) {
	newSpan := func(phase string, worker int, start, end int64) taskSpan {
		return taskSpan{phase, worker, time.Unix(start, 0), time.Unix(end, 0)}
	}
	// Four map tasks share 2 cores for 4 s, which is 2 s each. One then runs alone for 1 s.
	actual := newProfile(jobReport{Seconds: 10, Workers: 4, Stages: []stageReport{{
		Counters: map[string]map[string]int64{"riffle": {"SPILLED_BYTES": 7}},
		Tasks: []taskSpan{
			newSpan("reduce", 0, 7, 8), newSpan("reduce", 0, 8, 9),
			newSpan("map", 0, 1, 5), newSpan("map", 1, 1, 5), newSpan("map", 2, 1, 5), newSpan("map", 3, 1, 6),
		},
	}}}, 2)
	expected := &profile{Workers: 4, SpilledBytes: 7, SerialSeconds: 3, Phases: []phaseProfile{{"map", 4, 4, 9, 3}, {"reduce", 2, 1, 2, 1}}}
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("expected %+v, got %+v", expected, actual)
	}
	if seconds, speedup := actual.computeCriticalPath(); seconds != 8 || speedup != 14.0/8 {
		t.Errorf("expected 8 s and a speed-up of 1.75, got %v and %v", seconds, speedup)
	}
}

func TestChoose(t *testing.T) {
	chosen, err := choose([]string{"sort", "sort"}, []string{"riffle*", "duckdb"}, []string{"*-1-*"})
	if err != nil || len(chosen) != 1 {
		t.Fatalf("got %d workloads, %v", len(chosen), err)
	}
	var names []string
	for _, c := range chosen[0].engines {
		names = append(names, c.name)
	}
	if want := []string{"riffle", "riffle-128MiB", "duckdb"}; !slices.Equal(names, want) {
		t.Errorf("got %v, want %v", names, want)
	}
	if _, err := choose([]string{"srot"}, nil, nil); err == nil {
		t.Error("an unknown workload was accepted")
	}
	if _, err := choose(nil, nil, []string{"hadop"}); err == nil {
		t.Error("an unknown engine was accepted")
	}
}
