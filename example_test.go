package riffle_test

import (
	"context"
	"fmt"
	"io/fs"
	"iter"
	"log"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/aggregate"
	"github.com/riffle-mr/riffle/format/csv"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/riffletest"
)

type Sale struct {
	Country string
	Amount  int64
}

var validSales = riffle.NewCounter("sales", "valid")

func byCountry(c *riffle.Context, s Sale, emit func(string, int64)) error {
	if s.Amount < 0 {
		return riffle.Reject(fmt.Errorf("the amount %d is negative", s.Amount))
	}
	validSales.Add(c, 1)
	emit(s.Country, s.Amount)
	return nil
}

var totals = riffle.Job[string, int64]{
	Map:     riffle.Read(csv.Input[Sale]{}, byCountry),
	Combine: riffle.Sum[int64],
}

const sales = "country,amount\nIndia,30\nPeru,5\nIndia,-1\nIndia,15\nchad,8\n"

// show runs a job on the sales, and prints its output.
func show(job riffle.Runner) {
	if _, err := job.Run(context.Background(), riffle.Config{Inputs: []string{"-"}, Stdin: strings.NewReader(sales), Output: "-"}); err != nil {
		log.Fatal(err)
	}
}

// list runs a job on the sales, and prints the names of its files.
func list(job riffle.Runner) {
	folder, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(folder)
	config := riffle.Config{Inputs: []string{"-"}, Stdin: strings.NewReader(sales), Output: folder + "/out"}
	_, err := job.Run(context.Background(), config)
	if err == nil {
		err = fs.WalkDir(os.DirFS(config.Output), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				fmt.Println(name)
			}
			return err
		})
	}
	if err != nil {
		fmt.Println(err)
	}
}

func ExampleJob_Run() {
	ctx := context.Background()
	report, err := totals.Run(ctx, riffle.Config{
		Inputs: []string{"-"}, Stdin: strings.NewReader(sales),
		Output: "-",
		Memory: 256 << 20,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Counter("sales", "valid"), "valid")
	// Output:
	// India	45
	// Peru	5
	// chad	8
	// 4 valid
}

func ExampleReduce() {
	job := riffle.Job[string, int64]{
		Map: riffle.Read(csv.Input[Sale]{}, byCountry),
		Reduce: riffle.Reduce(func(_ *riffle.Context, country string, amounts iter.Seq[int64], emit func(string, []int64)) error {
			emit(country, slices.Collect(amounts))
			return nil
		}),
	}
	show(job)
	// Output:
	// India	[30,15]
	// Peru	[5]
	// chad	[8]
}

func ExampleOrder() {
	job := riffle.Job[string, int64]{
		Map:        riffle.Read(csv.Input[Sale]{}, byCountry),
		SortKeys:   riffle.Ascending(strings.ToLower),
		SortValues: riffle.Ascending(func(amount int64) int64 { return amount }),
	}
	show(job)
	// Output:
	// chad	8
	// India	15
	// India	30
	// Peru	5
}

func ExampleTotalOrder() {
	job := totals
	job.Partition = riffle.TotalOrder[string](2)
	show(job)
	// Output:
	// India	45
	// Peru	5
	// chad	8
}

func ExampleMapTask() {
	largest := riffle.MapTask(csv.Input[Sale]{}, func(_ *riffle.Context, sales iter.Seq[Sale], emit func(string, int64)) error {
		var most int64 // set up here
		for s := range sales {
			most = max(most, s.Amount)
		}
		emit("largest", most) // and flush here
		return nil
	})
	show(riffle.Job[string, int64]{Map: largest, Combine: riffle.Max[int64]})
	// Output: largest	30
}

func ExampleReduceTask() {
	job := totals
	job.Reduce = riffle.ReduceTask(func(c *riffle.Context, groups iter.Seq2[string, iter.Seq[int64]], emit func(string, int)) error {
		countries := 0
		for range groups {
			countries++
		}
		emit("partition "+strconv.Itoa(c.Partition()), countries)
		return nil
	})
	show(job)
	// Output: partition 0	3
}

func Example_mean() {
	job := riffle.Job[string, aggregate.Mean]{
		Map: riffle.Read(csv.Input[Sale]{}, func(_ *riffle.Context, s Sale, emit func(string, aggregate.Mean)) error {
			emit(s.Country, aggregate.MeanOf(s.Amount))
			return nil
		}),
		Combine: aggregate.Mean.Merge,
	}
	show(job)
	// Output:
	// India	14.666666666666666
	// Peru	5
	// chad	8
}

func Example_distinctCount() {
	type amounts = aggregate.Set[int64]
	show(riffle.Job[string, amounts]{
		Map: riffle.Read(csv.Input[Sale]{}, func(_ *riffle.Context, s Sale, emit func(string, amounts)) error {
			emit(s.Country, aggregate.SetOf(s.Amount))
			return nil
		}),
		Combine: amounts.Union,
	})
	// Output:
	// India	3
	// Peru	1
	// chad	1
}

func ExampleNamed() {
	refunds := riffle.Named[struct{}, Sale]("refunds", csv.Output{})
	job := totals
	job.Map = riffle.Read(csv.Input[Sale]{}, func(c *riffle.Context, s Sale, emit func(string, int64)) error {
		if s.Amount < 0 {
			refunds.Emit(c, struct{}{}, s)
		}
		emit(s.Country, s.Amount)
		return nil
	})
	list(job)
	// Output:
	// _SUCCESS
	// part-r-00000
	// refunds-m-00000.csv
}

func ExampleFolder() {
	job := totals
	job.Folders = []riffle.Folder[string]{{Column: "country", Value: strings.ToLower}}
	job.Output = text.Output{OmitKey: true}
	list(job)
	// Output:
	// _SUCCESS
	// country=chad/part-r-00000
	// country=india/part-r-00000
	// country=peru/part-r-00000
}

func ExampleResults() {
	ctx, records := context.Background(), slices.Values([]Sale{{"India", 30}, {"Peru", 5}, {"India", 15}})
	job := riffle.Job[string, int64]{Map: riffle.Seq(records, byCountry), Combine: riffle.Sum[int64]}
	pairs, outcome := riffle.Results[string, int64](ctx, job, riffle.Config{})
	byName := maps.Collect(pairs)
	if _, err := outcome(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(byName)
	// Output: map[India:45 Peru:5]
}

func TestTotals(t *testing.T) {
	got := riffletest.Run[string, int64](t, totals, []Sale{{"India", 30}, {"India", 15}})
	if len(got) != 1 || got[0].Value != 45 {
		t.Errorf("got %v", got)
	}
}
