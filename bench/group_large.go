package main

import "github.com/riffle-mr/riffle/bench/internal/data"

// Ten times the usual size. sort-1GB-spilled is the base for time per gigabyte.
var large = []workload{
	sortIn512MiB("sort-1GB-spilled", data.Records),
	sortIn512MiB("sort-10GB", data.Records.Resized("sort-10GB.txt", 10*data.GB),
		requireSpeedup("riffle", fastestPeer, 2), limitSlowdownPerByte("sort-1GB-spilled", 1.3)),
	countWords("words-10GB", data.Text.Resized("text-10GB.txt", 10*data.GB)),
}

func sortIn512MiB(name string, input data.Set, targets ...target) workload {
	return workload{name: name, input: input, openFiles: 256, expect: sortedCopy, targets: append(targets, limitPeak("riffle", 512)), engines: []engine{
		command("sort --memory 512MiB $IN $OUT"),
		duckdb("SET memory_limit='512MiB'; " + sortLinesSQL),
		coreutils("sort -S 512M --parallel=$CORES --batch-size=128 $IN"),
	}}
}
