package report_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/report"
	"github.com/riffle-mr/riffle/internal/stats"
)

var byCountry = riffle.Job[string, int]{
	Map: riffle.Lines(func(_ *riffle.Context, line string, emit func(string, int)) error {
		if line == "?" {
			return riffle.Reject(errors.New("no country"))
		}
		emit(line, 1)
		return nil
	}),
	Partition: riffle.Lookup(strings.ToLower, map[string]int{"india": 0, "usa": 1}, 2),
}

func Example() {
	job, ctx := byCountry, context.Background()
	config := riffle.Config{Inputs: []string{"-"}, Stdin: strings.NewReader("IN\nindia \nIN\n"), Output: "-", Stdout: io.Discard}

	result, err := job.Run(ctx, config)
	fmt.Println(result.Records.In, result.Records.Out, err)
	for _, finding := range result.Findings {
		fmt.Println(finding.Message, finding.Details)
	}
	// Output:
	// 3 3 <nil>
	// The partitioner left partitions 0 and 1 empty: no key matched its table. ["IN" and "india " went to 2, the catch-all (100% of the records).]
}

// countries writes skewed input, and returns how often each line is in it.
func countries(t *testing.T) (path string, counts map[string]int64) {
	var b strings.Builder
	counts = map[string]int64{}
	for zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 1, 1e6); b.Len() < 2<<20; {
		line := fmt.Sprint("country ", zipf.Uint64())
		if line == "country 5" {
			line = "?"
		}
		counts[line]++
		b.WriteString(line + "\n")
	}
	path = filepath.Join(t.TempDir(), "countries")
	if err := os.WriteFile(path, []byte(b.String()), 0o666); err != nil {
		t.Fatal(err)
	}
	return path, counts
}

func TestFiguresAreExactHoweverTheJobRuns(t *testing.T) {
	path, counts := countries(t)
	var first *stats.Stage
	for i, config := range []riffle.Config{{Workers: 1}, {Workers: 4, SplitSize: 50_000}, {Memory: 1 << 20}, {Workers: 3}, {Memory: 1 << 20}} {
		job := byCountry
		if i >= 3 {
			job.Combine = riffle.Sum[int]
		}
		config.Inputs, config.Output, config.Stdout, config.TempDir = []string{path}, "-", io.Discard, t.TempDir()
		r, err := job.Run(t.Context(), config)
		if err != nil {
			t.Fatal(err)
		}
		s := r.Stages[0]
		if spilled := r.Counter(stats.RiffleGroup, stats.SpilledBytes); (spilled > 0) != (config.Memory > 0) {
			t.Errorf("run %d spilled %d bytes", i, spilled)
		}
		if total := s.Total(); len(s.HotKeys) != 10 || total.Groups != int64(len(counts)-1) || total.Pairs != r.Records.In-counts["?"] || r.Records.Rejected != counts["?"] {
			t.Errorf("run %d: %+v, %+v, hot keys %v", i, r.Records, total, s.HotKeys)
		}
		for _, k := range s.HotKeys {
			if k.Pairs != counts[k.Key] || k.Pairs < counts["country 10"] {
				t.Errorf("run %d: %+v, but it occurs %d times", i, k, counts[k.Key])
			}
		}
		if i == 0 {
			first = s
		}
		if s.Rejected[0].String() != first.Rejected[0].String() || !reflect.DeepEqual(s.Partitions[2].Keys, first.Partitions[2].Keys) {
			t.Errorf("run %d: %v and %v, but at first %v and %v", i, s.Rejected, s.Partitions, first.Rejected, first.Partitions)
		}
	}
}

func TestProgramsGetProgressAndALog(t *testing.T) {
	path, _ := countries(t)
	var log strings.Builder
	var last riffle.Progress
	r, err := byCountry.Run(t.Context(), riffle.Config{
		Inputs: []string{path}, Output: "-", Stdout: io.Discard,
		Progress: func(p riffle.Progress) { last = p }, Logger: slog.New(slog.NewTextHandler(&log, nil)),
	})
	if err != nil || last.Phase != "reduce" || last.Total == 0 || last.Done != last.Total {
		t.Errorf("the last progress is %+v (error %v)", last, err)
	}
	for _, want := range []string{"INFO msg=mapping", "INFO msg=reducing", "WARN msg=finding kind=empty-partitions", `INFO msg="job done"`, fmt.Sprint(" in=", r.Records.In)} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("no %s in:\n%s", want, &log)
		}
	}
}

// The files stand for those that users have stored, so they must never be changed.
func TestVersion1StillOpens(t *testing.T) {
	for name, shown := range map[string]string{"version1.json": "no key matched its table", "version1-failed.json": "not wanted"} {
		stored, err := os.ReadFile("testdata/" + name)
		var r riffle.Report
		var again, page bytes.Buffer
		var was, is any
		if err := errors.Join(err, json.Unmarshal(stored, &r), report.WriteJSON(&again, &r), report.WriteHTML(&page, &r),
			json.Unmarshal(stored, &was), json.Unmarshal(again.Bytes(), &is)); err != nil {
			t.Fatal(err)
		}
		if !holdsAll(is, was) || r.Version != 1 || !strings.Contains(page.String(), shown) {
			t.Errorf("%s is now read as:\n%s", name, &again)
		}
	}
}

// holdsAll is equality of JSON values, except that objects may have gained fields.
func holdsAll(is, was any) bool {
	switch was := was.(type) {
	case map[string]any:
		is, _ := is.(map[string]any)
		for name, value := range was {
			if !holdsAll(is[name], value) {
				return false
			}
		}
		return true
	case []any:
		is, _ := is.([]any)
		return slices.EqualFunc(is, was, holdsAll)
	}
	return is == was
}

func TestTheManualNamesEveryField(t *testing.T) {
	manual, err := os.ReadFile("../../docs/reports.md")
	if err != nil {
		t.Fatal(err)
	}
	var check func(reflect.Type)
	check = func(of reflect.Type) {
		for of.Kind() == reflect.Slice || of.Kind() == reflect.Pointer {
			of = of.Elem()
		}
		if of.Kind() != reflect.Struct {
			return
		}
		for field := range of.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.IsExported() && name != "-" {
				if check(field.Type); !bytes.Contains(manual, []byte("`"+name+"`")) {
					t.Errorf("%s.%s is missing", of, field.Name)
				}
			}
		}
	}
	check(reflect.TypeFor[riffle.Report]())

	_, sample, _ := strings.Cut(string(manual), "```go\n")
	sample, _, _ = strings.Cut(sample, "```")
	source, _ := os.ReadFile("run_test.go")
	if sample == "" || !strings.Contains(strings.ReplaceAll(string(source), "\n\t", "\n"), sample) {
		t.Errorf("the manual's sample is not the example:\n%s", sample)
	}
}
