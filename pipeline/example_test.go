package pipeline_test

import (
	"context"
	"fmt"
	"io/fs"
	"iter"
	"log"
	"os"
	"strings"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/aggregate"
	"github.com/riffle-mr/riffle/format/csv"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/pipeline"
)

type Sale struct {
	Country string
	Amount  int64
}

func getCountry(s Sale) string { return s.Country }
func getAmount(s Sale) int64   { return s.Amount }

var sampleSales = []Sale{{"India", 30}, {"Brazil", 50}, {"India", 15}, {"Peru", 5}}

// printRecords runs the steps that lead to c, with a slice for each input.
func printRecords[T any](c pipeline.Collection[T], inputs ...any) {
	records, _, err := pipeline.Collect(context.Background(), c, riffle.Config{Slices: inputs})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(records)
}

func Example() {
	p := pipeline.New()
	sales := pipeline.Read(p, "sales", csv.Input[Sale]{})
	byCountry := pipeline.KeyBy(sales, getCountry)
	totals := pipeline.AggregateByKey(byCountry, aggregate.Of(getAmount, aggregate.Sum[int64]()))
	pipeline.Write(totals, "", csv.Output{Header: []string{"country", "total"}})

	stdin := strings.NewReader("country,amount\nIndia,30\nBrazil,50\nIndia,15\n")
	if _, err := p.Run(context.Background(), riffle.Config{Inputs: []string{"-"}, Stdin: stdin, Output: "-"}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// country,total
	// Brazil,50
	// India,45
}

func ExampleReduceGroups() {
	byCountry := pipeline.KeyBy(pipeline.Read(pipeline.New(), "sales", csv.Input[Sale]{}), getCountry)

	largest := pipeline.ReduceGroups(byCountry.SortValues(riffle.Descending(getAmount)),
		func(_ *riffle.Context, _ string, sales iter.Seq[Sale], emit func(Sale)) error {
			for s := range sales {
				emit(s)
				break
			}
			return nil
		})

	printRecords(largest, sampleSales)
	// Output: [{Brazil 50} {India 30} {Peru 5}]
}

type Region struct{ Country, Name string }

func ExampleJoin() {
	p := pipeline.New()
	byCountry := pipeline.KeyBy(pipeline.Read(p, "sales", csv.Input[Sale]{}), getCountry)

	regions := pipeline.KeyBy(pipeline.Read(p, "regions", csv.Input[Region]{}), func(r Region) string { return r.Country })
	amounts := pipeline.Map(pipeline.Join(byCountry, regions),
		func(row pipeline.Pair[string, pipeline.Joined[Sale, Region]]) pipeline.Pair[string, int64] {
			return pipeline.NewPair(row.Value.Right.Name, row.Value.Left.Amount)
		})
	byRegion := pipeline.AggregateByKey(amounts, aggregate.Sum[int64]())

	printRecords(byRegion, sampleSales, []Region{{"India", "Asia"}, {"Brazil", "America"}, {"Peru", "America"}})
	// Output: [{America 55} {Asia 45}]
}

func ExampleMapWith() {
	sales := pipeline.Read(pipeline.New(), "sales", csv.Input[Sale]{})

	total := pipeline.Aggregate(sales, aggregate.Of(getAmount, aggregate.Sum[int64]()))
	shares := pipeline.MapWith(sales, total, func(s Sale, total int64) float64 {
		return float64(s.Amount) / float64(total)
	})

	printRecords(shares, sampleSales)
	// Output: [0.3 0.5 0.15 0.05]
}

func ExampleLoop() {
	amounts := pipeline.Map(pipeline.Read(pipeline.New(), "sales", csv.Input[Sale]{}), getAmount)

	halve := func(amounts pipeline.Collection[int64]) (pipeline.Collection[int64], pipeline.Value[int64]) {
		next := pipeline.Map(amounts, func(amount int64) int64 { return amount / 2 })
		return next, pipeline.Aggregate(next, aggregate.Sum[int64]())
	}
	small := pipeline.Loop(amounts, 100, halve, func(total int64) bool { return total < 25 })

	printRecords(small, sampleSales)
	// Output: [7 12 3 1]
}

func ExampleRunJob() {
	wordCount := riffle.Job[string, int64]{
		Map: riffle.Lines(func(_ *riffle.Context, line string, emit func(string, int64)) error {
			for word := range text.Words(line) {
				emit(word, 1)
			}
			return nil
		}),
		Combine: riffle.Sum[int64],
	}
	p := pipeline.New()
	sales := pipeline.Read(p, "sales", csv.Input[Sale]{})

	counts := pipeline.RunJob[string, int64](p, wordCount, pipeline.Map(sales, getCountry))

	printRecords(counts, sampleSales)
	// Output: [{Brazil 1} {India 2} {Peru 1}]
}

func ExampleWrite() {
	p := pipeline.New()
	sales := pipeline.Read(p, "sales", csv.Input[Sale]{})

	pipeline.Write(sales, "sales", csv.Output{}, riffle.Folder[Sale]{Column: "country", Value: getCountry})
	pipeline.Write(pipeline.Distinct(pipeline.Map(sales, getCountry)), "countries", text.Output{})

	directory, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(directory)
	if _, err := p.Run(context.Background(), riffle.Config{Slices: []any{sampleSales[:2]}, Output: directory + "/out"}); err != nil {
		log.Panic(err)
	}
	for _, pattern := range []string{"*/part-*", "*/*/part-*"} {
		paths, _ := fs.Glob(os.DirFS(directory+"/out"), pattern)
		fmt.Println(paths)
	}
	// Output:
	// [countries/part-r-00000]
	// [sales/country=Brazil/part-r-00000.csv sales/country=India/part-r-00000.csv]
}
