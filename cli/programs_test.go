package cli_test

import (
	"cmp"
	"flag"
	"fmt"
	"iter"
	"log"
	"os"
	"testing"

	"github.com/spf13/cobra"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/aggregate"
	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/pipeline"
)

// newShopPipeline writes each line of its inputs after the input's name.
func newShopPipeline() *pipeline.Pipeline {
	p := pipeline.New()
	readInput := func(name string, defaultPaths ...string) pipeline.Collection[string] {
		return pipeline.Map(pipeline.Read(p, name, text.Lines{}, defaultPaths...), func(line string) string { return name + " " + line })
	}
	pipeline.Write(pipeline.Union(readInput(cmp.Or(os.Getenv("INPUT_NAME"), "sales")), readInput("users"), readInput("rates", "rates.txt")), "", text.Output{})
	return p
}

func runShop() {
	flag.String("region", "", "a flag of the program")
	cli.Main(newShopPipeline())
}

func runSubcommand() {
	var options cli.Options
	p := newShopPipeline()
	cmd := &cobra.Command{Use: "run", RunE: func(cmd *cobra.Command, args []string) error {
		if err := options.SetPaths(args); err != nil {
			return err
		}
		err := options.Run(cmd.Context(), p)
		fmt.Println("records:", options.Report.Records.In)
		return err
	}}
	options.AddFlags(cmd.Flags())
	if err := options.AddInputFlags(cmd.Flags(), p); err != nil {
		log.Fatal(err)
	}
	root := &cobra.Command{Use: "subcommand"}
	root.AddCommand(cmd)
	cli.Execute(root)
}

var lineCount = riffle.NewCounter("scale", "lines")

func runScale() {
	testing.Init()
	flag.Int("v", 0, "log level, as a logging library declares it")
	flag.Int("workers", 0, "collides with a built-in flag")
	isNegative := flag.Bool("n", false, "negate")
	var tags []string
	flag.Func("tag", "repeatable", func(tag string) error {
		tags = append(tags, tag)
		return nil
	})
	newJob := func(factor int) riffle.Runner {
		return riffle.Job[string, int]{Map: riffle.Lines(func(c *riffle.Context, line string, emit func(string, int)) error {
			lineCount.Add(c, 1)
			emit(fmt.Sprint(line, tags, *isNegative), factor)
			return nil
		})}
	}
	switch os.Getenv("PARSER") {
	case "flag":
		factor := flag.Int("factor", 1, "")
		flag.Parse()
		cli.Main(newJob(*factor))
	case "none":
		cli.Main(newJob(1))
	}
	factor := flag.Int("factor", 1, "multiply each amount by `n`")
	cli.ParseFlags()
	report := cli.Run(newJob(*factor))
	fmt.Println("lines:", lineCount.Value(report))
}

func newCounting[T any]() aggregate.Aggregator[T, int64, int64] {
	return aggregate.Aggregator[T, int64, int64]{
		Add: func(n *int64, _ T) { *n++ }, Merge: func(n, other *int64) { *n += *other }, Result: func(n *int64) int64 { return *n },
	}
}

// newLoopPipeline has 1,000 rounds, in each of which a reducer, a join and an aggregation see a hot key.
func newLoopPipeline() *pipeline.Pipeline {
	type count = pipeline.Pair[string, int64]
	p := pipeline.New()
	words := pipeline.Map(pipeline.Read(p, "words", text.Lines{}), func(word string) count { return count{Key: word, Value: 1} })
	totals := pipeline.AggregateByKey(words, newCounting[int64]())
	last := pipeline.Loop(words, 1000, func(state pipeline.Collection[count]) (pipeline.Collection[count], pipeline.Value[int64]) {
		next := pipeline.Named("<b>copy</b>\x1b", pipeline.ReduceGroups(state, func(_ *riffle.Context, word string, values iter.Seq[int64], emit func(count)) error {
			for n := range values {
				emit(count{Key: word, Value: n})
			}
			return nil
		}))
		return next, pipeline.Aggregate(next, newCounting[count]())
	}, func(int64) bool { return false })
	pipeline.Write(pipeline.Map(pipeline.Join(totals, last), func(p pipeline.Pair[string, pipeline.Joined[int64, int64]]) string { return p.Key }), "joined", text.Output{})
	pipeline.Write(totals, "totals", text.Output{})
	return p
}
