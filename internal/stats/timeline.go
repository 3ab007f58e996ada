package stats

import (
	"cmp"
	"slices"
	"time"
)

// Span is an interval that a worker spent on one task or, in a long job, on
// several in a row.
type Span struct {
	// Phase is "map" or "reduce".
	Phase string `json:"phase"`
	// Worker counts from 0.
	Worker int       `json:"worker"`
	Start  time.Time `json:"start"`
	End    time.Time `json:"end"`
}

// Phase is an interval of the whole run.
type Phase struct {
	// Name is "prepare", "map", "shuffle", "reduce", and last "commit" or, after a
	// failure, "clean up".
	Name string `json:"name"`
	// Stage counts from 1. It is 0 in "commit" and "clean up".
	Stage   int     `json:"stage,omitempty"`
	Seconds float64 `json:"seconds"`
}

const maxSpans = 2000

// AddSpan records a task.
func (s *Stage) AddSpan(span Span) {
	if s.Tasks = append(s.Tasks, span); len(s.Tasks) > maxSpans {
		s.thinSpans()
	}
}

// thinSpans halves the spans, and keeps the extent of each phase.
func (s *Stage) thinSpans() {
	all, mapping, reducing := s.extent(""), s.extent("map"), s.extent("reduce")
	slices.SortFunc(s.Tasks, func(a, b Span) int { return cmp.Or(a.Worker-b.Worker, a.Start.Compare(b.Start)) })
	// Short neighbours are joined first, so that a straggler stays in sight.
	for limit := all.length()/maxSpans + 1; len(s.Tasks) > maxSpans/2 && limit <= all.length()/3; limit *= 2 {
		kept := s.Tasks[:1]
		for _, t := range s.Tasks[1:] {
			if last := &kept[len(kept)-1]; last.Worker == t.Worker && last.Phase == t.Phase && t.End.Sub(last.Start) <= limit {
				last.End = later(last.End, t.End)
			} else {
				kept = append(kept, t)
			}
		}
		s.Tasks = kept
	}
	if len(s.Tasks) <= maxSpans/2 {
		return
	}
	// There are too many workers to show: keep the slowest, the first and the last.
	slices.SortFunc(s.Tasks, func(a, b Span) int { return cmp.Compare(b.length(), a.length()) })
	rest := s.Tasks[maxSpans/2:]
	s.Tasks = slices.Clone(s.Tasks[:maxSpans/2])
	for _, phase := range []Span{mapping, reducing} {
		for _, edge := range []time.Time{phase.Start, phase.End} {
			if i := slices.IndexFunc(rest, func(t Span) bool {
				return t.Phase == phase.Phase && (t.Start.Equal(edge) || t.End.Equal(edge))
			}); i >= 0 {
				s.Tasks = append(s.Tasks, rest[i])
			}
		}
	}
}

func (s Span) length() time.Duration { return s.End.Sub(s.Start) }

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// extent returns the span that covers the tasks of a phase, or of all if it is "".
func (s *Stage) extent(phase string) Span {
	all := Span{Phase: phase}
	for _, t := range s.Tasks {
		if phase != "" && t.Phase != phase {
			continue
		}
		if all.End = later(all.End, t.End); all.Start.IsZero() || t.Start.Before(all.Start) {
			all.Start = t.Start
		}
	}
	return all
}

// GetPhases divides a run at the first and last task of each kind, which needs
// nothing else of an engine.
func GetPhases(stages []*Stage, start, end time.Time, succeeded bool) (list []Phase) {
	at := start
	add := func(name string, stage int, until time.Time) {
		if until = later(at, until); until.After(end) { // the clocks of a cluster may differ
			until = end
		}
		list, at = append(list, Phase{name, stage, until.Sub(at).Seconds()}), until
	}
	for i, s := range stages {
		for _, names := range [][2]string{{"prepare", "map"}, {"shuffle", "reduce"}} {
			if tasks := s.extent(names[1]); !tasks.Start.IsZero() {
				add(names[0], i+1, tasks.Start)
				add(names[1], i+1, tasks.End)
			}
		}
	}
	switch {
	case succeeded:
		add("commit", 0, end)
	case len(list) == 0:
		add("prepare", 1, end)
	default:
		add("clean up", 0, end)
	}
	return list
}
