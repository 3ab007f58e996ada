// Jobs holds the benchmarks' Riffle jobs that are not examples, written on the
// public API as a user would write them.
//
//	jobs NAME [flags] INPUT... OUTPUT
package main

import (
	"log"
	"maps"
	"os"
	"slices"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/format/csv"
	"github.com/riffle-mr/riffle/format/jsonl"
	"github.com/riffle-mr/riffle/format/parquet"
)

var jobs = map[string]riffle.Runner{
	"totals-csv":     totals(csv.Input[payment]{}),
	"totals-jsonl":   totals(jsonl.Input[payment]{}),
	"totals-parquet": totals(parquet.Input[payment]{}),
	"to-csv":         convert(csv.Output{}),
	"to-jsonl":       convert(jsonl.Output{}),
	"to-parquet":     convert(parquet.Output{}),

	"count":          countLines,
	"count-integers": countIntegers,
	"nested":         sortOrders,
	"distinct":       distinctLines,
	"one-key":        oneKey,

	"filter":         filter,
	"mean":           mean,
	"top":            top,
	"distinct-count": distinctCount,
	"derived-order":  derivedOrder,
	"task-state":     taskState,
	"folders":        folders,
	"named-outputs":  namedOutputs,
	"in-process":     inProcess{},

	"pipeline-mean":           newMeanPipeline(),
	"pipeline-top":            newTopPipeline(),
	"pipeline-distinct-count": newDistinctCountPipeline(),
	"pipeline-wordcount":      newWordCountPipeline(),
}

func main() {
	if len(os.Args) < 2 || jobs[os.Args[1]] == nil {
		log.SetFlags(0)
		log.Fatal("name a job: ", slices.Sorted(maps.Keys(jobs)))
	}
	job := jobs[os.Args[1]]
	os.Args = slices.Delete(os.Args, 1, 2)
	cli.Main(job)
}
