package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/stats"
)

// A group is counters under the names that are shown for them.
type group struct {
	Name     string
	Counters []counter
	// Own is set for the job's own counters and its named outputs.
	Own bool
}

type counter struct {
	Name  string
	Value int64
}

type label struct{ name, shown string }

// groupLabels and counterLabels are in Hadoop's order and spelling, trailing
// spaces included. A job's own groups come where the name is empty.
var groupLabels = []label{
	{stats.TaskGroup, "Map-Reduce Framework"},
	{stats.RiffleGroup, "Riffle"},
	{"", ""},
	{stats.InputGroup, "File Input Format Counters "},
	{stats.OutputGroup, "File Output Format Counters "},
}

var counterLabels = []label{
	{stats.MapInputRecords, "Map input records"},
	{stats.MapOutputRecords, "Map output records"},
	{stats.MapOutputBytes, "Map output bytes"},
	{stats.MaterializedBytes, "Map output materialized bytes"},
	{stats.CombineInputRecords, "Combine input records"},
	{stats.CombineOutputRecords, "Combine output records"},
	{stats.ReduceInputGroups, "Reduce input groups"},
	{stats.ReduceShuffleBytes, "Reduce shuffle bytes"},
	{stats.ReduceInputRecords, "Reduce input records"},
	{stats.ReduceOutputRecords, "Reduce output records"},
	{stats.SpilledRecords, "Spilled Records"},
	{stats.RejectedRecords, "Rejected records"},
	{stats.SkippedRows, "Skipped rows"},
	{stats.SpilledBytes, "Spilled bytes"},
	{stats.BytesRead, "Bytes Read"},
	{stats.BytesWritten, "Bytes Written"},
	{"", ""},
}

// labelled returns the keys of m in the order of labels, each with what is shown for it.
func labelled[V any](m map[string]V, labels []label) (list []label) {
	place := func(name string) int { return slices.IndexFunc(labels, func(l label) bool { return l.name == name }) }
	for _, l := range labels {
		for _, name := range slices.Sorted(maps.Keys(m)) {
			if name == l.name || l.name == "" && place(name) < 0 {
				list = append(list, label{name, cmp.Or(l.shown, stats.Escape(name))})
			}
		}
	}
	return list
}

func groupsOf(counters stats.Counters) (groups []group) {
	for _, l := range labelled(counters, groupLabels) {
		g, labels := group{Name: l.shown, Own: l.name == "" || !slices.Contains(groupLabels, l)}, counterLabels
		if g.Own {
			labels = []label{{}}
		}
		for _, c := range labelled(counters[l.name], labels) {
			g.Counters = append(g.Counters, counter{c.shown, counters[l.name][c.name]})
		}
		groups = append(groups, g)
	}
	return groups
}

// hadoopCounters lists counters as Hadoop's client does, for scripts that read that.
func hadoopCounters(counters stats.Counters) string {
	var b strings.Builder
	n := 0
	for _, g := range groupsOf(counters) {
		fmt.Fprintf(&b, "\t%s\n", g.Name)
		for _, c := range g.Counters {
			fmt.Fprintf(&b, "\t\t%s=%d\n", c.Name, c.Value)
		}
		n += len(g.Counters)
	}
	return fmt.Sprintf("Counters: %d\n%s", n, &b)
}
