package main

import (
	"github.com/spf13/cobra"

	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile"
)

const tablesHelp = `The format comes from the extension, and is CSV if there is none. The output has
that of --to or of its extension, or else the input's. Columns of text files stay exact
text in keys unless --type says otherwise, so 007 stays 007. They are read as
numbers or dates where they are compared, summed or ordered.

`

func newHeadCommand() *cobra.Command {
	job, rowCount := &jobfile.Command{Kind: jobfile.Head}, 0
	cmd := &cobra.Command{
		Use:   "head [flags] INPUT...",
		Short: "Print the first rows as a table",
		Long:  "Prints the first rows of any input as an aligned table. Long values are shortened.",
		Example: `  riffle head sales.csv
  riffle head -n 3 --select id,client.ip s3://bucket/events/`,
	}
	cmd.Flags().IntVarP(&rowCount, "rows", "n", 10, "the `number` of rows")
	addSelectFlag(cmd.Flags(), job)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if rowCount < 1 || rowCount > maxHeadRows {
			return cli.Usagef("--rows must be from 1 to %d, got %d; for more, use riffle convert --limit", maxHeadRows, rowCount)
		}
		return nil
	}
	return bindPrintingCommand(cmd, job, &rowCount)
}

// maxHeadRows bounds a table that is held in memory to be aligned.
const maxHeadRows = 100_000

func newDescribeCommand() *cobra.Command {
	job := &jobfile.Command{Kind: jobfile.Describe}
	cmd := &cobra.Command{
		Use:   "describe [flags] INPUT...",
		Short: "Print each column's type, nulls, distinct values and range",
		Long: `Reads all rows, and prints their count and each column's name, inferred type, null
count, estimated distinct count, minimum and maximum.`,
		Example: `  riffle describe sales.csv`,
	}
	addRowFlags(cmd.Flags(), job)
	addSelectFlag(cmd.Flags(), job)
	return bindPrintingCommand(cmd, job, new(0))
}

func newConvertCommand() *cobra.Command {
	job := &jobfile.Command{Kind: jobfile.Convert}
	cmd := &cobra.Command{
		Use:   "convert [flags] INPUT... OUTPUT",
		Short: "Copy rows to another format; filter, select and sort them",
		Long: `Copies rows. The flags apply in the order --set, --where, --distinct, --order,
--limit. In Parquet, Avro and JSON output, a column of text gets the type that all
its values have, unless that would change one: 00501 stays text.

` + tablesHelp + filePathsHelp,
		Example: `  riffle convert sales.csv sales.parquet
  riffle convert --order 'amount desc' --limit 10 --select country,amount sales.csv -`,
	}
	addRowFlags(cmd.Flags(), job)
	addResultFlags(cmd.Flags(), job)
	return bindWritingCommand(cmd, job)
}

func newJoinCommand() *cobra.Command {
	job := &jobfile.Command{Kind: jobfile.Join}
	cmd := &cobra.Command{
		Use:   "join --on COLUMN,... [flags] LEFT... RIGHT OUTPUT",
		Short: "Join the rows of two inputs by key",
		Long: `Adds the columns of RIGHT to the rows of LEFT that have the same key, in order of
key. A column that both have gets the suffix _right. An empty key matches nothing.
--type and --columns describe LEFT, and the other flags of the input both sides.

` + tablesHelp + filePathsHelp,
		Example: `  riffle join --on country sales.csv regions.csv -
  riffle join --on user=id --how anti visits/ users.parquet strangers.csv`,
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&job.On, "on", nil, "the `columns` of the key, each as NAME or LEFT=RIGHT")
	flags.StringVar(&job.JoinType, "how", "", "the `type` of join: inner, left, right, full, semi or anti (default: inner)")
	flags.BoolVar(&job.CountUnmatched, "count-unmatched", false, "count the rows with no match even if that slows the join")
	flags.StringSliceVar(&job.Take, "take", nil, "the `columns` of RIGHT to add (default: all but the key)")
	addRowFlags(flags, job)
	addResultFlags(flags, job)
	return bindWritingCommand(cmd, job, "on")
}

func newGroupCommand() *cobra.Command {
	job := &jobfile.Command{Kind: jobfile.Group}
	cmd := &cobra.Command{
		Use:   "group --by COLUMN,... [--agg AGGREGATE]... [flags] INPUT... OUTPUT",
		Short: "Aggregate rows by key",
		Long: `Writes one row for each key, sorted by key. An aggregate is count, or one of
count, sum, min, max, mean, stddev, median, distinct, approxDistinct, first, last,
list and join with a column, as in sum:amount, or percentile:amount:95, or
top:amount:3, or corr:price:quantity. It can have a name, and be an expression
over aggregates: 'revenue=round(sum(price * quantity), 2)'. Empty cells are skipped.

` + tablesHelp + filePathsHelp,
		Example: `  riffle group --by country,year --agg count --agg sum:amount sales.csv -
  riffle group --type date:date --set 'month=format(date, "%Y-%m")' --by month sales.csv -
  riffle group --by country --agg sum:amount --order 'sum_amount desc' --limit 10 sales.csv -
  riffle group --format apache --by path --where 'status == 404' logs/ missing`,
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&job.By, "by", nil, "the `columns` of the key (default: all rows are one group)")
	flags.StringArrayVar(&job.Aggregates, "agg", nil, "an `aggregate`; repeatable (default: count)")
	flags.StringArrayVar(&job.Having, "having", nil, "keep the results for which an `expression` is true")
	addOrderFlags(flags, job)
	addRowFlags(flags, job)
	return bindWritingCommand(cmd, job)
}

func newSplitCommand() *cobra.Command {
	job := &jobfile.Command{Kind: jobfile.Split}
	cmd := &cobra.Command{
		Use:   "split --by COLUMN,... [flags] INPUT... OUTPUT",
		Short: "Put rows in a directory for each value",
		Long: `Writes the rows of each value to a directory such as country=India, in input order.
Hive, Spark and DuckDB read the result as a partitioned table.

` + tablesHelp + cli.PathsHelp,
		Example: `  riffle split --by country sales.csv by-country
  riffle split --by year,month --to parquet --type amount:decimal sales.csv table`,
	}
	cmd.Flags().StringSliceVar(&job.By, "by", nil, "the `columns` that name the directories, outermost first")
	addRowFlags(cmd.Flags(), job)
	return bindWritingCommand(cmd, job, "by")
}
