package aggregate_test

import (
	"context"
	"log"
	"os"
	"strings"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/aggregate"
	"github.com/riffle-mr/riffle/format/csv"
	"github.com/riffle-mr/riffle/pipeline"
)

func ExampleThree() {
	type Sale struct {
		Country, Customer string
		Amount            float64
	}
	p := pipeline.New()
	sales := pipeline.Read(p, "sales", csv.Input[Sale]{}, "testdata/sales.csv")

	type Totals struct {
		Sales, Customers int64
		Revenue          float64
	}
	totals := aggregate.Three(
		aggregate.Count[Sale](),
		aggregate.Of(func(s Sale) string { return strings.ToLower(s.Customer) }, aggregate.DistinctCount[string]()),
		aggregate.Of(func(s Sale) float64 { return s.Amount }, aggregate.Sum[float64]()),
		func(sales, customers int64, revenue float64) Totals { return Totals{sales, customers, revenue} })
	byCountry := pipeline.KeyBy(sales, func(s Sale) string { return s.Country })
	pipeline.Write(pipeline.AggregateByKey(byCountry, totals), "", csv.Output{})

	if _, err := p.Run(context.Background(), riffle.Config{Output: "-", Stdout: os.Stdout}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// key,Sales,Customers,Revenue
	// DE,1,1,5
	// FR,3,2,0.6
}
