package main

import "github.com/riffle-mr/riffle/bench/internal/data"

// riffle group and riffle split on CSV, with 30 countries, 2,557 days and millions of customers.
var oneliners = []workload{
	groupBy("group-few", "country"),
	groupBy("group-millions", "customer"),
	splitBy("split-few", "country", ""),
	splitBy("split-thousands", "day", "SET partitioned_write_max_open_files=3000; SET partitioned_write_flush_threshold=100000000; "),
}

func groupBy(name, column string) workload {
	return workload{name: name, input: data.Sales, expect: expectation{order: byFields(',', "t"), exact: true, header: true}, targets: []target{requireSpeedup("riffle", fastestPeer, 2)}, engines: []engine{
		command("group --by " + column + " --agg count --agg sum:cents $IN $OUT"),
		duckdb("COPY (SELECT " + column + ", count(*), sum(cents) FROM " + salesCSV + " GROUP BY 1 ORDER BY 1) TO '$OUT' (FORMAT csv)"),
	}}
}

func splitBy(name, column, tuning string) workload {
	return workload{name: name, input: data.Sales, expect: expectation{header: true, directories: true}, targets: []target{requireSpeedup("riffle", fastestPeer, 2)}, engines: []engine{
		command("split --by " + column + " $IN $OUT"),
		duckdb(tuning + "COPY (FROM " + salesCSV + ") TO '$OUT' (FORMAT csv, PARTITION_BY " + column + ", WRITE_PARTITION_COLUMNS true)"),
	}}
}
