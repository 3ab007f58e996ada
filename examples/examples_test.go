// Package examples_test runs each example as a command, in memory and spilling, and
// compares its output with that of a few lines of ordinary Go.
package examples_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var programs string

func TestMain(m *testing.M) {
	var err error
	if programs, err = os.MkdirTemp("", "examples"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(programs)
	if out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", programs, "./...", "../cmd/riffle").CombinedOutput(); err != nil {
		log.Panicf("%s", out)
	}
	m.Run()
}

// records is enough to spill in the least memory.
const records = 30_000

func save(t *testing.T, lines []string) string {
	path := filepath.Join(t.TempDir(), "input")
	if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// run returns an example's part files, and the counters of its last stage. Its YAML
// twin, if it has one, must write the same.
func run(t *testing.T, example string, args ...string) (parts map[string]string, counters map[string]map[string]int64) {
	t.Helper()
	parts, counters = runProgram(t, example, args...)
	twin := filepath.Join(example, "job.yaml")
	if _, err := os.Stat(twin); err == nil {
		got, own := runProgram(t, "riffle", append([]string{"run", twin}, args...)...)
		if !maps.Equal(got, parts) || own["riffle"]["REJECTED_RECORDS"] != counters["riffle"]["REJECTED_RECORDS"] {
			t.Errorf("%s differs from the Go program: %.200q, %v", twin, got, own["riffle"])
		}
		if !maps.Equal(own["job"], counters["map"]) {
			t.Errorf("%s: expected the mapper's counters %v, got %v", twin, counters["map"], own["job"])
		}
	}
	return parts, counters
}

// runProgram also checks that the parts do not depend on memory.
func runProgram(t *testing.T, example string, args ...string) (parts map[string]string, counters map[string]map[string]int64) {
	t.Helper()
	for _, memory := range []string{"1GiB", "1MiB"} {
		out, reportFile := filepath.Join(t.TempDir(), "out"), filepath.Join(t.TempDir(), "report.json")
		cmd := exec.Command(filepath.Join(programs, example), append(args, out, "--memory", memory, "--report", reportFile)...)
		if text, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, text)
		}
		var report struct {
			Stages []struct{ Counters map[string]map[string]int64 }
		}
		if data, _ := os.ReadFile(reportFile); json.Unmarshal(data, &report) != nil {
			t.Fatalf("a bad report: %s", data)
		}
		if spilled := report.Stages[0].Counters["riffle"]["SPILLED_BYTES"] > 0; spilled != (memory == "1MiB" && example != "mapjoin") {
			t.Errorf("in %s, spilled is %t", memory, spilled)
		}
		got := map[string]string{}
		paths, _ := filepath.Glob(filepath.Join(out, "part-*"))
		for _, path := range paths {
			data, _ := os.ReadFile(path)
			got[filepath.Base(path)] = string(data)
		}
		if parts != nil && !maps.Equal(got, parts) {
			t.Fatal("spilling changed the output")
		}
		parts, counters = got, report.Stages[len(report.Stages)-1].Counters
	}
	return parts, counters
}

// A row is a line of output, and where it belongs.
type row struct {
	part        int
	order, line string
}

func check(t *testing.T, rows []row, rejected int64, example string, args ...string) {
	t.Helper()
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.order, b.order) })
	want := map[int][]string{}
	for _, r := range rows {
		want[r.part] = append(want[r.part], r.line)
	}
	got, counters := run(t, example, args...)
	if n := counters["riffle"]["REJECTED_RECORDS"]; len(got) != len(want) || n != rejected {
		t.Errorf("%d parts and %d rejected, want %d and %d", len(got), n, len(want), rejected)
	}
	for part, lines := range want {
		text := got[fmt.Sprintf("part-r-%05d", part)] + got[fmt.Sprintf("part-m-%05d", part)]
		if want := strings.Join(lines, "\n") + "\n"; text != want {
			t.Errorf("part %d:\n got %.200q\nwant %.200q", part, text, want)
		}
	}
}

func generate(line func(random *rand.Rand) string) (lines []string) {
	random := rand.New(rand.NewPCG(1, 2))
	for range records {
		lines = append(lines, line(random))
	}
	return lines
}

func TestWordcountAndTopN(t *testing.T) {
	lines := generate(func(r *rand.Rand) string {
		return fmt.Sprintf("w_%x, W%d's é%d", r.IntN(1<<20), r.IntN(1+r.IntN(50)), r.IntN(900))
	})
	counts := map[string]int{}
	for _, word := range regexp.MustCompile(`\w+`).FindAllString(strings.Join(lines, " "), -1) {
		counts[word]++
	}
	var rows, ranked []row
	for word, n := range counts {
		line := fmt.Sprint(word, "\t", n)
		rows, ranked = append(rows, row{0, word, line}), append(ranked, row{0, fmt.Sprintf("%09d %s", records-n, word), line})
	}
	check(t, rows, 0, "wordcount", save(t, lines))
	slices.SortFunc(ranked, func(a, b row) int { return cmp.Compare(a.order, b.order) })
	check(t, ranked[:10], 0, "topn", save(t, lines))
}

