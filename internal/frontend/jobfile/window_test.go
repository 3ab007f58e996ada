package jobfile_test

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/storage"
)

// A reshapeCase has a job, and its output with " | " for line breaks or else part of its error.
type reshapeCase struct{ path, job, expected, expectedError string }

func checkReshapeCases(t *testing.T, cases []reshapeCase) {
	t.Helper()
	for _, test := range cases {
		got, err := runJob(t, test.job, newConfig(test.path))
		if test.expectedError != "" {
			if err == nil || !strings.Contains(err.Error(), test.expectedError) {
				t.Errorf("%s\ngot %v\nexpected %s", test.job, err, test.expectedError)
			}
		} else if expected := strings.ReplaceAll(test.expected, " | ", "\n") + "\n"; got != expected || err != nil {
			t.Errorf("%s\ngot %v\n%s\nexpected\n%s", test.job, err, got, expected)
		}
	}
}

func TestWindowCases(t *testing.T) {
	setUpInputs(t)
	storagetest.Put(t, storage.Local{}, ".", map[string]string{
		"v.csv":        "k,v\na,3\n\"b,c\",10\na,\na,9\n",
		"floats.csv":   "v\n1e300\n1\n2\nInf\n3\n4\n",
		"large.csv":    "v\n9223372036854775807\n1\n-5\n",
		"stream.jsonl": `{"v":1,"o":{"a":[1]}}` + "\n" + `{"v":2.5,"o":null}` + "\n",
	})
	checkReshapeCases(t, []reshapeCase{
		{"v.csv", "window: {n: rowNumber(), s: sum(v), twice: s * 2}", `k,v,n,s,twice | a,3,1,3,6 | "b,c",10,2,13,26 | a,,3,13,26 | a,9,4,22,44`, ""},
		{"regions.csv swapped.csv padded.csv", "window: {n: rowNumber()}", "country,region,n | India,Asia,1 | Peru,Americas,2 | Chad,Africa,3 | Fiji,Oceania,4", ""},
		{"european.csv", "input: {separator: ';'}\nwindow: {n: rowNumber()}", "Country;Amount;Day;n | India;1,5;31/01/2025;1 | India;2,25;01/02/2025;2", ""},
		{"european.csv", "window: {n: rowNumber()}\noutput: {format: csv}", `Country,Amount,Day,n | India,"1,5",31/01/2025,1 | India,"2,25",01/02/2025,2`, ""},
		{"v.csv", "key: k\nwindow: {v: last(v), d: v - lag(v)}", `k,v,d | a,3, | a,3, | a,9, | "b,c",10,`, ""},
		{"v.csv", "order: v desc\nwindow:\n  m: round(mean(v, 3), 2)\n  c: max(v - lead(v), 2)\n  floor: max(v, 0)\nlimit: 3", `k,v,m,c,floor | "b,c",10,10,2,10 | a,9,9.5,6,9 | a,3,7.33,2,3`, ""},
		{"v.csv", "parameters: {size: 2}\nwindow:\n  m: max(v, ${size})\nthen: [select: m]", "m | 3 | 10 | 10 | 9", ""},
		{"v.csv", "key: k\nwindow: {n: rowNumber()}\nthen: [filter: n == 3]", "k,v,n | a,9,3", ""},
		{"v.csv", "stages:\n- window: {n: rowNumber()}\n- {key: k, aggregate: {s: sum(n)}}", `k,s | a,8 | "b,c",2`, ""},
		{"floats.csv", "window:\n  s: sum(float(v), 2)\nthen: [filter: s < 100, select: s]", "s | 3 | 7", ""},
		{"large.csv", "window: {s: sum(v)}\nthen: [select: s]", "s | 9223372036854775807 | 9223372036854775808 | 9223372036854775803", ""},
		{"stream.jsonl", "window: {s: sum(v), p: lag(o)}", `{"v":1,"o":{"a":[1]},"s":1,"p":null} | {"v":2.5,"o":null,"s":3.5,"p":{"a":[1]}}`, ""},
		{"large.csv", "window: {s: sum(int(v))}", "", "does not fit in an int"},
		{"v.csv", "window: {r: rank()}", "", "need an order"},
		{"v.csv", "window: {r: lag(sum(v))}", "", "cannot be nested"},
		{"v.csv", "window:\n  r: lag(v, 1000001)", "", "from 1 to 1000000"},
		{"v.csv", "window:\n  r: sum(v, v)", "", "frame size of sum"},
		{"v.csv", "window: {r: row_number()}", "", `"rowNumber"`},
		{"v.csv", "window: {r: rowNumber()}\naggregate: {n: count()}", "", "further stage"},
	})
}

