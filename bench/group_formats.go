package main

import "github.com/riffle-mr/riffle/bench/internal/data"

// One group-by over each format, and then CSV rewritten in each. Parquet and
// gzip hold the rows of the CSV file.
var formats = []workload{
	{name: "csv", input: data.Sales, expect: uniqueKeys, targets: []target{requireSpeedup("riffle", fastestPeer, 2)}, engines: totals("csv", salesCSV)},
	{name: "jsonl", input: data.SalesJSON, expect: uniqueKeys, targets: noSlower, engines: totals("jsonl",
		"read_json('$IN', format='newline_delimited', columns={country: 'VARCHAR', cents: 'BIGINT'})")},
	{name: "parquet", input: data.Sales, convertTo: "sales.parquet", converter: duckdbToParquet, expect: uniqueKeys, targets: noSlower, engines: totals("parquet", "read_parquet('$IN')")},
	{name: "gzip", input: data.Sales.Resized("sales.csv.gz", data.Sales.Bytes), expect: uniqueKeys, targets: noSlower, engines: totals("csv", salesCSV)},

	convert("csv", "csv", expectation{exact: true, header: true}),
	convert("jsonl", "json", expectation{exact: true}),
	convert("parquet", "parquet", expectation{exact: true, header: true}),
}

var duckdbToParquet = duckdb("COPY (FROM '$IN') TO '$OUT' (FORMAT parquet)")

// salesCSV leaves quoting on, since some notes need it.
const salesCSV = `read_csv('$IN', auto_detect=false, header=true, delim=',', quote='"', escape='"', columns={` +
	"id: 'BIGINT', day: 'VARCHAR', country: 'VARCHAR', customer: 'VARCHAR', product: 'VARCHAR', quantity: 'BIGINT', cents: 'BIGINT', note: 'VARCHAR'})"

func totals(format, source string) []engine {
	return []engine{
		job("totals-" + format),
		duckdb(toTSV("SELECT country, sum(cents) FROM " + source + " GROUP BY country ORDER BY country")),
	}
}

func convert(format, duckdbFormat string, e expectation) workload {
	return workload{name: "to-" + format, input: data.Sales, expect: e, targets: noSlower, engines: []engine{
		job("to-" + format), duckdb("COPY (FROM " + salesCSV + ") TO '$OUT' (FORMAT " + duckdbFormat + ")"),
	}}
}
