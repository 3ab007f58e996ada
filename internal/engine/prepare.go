package engine

import (
	"context"
	"slices"

	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/sideinput"
	"github.com/riffle-mr/riffle/internal/task"
)

// InputOptions says how the job's input is read. A split size of 0 is chosen
// from the input.
func (j *Job) InputOptions(splitSize int64) input.Options {
	budget := j.Env.Budget
	return input.Options{FS: j.Env.FS, Stdin: j.Stdin, SplitSize: splitSize, Workers: budget.Workers, MaxRecord: budget.MaxRecord()}
}

// Plan lists sources and divides them into splits.
func (j *Job) Plan(ctx context.Context, sources []input.Source, splitSize int64) (*input.Plan, error) {
	return input.NewPlan(ctx, sources, j.InputOptions(splitSize))
}

// A Listing describes the user's files, which are listed before any stage runs so that a
// missing one is reported at once.
type Listing struct {
	Files []string
	// Sizes is Measurements.InputSizes.
	Sizes map[string]int64
	// Plans has the stages that read nothing else, whatever is decided.
	Plans map[*task.Stage]*input.Plan

	// sourceKeys and sideFilesKey are hashes of names, sizes and versions, for checkpoints.
	// A key is "" if the content has no version.
	sourceKeys   map[*task.Stage][]string
	sideFilesKey string
}

// ListInputs calls plan with the sources of each stage that are the user's files.
func (j *Job) ListInputs(ctx context.Context, plan func(*task.Stage, []input.Source) (*input.Plan, error)) (Listing, error) {
	listing := Listing{Sizes: map[string]int64{}, Plans: map[*task.Stage]*input.Plan{}, sourceKeys: map[*task.Stage][]string{}}
	if j.CheckpointDirectory != "" {
		if err := j.checkCheckpointDirectory(ctx); err != nil {
			return listing, err
		}
		listing.sideFilesKey = j.computeSideFilesKey(ctx)
	}
	for _, stage := range j.Stages {
		sources, isComplete := make([]input.Source, len(stage.Sources)), true
		for i, s := range stage.Sources {
			isFiles := s.Upstream == nil && s.Produce == nil
			if isComplete = isComplete && isFiles && s.Conditions == nil; isFiles {
				sources[i] = s.Source
			}
		}
		stagePlan, err := plan(stage, sources)
		if err != nil {
			return listing, err
		}
		if listing.Files = append(listing.Files, stagePlan.Files()...); isComplete {
			listing.Plans[stage] = stagePlan
		}
		if j.CheckpointDirectory != "" {
			listing.sourceKeys[stage] = computeSourceKeys(stage, stagePlan)
		}
		sizes := make([]int64, len(sources))
		for _, split := range stagePlan.Splits {
			sizes[split.Source] += split.Bytes()
			listing.Sizes[stage.Sources[split.Source].Name] = sizes[split.Source]
		}
	}
	return listing, nil
}

// GetInputSources returns the input of each source.
func GetInputSources(sources []task.Source) []input.Source {
	inputs := make([]input.Source, len(sources))
	for i, s := range sources {
		inputs[i] = s.Source
	}
	return inputs
}

// HasPipe reports whether some of a plan's input can be read only once.
func HasPipe(plan *input.Plan) bool {
	return slices.ContainsFunc(plan.Splits, func(s input.Split) bool { return len(s.Parts) > 0 && s.Parts[0].Pipe })
}

// BeginOutput starts the output directory, which may replace none of the inputs and
// no side file.
func (j *Job) BeginOutput(ctx context.Context, inputs []string) (*output.Committer, error) {
	return output.Begin(ctx, j.Env.FS, j.Output, output.Options{Overwrite: j.Overwrite, SingleFile: j.SingleFile, Inputs: append(inputs, j.getSidePaths()...)})
}

// WritesSingleFile reports whether the main series of stage is the job's output file.
func (j *Job) WritesSingleFile(stage *task.Stage) bool { return j.SingleFile && stage.Final }

func (j *Job) getSidePaths() (paths []string) {
	for _, spec := range slices.Concat(j.Files, j.Archives) {
		if path, _, err := sideinput.Parse(spec); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// SetBounds samples the input of a stage that is in total order.
func (j *Job) SetBounds(ctx context.Context, stage *task.Stage, plan *input.Plan) (err error) {
	if stage.TotalOrder {
		sampler := task.NewPass(ctx, stage, &j.Env, plan, output.Destination{})
		defer sampler.Close()
		stage.Bounds, err = sampler.Sample()
	}
	return err
}
