package main

import "github.com/riffle-mr/riffle/bench/internal/data"

// Pentaho MapReduce jobs, each beside a hand-written job file that writes the same lines in the same order.
var pentaho = []workload{
	newPentahoWorkload("weblog", data.Requests, byFields('\t', "ttt"),
		`"$ROOT"/examples/pentaho/job.kjb --partition `+quote(`{modulo: 'int(split(key, "\t")[1])', parts: 3}`)),
	newPentahoWorkload("wordcount", data.Text, byKey, `"$ROOT"/bench/jobs/pentaho/wordcount.kjb`),
}

func newPentahoWorkload(name string, input data.Set, keyOrder order, jobArguments string) workload {
	return workload{
		name: "pentaho-" + name, input: input, expect: expectation{order: keyOrder},
		targets: []target{limitSlowdown("riffle", "riffle-yaml", 1.25)},
		engines: []engine{
			command("run " + jobArguments + " $IN $OUT"),
			command(`run "$ROOT"/bench/jobs/pentaho/`+name+".yaml $IN $OUT").with("-yaml", ""),
		},
	}
}
