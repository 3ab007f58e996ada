package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
)

// A target compares a workload's result with a goal. It returns false if a
// measurement is missing. A missed target is reported, but is not a failure.
type target func(r *report, res result) (outcome, bool)

// An outcome is a goal with its measurement.
type outcome struct {
	workload, goal, measured string
	margin                   float64 // 1 or more meets the target
}

const (
	// fastestPeer is a baseline that stands for the fastest engine that isPeer accepts.
	fastestPeer = "the fastest peer"
	// maxPeakRatio is the documented limit on peak memory, relative to --memory.
	maxPeakRatio = 1.15
)

var noSlower = []target{requireSpeedup("riffle", fastestPeer, 1)}

// requireSpeedup expects an engine to be at least factor times as fast as baseline.
func requireSpeedup(engine, baseline string, factor float64) target {
	return func(_ *report, res result) (outcome, bool) {
		speedup := res.getSeconds(baseline) / res.getSeconds(engine)
		return outcome{res.Workload, fmt.Sprintf("%s %.3g× as fast as %s", engine, factor, baseline),
			fmt.Sprintf("%.2f×", speedup), speedup / factor}, !math.IsNaN(speedup)
	}
}

// limitSlowdown expects an engine to take at most factor times the time of baseline.
func limitSlowdown(engine, baseline string, factor float64) target {
	return func(_ *report, res result) (outcome, bool) {
		slowdown := res.getSeconds(engine) / res.getSeconds(baseline)
		return outcome{res.Workload, fmt.Sprintf("%s within %.3g× the time of %s", engine, factor, baseline),
			fmt.Sprintf("%.2f×", slowdown), factor / slowdown}, !math.IsNaN(slowdown)
	}
}

// limitSlowdownPerByte expects Riffle's time per input byte to be at most factor
// times that in baselineWorkload.
func limitSlowdownPerByte(baselineWorkload string, factor float64) target {
	return func(r *report, res result) (outcome, bool) {
		baseline := r.result(baselineWorkload)
		slowdown := res.getSeconds("riffle") / baseline.getSeconds("riffle") * float64(baseline.InputBytes) / float64(res.InputBytes)
		return outcome{res.Workload, fmt.Sprintf("riffle within %.3g× the time per byte of %s", factor, baselineWorkload),
			fmt.Sprintf("%.2f×", slowdown), factor / slowdown}, !math.IsNaN(slowdown)
	}
}

// limitSlowdownOver expects Riffle's time to be at most factor times that in baselineWorkload.
func limitSlowdownOver(baselineWorkload string, factor float64) target {
	return func(r *report, res result) (outcome, bool) {
		slowdown := res.getSeconds("riffle") / r.result(baselineWorkload).getSeconds("riffle")
		return outcome{res.Workload, fmt.Sprintf("riffle within %.3g× the time of %s", factor, baselineWorkload),
			fmt.Sprintf("%.2f×", slowdown), factor / slowdown}, !math.IsNaN(slowdown)
	}
}

// evaluateGroup compares the ratios to the fastest peer in one group's results with its speedupGoals.
func evaluateGroup(results []result) []outcome {
	groupName := results[0].Group
	goals, hasGoals := speedupGoals[groupName]
	logSum, count, minimum, slowest := 0.0, 0, math.Inf(1), ""
	for _, res := range results {
		if speedup := res.getSeconds(fastestPeer) / res.getSeconds("riffle"); !math.IsNaN(speedup) {
			logSum, count = logSum+math.Log(speedup), count+1
			if speedup < minimum {
				minimum, slowest = speedup, res.Workload
			}
		}
	}
	if !hasGoals || count == 0 {
		return nil
	}
	mean := math.Exp(logSum / float64(count))
	minimumGoal := "minimum, no target"
	if goals.minimum > 0 {
		minimumGoal = fmt.Sprintf("minimum %.3g× as fast as %s", goals.minimum, fastestPeer)
	}
	return []outcome{
		{groupName, fmt.Sprintf("geometric mean %.3g× as fast as %s", goals.mean, fastestPeer), fmt.Sprintf("%.2f× (%d of %d workloads)", mean, count, len(results)), mean / goals.mean},
		{groupName, minimumGoal, fmt.Sprintf("%.2f× (%s)", minimum, slowest), minimum / goals.minimum},
	}
}

