package riffletest_test

import (
	"fmt"
	"iter"
	"slices"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/format/csv"
	"github.com/riffle-mr/riffle/pipeline"
	"github.com/riffle-mr/riffle/riffletest"
)

func TestPipeline(t *testing.T) {
	p := pipeline.New()
	records := pipeline.Read(p, "sales", csv.Input[sale]{}, "missing.csv")
	counts := pipeline.ReduceGroups(pipeline.KeyBy(records, func(s sale) string { return s.Shop }),
		func(_ *riffle.Context, shop string, group iter.Seq[sale], emit func(sale)) error {
			emit(sale{shop, len(slices.Collect(group))})
			return nil
		})
	pipeline.Write(counts, "counts", csv.Output{})
	pipeline.Write(records, "copy", csv.Output{})

	got := riffletest.Collect(t, counts, sales)
	if fmt.Sprint(got) != "[{north 3} {south 1}]" {
		t.Error(got)
	}
	files, _ := riffletest.Files(t, p, riffle.Config{}, sales)
	if got := riffletest.ParseFiles(t, files, "counts/*", csv.Input[sale]{}); !slices.Equal(got, []sale{{"north", 3}, {"south", 1}}) {
		t.Error(got)
	}
}

func TestNamedOutput(t *testing.T) {
	large := riffle.Named[struct{}, sale]("large", csv.Output{})
	job := riffle.Job[string, int]{Combine: riffle.Sum[int], Partition: riffle.Hash[string](3)}
	job.Map = riffle.Read(csv.Input[sale]{}, func(c *riffle.Context, s sale, emit func(string, int)) error {
		if emit("all", s.Amount); s.Amount > 5 {
			large.Emit(c, struct{}{}, s)
		}
		return nil
	})
	if got := fmt.Sprint(riffletest.Run[string, int](t, job, sales)); got != "[{all 45}]" {
		t.Error(got)
	}
	files, report := riffletest.Files(t, job, riffle.Config{}, sales)
	records := riffletest.ParseFiles(t, files, "large-*", csv.Input[sale]{})
	if !slices.Equal(records, []sale{{"north", 8}, {"north", 32}}) || report.Records.In != 4 {
		t.Error(records, report.Records)
	}
}

func TestSlicesReplaceFrom(t *testing.T) {
	job := combining(riffle.Sum[int])
	lengths := riffle.Lines(func(_ *riffle.Context, line string, emit func(string, int)) error {
		emit(line, len(line))
		return nil
	})
	job.Map = riffle.Inputs(lengths.From("missing.txt"), job.Map)
	chain := riffle.Job[string, int]{Map: riffle.After(job, func(_ *riffle.Context, shop string, n int, emit func(string, int)) error {
		emit(shop, n)
		return nil
	})}
	for _, job := range []riffle.Job[string, int]{job, chain} {
		if got := fmt.Sprint(riffletest.Run[string, int](t, job, []string{"south"}, sales)); got != "[{north 44} {south 6}]" {
			t.Error(got)
		}
	}
}
