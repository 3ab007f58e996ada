package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/stats"
)

// How much the summary lists, unless it is verbose.
const (
	listedPartitions = 12
	listedCounters   = 12
	labelWidth       = len("Partitions")
)

type summary struct {
	*Screen
	text strings.Builder
}

// Summary ends the progress and says how the run went. A failed run has no summary
// unless the screen is verbose, so that its error stands alone.
func (s *Screen) Summary(r *riffle.Report) {
	if r.Error != "" && !s.verbose {
		s.print("")
		return
	}
	b, style := &summary{Screen: s}, green
	if r.Error != "" {
		style = red
	}
	b.text.WriteString(s.paint(style, outcome(r)))
	if r.PeakMemory > 0 {
		fmt.Fprintf(&b.text, ", peak memory %s", size(r.PeakMemory))
	}
	b.text.WriteString("\n")
	nodes, nodeIndexes := stats.CollapseRounds(r.Stages)
	for i, node := range nodes {
		if hasStageTitles(r) {
			fmt.Fprintln(&b.text, s.paint(bold, formatStageTitle(node.Number, node.Name))+formatStageNote(node))
		}
		b.stage(node.Stage, !slices.ContainsFunc(r.Findings, func(f stats.Finding) bool { return f.Kind == stats.KindRejected && nodeIndexes[f.Stage-1] == i }))
	}
	for _, f := range r.Findings {
		fmt.Fprintf(&b.text, "\n%s\n", s.paint(yellow, "! "+formatFindingTitle(r, f)))
		for _, detail := range f.Details {
			fmt.Fprintf(&b.text, "  %s\n", detail)
		}
	}
	if r.Stack != "" {
		fmt.Fprintf(&b.text, "\n%s", stats.EscapeLines(r.Stack))
	}
	s.print(b.text.String())
}

func (b *summary) line(label, text string) {
	fmt.Fprintf(&b.text, "  %s  %s\n", b.paint(faint, fmt.Sprintf("%-*s", labelWidth, label)), text)
}

func (b *summary) stage(s *stats.Stage, showRejected bool) {
	for _, f := range facts(s) {
		b.line(f.Label, f.Text)
	}
	if showRejected && len(s.Rejected) > 0 {
		b.line("Rejected", s.Rejected[0].String())
	}
	if !b.verbose {
		b.counters(s)
	}
	isShown := len(s.Partitions) > 0 && (b.verbose || !hasTrivialPartitions(s))
	if isShown && s.Round > 0 {
		b.line("Last round", strconv.Itoa(s.Round))
	}
	switch n := len(s.Partitions); {
	case !isShown:
	case n <= listedPartitions || b.verbose:
		b.partitions("Partition", s.Partitions)
	default:
		balance := balanceOf(s.Partitions, min(max(b.width()-labelWidth-4, 1), 64), 3)
		b.line("Partitions", humanize.Comma(int64(n))+" with "+balance.Text)
		b.line("", b.paint(cyan, sparkline(balance.Columns, balance.Largest[0].Pairs)))
		b.partitions("Largest", balance.Largest)
	}
	if b.verbose {
		b.text.WriteString(hadoopCounters(s.Counters))
	}
}

// counters lists the job's own counters and named outputs.
func (b *summary) counters(s *stats.Stage) {
	var lines []fact
	for _, g := range groupsOf(s.Counters) {
		for _, c := range g.Counters {
			if text := c.Name + ": " + humanize.Comma(c.Value); g.Name == stats.NamedGroup {
				lines = append(lines, fact{"Outputs", text})
			} else if g.Name == stats.UnmatchedGroup {
				lines = append(lines, fact{"Unmatched", text})
			} else if g.Own {
				lines = append(lines, fact{"Counters", strings.TrimSpace(g.Name + " / " + text)})
			}
		}
	}
	for i, f := range lines {
		if i == listedCounters {
			b.line("", fmt.Sprintf("and %s more; --verbose lists all", humanize.Comma(int64(len(lines)-i))))
			break
		}
		if i > 0 && lines[i-1].Label == f.Label {
			f.Label = ""
		}
		b.line(f.Label, f.Text)
	}
}

// partitions prints a table with a bar for each partition.
func (b *summary) partitions(title string, partitions []stats.Partition) {
	rows, widths := [][3]string{{"records", "keys", "out"}}, [3]int{}
	for _, p := range partitions {
		rows = append(rows, [3]string{humanize.Comma(p.Pairs), humanize.Comma(p.Groups), humanize.Comma(p.Records)})
	}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], len(cell))
		}
	}
	figures := func(row [3]string) string {
		return fmt.Sprintf("%*s  %*s  %*s", widths[0], row[0], widths[1], row[1], widths[2], row[2])
	}
	b.line(title, b.paint(faint, figures(rows[0])))
	cells, most := min(max(b.width()-labelWidth-len(figures(rows[0]))-6, 1), 36), mostPairs(partitions)
	for i, p := range partitions {
		drawn := b.paint(yellow, "empty")
		if p.Pairs > 0 {
			drawn = b.paint(cyan, bar(p.Pairs, most, cells))
		}
		b.line(strconv.Itoa(p.Number), figures(rows[i+1])+"  "+drawn)
	}
}

// steps scales n so that most takes all the steps, and anything but 0 at least one.
func steps(n, most int64, all int) int {
	if n == 0 {
		return 0
	}
	return max(int(math.Round(float64(all)*float64(n)/float64(most))), 1)
}

func bar(n, most int64, cells int) string {
	eighths := steps(n, most, 8*cells)
	return strings.Repeat("█", eighths/8) + [8]string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}

func sparkline(columns []column, most int64) string {
	heights := []rune("·▁▂▃▄▅▆▇█")
	var b strings.Builder
	for _, c := range columns {
		b.WriteRune(heights[steps(c.Pairs, most, 8)])
	}
	return b.String()
}