// A windowRow has values in hundredths, and nil for null.
type windowRow struct {
	id, order int
	key       string
	value     *big.Rat
}

func formatRat(value *big.Rat) string {
	if value == nil {
		return ""
	}
	return strings.TrimSuffix(strings.TrimRight(value.FloatString(2), "0"), ".")
}

// computeNaiveWindow returns the cells that TestWindowMatchesNaiveEvaluation expects for group[index].
func computeNaiveWindow(group []windowRow, index, offset, frameSize int) []string {
	rank, denseRank := 1, 1
	for i := 1; i <= index; i++ {
		if group[i].order != group[i-1].order {
			rank, denseRank = i+1, denseRank+1
		}
	}
	getValue := func(i int, fallback string) string {
		if i < 0 || i >= len(group) {
			return fallback
		}
		return formatRat(group[i].value)
	}
	cells := []string{strconv.Itoa(index + 1), strconv.Itoa(rank), strconv.Itoa(denseRank), getValue(index-1, ""), getValue(index+1, ""), getValue(index-offset, "7"), getValue(index+offset, "7")}
	for _, start := range []int{0, max(index+1-frameSize, 0)} {
		var values []*big.Rat
		sum := new(big.Rat)
		for _, row := range group[start : index+1] {
			if row.value != nil {
				values = append(values, row.value)
				sum.Add(sum, row.value)
			}
		}
		if cells = append(cells, strconv.Itoa(len(values))); values == nil {
			cells = append(cells, make([]string, 7)...)
			continue
		}
		exactMean := new(big.Rat).Quo(sum, big.NewRat(int64(len(values)), 1))
		mean, _ := exactMean.Float64()
		deviation, squares := "", new(big.Rat)
		for _, value := range values {
			difference := new(big.Rat).Sub(value, exactMean)
			squares.Add(squares, difference.Mul(difference, difference))
		}
		if squareSum, _ := squares.Float64(); len(values) > 1 {
			deviation = fmt.Sprint("~", math.Sqrt(squareSum/float64(len(values)-1)))
		}
		cells = append(cells, formatRat(sum), fmt.Sprint("~", mean), deviation, formatRat(slices.MinFunc(values, (*big.Rat).Cmp)),
			formatRat(slices.MaxFunc(values, (*big.Rat).Cmp)), formatRat(values[0]), formatRat(values[len(values)-1]))
	}
	return cells
}

// isSameCell compares text or, if expected starts with "~", floats.
func isSameCell(got, expected string) bool {
	text, isFloat := strings.CutPrefix(expected, "~")
	x, err := strconv.ParseFloat(got, 64)
	y, _ := strconv.ParseFloat(text, 64)
	return got == expected || isFloat && err == nil && math.Abs(x-y) <= 1e-14*math.Abs(y)
}

