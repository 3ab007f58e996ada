package report

import (
	"fmt"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/stats"
)

// formatStageTitle returns a stage's number and its escaped name, which may be empty.
func formatStageTitle(number int, name string) string { return "Stage " + formatStageID(number, name) }

func formatStageID(number int, name string) string {
	if name == "" {
		return fmt.Sprint(number)
	}
	return fmt.Sprintf("%d (%s)", number, stats.Escape(stats.Clip(name)))
}

// formatStageNote returns what follows a stage's title if it did not run exactly once.
func formatStageNote(node stats.Node) (note string) {
	if node.RoundCount > 0 {
		note = ", total of " + stats.Count(int64(node.RoundCount), "round")
	}
	if node.ResumedCount > 0 && node.RoundCount > 0 {
		note += fmt.Sprintf(", %s resumed", humanize.Comma(int64(node.ResumedCount)))
	} else if node.ResumedCount > 0 {
		note = ", resumed from a checkpoint"
	}
	return note
}

// hasStageTitles reports whether the stages of r need telling apart, or have a name to show.
func hasStageTitles(r *riffle.Report) bool {
	return len(r.Stages) > 1 || len(r.Stages) == 1 && (r.Stages[0].Name != "" || r.Stages[0].Resumed)
}

// hasTrivialPartitions reports whether a table of partitions would only repeat the record counts
// of a pipeline's stage.
func hasTrivialPartitions(s *stats.Stage) bool {
	return s.Name != "" && (s.Intermediate || s.Partitioner == stats.UpstreamPartitioner) && len(s.Partitions) == 1
}

// hasInternalKeys reports whether the keys of a pipeline's stage are the engine's, not the user's.
func hasInternalKeys(s *stats.Stage) bool {
	return s.Name != "" && (s.Partitioner == stats.UpstreamPartitioner || len(s.HotKeys) == 1 && s.HotKeys[0].Key == stats.NoKey)
}

func formatFindingTitle(r *riffle.Report, f stats.Finding) string {
	if len(r.Stages) == 1 {
		return f.Message
	}
	s := r.Stages[f.Stage-1]
	number, round := f.Stage, ""
	if s.Round > 0 {
		round = fmt.Sprintf(", round %d", s.Round)
		for number = 1; r.Stages[number-1].Node != s.Node; {
			number++
		}
	}
	return formatStageTitle(number, s.Name) + round + ": " + f.Message
}

// truncateToWidth cuts text to about maxWidth columns of a monospace font.
func truncateToWidth(text string, maxWidth int) string {
	width := 0
	for i, r := range text {
		if width++; r > unicode.MaxLatin1 && !unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic) {
			width++
		}
		if width > maxWidth {
			return text[:i] + "…"
		}
	}
	return text
}
