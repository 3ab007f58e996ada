package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// A jobReport is the part of Riffle's JSON report that a profile is computed from.
type jobReport struct {
	Seconds float64
	Workers int
	Stages  []stageReport
}

type stageReport struct {
	Counters map[string]map[string]int64
	Tasks    []taskSpan
}

type taskSpan struct {
	Phase      string
	Worker     int
	Start, End time.Time
}

// A profile summarizes the task timeline of one run. Task times are normalized by normalizeSpans.
type profile struct {
	Workers       int
	SpilledBytes  int64
	SerialSeconds float64 // during which no task was running
	Phases        []phaseProfile
}

type phaseProfile struct {
	Name                        string
	TaskCount, ActiveWorkers    int
	WorkSeconds, LongestSeconds float64
}

func newProfile(job jobReport, coreCount int) *profile {
	p := &profile{Workers: job.Workers}
	var spans []taskSpan
	for i, stage := range job.Stages {
		p.SpilledBytes += stage.Counters["riffle"]["SPILLED_BYTES"]
		for _, span := range stage.Tasks {
			if len(job.Stages) > 1 {
				span.Phase += fmt.Sprint(" ", i+1)
			}
			spans = append(spans, span)
		}
	}
	slices.SortFunc(spans, func(a, b taskSpan) int { return a.Start.Compare(b.Start) })
	taskSeconds, coveredSeconds := normalizeSpans(spans, coreCount)
	p.SerialSeconds = max(0, job.Seconds-coveredSeconds)

	workersByPhase := map[string]map[int]bool{}
	for i, span := range spans {
		index := slices.IndexFunc(p.Phases, func(phase phaseProfile) bool { return phase.Name == span.Phase })
		if index < 0 {
			index, p.Phases = len(p.Phases), append(p.Phases, phaseProfile{Name: span.Phase})
			workersByPhase[span.Phase] = map[int]bool{}
		}
		workersByPhase[span.Phase][span.Worker] = true
		phase := &p.Phases[index]
		phase.TaskCount++
		phase.ActiveWorkers = len(workersByPhase[span.Phase])
		phase.WorkSeconds += taskSeconds[i]
		phase.LongestSeconds = max(phase.LongestSeconds, taskSeconds[i])
	}
	return p
}

// normalizeSpans estimates each span's duration on a dedicated core by processor
// sharing: while n spans overlap, each advances at min(1, coreCount/n). It also
// returns the length of the spans' union.
func normalizeSpans(spans []taskSpan, coreCount int) (taskSeconds []float64, coveredSeconds float64) {
	type event struct {
		at           time.Time
		index, delta int
	}
	var events []event
	for i, span := range spans {
		events = append(events, event{span.Start, i, 1}, event{span.End, i, -1})
	}
	slices.SortFunc(events, func(a, b event) int { return a.at.Compare(b.at) })

	taskSeconds = make([]float64, len(spans))
	activeCount, virtualTime := 0, 0.0
	for i, e := range events {
		if activeCount > 0 {
			elapsed := e.at.Sub(events[i-1].at).Seconds()
			coveredSeconds += elapsed
			virtualTime += elapsed * min(1, float64(coreCount)/float64(activeCount))
		}
		// The two events of a span sum to the virtual time between them.
		taskSeconds[e.index] -= float64(e.delta) * virtualTime
		activeCount += e.delta
	}
	return taskSeconds, coveredSeconds
}

// computeCriticalPath returns the least time with a core for each worker, and
// the speed-up of that over one core.
func (p *profile) computeCriticalPath() (seconds, speedup float64) {
	seconds = p.SerialSeconds
	totalSeconds := p.SerialSeconds
	for _, phase := range p.Phases {
		seconds += max(phase.LongestSeconds, phase.WorkSeconds/float64(phase.ActiveWorkers))
		totalSeconds += phase.WorkSeconds
	}
	return seconds, totalSeconds / seconds
}

// printCriticalPaths lists the profiles among the results, if there are any.
func printCriticalPaths(out io.Writer, results []result) {
	header := "| workload | workers | phase: active workers, tasks, work, longest task | serial | critical path | speed-up bound |\n|---|--:|---|--:|--:|--:|\n"
	for _, res := range results {
		for _, e := range res.Entries {
			if e.Profile == nil || e.Failure != "" {
				continue
			}
			var phases []string
			for _, phase := range e.Profile.Phases {
				phases = append(phases, fmt.Sprintf("%s: %d, %d, %s, %s", phase.Name, phase.ActiveWorkers, phase.TaskCount,
					formatSeconds(phase.WorkSeconds), formatSeconds(phase.LongestSeconds)))
			}
			seconds, speedup := e.Profile.computeCriticalPath()
			fmt.Fprintf(out, "%s| %s | %d | %s | %s | %s | %.1f× |\n", header, res.Workload, e.Profile.Workers,
				strings.Join(phases, "; "), formatSeconds(e.Profile.SerialSeconds), formatSeconds(seconds), speedup)
			header = ""
		}
	}
	if header == "" {
		fmt.Fprintln(out)
	}
}
