package main

import "github.com/riffle-mr/riffle/bench/internal/data"

// Extreme counts, each within 512 MiB and 256 open files. Every job writes the
// lines that it read, so the check needs no peer.
var scale = []workload{
	bounded("100M-keys", data.Serials, job("distinct"), "", byKey),
	bounded("100M-values", data.Serials, job("one-key"), "", nil),
	bounded("100k-files", data.TinyFiles, command("sort $IN $OUT"), "", sortedCopy.order),
	bounded("10k-partitions", data.Records, command("sort $IN $OUT"), "--partitions 10000", sortedCopy.order),
	bounded("64-workers", data.Records, command("sort $IN $OUT"), "--workers 64", sortedCopy.order),
}

func bounded(name string, input data.Set, c engine, flags string, sorted order) workload {
	return workload{name: name, input: input, openFiles: 256, expect: expectation{order: sorted, sameAsInput: true},
		targets: []target{limitPeak("riffle", 512)}, engines: []engine{c.with("", "--memory 512MiB "+flags)}}
}
