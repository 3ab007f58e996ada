// Revenue is TPC-H query 3, on the CSV files of customer, orders and lineitem: the ten unshipped orders of the highest value.
package main

import (
	"cmp"
	"math"
	"math/big"
	"time"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/aggregate"
	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/format/csv"
	"github.com/riffle-mr/riffle/pipeline"
)

type (
	customer struct {
		CCustKey    int64
		CMktSegment string
	}
	order struct {
		OOrderKey, OCustKey, OShipPriority int64
		OOrderDate                         time.Time
	}
	item struct {
		LOrderKey                 int64
		LExtendedPrice, LDiscount float64
		LShipDate                 time.Time
	}
	sale  = pipeline.Pair[int64, pipeline.Joined[item, order]]
	total = pipeline.Pair[order, int64]
	row   struct {
		OrderKey      int64
		Revenue, Date string
		Priority      int64
	}
)

// getRevenue is in units of 1/10,000, which is exact because prices and discounts have two decimal places.
func getRevenue(s sale) int64 {
	return int64(math.Round(100*s.Value.Left.LExtendedPrice)) * (100 - int64(math.Round(100*s.Value.Left.LDiscount)))
}

func main() {
	p, date := pipeline.New(), time.Date(1995, 3, 15, 0, 0, 0, 0, time.UTC)
	customers := pipeline.Filter(pipeline.Read(p, "customer", csv.Input[customer]{SkipBad: true}), func(c customer) bool { return c.CMktSegment == "BUILDING" })
	orders := pipeline.Filter(pipeline.Read(p, "orders", csv.Input[order]{SkipBad: true}), func(o order) bool { return o.OOrderDate.Before(date) })
	items := pipeline.Filter(pipeline.Read(p, "lineitem", csv.Input[item]{SkipBad: true}), func(i item) bool { return i.LShipDate.After(date) })

	placed := pipeline.SemiJoin(pipeline.KeyBy(orders, func(o order) int64 { return o.OCustKey }), pipeline.KeyBy(customers, func(c customer) int64 { return c.CCustKey }))
	byOrderKey := pipeline.Map(placed, func(o pipeline.Pair[int64, order]) pipeline.Pair[int64, order] {
		return pipeline.NewPair(o.Value.OOrderKey, o.Value)
	})
	sales := pipeline.Join(pipeline.KeyBy(items, func(i item) int64 { return i.LOrderKey }), byOrderKey)
	totals := pipeline.AggregateByKey(pipeline.KeyBy(sales, func(s sale) order { return s.Value.Right }), aggregate.Of(getRevenue, aggregate.Sum[int64]()))
	top := pipeline.Aggregate(totals, aggregate.TopN(10, func(a, b total) int {
		return cmp.Or(cmp.Compare(a.Value, b.Value), b.Key.OOrderDate.Compare(a.Key.OOrderDate), cmp.Compare(b.Key.OOrderKey, a.Key.OOrderKey))
	}))
	pipeline.Write(pipeline.FlatMap(top, func(_ *riffle.Context, totals []total, emit func(row)) error {
		for _, t := range totals {
			emit(row{t.Key.OOrderKey, big.NewRat(t.Value, 10_000).FloatString(4), t.Key.OOrderDate.Format(time.DateOnly), t.Key.OShipPriority})
		}
		return nil
	}), "", csv.Output{Header: []string{"l_orderkey", "revenue", "o_orderdate", "o_shippriority"}})
	cli.Main(p)
}
