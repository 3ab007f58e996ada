package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/bench/internal/data"
)

// The table commands on 10 MB and 1 GB of CSV, or on the same rows in another format. Every
// engine infers the types.
var commands = slices.Concat(newCommandWorkloads("10MB", 10*data.MB), newCommandWorkloads("1GB", data.GB))

func newCommandWorkloads(sizeName string, byteCount int) (workloads []workload) {
	input := data.Sales.Resized("sales-"+sizeName+".csv", byteCount)
	add := func(name, from, to string, riffle engine, sql, polarsMethods string, result resultShape) *workload {
		w := workload{name: name + "-" + sizeName, targets: noSlower, engines: newCommandEngines(from, to, riffle, sql, polarsMethods)}
		switch file := convertTable(newGeneratedTable(input), from); {
		case to == "csv":
			w.tables, w.result = []tableFile{file}, result
		case from == "csv":
			w.input = input
		default:
			w.input, w.convertTo, w.converter = input, file.name, duckdb("COPY (FROM '$IN') TO '$OUT'")
		}
		w.expect.header = to == "parquet" // which is checked as CSV
		workloads = append(workloads, w)
		return &workloads[len(workloads)-1]
	}
	allColumns := resultShape{columnKinds: "eeeeeeee"}
	for _, from := range []string{"csv", "jsonl", "parquet"} {
		for _, to := range []string{"csv", "jsonl", "parquet"} {
			if from != to {
				add(from+"-to-"+to, from, to, command("convert --to "+to+" $IN $OUT"), "SELECT * FROM input", "", allColumns)
			}
		}
	}
	add("distinct", "csv", "csv", command("convert --select day,country,quantity --distinct $IN $OUT"),
		"SELECT DISTINCT day, country, quantity FROM input", ".select('day', 'country', 'quantity').unique()", resultShape{columnKinds: "eee"})
	add("order", "csv", "csv", command("convert --order 'cents desc,id' $IN $OUT"),
		"SELECT * FROM input ORDER BY cents DESC, id", ".sort('cents', 'id', descending=[True, False])", resultShape{allColumns.columnKinds, true})
	add("window", "csv", "csv", command(`run "$ROOT"/bench/jobs/window.yaml $IN $OUT`),
		"SELECT *, row_number() OVER w AS n, sum(cents) OVER w AS total FROM input WINDOW w AS (PARTITION BY day ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW)",
		".with_columns(n=pl.col('id').cum_count().over('day', order_by='id'), total=pl.col('cents').cum_sum().over('day', order_by='id'))",
		resultShape{columnKinds: allColumns.columnKinds + "ee"})

	var statistics []string
	for column := range strings.SplitSeq(strings.TrimSpace(input.Header), ",") {
		statistics = append(statistics, fmt.Sprintf("count(%s), approx_distinct(%[1]s), min(%[1]s), max(%[1]s)", column))
	}
	add("describe", "csv", "csv", command("describe $IN > $OUT"), "SELECT count(*), "+strings.Join(statistics, ", ")+" FROM input",
		".select(pl.len(), pl.all().null_count().name.suffix('_nulls'), pl.exclude(pl.Date).approx_n_unique().name.suffix('_distinct'), pl.all().min().name.suffix('_min'), pl.all().max().name.suffix('_max'))",
		resultShape{}).isUnchecked = true // each engine has its own estimates and layout
	return workloads
}

// newCommandEngines returns Riffle and the peers, which run sql on the table "input", or
// polarsMethods on its frame.
func newCommandEngines(from, to string, riffle engine, sql, polarsMethods string) []engine {
	reader, writer := tableReaders[from], tableReaders[to]
	formatSQL := func(scan, approxDistinct string) string {
		return strings.NewReplacer("FROM input", "FROM "+scan, "approx_distinct", approxDistinct).Replace(sql)
	}
	return []engine{
		duckdb("COPY (" + formatSQL("'$IN'", "approx_count_distinct") + ") TO '$OUT' (FORMAT " + writer.datafusion + ")"),
		riffle,
		polars("pl." + reader.polars + "('$IN')" + polarsMethods + "." + strings.Replace(writer.polars, "scan", "sink", 1) + "('$OUT')"),
		datafusion("CREATE EXTERNAL TABLE input STORED AS "+reader.datafusion+" LOCATION '$IN'",
			"COPY ("+sql+") TO '$OUT/part."+strings.ToLower(writer.datafusion)+"' STORED AS "+writer.datafusion),
		clickhouse("SET output_format_json_quote_64bit_integers = 0",
			formatSQL("file('$IN', "+reader.clickhouse+")", "uniq")+" INTO OUTFILE '$OUT' FORMAT "+writer.clickhouse),
	}
}
