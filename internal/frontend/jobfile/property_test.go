package jobfile_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

// decimal spells a number of thousandths.
func decimal(n int64) string {
	return strings.TrimSuffix(strings.TrimRight(big.NewRat(n, 1000).FloatString(3), "0"), ".")
}

// naive has each aggregate of x, for thousandths in input order.
var naive = map[string]func(x []int64) string{
	"count(x)":    func(x []int64) string { return fmt.Sprint(len(x)) },
	"distinct(x)": func(x []int64) string { return fmt.Sprint(len(slices.Compact(slices.Sorted(slices.Values(x))))) },
	"min(x)":      func(x []int64) string { return decimal(slices.Min(x)) },
	"max(x)":      func(x []int64) string { return decimal(slices.Max(x)) },
	"first(x)":    func(x []int64) string { return decimal(x[0]) },
	"last(x)":     func(x []int64) string { return decimal(x[len(x)-1]) },
	"sum(x)": func(x []int64) string {
		var sum int64
		for _, n := range x {
			sum += n
		}
		return decimal(sum)
	},
	"median(x)": func(x []int64) string {
		x = slices.Sorted(slices.Values(x))
		return decimal((x[(len(x)-1)/2] + x[len(x)/2]) / 2)
	},
}

func TestPropertyAggregatesMatchNaive(t *testing.T) {
	t.Chdir(t.TempDir())
	type key struct {
		text string
		n    int
	}
	for seed := range uint64(24) {
		r := rand.New(rand.NewPCG(seed, 6))
		pick := func(from ...int) int { return from[r.IntN(len(from))] }
		groups, keys := map[key][]int64{}, pick(1, 30, 5000)
		text := []byte("text,n,x\n")
		for range pick(1, 100, 12_000) {
			k, x := key{strings.Repeat("é", r.IntN(3)) + fmt.Sprint("0", r.IntN(1+r.IntN(keys))), r.IntN(4) - 2}, 10*(r.Int64N(1<<pick(4, 40))-8)
			if groups[k] != nil && r.IntN(5) == 0 {
				text = fmt.Appendf(text, "%s,%d,\n", k.text, k.n)
			}
			text, groups[k] = fmt.Appendf(text, "\"%s\",%d,%s\n", k.text, k.n, decimal(x)), append(groups[k], x)
		}
		storagetest.Put(t, storage.Local{}, ".", map[string]string{"in.csv": string(text)})

		const types = "columns: {text: text, n: int, x: decimal}"
		format, path := []string{"csv", "tsv", "jsonl", "parquet"}[seed%4], fmt.Sprint("in", seed)
		if _, err := runJob(t, "input: {"+types+"}\noutput: {format: "+format+"}", newConfig("in.csv")); err != nil {
			t.Fatal(err)
		}
		if err := (storage.Local{}).Rename(t.Context(), "out", path); err != nil {
			t.Fatal(err)
		}

		calls := slices.Sorted(maps.Keys(naive))
		r.Shuffle(len(calls), func(i, j int) { calls[i], calls[j] = calls[j], calls[i] })
		calls = calls[:pick(1, 2, len(calls))]
		job := "input: {" + types + "}\noutput: {format: text}\nkey: [n desc, text]\naggregate:\n"
		for i, call := range calls {
			job += fmt.Sprintf("  a%d: %s\n", i, call)
		}
		var want strings.Builder
		for _, k := range slices.SortedFunc(maps.Keys(groups), func(a, b key) int { return cmp.Or(b.n-a.n, cmp.Compare(a.text, b.text)) }) {
			fmt.Fprint(&want, k.n, "\t", k.text)
			for _, call := range calls {
				want.WriteString("\t" + naive[call](groups[k]))
			}
			want.WriteByte('\n')
		}
		config := riffle.Config{Inputs: []string{path}, Workers: pick(1, 2, 5), Memory: int64(pick(1<<20, 1<<28)), SplitSize: int64(pick(0, 3000, 50_000))}
		if format == "parquet" {
			config.Memory = 1 << 27
		}
		if got, err := runJob(t, job, config); got != want.String() || err != nil {
			t.Fatalf("seed %d, %s: %v\n%s\n got %.300q\nwant %.300q", seed, format, err, job, got, &want)
		}
	}
}

// A float's sum is rounded once, so no order or division of the rows shows in it.
func TestPropertyFloatsDoNotDependOnOrder(t *testing.T) {
	t.Chdir(t.TempDir())
	r := rand.New(rand.NewPCG(1, 1))
	lines, sum := []string{}, new(big.Float).SetPrec(500)
	for range 3000 {
		x := r.NormFloat64() * float64(int(1)<<r.IntN(50))
		lines, _ = append(lines, fmt.Sprint(x)), sum.Add(sum, big.NewFloat(x))
	}
	exact, _ := sum.Float64()
	results := map[string]bool{}
	for workers := range 4 {
		r.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
		storagetest.Put(t, storage.Local{}, ".", map[string]string{"in": strings.Join(lines, "\n")})
		got, err := runJob(t, "input: {format: lines, columns: {line: float}}\naggregate: {s: sum(line), m: mean(line), d: stddev(line)}", riffle.Config{Inputs: []string{"in"}, Workers: workers, SplitSize: 5000})
		var total float64
		if _, _ = fmt.Sscan(got, &total); total != exact || err != nil {
			t.Fatalf("got %q, %v; want the sum %v", got, err, exact)
		}
		results[got] = true
	}
	if len(results) != 1 {
		t.Errorf("got %v", results)
	}
}
