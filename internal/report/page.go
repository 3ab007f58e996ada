package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/stats"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	pageStyle string
)

// How much a page lists. The JSON form has everything.
const (
	pagePartitions = 24
	pageColumns    = 250
	pageRows       = 10_000
	pagePaths      = 50
	// A worker's tasks in a loop are joined while they span less than 1/loopResolution of the run.
	loopResolution = 100
)

// WriteHTML writes a report as one page, which has no script and loads nothing.
func WriteHTML(w io.Writer, r *riffle.Report) error {
	t, err := template.New("page").Funcs(template.FuncMap{
		"comma": humanize.Comma, "size": size, "duration": duration, "percent": stats.Percent,
		"escape": stats.Escape, "lines": stats.EscapeLines, "quote": strconv.Quote, "findingTitle": formatFindingTitle,
		"share":     func(part, whole int64) string { return share(float64(part), float64(whole)) },
		"timeShare": share, "formatCommand": formatCommand,
		"count": func(n int, thing string) string { return stats.Count(int64(n), thing) },
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	p := page{
		Report: r, Style: template.CSS(pageStyle), Outcome: outcome(r), Spilled: r.Counter(stats.RiffleGroup, stats.SpilledBytes),
		Timeline: timelineOf(r), Listed: settingsOf(r),
	}
	for _, finding := range r.Findings {
		if finding.Kind == stats.KindRejected || finding.Kind == stats.KindUnconverged {
			p.ResultFindings = append(p.ResultFindings, finding)
		} else {
			p.BalanceFindings = append(p.BalanceFindings, finding)
		}
	}
	nodes, nodeIndexes := stats.CollapseRounds(r.Stages)
	for _, node := range nodes {
		c := sectionOf(node.Stage)
		if hasStageTitles(r) {
			c.Label, c.Note = " in stage "+formatStageID(node.Number, node.Name), formatStageNote(node)
		}
		p.Sections = append(p.Sections, c)
	}
	if len(nodes) > 1 {
		p.Graph = newGraph(nodes)
	}
	p.PhaseBar, p.PhaseTotals = collapsePhases(r, nodes, nodeIndexes)
	return t.Execute(w, p)
}

// formatCommand joins args, and quotes those that a POSIX shell would interpret.
func formatCommand(args []string) string {
	words := slices.Clone(args)
	for i, word := range words {
		if word == "" || strings.ContainsAny(strings.ReplaceAll(word, stats.Hidden, ""), " \t\n'\"\\$`*?[]{}()<>|&;#~!") {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return stats.Escape(strings.Join(words, " "))
}

type page struct {
	*riffle.Report
	Style    template.CSS
	Outcome  string
	Spilled  int64
	Sections []section
	Timeline timeline
	Listed   []fact
	// ResultFindings affect the output, so they precede the rejected records. BalanceFindings follow them.
	ResultFindings, BalanceFindings []stats.Finding
	// Graph is nil if there is one stage.
	Graph                 *graph
	PhaseBar, PhaseTotals []stats.Phase
}

// collapsePhases returns the phases of r with consecutive rounds as one phase named "loop", and
// the total of each phase of each node.
func collapsePhases(r *riffle.Report, nodes []stats.Node, nodeIndexes []int) (bar, totals []stats.Phase) {
	for _, phase := range r.Phases {
		isInLoop := false
		if phase.Stage > 0 && phase.Stage <= len(nodeIndexes) {
			node := nodes[nodeIndexes[phase.Stage-1]]
			phase.Stage, isInLoop = node.Number, node.RoundCount > 0
		}
		if i := slices.IndexFunc(totals, func(p stats.Phase) bool { return p.Stage == phase.Stage && p.Name == phase.Name }); i >= 0 {
			totals[i].Seconds += phase.Seconds
		} else {
			totals = append(totals, phase)
		}
		switch last := len(bar) - 1; {
		case !isInLoop:
			bar = append(bar, phase)
		case last >= 0 && bar[last].Name == "loop":
			bar[last].Seconds += phase.Seconds
		default:
			bar = append(bar, stats.Phase{Name: "loop", Seconds: phase.Seconds})
		}
	}
	return bar, totals
}

// A section is the part of the page about one stage.
type section struct {
	*stats.Stage
	// Label ends its headings, if there are several stages. Note follows it above sums.
	Label, Note                    string
	HasPartitionTable, HasKeyTable bool
	Facts                          []fact
	Groups                         []group
	// Shown is all partitions if they are few. Otherwise it is the largest,
	// Balance is set, and All is as many as a page can take.
	Shown, All partitionTable
	Balance    *balance
}

type partitionTable struct {
	*stats.Stage
	Rows        []stats.Partition
	Most, Pairs int64
}

func sectionOf(s *stats.Stage) section {
	table := partitionTable{s, s.Partitions, mostPairs(s.Partitions), s.Total().Pairs}
	c := section{Stage: s, Facts: facts(s), Groups: groupsOf(s.Counters), Shown: table, All: table, HasPartitionTable: !hasTrivialPartitions(s), HasKeyTable: !hasInternalKeys(s)}
	if n := len(s.Partitions); n > pagePartitions {
		b := balanceOf(s.Partitions, pageColumns, 5)
		c.Balance, c.Shown.Rows, c.All.Rows = &b, b.Largest, s.Partitions[:min(n, pageRows)]
	}
	return c
}

// share returns a percentage for a style.
func share(part, whole float64) string {
	if whole <= 0 {
		return "0"
	}
	return strconv.FormatFloat(min(max(100*part/whole, 0), 100), 'f', 2, 64)
}

// A timeline has a lane for each worker.
type timeline struct {
	Lanes []lane
	// Dense is set if the lanes are too many to label.
	Dense bool
	Ticks []string
}

type lane struct {
	Worker int
	Tasks  []task
}

// A task is timed in seconds from the start of the run.
type task struct {
	Phase          string
	Start, Seconds float64
}

func timelineOf(r *riffle.Report) timeline {
	byWorker := map[int][]task{}
	for _, s := range r.Stages {
		for _, t := range s.Tasks {
			tasks, next := byWorker[t.Worker], task{t.Phase, t.Start.Sub(r.Started).Seconds(), t.End.Sub(t.Start).Seconds()}
			if n := len(tasks); s.Round > 0 && n > 0 {
				last := &tasks[n-1]
				if seconds := next.Start + next.Seconds - last.Start; seconds >= last.Seconds && seconds < r.Seconds/loopResolution {
					if last.Seconds = seconds; last.Phase != next.Phase {
						last.Phase = "loop"
					}
					continue
				}
			}
			byWorker[t.Worker] = append(tasks, next)
		}
	}
	line := timeline{Dense: len(byWorker) > 16, Ticks: []string{"0", duration(r.Seconds / 2), duration(r.Seconds)}}
	for _, worker := range slices.Sorted(maps.Keys(byWorker)) {
		line.Lanes = append(line.Lanes, lane{worker, byWorker[worker]})
	}
	return line
}

func settingsOf(r *riffle.Report) (list []fact) {
	add := func(label, text string, given bool) {
		if given {
			list = append(list, fact{label, text})
		}
	}
	addPaths := func(label string, paths []string) {
		var shown []string
		for _, path := range paths[:min(len(paths), pagePaths)] {
			shown = append(shown, stats.Escape(path))
		}
		if more := len(paths) - len(shown); more > 0 {
			shown = append(shown, fmt.Sprintf("and %s more", humanize.Comma(int64(more))))
		}
		add(label, strings.Join(shown, "\n"), len(paths) > 0)
	}
	s := r.Settings
	addPaths("Input", s.Inputs)
	for _, name := range slices.Sorted(maps.Keys(s.NamedInputs)) {
		addPaths("--"+stats.Escape(name), s.NamedInputs[name])
	}
	add("Output", stats.Escape(s.Output), s.Output != "")
	add("--engine", r.Engine, r.Engine != "")
	add("--memory", size(r.Memory), r.Memory > 0)
	add("--workers", strconv.Itoa(r.Workers), r.Workers > 0)
	add("--partitions", strconv.Itoa(s.Partitions), s.Partitions > 0)
	add("--split-size", size(s.SplitSize), s.SplitSize > 0)
	add("--temp-dir", stats.Escape(s.TempDir), s.TempDir != "")
	add("--compress", stats.Escape(s.Compress), s.Compress != "")
	add("--overwrite", "yes", s.Overwrite)
	add("--check", "yes", s.Check)
	addPaths("--files", s.Files)
	addPaths("--archives", s.Archives)
	for _, name := range slices.Sorted(maps.Keys(s.Defined)) {
		add("-D "+stats.Escape(name), cmp.Or(stats.Escape(s.Defined[name]), `""`), true)
	}
	return list
}
