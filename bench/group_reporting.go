package main

// What showing a run costs: each reference job with its summary and an HTML
// report, beside the same job with --quiet.
var reporting = func() (all []workload) {
	for _, w := range reference {
		plain := w.engines[0]
		w.name += "-reported"
		w.engines = []engine{plain.with("", "--report $TMPDIR/report.html"), plain.with("-quiet", "--quiet")}
		w.targets = []target{limitSlowdown("riffle", "riffle-quiet", 1.03)}
		all = append(all, w)
	}
	return all
}()
