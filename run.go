package riffle

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"slices"

	"github.com/riffle-mr/riffle/internal/compress"
	"github.com/riffle-mr/riffle/internal/engine"
	"github.com/riffle-mr/riffle/internal/engine/local"
	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/shuffle"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/storage"
)

// Config says where a job reads and writes, and with what means. Only Inputs and
// Output have no default.
type Config struct {
	// Inputs are files, directories and globs, or "-" for Stdin.
	Inputs []string
	// NamedInputs gives paths to the inputs of a pipeline by name. The others take Inputs.
	NamedInputs map[string][]string
	// Slices replaces Inputs with records in memory: for each mapper that has no input
	// of its own, a slice of the records that it takes.
	Slices []any
	// Output is a new directory, or "-" for Stdout. A pipeline that only has sinks needs none.
	Output string
	// SingleFile makes Output one file instead, unless the job has several partitions, Hive
	// directories or outputs. Compressed text needs its compression's extension.
	SingleFile bool
	// Overwrite replaces an earlier job's output, once this one has succeeded.
	Overwrite bool
	// Compress names a compression for the output: gzip, zstd, bzip2, deflate,
	// snappy or lz4.
	Compress string

	// Memory is the budget in bytes. The default is a quarter of the machine's
	// memory, or half of a container's limit if that is less. Concurrent runs that
	// leave it 0 share that one budget.
	Memory int64
	// Workers defaults to the number of cores.
	Workers int
	// Partitions replaces the number that the job's partitioner has.
	Partitions int
	// SplitSize is the input of one map task, in bytes.
	SplitSize int64
	// TempDir is a local directory for spills.
	TempDir string

	// CheckpointDir is a directory in which finished stages are saved, so that a rerun skips
	// those whose input, settings and executable are unchanged. Check ignores it.
	CheckpointDir string
	// CheckpointKey is required with CheckpointDir, and is called once for each run. Its result
	// must name the job, and change with every value that the job's functions capture or read
	// by themselves, since Riffle cannot see those. Package cli derives it from the command line.
	CheckpointKey func() string

	// Settings are for user code to read with [Context.Setting].
	Settings map[string]string
	// Files and Archives are side files, each as "path" or "path#name".
	Files, Archives []string

	// Check runs the job on a sample of its input and writes nothing. It fails if
	// it finds a combiner that is not associative and commutative, a partitioner
	// that is not deterministic, or an encoding that does not round-trip.
	Check bool

	// Storage defaults to the local disk.
	Storage storage.FS
	// Stdin and Stdout default to the process's.
	Stdin  io.Reader
	Stdout io.Writer
	// Progress is called about ten times a second, from one goroutine at a time.
	Progress func(Progress)
	// Logger is told when each phase starts, the findings, and how the job ends.
	Logger *slog.Logger
	// Engine is set by package cli, to run on a cluster.
	Engine Engine
}

// Engine decides where a job's tasks run. Only package cli provides one.
type Engine = engine.Engine

// Runner is a [Job] of any types, or a pipeline.
type Runner interface {
	Run(ctx context.Context, config Config) (*Report, error)
}

// ErrConfig matches the errors that come from a Config that does not fit the job.
var ErrConfig = task.ErrConfig

// Graph is a job as the stages that it builds from a Config. Riffle's own front ends,
// such as Streaming, make one; a program uses [Job].
type Graph func(config *Config) (task.Graph, error)

// Run is [Job.Run].
func (g Graph) Run(ctx context.Context, config Config) (*Report, error) {
	report, result := newReport(&config), stats.Result{}
	logger := cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	job, err := g.plan(&config)
	if err == nil {
		job.Logger = logger
		result.Memory, result.Workers = job.Env.Budget.Total, job.Env.Budget.Workers
		if config.Engine == nil {
			config.Engine = local.Engine{}
		}
		err = config.Engine.Run(ctx, job, &result)
	}
	if failure, ok := task.ToError(err); ok {
		err = (*Error)(failure)
	}
	report.addResult(result, err)
	report.logOutcome(ctx, logger)
	return report, err
}

// minMemory is enough to make progress. A budget is kept from 128 MiB up.
const minMemory = 1 << 20

