package examples_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// A pipelineCase is an example's inputs, with the lines expected in each subdirectory, in order.
type pipelineCase struct {
	example       string
	inputs        []string
	expected      map[string][]string
	rejectedCount int64
	// hasFloats says that each line ends in a float, which may differ by rounding.
	hasFloats bool
}

// verifyOutputs runs the example in memory, spilling, and with several partitions.
func (c pipelineCase) verifyOutputs(t *testing.T) {
	var unspilled map[string][]string
	for _, config := range []struct{ memory, partitions string }{{"1GiB", "1"}, {"1MiB", "1"}, {"1GiB", "4"}, {"1MiB", "3"}} {
		t.Run(config.memory+"-"+config.partitions, func(t *testing.T) {
			output, counters := runPipeline(t, c.example, append(c.inputs, "--memory", config.memory, "--partitions", config.partitions)...)
			if hasSpilled := counters["SPILLED_BYTES"] > 0; hasSpilled != (config.memory == "1MiB") || counters["REJECTED_RECORDS"] != c.rejectedCount {
				t.Errorf("expected %d rejected records and a spill only in 1MiB, got %v", c.rejectedCount, counters)
			}
			actual := map[string][]string{}
			for directory, expected := range c.expected {
				parts := readParts(t, filepath.Join(output, directory))
				if actual[directory] = slices.Concat(parts...); unspilled == nil {
					c.compareLines(t, expected, actual[directory])
					continue
				}
				// Each part must have the exact lines of the first run, in their order.
				indexes := map[string]int{}
				for i, line := range unspilled[directory] {
					indexes[line] = i
				}
				for _, part := range parts {
					if !slices.IsSortedFunc(part, func(a, b string) int { return indexes[a] - indexes[b] }) {
						t.Errorf("a part of %q is out of order", directory)
					}
				}
				if !slices.Equal(slices.Sorted(slices.Values(actual[directory])), slices.Sorted(slices.Values(unspilled[directory]))) {
					t.Errorf("the lines of %q differ from those of the first run", directory)
				}
			}
			if unspilled == nil {
				unspilled = actual
			}
		})
	}
}

func (c pipelineCase) compareLines(t *testing.T, expected, actual []string) {
	t.Helper()
	if len(actual) != len(expected) {
		t.Fatalf("expected %d lines, got %d", len(expected), len(actual))
	}
	cutFloat := func(line string) (string, float64) {
		if !c.hasFloats {
			return line, 0
		}
		tabIndex := strings.LastIndexByte(line, '\t')
		value, err := strconv.ParseFloat(line[tabIndex+1:], 64)
		if err != nil {
			t.Fatal(err)
		}
		return line[:tabIndex], value
	}
	for i := range expected {
		expectedKey, expectedValue := cutFloat(expected[i])
		if key, value := cutFloat(actual[i]); key != expectedKey || !(math.Abs(value-expectedValue) <= 1e-9*expectedValue) {
			t.Fatalf("line %d: expected %q, got %q", i+1, expected[i], actual[i])
		}
	}
}

// runPipeline returns an example's output directory, and the built-in counters summed over its stages.
func runPipeline(t *testing.T, example string, args ...string) (output string, counters map[string]int64) {
	t.Helper()
	output, reportPath := filepath.Join(t.TempDir(), "out"), filepath.Join(t.TempDir(), "report.json")
	if messages, err := exec.Command(filepath.Join(programs, example), append(args, output, "--report", reportPath)...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, messages)
	}
	var report struct {
		Stages []struct {
			Counters struct{ Riffle map[string]int64 }
		}
	}
	encoded, err := os.ReadFile(reportPath)
	if err = cmp.Or(err, json.Unmarshal(encoded, &report)); err != nil {
		t.Fatal(err)
	}
	counters = map[string]int64{}
	for _, stage := range report.Stages {
		for name, count := range stage.Counters.Riffle {
			counters[name] += count
		}
	}
	return output, counters
}

func readParts(t *testing.T, directory string) (parts [][]string) {
	paths, _ := filepath.Glob(filepath.Join(directory, "part-*"))
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		parts = append(parts, strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' }))
	}
	return parts
}