func TestClickstream(t *testing.T) {
	countries, parts := []string{"India", "INDIA", "usa", "India ", "", "Peru"}, []int{0, 0, 1, 2, 2, 2}
	var rows []row
	lines := generate(func(r *rand.Rand) string {
		c, click := r.IntN(len(countries)), fmt.Sprintf("\t/page/%d\t agent %d", r.Int(), r.IntN(9))
		rows = append(rows, row{parts[c], countries[c], countries[c] + "\t" + click})
		return "192.0.2.1\t" + click + "\t" + countries[c] + strings.Repeat("\tmore", r.IntN(9))
	})
	check(t, rows, 1, "clickstream", save(t, append(lines, "too\tfew")))
}

func TestDecades(t *testing.T) {
	var rows []row
	lines := generate(func(r *rand.Rand) string {
		year := []int{987, 1959, 1960, 1969, 1989, 1990, 2026}[r.IntN(7)] // none in the 1970s
		line := fmt.Sprintf("%d,%d,\t ", year, r.Int())
		rows = append(rows, row{min(max(year/10-195, 0), 4), fmt.Sprintf("%04d", year), line})
		return line
	})
	check(t, rows, 1, "decades", save(t, append(lines, "year,high,low")))
}

func TestWeblog(t *testing.T) {
	counts := map[row]int{}
	lines := generate(func(r *rand.Rand) string {
		ip, year, month := fmt.Sprint("10.0.", r.IntN(900)), 2020+r.IntN(5), 1+r.IntN(12)
		counts[row{year % 3, fmt.Sprintf("%s %d %02d", ip, year, month), fmt.Sprintf("%s\t%d\t%d", ip, year, month)}]++
		return fmt.Sprintf("%s\t\t\t\t%02d\t%d", ip, month, year) + strings.Repeat("\t", 10)
	})
	var rows []row
	for r, n := range counts {
		rows = append(rows, row{r.part, r.order, fmt.Sprint(r.line, "\t", n)})
	}
	check(t, rows, 2, "weblog", save(t, append(lines, lines[0]+"\t", "no date"+strings.Repeat("\t", 15))))
}

func TestFeeds(t *testing.T) {
	const when = "Wed Sep 21 10:15:00 UTC 2016"
	want := map[string][]string{}
	lines := generate(func(r *rand.Rand) string {
		url, a, b := fmt.Sprint("/entry/", r.Int()), fmt.Sprint("big data ", r.IntN(20)), fmt.Sprint("big data ", r.IntN(20))
		for _, category := range slices.Compact([]string{a, b}) {
			want[category] = append(want[category], url+" "+a+b)
		}
		return strings.Join([]string{"g", `a "title"`, "", "/feed", when, "s", "a", url, when, "[" + a + ", " + b + "]"}, "\t")
	})
	input := save(t, append(lines, strings.Replace(lines[0], when, "yesterday", 1), strings.TrimSuffix(lines[0], "]"), "too\tfew"))
	parts, counters := run(t, "feeds", input)
	got, entries := map[string][]string{}, int64(0)
	for line := range strings.Lines(parts["part-r-00000"]) {
		category, list, _ := strings.Cut(line, "\t")
		var decoded []struct {
			URL        string   `json:"url"`
			Categories []string `json:"categories"`
		}
		if err := json.Unmarshal([]byte(list), &decoded); err != nil {
			t.Fatal(err)
		}
		for _, e := range decoded {
			got[category], entries = append(got[category], e.URL+" "+strings.Join(e.Categories, "")), entries+1
		}
	}
	if !maps.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %.100v", parts)
	}
	if m := counters["map"]; m["valid"] != records || m["invalid"] != 3 || counters["reduce"]["valid"] != entries {
		t.Errorf("counted %v", counters)
	}
}

type view struct {
	user string
	time int
	page string
}

func pageViews() (views []view, lines []string) {
	lines = generate(func(r *rand.Rand) string {
		v := view{fmt.Sprint("u", r.IntN(1+r.IntN(3000))), 100 * r.IntN(300), fmt.Sprint("/", r.IntN(1000))}
		views = append(views, v)
		return fmt.Sprint(v.user, ",", v.time, ",", v.page)
	})
	return views, lines
}

func TestJoins(t *testing.T) {
	views, lines := pageViews()
	countries := map[string]string{}
	var users []string
	for n := 0; n < 4000; n += 2 {
		user := fmt.Sprint("u", n)
		countries[user] = fmt.Sprint("country ", n%17)
		users = append(users, user+","+countries[user])
	}
	var sorted, asRead []row
	for _, v := range views {
		line := fmt.Sprint(v.user, "\t", cmp.Or(countries[v.user], "unknown"), "\t", v.time, ",", v.page)
		sorted, asRead = append(sorted, row{0, v.user, line}), append(asRead, row{line: line})
	}
	check(t, sorted, 0, "reducejoin", save(t, users), save(t, lines))
	check(t, asRead, 0, "mapjoin", "--split-size=1GiB", "--files", save(t, users)+"#users", save(t, lines))
}

func TestSecondarySort(t *testing.T) {
	views, lines := pageViews()
	slices.SortStableFunc(views, func(a, b view) int { return a.time - b.time })
	byUser := map[string][]view{}
	for _, v := range views {
		byUser[v.user] = append(byUser[v.user], v)
	}
	var rows []row
	for user, views := range byUser {
		sessions := 1
		for i := range views[1:] {
			if views[i+1].time-views[i].time > 1800 {
				sessions++
			}
		}
		rows = append(rows, row{0, user, fmt.Sprint(user, "\t", views[0].page, "\t", views[len(views)-1].page, "\t", sessions)})
	}
	check(t, rows, 0, "secondarysort", save(t, lines))
}
