package riffle

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/typed"
)

// A builder turns a job, and those that feed it, into stages.
type builder struct {
	config *Config
	// positional says that each mapper without input takes one input, even where a job
	// is given to After twice. Otherwise the uses of such a job share one.
	positional bool
	// replacesOwnInputs says that mappers with From or FromReader take slices too.
	replacesOwnInputs bool
	nextInput         int
	firstSource       *task.Source
	built             []builtJob
	// partitionCount is that of the last stage that shuffles.
	partitionCount int
}

// A builtJob is a job that was given to After, with the inputs that it took.
type builtJob struct {
	job    any
	inputs []string
	stage  *task.Stage
}

// buildGraph is the job's [Graph].
func (j Job[K, V]) buildGraph(config *Config) (task.Graph, error) {
	final, b, err := j.buildStage(config)
	switch {
	case err != nil:
		return nil, err
	case config.NamedInputs != nil:
		return nil, task.ConfigErrorf("NamedInputs is for pipelines; give a job Inputs")
	case config.Partitions > 0 && config.Partitions != b.partitionCount:
		return nil, task.ConfigErrorf("the job fixes its number of partitions at %d, so it cannot have %d", b.partitionCount, config.Partitions)
	}
	return task.NewGraph(final), nil
}

// Stage returns the job's last stage, for package pipeline. A program has no use for it.
func (j Job[K, V]) Stage(config *Config) (*task.Stage, error) {
	stage, _, err := j.buildStage(config)
	return stage, err
}

func (j Job[K, V]) buildStage(config *Config) (*task.Stage, *builder, error) {
	inputCount := len(config.Inputs) + len(config.Slices)
	b := &builder{config: config, replacesOwnInputs: len(config.Slices) > j.Map.inputCount}
	b.positional = inputCount == b.countTakenInputs(j)
	final, err := j.build(b)
	switch {
	case err != nil:
		return nil, nil, err
	case b.nextInput == 1 && inputCount == 0:
		return nil, nil, task.ConfigErrorf("no input is given")
	case b.nextInput != inputCount && (b.nextInput != 1 || config.Slices != nil):
		return nil, nil, task.ConfigErrorf("the job takes %d inputs (each a file, directory or glob), but was given %d", b.nextInput, inputCount)
	}
	if b.nextInput == 1 && inputCount > 1 { // a job's one mapper reads all inputs
		b.firstSource.Paths = config.Inputs
	}
	return final, b, nil
}

// takeInput gives source the next of the config's inputs, or returns the next slice.
// buildStage reports a shortage.
func (b *builder) takeInput(source *task.Source) (slice any) {
	index := b.nextInput
	b.nextInput, b.firstSource = index+1, cmp.Or(b.firstSource, source)
	if index < len(b.config.Slices) {
		return b.config.Slices[index]
	}
	source.Paths = b.getInputs(index, 1)
	return nil
}

func (b *builder) getInputs(start, count int) []string {
	inputs := b.config.Inputs
	return inputs[min(start, len(inputs)):min(start+count, len(inputs))]
}

// addInputCounts saturates, since a chain of diamonds doubles its count at each.
func addInputCounts(a, b int) int { return min(a+b, math.MaxInt32) }

// An upstreamJob is a [Job] of any types.
type upstreamJob interface {
	countInputs() (inputCount, ownInputCount int)
	// buildUpstream returns the stage that writes the job's pairs for later stages.
	buildUpstream(b *builder, key, value reflect.Type) (*task.Stage, error)
}

func (j Job[K, V]) countInputs() (inputCount, ownInputCount int) {
	return j.Map.inputCount, j.Map.ownInputCount
}

// countTakenInputs returns how many of the config's inputs job takes if no job is shared.
func (b *builder) countTakenInputs(job upstreamJob) int {
	inputCount, ownInputCount := job.countInputs()
	if b.replacesOwnInputs {
		return addInputCounts(inputCount, ownInputCount)
	}
	return inputCount
}

func (j Job[K, V]) buildUpstream(b *builder, key, value reflect.Type) (*task.Stage, error) {
	pairsJob, err := j.withPairsOutput(key, value)
	if err != nil {
		return nil, err
	}
	var inputs []string
	inputCount := 0
	if b.positional {
		inputCount = b.countTakenInputs(j)
		inputs = b.getInputs(b.nextInput, inputCount)
	}
	for _, built := range b.built {
		if other, ok := built.job.(*Job[K, V]); ok && codec.Identical(&j, other) && len(inputs) == inputCount && slices.Equal(inputs, built.inputs) {
			b.nextInput += inputCount
			return built.stage, nil
		}
	}
	stage, err := pairsJob.build(b)
	b.built = append(b.built, builtJob{&j, inputs, stage})
	return stage, err
}

// getOutputTypes returns the types of the pairs that the job writes.
func (j Job[K, V]) getOutputTypes() (key, value reflect.Type) {
	if j.Reduce.reduce != nil {
		return j.Reduce.key, j.Reduce.value
	}
	return reflect.TypeFor[K](), reflect.TypeFor[V]()
}

// withPairsOutput returns the job set to hand pairs of the given types to the program.
func (j Job[K, V]) withPairsOutput(key, value reflect.Type) (Job[K, V], error) {
	if k, v := j.getOutputTypes(); k != key || v != value {
		return j, fmt.Errorf("a job writes pairs of (%v, %v), but they are read as (%v, %v)", k, v, key, value)
	}
	if j.Folders != nil {
		return j, errors.New("a job whose results are read by the program writes no directories; remove its Folders")
	}
	j.Output, j.OmitEmptyParts = typed.PairsOutput{}, true
	return j, nil
}

// build returns the job's stage.
func (j Job[K, V]) build(b *builder) (*task.Stage, error) {
	if j.Output == nil {
		j.Output = text.Output{}
	}
	key, value := j.getOutputTypes()
	p := &typed.Program[K, V]{
		MapOnly: j.MapOnly, Combine: j.Combine, Partitioner: typed.Partitioner[K](j.Partition), PartitionCount: b.config.Partitions,
		SortKeys: typed.Order[K](j.SortKeys), SortValues: typed.Order[V](j.SortValues), KeyText: j.KeyText,
		Reduce: j.Reduce.reduce, Output: typed.NewOutput("", j.Output, key, value),
	}
	shuffles := j.Combine != nil || p.Partitioner.IsSet() || j.Folders != nil || p.SortKeys.IsSet() || p.SortValues.IsSet() || p.Reduce != nil
	switch {
	case j.Map.sources == nil:
		return nil, errors.New("the job has no Map")
	case j.MapOnly && shuffles:
		return nil, errors.New("a MapOnly job cannot have Combine, Partition, Folders, SortKeys, SortValues or Reduce")
	case j.Combine != nil && p.SortValues.IsSet():
		return nil, errors.New("a job with Combine has one value for each key, so it cannot have SortValues")
	}
	for _, level := range j.Folders {
		p.Directories = append(p.Directories, typed.DirectoryLevel[K, V]{Column: level.Column, Value: func(key *K, _ *V) string { return level.Value(*key) }})
	}
	stage := &task.Stage{OmitEmpty: j.OmitEmptyParts, PartPrefix: j.PartPrefix, WholePartitions: j.Reduce.whole}
	if err := j.Map.bind(b, stage, p); err != nil {
		return nil, err
	}
	err := p.Bind(stage)
	b.partitionCount = cmp.Or(stage.Partitions, b.partitionCount)
	return stage, err
}