func TestSessions(t *testing.T) {
	timesByUser, lines := map[string][]int64{}, []string{"user,time,url", "u1,yesterday,/", ""}
	random := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		// Multiples of 600 give gaps of exactly 1,800. One user has a third of the hits.
		user, seconds := fmt.Sprint("u", max(0, random.IntN(1500)-500)), 600*(random.Int64N(900)-200)+random.Int64N(2)
		timesByUser[user], lines = append(timesByUser[user], seconds), append(lines, fmt.Sprintf(`%s,%d,"/a,b"`, user, seconds))
	}
	expected, dailyCounts := map[string][]string{}, map[string]int{}
	for _, user := range slices.Sorted(maps.Keys(timesByUser)) {
		times, sessionCount := slices.Sorted(slices.Values(timesByUser[user])), 0
		for i, seconds := range times {
			if i == 0 || seconds-times[i-1] > 1800 {
				sessionCount++
				dailyCounts[time.Unix(seconds, 0).UTC().Format(time.DateOnly)]++
			}
		}
		expected["users"] = append(expected["users"], fmt.Sprintf("%s\t%d\t%d", user, sessionCount, len(times)))
	}
	for _, day := range slices.Sorted(maps.Keys(dailyCounts)) {
		expected["daily"] = append(expected["daily"], fmt.Sprintf("%s\t%d", day, dailyCounts[day]))
	}
	t.Setenv("TZ", "Asia/Tokyo")
	pipelineCase{example: "sessions", inputs: []string{save(t, lines)}, expected: expected, rejectedCount: 1}.verifyOutputs(t)
}

