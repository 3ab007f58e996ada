package main

import "slices"

// The reference jobs and single-part outputs with more workers than cores, for their critical paths.
var parallelism = func() (all []workload) {
	for _, w := range slices.Concat(reference, singlePartOutputs) {
		// The budget is fixed so that it admits 64 workers on any machine.
		base := w.engines[0].with("", "--memory 4GiB "+reportFlag)
		w.name += "-parallel"
		w.engines = []engine{base.with("-16-workers", "--workers 16"), base.with("-64-workers", "--workers 64")}
		w.targets = nil
		all = append(all, w)
	}
	return all
}()
