package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
)

// A report is everything measured, in the form that -json saves.
type report struct {
	Machine string
	Peers   map[string]string // versions
	Results []result
}

// A result is one workload's measurements.
type result struct {
	Group, Workload string
	InputBytes      int64
	OutputBytes     int64     // of the first engine
	WriteSeconds    []float64 // for a synced write of OutputBytes
	Checked         bool      // whether there was anything to compare an output with
	Entries         []entry
}

// An entry is one engine's runs.
type entry struct {
	Engine     string
	Seconds    []float64
	CPUSeconds []float64 // user and system, with the children's
	PeakBytes  int64
	Failure    string   `json:",omitempty"`
	Refusal    string   `json:",omitempty"` // the error that asked for a larger --memory
	Profile    *profile `json:",omitempty"` // of the fastest run, if the engine has reportFlag
}

func (r *report) save(path string) error {
	if path == "" {
		return nil
	}
	encoded, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, encoded, 0o666)
}

// load joins saved reports. A later result replaces a workload's earlier one
// whole, so that a ratio always comes from one run.
func (r *report) load(paths []string) error {
	r.Peers = map[string]string{}
	for _, path := range paths {
		var saved report
		encoded, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(encoded, &saved)
		}
		if err != nil {
			return fmt.Errorf("loading %s: %w", path, err)
		}
		r.Machine = saved.Machine
		maps.Copy(r.Peers, saved.Peers)
		for _, res := range saved.Results {
			if i := slices.IndexFunc(r.Results, func(old result) bool { return old.Workload == res.Workload }); i >= 0 {
				r.Results[i] = res
			} else {
				r.Results = append(r.Results, res)
			}
		}
	}
	return nil
}

// useCPUTime puts CPU time in the place of elapsed time.
func (r *report) useCPUTime() {
	r.Machine = "CPU time, except for the synced write. " + r.Machine
	for _, res := range r.Results {
		for i := range res.Entries {
			res.Entries[i].Seconds = res.Entries[i].CPUSeconds
		}
	}
}

func (r *report) failures() (n int) {
	for _, res := range r.Results {
		for _, e := range res.Entries {
			if e.Failure != "" {
				n++
			}
		}
	}
	return n
}

// byGroup returns each group's results, in the order of their first appearance.
func (r *report) byGroup() [][]result {
	var grouped [][]result
	for _, res := range r.Results {
		i := slices.IndexFunc(grouped, func(g []result) bool { return g[0].Group == res.Group })
		if i < 0 {
			i, grouped = len(grouped), append(grouped, nil)
		}
		grouped[i] = append(grouped[i], res)
	}
	return grouped
}

func (r *report) printTables(out io.Writer) {
	for _, results := range r.byGroup() {
		printTable(out, results)
		printCriticalPaths(out, results)
	}
	r.printTargets(out)
	fmt.Fprint(out, "Median seconds, how many times as fast as the fastest peer, and peak MiB. † marks a single run.\n", r.Machine)
	for _, peer := range slices.Sorted(maps.Keys(r.Peers)) {
		fmt.Fprintf(out, ", %s %s", peer, r.Peers[peer])
	}
	fmt.Fprintln(out, ".")
}

func printTable(out io.Writer, results []result) {
	var columns []string
	for _, riffle := range []bool{true, false} {
		for _, res := range results {
			for _, e := range res.Entries {
				if isRiffle(e.Engine) == riffle && !slices.Contains(columns, e.Engine) {
					columns = append(columns, e.Engine)
				}
			}
		}
	}
	fmt.Fprintf(out, "### %s\n\n| workload | input | %s | synced write |\n|---%s|\n",
		results[0].Group, strings.Join(columns, " | "), strings.Repeat("|--:", len(columns)+2))
	for _, res := range results {
		cells := make([]string, len(columns))
		for _, e := range res.Entries {
			cells[slices.Index(columns, e.Engine)] = res.cell(e)
		}
		name := res.Workload
		if !res.Checked {
			name += " (not compared)"
		}
		fmt.Fprintf(out, "| %s | %s | %s | %s |\n", name, formatBytes(res.InputBytes), strings.Join(cells, " | "), formatSeconds(median(res.WriteSeconds)))
	}
	fmt.Fprintln(out)
}

func (res result) cell(e entry) string {
	if e.Failure != "" {
		return "**failed**"
	}
	if e.Refusal != "" {
		return fmt.Sprintf("refused (%d MiB)", e.PeakBytes>>20)
	}
	cell := formatSeconds(median(e.Seconds))
	if len(e.Seconds) == 1 {
		cell += "†"
	}
	if peer := res.getSeconds(fastestPeer); isRiffle(e.Engine) && !math.IsNaN(peer) {
		cell += fmt.Sprintf(" **%.2f×**", peer/median(e.Seconds))
	}
	return fmt.Sprintf("%s (%d MiB)", cell, e.PeakBytes>>20)
}

// median returns NaN if values is empty.
func median(values []float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func formatSeconds(s float64) string {
	switch {
	case math.IsNaN(s):
		return ""
	case s < 0.1:
		return fmt.Sprintf("%.3f s", s)
	case s < 10:
		return fmt.Sprintf("%.2f s", s)
	}
	return fmt.Sprintf("%.1f s", s)
}

func formatBytes(n int64) string {
	size, units := float64(n), []string{"B", "KB", "MB", "GB", "TB"}
	for size >= 999.5 && len(units) > 1 {
		size, units = size/1000, units[1:]
	}
	return fmt.Sprintf("%.3g %s", size, units[0])
}
