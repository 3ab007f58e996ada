package main

import (
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/bench/internal/data"
)

type group struct {
	name      string
	workloads []workload
}

// speedupGoals has, by group, the goals for the geometric mean and the minimum of
// Riffle's ratios to the fastest peer. A zero is no goal.
var speedupGoals = map[string]struct{ mean, minimum float64 }{
	"table-csv":        {2, 1.2},
	"table-parquet":    {1.5, 1},
	"table-jsonl":      {2, 0},
	"variants-csv":     {2, 1.2},
	"variants-parquet": {1.5, 1},
}

var groups = []group{
	{"reference", reference},
	{"formats", formats},
	{"table-csv", newTableWorkloads("csv")},
	{"table-parquet", newTableWorkloads("parquet")},
	{"table-jsonl", newJSONWorkloads()},
	{"variants-csv", newVariantWorkloads("csv")},
	{"variants-parquet", newVariantWorkloads("parquet")},
	{"table-scale", newTableScaleWorkloads()},
	{"oneliners", oneliners},
	{"commands", commands},
	{"streaming", streaming},
	{"pentaho", pentaho},
	{"features", features},
	{"pipelines", pipelines},
	{"shapes", shapes},
	{"reporting", reporting},
	{"large", large},
	{"scale", scale},
	{"memory", memory},
	{"parallelism", parallelism},
	{"cluster", cluster},
}

// A workload is one job on one input, with each engine's implementation.
type workload struct {
	name, group  string
	input        data.Set
	side         data.Set // if set, a second input
	convertTo    string   // if set, the file that converter makes from the input, which is read instead
	converter    engine
	tables       []tableFile // if set, the inputs, instead of the fields above
	result       resultShape // if set, how outputs are compared, instead of expect
	isUnchecked  bool        // the outputs cannot be compared
	allowRefusal bool        // an error that asks for a larger --memory is not a failure
	openFiles    int         // if set, the limit on open files
	expect       expectation
	engines      []engine
	targets      []target
}

// An engine is a shell command: the tool's own command, then the arguments.
// There, $IN and $SIDE are the inputs and $OUT a file or directory to create. Like
// $TMPDIR and $CORES they are replaced as text, and need no quoting. $ROOT is the
// checkout.
type engine struct {
	name string
	tool tool
	args string
}

// isRiffle tells Riffle's engines from the peers, by name.
func isRiffle(name string) bool { return strings.HasPrefix(name, "riffle") }

// with returns a variant of one of Riffle's engines that has more flags.
func (c engine) with(suffix, flags string) engine {
	c.name += suffix
	c.args += " " + flags
	return c
}

// choose returns the named workloads and groups, in the order given, with the
// engines that the patterns leave.
func choose(names, only, skip []string) ([]workload, error) {
	if len(names) == 0 {
		names = []string{groups[0].name}
	}
	all := allWorkloads()
	for _, pattern := range slices.Concat(only, skip) {
		known := func(w workload) bool { return len(w.keep([]string{pattern}, nil).engines) > 0 }
		if !slices.ContainsFunc(all, known) {
			return nil, fmt.Errorf("no engine matches %q: see -list", pattern)
		}
	}
	var chosen []workload
	for _, name := range names {
		found := false
		for _, w := range all {
			if (name != "all" || w.group == "cluster") && name != w.group && !matchesPattern(name, w.name) {
				continue
			}
			found = true
			again := slices.ContainsFunc(chosen, func(c workload) bool { return c.name == w.name })
			if w = w.keep(only, skip); len(w.engines) > 0 && !again {
				chosen = append(chosen, w)
			}
		}
		if !found {
			return nil, fmt.Errorf("no group or workload is named %q: see -list, and put flags first", name)
		}
	}
	if len(chosen) == 0 {
		return nil, errors.New("-only and -skip leave nothing to run")
	}
	return chosen, nil
}

func allWorkloads() []workload {
	var all []workload
	for _, g := range groups {
		for _, w := range g.workloads {
			w.group = g.name
			all = append(all, w)
		}
	}
	return all
}

func (w workload) keep(only, skip []string) workload {
	w.engines = slices.DeleteFunc(slices.Clone(w.engines), func(c engine) bool {
		matches := func(pattern string) bool { return matchesPattern(pattern, c.name) }
		return len(only) > 0 && !slices.ContainsFunc(only, matches) || slices.ContainsFunc(skip, matches)
	})
	return w
}

func matchesPattern(pattern, name string) bool {
	ok, _ := path.Match(pattern, name) // a malformed pattern matches nothing, which choose reports
	return ok
}

func printList(out io.Writer) {
	for _, w := range allWorkloads() {
		size := ""
		if w.tables == nil {
			size = formatBytes(int64(w.input.Bytes))
		}
		fmt.Fprintf(out, "%-16s %-26s %9s ", w.group, w.name, size)
		for _, c := range w.engines {
			fmt.Fprint(out, " ", c.name)
		}
		fmt.Fprintln(out)
	}
}