func TestTFIDF(t *testing.T) {
	lines := generate(func(r *rand.Rand) string { return fmt.Sprintf("the w_%x, W%d's", r.IntN(1<<16), r.IntN(50)) })
	documents := map[string]string{
		"a/same.txt": strings.Join(lines[:20_000], "\n"), "b/same.txt": strings.Join(lines[19_000:], "\r\n"),
		"a/short.txt": "the The", "b/empty.txt": "", "b/no-words.txt": "...\n",
	}
	type posting struct {
		name  string
		count int
	}
	root, postings := t.TempDir(), map[string][]posting{}
	for name, content := range documents {
		path := filepath.Join(root, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
		counts := map[string]int{}
		for _, word := range regexp.MustCompile(`\w+`).FindAllString(content, -1) {
			counts[word]++
		}
		for word, count := range counts {
			postings[word] = append(postings[word], posting{filepath.Base(name), count})
		}
	}
	var expected []string
	for _, word := range slices.Sorted(maps.Keys(postings)) {
		slices.SortFunc(postings[word], func(a, b posting) int { return cmp.Or(cmp.Compare(a.name, b.name), a.count-b.count) })
		for _, p := range postings[word] {
			expected = append(expected, fmt.Sprint(word, "\t", p.name, "\t", float64(p.count)*math.Log(float64(len(documents))/float64(len(postings[word])))))
		}
	}
	inputs := []string{"--split-size=64KiB", filepath.Join(root, "a"), filepath.Join(root, "b")}
	pipelineCase{example: "tfidf", inputs: inputs, expected: map[string][]string{"": expected}, hasFloats: true}.verifyOutputs(t)
}

func TestPageRank(t *testing.T) {
	links, ranks := map[int][]int{}, map[int]float64{}
	lines := generate(func(r *rand.Rand) string {
		// Low nodes have only out-links, high ones only in-links, and some edges repeat.
		source, target := r.IntN(1+r.IntN(3000))-100, r.IntN(1+r.IntN(4000))
		links[source], ranks[source], ranks[target] = append(links[source], target), 0, 0
		return fmt.Sprint(source, "\t", target)
	})
	nodes, nodeCount := slices.Sorted(maps.Keys(ranks)), float64(len(ranks))
	for _, node := range nodes {
		ranks[node] = 1 / nodeCount
	}
	for change := 1.0; change >= 1e-6; {
		next, danglingRank := map[int]float64{}, 0.0
		for _, node := range nodes {
			if links[node] == nil {
				danglingRank += ranks[node]
			}
			for _, target := range links[node] {
				next[target] += ranks[node] / float64(len(links[node]))
			}
		}
		change = 0
		for _, node := range nodes {
			next[node] = 0.15/nodeCount + 0.85*(next[node]+danglingRank/nodeCount)
			change += math.Abs(next[node] - ranks[node])
		}
		ranks = next
	}
	var expected []string
	for _, node := range nodes {
		expected = append(expected, fmt.Sprint(node, "\t", ranks[node]))
	}
	input := save(t, slices.Concat([]string{"# from to", ""}, lines, []string{"1\tx", "7", "1\t2\t3", "1.5\t2", "3\t"}))
	pipelineCase{example: "pagerank", inputs: []string{input}, expected: map[string][]string{"": expected}, rejectedCount: 6, hasFloats: true}.verifyOutputs(t)
}

func TestRevenue(t *testing.T) {
	const cutoff = "1995-03-15"
	random := rand.New(rand.NewPCG(1, 2))
	generateDate := func() string { return fmt.Sprintf("1995-03-%02d", 12+random.IntN(7)) }
	customers := []string{"c_custkey,c_address,c_mktsegment"}
	for key := range 300 {
		customers = append(customers, fmt.Sprintf(`%d,"a,b",%s`, key, []string{"BUILDING", "BUILDING", "MACHINERY"}[key%3]))
	}
	type result struct {
		key, revenue int
		date         string
	}
	var results []result
	orders, items := []string{"o_orderkey,o_custkey,o_orderdate,o_shippriority"}, []string{"l_orderkey,l_extendedprice,l_discount,l_shipdate", "1,free,0.00,1995-04-01"}
	for i := range 60_000 {
		r, customerKey := result{key: 4 * i, date: generateDate()}, random.IntN(320)
		orders = append(orders, fmt.Sprintf("%d,%d,%s,%d", r.key, customerKey, r.date, r.key%3))
		for range random.IntN(4) {
			// A float64 cannot hold these revenues to four decimal places.
			cents, discount, date := random.IntN(1e15), random.IntN(11), generateDate()
			if items = append(items, fmt.Sprintf("%d,%d.%02d,0.%02d,%s", r.key, cents/100, cents%100, discount, date)); date > cutoff {
				r.revenue += cents * (100 - discount)
			}
		}
		if customerKey < 300 && customerKey%3 < 2 && r.date < cutoff {
			results = append(results, r)
		}
	}
	slices.SortFunc(results, func(a, b result) int { return cmp.Or(b.revenue-a.revenue, cmp.Compare(a.date, b.date)) })
	expected := []string{"l_orderkey,revenue,o_orderdate,o_shippriority"}
	for _, r := range results[:10] {
		expected = append(expected, fmt.Sprintf("%d,%d.%04d,%s,%d", r.key, r.revenue/10_000, r.revenue%10_000, r.date, r.key%3))
	}
	inputs := []string{save(t, customers), save(t, orders), save(t, items)}
	pipelineCase{example: "revenue", inputs: inputs, expected: map[string][]string{"": expected}, rejectedCount: 1}.verifyOutputs(t)
}

func TestPipelineSamples(t *testing.T) {
	for _, c := range []struct{ example, inputs, directory, expectedLine string }{
		{"sessions", "sessions/sample.csv", "daily", "2025-01-31\t3"},
		{"tfidf", "tfidf/sample", "", "the\tmap.txt\t0"},
		{"pagerank", "pagerank/sample.tsv", "", "3\t0.36539"},
		{"revenue", "revenue/customer.csv revenue/orders.csv revenue/lineitem.csv", "", "3,3833.7108,1995-02-20,0"},
	} {
		output, _ := runPipeline(t, c.example, strings.Fields(c.inputs)...)
		lines := slices.Concat(readParts(t, filepath.Join(output, c.directory))...)
		if !slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, c.expectedLine) }) {
			t.Errorf("%s: expected a line that starts with %q, got %q", c.example, c.expectedLine, lines)
		}
	}
}
