// Package jobfile is the front end of YAML job files and one-line commands. It validates a
// job, resolves its names to columns, and builds the logical plan that package exec runs.
package jobfile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"go.yaml.in/yaml/v3"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/exec"
	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
	"github.com/riffle-mr/riffle/internal/infer"
	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/table"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/storage"
)

const (
	// defaultClusterBroadcastLimit applies if the memory of a cluster's tasks is unknown.
	defaultClusterBroadcastLimit = 128 << 20
	// maxAttempts bounds the runs of one job. Each retry corrects one assumption of the plan.
	maxAttempts = 32
)

// Job is a job file or a one-line command. Once it is resolved, its exported fields are all
// that a task on another machine needs to build the same stages.
type Job struct {
	// Name and Text are the path and content of a job file. A job from a command line has
	// Document instead.
	Name     string
	Text     []byte
	Document *yaml.Node
	// IsTranslated says that Document comes from another tool's job, which has consumed -D.
	IsTranslated bool

	SkipBad, IsOnCluster bool
	// OutputFormat, if set, replaces the job's own.
	OutputFormat string

	// Resolve sets Schemas, in the order in which the job names its inputs, and BroadcastLimit;
	// see plan.Options. With a limit of 0 every join shuffles.
	Schemas        []table.Schema
	BroadcastLimit int64
	// PivotValues has the values that Resolve found for each pivot that lists none.
	PivotValues    [][]string
	pivotDiscovery *pivotDiscovery
	// TypeEvidence gives the types of the untyped output columns, if the job infers them. It comes
	// from a sample unless IsTypeEvidenceExact is set.
	TypeEvidence        []infer.Evidence
	IsTypeEvidenceExact bool

	// infersTypes says that some output column has an inferred type, and mayRerun that the plan
	// assumes a type or an order.
	infersTypes, mayRerun bool
	// sources has the source of each schema, in the process that resolved the job.
	sources []*table.Source
	// memberRemedies has, by name, the suffix of the error for a JSON member that no record has.
	memberRemedies map[string]string
}

// Load reads a job file.
func Load(ctx context.Context, fsys storage.FS, path string) (*Job, error) {
	if err := storage.CheckNoSecret(path); err != nil {
		return nil, err
	}
	f, err := fsys.Open(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("the job file: %w", err)
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, spec.MaxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("the job file: %w", err)
	}
	if bytes.HasPrefix(bytes.TrimLeft(text, "\ufeff \t\r\n"), []byte("<")) {
		return nil, task.ConfigErrorf("%s is XML, not YAML; give a Pentaho job the extension .kjb, or pass a transformation as --mapper", path)
	}
	return &Job{Name: path, Text: text}, nil
}

// Resolve infers the schema of each input, and validates the job against them. An error in the
// job matches riffle.ErrConfig.
func (j *Job) Resolve(ctx context.Context, config riffle.Config) error {
	for j.PivotValues = nil; ; {
		j.pivotDiscovery = nil
		if err := j.resolveInputs(ctx, config); err != nil || j.pivotDiscovery == nil {
			return err
		}
		if err := j.discoverPivotValues(ctx, config); err != nil {
			return err
		}
	}
}

// resolveInputs is Resolve, up to the first pivot whose values are unknown.
func (j *Job) resolveInputs(ctx context.Context, config riffle.Config) error {
	j.Schemas, j.sources, j.BroadcastLimit = nil, nil, defaultClusterBroadcastLimit
	if !j.IsOnCluster || config.Memory > 0 {
		j.BroadcastLimit = memory.NewBudget(max(config.Memory, 0), 1).Pool.Capacity() / 3
	}
	c := &compiler{Job: j, config: config, inspect: func(paths []string, options table.Options) (*table.Source, error) {
		return table.Inspect(ctx, config.Storage, config.Stdin, paths, options)
	}}
	j.TypeEvidence, j.IsTypeEvidenceExact, j.memberRemedies = nil, false, map[string]string{}
	p, err := c.buildPlan()
	if err != nil {
		return err
	}
	widensJSON := (p.Sink.Format == "parquet" || p.Sink.Format == "avro") && slices.ContainsFunc(j.Schemas, func(schema table.Schema) bool { return schema.Format == "jsonl" && !schema.IsSampleComplete })
	j.infersTypes, j.mayRerun = c.infersTypes, c.infersTypes || c.expressions.HasOrderings() || widensJSON || c.needsAllMembers
	if j.IsOnCluster && j.infersTypes { // tasks get the result with the job
		return j.collectEvidence(ctx, config, 0)
	}
	return nil
}