// plan checks the job against config.
func (g Graph) plan(config *Config) (*engine.Job, error) {
	switch {
	case config.Memory != 0 && config.Memory < minMemory:
		return nil, task.ConfigErrorf("a memory budget of %d bytes is too small; give a size such as 512MiB", config.Memory)
	case config.Workers < 0 || config.Partitions < 0 || config.SplitSize < 0:
		return nil, task.ConfigErrorf("workers, partitions and split size cannot be negative")
	case config.CheckpointDir != "" && config.CheckpointKey == nil:
		return nil, task.ConfigErrorf("CheckpointDir needs CheckpointKey, which names the job and the values that its functions capture")
	case config.CheckpointDir == "-":
		return nil, task.ConfigErrorf("the checkpoint directory cannot be a stream")
	case config.Inputs != nil && config.Slices != nil:
		return nil, task.ConfigErrorf("Inputs and Slices cannot both be set")
	case slices.Contains(config.Slices, nil):
		return nil, task.ConfigErrorf("Slices[%d] is nil; for an empty input, give a typed slice such as []string{}", slices.Index(config.Slices, nil))
	}
	inputs := slices.Concat(append(slices.Collect(maps.Values(config.NamedInputs)), config.Inputs)...)
	if err := storage.CheckNoSecret(slices.Concat(inputs, config.Files, config.Archives, []string{config.Output, config.CheckpointDir})...); err != nil {
		return nil, task.ConfigErrorf("%w", err)
	}
	graph, err := g(config)
	if err != nil {
		return nil, err
	}
	for _, stage := range graph {
		if err := checkStage(stage, graph, config); err != nil {
			return nil, err
		}
	}
	job := &engine.Job{
		Stages: graph, Files: config.Files, Archives: config.Archives,
		Output: config.Output, Overwrite: config.Overwrite, SplitSize: config.SplitSize,
		Stdin: config.Stdin, Stdout: config.Stdout,
		Env: task.Env{
			FS: config.Storage, Budget: memory.NewBudget(config.Memory, config.Workers), TempDir: config.TempDir,
			Compression: config.Compress, Settings: config.Settings, Check: config.Check,
		},
	}
	if job.SingleFile, err = writesSingleFile(graph, config); err != nil {
		return nil, err
	}
	if config.CheckpointDir != "" && !config.Check {
		job.CheckpointDirectory, job.CheckpointKey = config.CheckpointDir, config.CheckpointKey()
	}
	if onProgress := config.Progress; onProgress != nil {
		job.Progress = func(p stats.Progress) { onProgress(Progress(p)) }
	}
	if job.Env.FS == nil {
		job.Env.FS = storage.Local{}
	}
	if job.Stdin == nil {
		job.Stdin = os.Stdin
	}
	if job.Stdout == nil {
		job.Stdout = os.Stdout
	}
	return job, nil
}

// writesSingleFile reports whether config.SingleFile applies to graph.
func writesSingleFile(graph task.Graph, config *Config) (bool, error) {
	if !config.SingleFile || config.Check || config.Output == "-" {
		return false, nil
	}
	finals := slices.DeleteFunc(slices.Clone(graph), func(stage *task.Stage) bool { return !stage.Final })
	if len(finals) != 1 || finals[0].Partitions > 1 || finals[0].Subdirectory != "" || len(finals[0].Keys.DirectoryColumns) > 0 {
		return false, nil
	}
	if codec, err := compress.Named(config.Compress); err == nil && textconv.IsTextEncoder(finals[0].Output.Format) && codec != compress.ForPath(config.Output) {
		return false, task.ConfigErrorf("the output %s would be compressed with %s, but lacks its extension; name it %[1]s%[3]s", config.Output, codec.Name, codec.Extension)
	}
	return true, nil
}

func checkStage(stage *task.Stage, graph task.Graph, config *Config) error {
	isStream := config.Output == "-"
	switch {
	case stage.Partitions > shuffle.MaxPartitions:
		return task.NewPartitionCountError(stage.Partitions)
	case slices.ContainsFunc(stage.GetDependencies(), func(dependency *task.Stage) bool { return dependency.Final }):
		return fmt.Errorf("stage %d reads a final stage, whose output is not in the intermediate format", stage.Index+1)
	case !stage.Final:
		return nil
	case config.Output == "" && !config.Check:
		return task.ConfigErrorf("no output is given")
	case isStream && stage.Subdirectory != "":
		return task.ConfigErrorf(`the job writes directories, so its output cannot be a stream; give a directory, or name a pipeline's only output ""`)
	case isStream && (stage.Keys.DirectoryColumns != nil || stage != graph[len(graph)-1]):
		return task.ConfigErrorf("the job writes directories, so its output cannot be a stream")
	}
	if _, err := stage.Output.Format.Extension(config.Compress); err != nil {
		return task.ConfigErrorf("%w", err)
	}
	return nil
}
