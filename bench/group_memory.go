package main

import (
	"slices"

	"github.com/riffle-mr/riffle/bench/internal/data"
)

var (
	records225MB = data.Records.Resized("sort-225MB.txt", 225*data.MB)
	sales250MB   = data.Sales.Resized("sales-250MB.csv", 250*data.MB)
	sameRows     = expectation{header: true, sameAsInput: true}

	toCSV     = command(`run "$ROOT"/bench/jobs/to-csv.yaml $IN $OUT`)
	toParquet = command(`run "$ROOT"/bench/jobs/to-parquet.yaml $IN $OUT`)
	sortInput = command("sort $IN $OUT")
	sumByKind = command("group --by kind --agg sum:amount --type amount:int --skip-bad $IN $OUT")
)

// Inputs and outputs that need large buffers, and the timing of their slow paths.
var memory = slices.Concat([]workload{
	limitTo128MiB(workload{name: "8MB-lines-sort", input: data.HugeLines, expect: sortedCopy}, sortInput.with("", "--workers 8")),
	limitTo128MiB(workload{name: "8MB-lines-parquet", input: data.HugeCells, expect: sameRows}, toParquet.with("", "--workers 8")),
	limitTo128MiB(workload{name: "wide-parquet", input: data.Wide, expect: sameRows}, toParquet),
	limitTo128MiB(workload{name: "bzip2-output", input: records225MB, expect: sortedCopy},
		sortInput.with("", "--workers 8 --partitions 8 --compress bzip2")),
	limitTo128MiB(workload{name: "bzip2-input", input: records225MB, expect: sortedCopy,
		convertTo: "sort-225MB.txt.bz2", converter: coreutils("bzip2 <$IN")}, sortInput.with("", "--workers 8")),
	// From a pipe, zstd cannot shrink the window to the input's size.
	limitTo128MiB(workload{name: "zstd-long-window", input: records225MB, expect: sortedCopy,
		convertTo: "sort-225MB.txt.zst", converter: coreutils("cat $IN | zstd --long=27")}, sortInput),
	limitTo128MiB(workload{name: "7M-commas", input: data.Commas}, sumByKind),

	readDefaultParquet("duckdb", duckdbToParquet),
	readDefaultParquet("pyarrow", pyarrow("parquet.write_table(csv.read_csv('$IN'), '$OUT')")),

	{name: "sort-in-memory", input: records225MB, expect: sortedCopy, targets: []target{forbidSpill, limitPeak("riffle", 1024)},
		engines: []engine{sortInput.with("", "--memory 1GiB "+reportFlag)}},

	{name: "wide-output", input: data.Wide, expect: sameRows, targets: []target{limitSlowdown("riffle-parquet", "riffle", 3)},
		engines: []engine{toCSV, toParquet.with("-parquet", "")}},
	{name: "4M-rejected", input: data.InvalidAmounts, targets: []target{limitSlowdown("riffle", "riffle-filter", 5)}, engines: []engine{
		sumByKind, command(`group --by kind --agg sum:amount --where 'amount != "unknown"' $IN $OUT`).with("-filter", ""),
	}},
}, compareWorkerCounts(singlePartOutputs))

// singlePartOutputs spend most of their time compressing or encoding one part file.
var singlePartOutputs = []workload{
	{name: "gzip-part", input: records225MB, expect: sortedCopy, engines: []engine{sortInput.with("", "--compress gzip")}},
	{name: "zstd-part", input: records225MB, expect: sortedCopy, engines: []engine{sortInput.with("", "--compress zstd")}},
	{name: "parquet-part", input: sales250MB, expect: sameRows, engines: []engine{command(`run "$ROOT"/bench/jobs/sort-to-parquet.yaml $IN $OUT`)}},
}

func limitTo128MiB(w workload, e engine) workload {
	w.engines = []engine{e.with("", "--memory 128MiB")}
	w.targets, w.allowRefusal = []target{limitPeak("riffle", 128)}, true
	return w
}

// readDefaultParquet reads every column of a file that writer made with its default settings.
func readDefaultParquet(writer string, converter engine) workload {
	return workload{name: writer + "-parquet", input: sales250MB, convertTo: "sales-" + writer + ".parquet", converter: converter,
		expect: sameRows, targets: []target{limitPeak("riffle", 512)}, engines: []engine{toCSV.with("", "--memory 512MiB")}}
}

func compareWorkerCounts(workloads []workload) (all []workload) {
	for _, w := range workloads {
		base := w.engines[0]
		w.engines = []engine{base.with("", "--workers 2"), base.with("-1-worker", "--workers 1")}
		w.targets = []target{requireSpeedup("riffle", "riffle-1-worker", 1.8)}
		all = append(all, w)
	}
	return all
}