func TestWindowMatchesNaiveEvaluation(t *testing.T) {
	t.Chdir(t.TempDir())
	defer func(size int) { vector.BatchSize = size }(vector.BatchSize)
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 17))
		vector.BatchSize = []int{3, 16, 1024}[seed%3]
		input, rows := "id,k,o,v\n", make([]windowRow, 1+random.IntN(120))
		for i := range rows {
			row := windowRow{id: i, key: []string{"", "a", "b", "c"}[random.IntN(4)], order: random.IntN(12) - 1}
			if random.IntN(4) > 0 {
				row.value = big.NewRat(random.Int64N(2000)-1000, []int64{1, 10, 100}[random.IntN(3)])
				if seed%4 == 0 && random.IntN(10) == 0 {
					row.value.Mul(row.value, big.NewRat(1e18, 1))
				}
			}
			// An order of -1 is null, which sorts first.
			input += fmt.Sprintf("%d,%s,%s,%s\n", i, row.key, strings.TrimPrefix(strconv.Itoa(row.order), "-1"), formatRat(row.value))
			rows[i] = row
		}
		offset, frameSize, limit, direction := 1+random.IntN(5), 1+random.IntN(9), math.MaxInt, 1-2*random.IntN(2)
		job := "order: o " + map[int]string{1: "asc", -1: "desc"}[direction] + "\n"
		hasKey := random.IntN(4) > 0
		if hasKey {
			job += "key: k\n"
		}
		if random.IntN(3) == 0 {
			limit = 1 + random.IntN(6)
			job += fmt.Sprintln("limit:", limit)
		}
		calls := []string{"rowNumber()", "rank()", "denseRank()", "lag(v)", "lead(v)", fmt.Sprintf("lag(v, %d, 7)", offset), fmt.Sprintf("lead(v, %d, 7)", offset)}
		for _, frame := range []string{"", fmt.Sprint(", ", frameSize)} {
			for _, name := range []string{"count", "sum", "mean", "stddev", "min", "max", "first", "last"} {
				calls = append(calls, name+"(v"+frame+")")
			}
		}
		job += "window:\n"
		for i, call := range calls {
			job += fmt.Sprintf("  c%d: %s\n", i, call)
		}
		storagetest.Put(t, storage.Local{}, ".", map[string]string{"in.csv": input})
		config := newConfig("in.csv")
		config.Workers = 1 + random.IntN(4)
		got, err := runJob(t, job, config)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		groups := map[string][]windowRow{}
		slices.SortStableFunc(rows, func(a, b windowRow) int { return direction * cmp.Compare(a.order, b.order) })
		for _, row := range rows {
			if !hasKey {
				row.key = ""
			}
			groups[row.key] = append(groups[row.key], row)
		}
		lines := strings.Split(got, "\n")[1:]
		for _, key := range []string{"", "a", "b", "c"} {
			for index, row := range groups[key][:min(limit, len(groups[key]))] {
				cells, expected := strings.Split(lines[0], ","), computeNaiveWindow(groups[key], index, offset, frameSize)
				if cells[0] != strconv.Itoa(row.id) || !slices.EqualFunc(cells[4:], expected, isSameCell) {
					t.Fatalf("seed %d, id %d:\n%s\ngot      %q\nexpected %q", seed, row.id, job, cells, expected)
				}
				lines = lines[1:]
			}
		}
		if len(lines) != 1 {
			t.Fatalf("seed %d: extra rows %q", seed, lines)
		}
	}
}

func TestWindowStreamsAKeyLargerThanMemory(t *testing.T) {
	t.Chdir(t.TempDir())
	const rowCount = 100_000
	var input, expected strings.Builder
	padding := strings.Repeat("x", 200)
	input.WriteString("v,padding\n")
	expected.WriteString("v,padding,total,next\n")
	for i := range rowCount {
		fmt.Fprintf(&input, "%d,%s\n", i*7919%rowCount, padding)
		fmt.Fprintf(&expected, "%d,%s,%d,%d\n", i, padding, i*(i+1)/2, min(i+100, rowCount))
	}
	storagetest.Put(t, storage.Local{}, ".", map[string]string{"in.csv": input.String()})
	config := newConfig("in.csv")
	config.Workers, config.Memory = 3, 16<<20
	if got, err := runJob(t, "order: v\nwindow:\n  total: sum(v)\n  next: lead(v, 100, 100000)", config); err != nil || got != expected.String() {
		t.Errorf("got %v, %.500s", err, got)
	}
}