// Run implements riffle.Runner for a job that has been resolved.
func (j *Job) Run(ctx context.Context, config riffle.Config) (*riffle.Report, error) {
	stdout := &trackedWriter{Writer: cmp.Or[io.Writer](config.Stdout, os.Stdout)}
	config.Stdout = stdout
	spools, err := j.spoolPipes(ctx, config)
	defer spools.remove()
	if err == nil {
		err = j.prepareInference(ctx, config)
	}
	if err != nil { // a failed run has a report too
		return riffle.Graph(func(*riffle.Config) (task.Graph, error) { return nil, err }).Run(ctx, config)
	}
	return j.runWithRetries(ctx, config, nil, stdout.hasWritten.Load)
}

// runWithRetries runs the job, and again whenever the data contradicts an assumption of its
// plan, as long as the input can be read again and hasOutput returns false. p may be nil.
func (j *Job) runWithRetries(ctx context.Context, config riffle.Config, p *preview, hasOutput func() bool) (*riffle.Report, error) {
	canRetry := (!j.IsOnCluster || p != nil) && config.Engine == nil && !slices.ContainsFunc(j.sources, hasPipe)
	orderings, broadcastLimit := map[int]vector.Kind{}, j.BroadcastLimit
	assumesShortRecords := p == nil && config.Output != "-" || p != nil && p.recordLimit == 0 // rows that were printed rule out a retry
	getCallerKey := sync.OnceValue(config.CheckpointKey)
	knownDateOrders, stdout := map[string]textconv.DateOrder{}, cmp.Or[io.Writer](config.Stdout, os.Stdout)
	for attempt := 1; ; attempt++ {
		isFinal := !canRetry || attempt == maxAttempts
		inference := j.newInference(p)
		j.rewindSpools()
		// A preview may stop before the Check that follows a guess.
		dateOrders := &expr.DateOrders{Known: knownDateOrders, CanRerun: !isFinal && (p == nil || p.recordLimit == 0)}
		lateMembers := &lateMemberCollector{names: map[int]map[string]bool{}}
		config.Stdout = discardingWriter{discardingWriter{stdout, &dateOrders.HasGuessed}, &lateMembers.hasMembers}
		report, err := riffle.Graph(func(attemptConfig *riffle.Config) (task.Graph, error) {
			c := &compiler{Job: j, config: config, preview: p, inference: inference, lateMembers: lateMembers, dateOrders: dateOrders, expressions: expr.Compiler{Orderings: orderings, IsFinal: isFinal}}
			c.assumesShortRecords = assumesShortRecords && !isFinal
			optimized, graph, err := c.buildGraph(broadcastLimit)
			if err == nil && config.CheckpointDir != "" {
				var key string
				key, err = c.computeCheckpointKey(optimized)
				attemptConfig.CheckpointKey = func() string { return key + getCallerKey() }
			}
			if err == nil && c.infersTypes && p == nil && !inference.isExact {
				inference.addVerification(graph[len(graph)-1])
			}
			if err == nil && c.needsAllMembers {
				lateMembers.addVerification(graph[len(graph)-1])
			}
			if c.assumesShortRecords {
				// A failure is real only once all earlier input is known to have no long record.
				for _, stage := range graph {
					stage.EarlierWorkTimeoutError = table.ErrLongRecord
				}
			}
			return graph, err
		}).Run(ctx, config)
		if err == nil && dateOrders.HasGuessed.Load() {
			err = errors.New("the job stopped before it had verified the order of day and month in its dates; set TimeLayout")
		}
		orderErr, isOrderErr := errors.AsType[*expr.OrderError](err)
		sampleErr, isSampleErr := errors.AsType[*table.SampleError](err)
		dateErr, isDateErr := errors.AsType[*expr.DateOrderError](err)
		isContradicted := errors.Is(err, errTypesContradicted)
		if isContradicted || p != nil && p.collectsEvidence {
			j.TypeEvidence, j.IsTypeEvidenceExact = inference.observed, isContradicted
		}
		switch {
		case isFinal || hasOutput():
			return report, j.translateError(err)
		case isContradicted:
		case errors.Is(err, errLateMembers):
			j.addLateMembers(lateMembers)
		case isDateErr:
			knownDateOrders[dateErr.Key] = dateErr.Order
		case isOrderErr:
			orderings[orderErr.Number] = orderErr.Kind
		case isSampleErr && slices.ContainsFunc(j.Schemas, func(schema table.Schema) bool { return schema.Widen(sampleErr) }):
		case errors.Is(err, exec.ErrBroadcastTooLarge) && broadcastLimit > 0:
			broadcastLimit = 0
		case errors.Is(err, table.ErrLongRecord):
			assumesShortRecords = false
		default:
			return report, j.translateError(err)
		}
	}
}

