// Package report draws what a job measured: progress, a closing summary, Hadoop's
// list of counters, and a page. Users' text is escaped wherever it is drawn.
package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/stats"
)

// WriteJSON writes a report in its stored form.
func WriteJSON(w io.Writer, r *riffle.Report) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

func size(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }

func duration(seconds float64) string {
	switch {
	case seconds < 0.0005:
		return "<1ms"
	case seconds < 0.9995:
		return fmt.Sprintf("%.0fms", seconds*1000)
	case seconds < 59.95:
		return fmt.Sprintf("%.1fs", seconds)
	}
	return wholeSeconds(time.Duration(seconds * float64(time.Second)))
}

func wholeSeconds(d time.Duration) string { return d.Round(time.Second).String() }

// outcome says how a run ended.
func outcome(r *riffle.Report) string {
	switch {
	case r.Error != "":
		return "Failed after " + duration(r.Seconds)
	case r.Settings.Check:
		return "Check passed in " + duration(r.Seconds)
	}
	return "Done in " + duration(r.Seconds)
}

// A fact is a labelled line of text.
type fact struct{ Label, Text string }

// facts returns what the summary and the page both say of a stage.
func facts(s *stats.Stage) []fact {
	records, tasks := s.Records(), s.Counters[stats.TaskGroup]
	list := []fact{
		{"Records", fmt.Sprintf("%s in, %s rejected, %s out", humanize.Comma(records.In), humanize.Comma(records.Rejected), humanize.Comma(records.Out))},
		{"Bytes", fmt.Sprintf("%s in, %s spilled, %s out", size(s.Counters[stats.InputGroup][stats.BytesRead]),
			size(s.Counters[stats.RiffleGroup][stats.SpilledBytes]), size(s.Counters[stats.OutputGroup][stats.BytesWritten]))},
	}
	if rowCount := s.Counters[stats.RiffleGroup][stats.SkippedRows]; rowCount > 0 {
		list = slices.Insert(list, 1, fact{"Skipped", stats.Count(rowCount, "title or blank row")})
	}
	if in, out := tasks[stats.CombineInputRecords], tasks[stats.CombineOutputRecords]; in > 0 {
		list = append(list, fact{"Combiner", fmt.Sprintf("%s became %s (%s saved)", stats.Count(in, "record"), humanize.Comma(out), stats.Percent(in-out, in))})
	}
	return list
}

// balance describes partitions that are too many to list.
type balance struct {
	// Text gives the smallest, median and largest.
	Text    string
	Largest []stats.Partition
	Columns []column
	// Empty counts the partitions with no record, and Last numbers the last of all.
	Empty, Last int
}

// A column of a chart stands for neighbouring partitions. It is as high as the
// largest of them, so that none hides in an average.
type column struct {
	First, Last int
	Pairs       int64
	Empty       int
}

func balanceOf(partitions []stats.Partition, columns, largest int) balance {
	n := len(partitions)
	sorted := slices.Clone(partitions)
	slices.SortStableFunc(sorted, func(a, b stats.Partition) int { return cmp.Compare(b.Pairs, a.Pairs) })
	b := balance{Largest: sorted[:min(n, largest)], Last: partitions[n-1].Number}
	for some := range slices.Chunk(partitions, (n+columns-1)/columns) {
		c := column{First: some[0].Number, Last: some[len(some)-1].Number, Pairs: mostPairs(some)}
		for _, p := range some {
			if p.Pairs == 0 {
				c.Empty++
			}
		}
		b.Columns, b.Empty = append(b.Columns, c), b.Empty+c.Empty
	}
	b.Text = fmt.Sprintf("%s to %s records each, median %s", humanize.Comma(sorted[n-1].Pairs), humanize.Comma(sorted[0].Pairs), humanize.Comma(sorted[n/2].Pairs))
	if b.Empty > 0 {
		b.Text += fmt.Sprintf(", %s empty", humanize.Comma(int64(b.Empty)))
	}
	return b
}

func mostPairs(partitions []stats.Partition) (most int64) {
	for _, p := range partitions {
		most = max(most, p.Pairs)
	}
	return most
}
