package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/storage"
)

// This file divides a large stage that would have one writer among several tasks: the reduce of a
// single partition by key ranges, and a map-only single file by splits. The tasks write fragments,
// which the client joins. An intermediate result is joined too, since its file boundaries decide a
// later stage's splits, sample and byte counters, and a merge join needs one file per partition.

const (
	// maxRanges bounds the reduces of one partition. Beyond it the join dominates.
	maxRanges = 64
	// minSampleTime is the time for sampling up to 1 GiB of input, and maxSampleTime for any size.
	minSampleTime, maxSampleTime = 500 * time.Millisecond, 10 * time.Second
	// sampleTimeout abandons a sample, for example of a huge file that cannot be split.
	sampleTimeout = 2 * maxSampleTime
)

// A division says how the tasks of a stage share the work of its single writer.
type division struct {
	// WritesFragments says that the tasks of the last phase write fragments instead of files.
	WritesFragments bool
	// RangeBounds holds the lowest range key of each reduce but the first.
	RangeBounds [][]byte
}

// getRangeBytes returns the shuffle size that justifies a reduce: half the input of a map.
func (r *run) getRangeBytes() int64 {
	return max(cmp.Or(r.SplitSize*int64(max(r.Workers, 1)), taskInput)/2, 1)
}

// planDivision divides a stage if that pays and is possible. If it only pays, the user is warned.
func (r *run) planDivision(ctx context.Context, stage *task.Stage, plan *input.Plan, mapCount int) division {
	if mapCount < 2 || stage.Partitions > 1 || stage.Partitions == 0 && !r.WritesSingleFile(stage) {
		return division{}
	}
	var obstacle string
	if stage.WholePartitions {
		obstacle = "its reducer takes a whole partition"
	} else if stage.Final && !textconv.IsTextEncoder(stage.Output.Format) {
		obstacle = "files of its output format cannot be joined"
	}
	if stage.Partitions == 0 {
		if obstacle != "" {
			r.warnOfSingleTask(ctx, stage, plan.Bytes, obstacle)
		}
		return division{WritesFragments: obstacle == ""}
	}
	if stage.RunsCommands || r.maxClientBytes == 0 {
		r.warnOfSingleTask(ctx, stage, plan.Bytes, cmp.Or(obstacle, "its mapper cannot run in the client to sample keys"))
		return division{}
	}
	sampleContext, cancel := context.WithTimeout(ctx, sampleTimeout)
	defer cancel()
	estimate, err := task.EstimateShuffle(sampleContext, stage, r.Env, plan, task.EstimateConfig{
		MapCount: mapCount, RangeBytes: r.getRangeBytes(), MaxRangeCount: maxRanges,
		Duration: min(minSampleTime*time.Duration(plan.Bytes>>30+1), maxSampleTime),
	})
	switch {
	case ctx.Err() != nil:
	case err != nil: // if the cause is not local to the client, a task reports it
		r.warnOfSingleTask(ctx, stage, plan.Bytes, fmt.Sprintf("sampling its keys in the client failed (%v)", err))
	case estimate.Bounds == nil: // the shuffle is small, or has one key
	case obstacle != "":
		r.warnOfSingleTask(ctx, stage, estimate.Bytes, obstacle)
	default:
		if estimate.Bytes > maxRanges*r.getRangeBytes() {
			r.warnOfSerialWork(ctx, stage, estimate.Bytes, "passes its output through the client, to join it into one partition")
		}
		return division{WritesFragments: true, RangeBounds: estimate.Bounds}
	}
	return division{}
}

func (r *run) warnOfSingleTask(ctx context.Context, stage *task.Stage, size int64, cause string) {
	phase := "reduces"
	if stage.Partitions == 0 {
		phase = "maps"
	}
	r.warnOfSerialWork(ctx, stage, size, fmt.Sprintf("%s in one task, because %s", phase, cause))
}

// warnOfSerialWork tells the user, once for each stage, how to run size bytes in parallel.
func (r *run) warnOfSerialWork(ctx context.Context, stage *task.Stage, size int64, problem string) {
	partitionCount := min(size/r.getRangeBytes(), maxReduces)
	if partitionCount < 2 || slices.Contains(r.warnedStages, stage) {
		return
	}
	r.warnedStages = append(r.warnedStages, stage)
	remedy := fmt.Sprintf("pass --partitions %d", partitionCount)
	if stage.Partitions == 0 {
		remedy = "write to a directory"
	} else if r.SingleFile {
		remedy = "write to a directory and " + remedy
	}
	r.Logger.WarnContext(ctx, fmt.Sprintf("stage %d %s; to run it in parallel, %s", stage.Number+1, problem, remedy))
}

// findUnjoinableSeries returns the name of a named output that is not text, or "".
func findUnjoinableSeries(fragments []*output.Fragment) string {
	for _, fragment := range fragments {
		if fragment.SeriesName != "" && !fragment.IsText {
			return fragment.SeriesName
		}
	}
	return ""
}

// joinFragments replaces the fragments of a stage's result with the files of a single writer.
func (r *run) joinFragments(ctx context.Context, stage *task.Stage, dir string, total *result) error {
	r.Logger.InfoContext(ctx, "joining", "stage", stage.Number+1, "fragments", len(total.Fragments))
	files, start := newAttemptFiles(r.Env.FS, r.committer.Attempts(), dir), time.Now()
	writtenBytes, err := output.JoinFragments(ctx, r.Env.FS, output.PartsConfig{
		Destination: files.getDestination(r.Job, stage), Series: stage.Output, Compression: r.Env.Compression, Intermediate: !stage.Final,
	}, total.Fragments)
	if err != nil {
		return err
	}
	joined := result{Spans: []stats.Span{{Phase: total.Spans[len(total.Spans)-1].Phase, Start: start, End: time.Now()}}}
	joined.Stats.Counters.Add(stats.OutputGroup, stats.BytesWritten, writtenBytes)
	if err := files.finish(ctx, &joined); err != nil {
		return err
	}
	total.add(&joined)
	_ = r.Env.FS.Remove(ctx, storage.Join(dir, fragmentsName)) // the commit deletes what remains
	return nil
}