// requireSpeedupOrWriteBound expects Riffle to be peerFactor times as fast as the
// fastest peer, or to take at most writeFactor times a synced write of its output.
func requireSpeedupOrWriteBound(peerFactor, writeFactor float64) target {
	return func(r *report, res result) (outcome, bool) {
		o, ok := requireSpeedup("riffle", fastestPeer, peerFactor)(r, res)
		slowdown := res.getSeconds("riffle") / median(res.WriteSeconds)
		o.goal += fmt.Sprintf(", or within %.3g× a synced write", writeFactor)
		o.measured += fmt.Sprintf(", %.2f×", slowdown)
		o.margin = max(o.margin, writeFactor/slowdown)
		return o, ok && !math.IsNaN(slowdown)
	}
}

// limitPeak expects an engine's peak memory to stay within maxPeakRatio of its
// budget, whether the job ran or was refused.
func limitPeak(engine string, budgetMiB int) target {
	return func(_ *report, res result) (outcome, bool) {
		e, ok := res.entry(engine)
		limitMiB, measured := maxPeakRatio*float64(budgetMiB), fmt.Sprintf("%d MiB", e.PeakBytes>>20)
		if e.Refusal != "" {
			measured = "refused at " + measured
		}
		return outcome{res.Workload, fmt.Sprintf("%s within %.0f MiB", engine, limitMiB), measured,
			limitMiB * (1 << 20) / float64(e.PeakBytes)}, ok
	}
}

// forbidSpill expects Riffle's JSON report to show no spilled bytes.
func forbidSpill(_ *report, res result) (outcome, bool) {
	e, ok := res.entry("riffle")
	if !ok || e.Profile == nil {
		return outcome{}, false
	}
	o := outcome{res.Workload, "riffle spills nothing", formatBytes(e.Profile.SpilledBytes), 1}
	if e.Profile.SpilledBytes > 0 {
		o.margin = 0
	}
	return o, true
}

// printTargets lists the targets that were measured, the furthest missed first.
func (r *report) printTargets(out io.Writer) {
	var outcomes []outcome
	for _, w := range allWorkloads() {
		for _, evaluate := range w.targets {
			if o, ok := evaluate(r, r.result(w.name)); ok {
				outcomes = append(outcomes, o)
			}
		}
	}
	for _, results := range r.byGroup() {
		outcomes = append(outcomes, evaluateGroup(results)...)
	}
	if len(outcomes) == 0 {
		return
	}
	slices.SortStableFunc(outcomes, func(a, b outcome) int { return cmp.Compare(a.margin, b.margin) })
	fmt.Fprint(out, "### targets\n\n| workload | target | measured | met |\n|---|---|--:|---|\n")
	for _, o := range outcomes {
		met := "yes"
		if o.margin < 1 {
			met = "**no**"
		}
		fmt.Fprintf(out, "| %s | %s | %s | %s |\n", o.workload, o.goal, o.measured, met)
	}
	fmt.Fprintln(out)
}

// result returns a workload's result, which is empty if it didn't run.
func (r *report) result(workload string) result {
	if i := slices.IndexFunc(r.Results, func(res result) bool { return res.Workload == workload }); i >= 0 {
		return r.Results[i]
	}
	return result{}
}

// entry returns an engine's runs, unless it failed or didn't run.
func (res result) entry(engine string) (entry, bool) {
	for _, e := range res.Entries {
		if e.Engine == engine {
			return e, e.Failure == ""
		}
	}
	return entry{}, false
}

// getSeconds returns the median time of an engine or of fastestPeer, or NaN if there is none.
func (res result) getSeconds(engine string) float64 {
	var medians []float64
	for _, e := range res.Entries {
		if e.Failure == "" && e.Refusal == "" && (e.Engine == engine || engine == fastestPeer && isPeer(e.Engine)) {
			medians = append(medians, median(e.Seconds))
		}
	}
	if len(medians) == 0 {
		return math.NaN()
	}
	return slices.Min(medians)
}