type trackedWriter struct {
	io.Writer
	hasWritten atomic.Bool
}

func (w *trackedWriter) Write(b []byte) (int, error) {
	if len(b) > 0 {
		w.hasWritten.Store(true)
	}
	return w.Writer.Write(b)
}

// A discardingWriter drops its input once isDiscarding is set.
type discardingWriter struct {
	io.Writer
	isDiscarding *atomic.Bool
}

func (w discardingWriter) Write(b []byte) (int, error) {
	if w.isDiscarding.Load() {
		return len(b), nil
	}
	return w.Writer.Write(b)
}

// Explain prints the optimized plan of a resolved job, and its stages.
func (j *Job) Explain(config riffle.Config, w io.Writer) error {
	p, graph, err := (&compiler{Job: j, config: config}).buildGraph(j.BroadcastLimit)
	if err == nil {
		_, err = fmt.Fprintf(w, "%v\n%s", p, exec.Explain(graph))
	}
	return err
}

// buildGraph returns the optimized plan and its stages.
func (c *compiler) buildGraph(broadcastLimit int64) (*plan.Plan, task.Graph, error) {
	p, err := c.buildPlan()
	if err != nil {
		return nil, nil, err
	}
	p.Optimize(plan.Options{BroadcastLimit: broadcastLimit})
	graph, err := exec.Lower(p, exec.Options{
		SkipBad: c.skipsBad, SavesRejected: c.config.Output != "-" && !c.config.Check, TranslateError: c.translateError, Logger: c.config.Logger,
		CanRerun:          !c.expressions.IsFinal && c.config.Output != "-",
		DateOrders:        c.dateOrders,
		AddPreviewWarning: c.preview.addWarning,
	})
	return p, graph, err
}

// buildPlan is compileJob, with the file and line added to an error in the job.
func (c *compiler) buildPlan() (p *plan.Plan, err error) {
	specErr := spec.Catch(func() { p = c.compileJob() })
	if specErr == nil {
		return p, nil
	}
	if failure, ok := errors.AsType[inputError](specErr); ok {
		return nil, c.translateError(failure.error)
	}
	switch lines := strings.Split(strings.ReplaceAll(string(c.Text), "\r\n", "\n"), "\n"); {
	case c.Name == "":
		err = specErr
	case specErr.Line < 1 || specErr.Line > len(lines):
		err = fmt.Errorf("%s: %w", c.Name, specErr)
	default:
		err = fmt.Errorf("%s:%d: %w\n  %[2]d | %.200[4]s", c.Name, specErr.Line, specErr, strings.TrimSpace(lines[specErr.Line-1]))
	}
	return nil, task.ConfigErrorf("%w", c.translateError(err))
}

// An inputError is caused by the data, not by a line of the job.
type inputError struct{ error }
