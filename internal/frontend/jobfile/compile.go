package jobfile

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/suggest"
	"github.com/riffle-mr/riffle/internal/table"
	"github.com/riffle-mr/riffle/internal/vector"
)

// Version is the version of the job file format.
const Version = 1

// A compiler builds one plan. Its methods report errors by panicking, as package spec does.
type compiler struct {
	*Job
	config riffle.Config
	// inspect is set while the job is being resolved. Later compilations use Job.Schemas.
	inspect func(paths []string, options table.Options) (*table.Source, error)
	// assumesShortRecords is as in table.Options.
	assumesShortRecords bool
	preview             *preview
	dateOrders          *expr.DateOrders
	expressions         expr.Compiler
	// inference is nil unless the plan will write typed output. The plan sets infersTypes either way.
	inference   *inference
	infersTypes bool
	// lateMembers is nil unless the plan will run. The plan sets needsAllMembers either way.
	lateMembers     *lateMemberCollector
	needsAllMembers bool
	// stepName is that of the current step in the file that a Document was translated from.
	stepName string
	// pendingAggregates are those of the stage whose steps are being compiled.
	pendingAggregates *spec.Node

	columns     vector.Columns
	skipsBad    bool
	sourceCount int
	scans       []*plan.Scan
	// joinInputs are the INPUTs that joins have yet to take.
	joinInputs []string
	// joinedPaths has the right side of each join and lookup so far.
	joinedPaths []string
	// discoveredPivotCount is the index of the next of Job.PivotValues. endsAtPivot says that
	// there was none, and that the plan only discovers them.
	discoveredPivotCount int
	endsAtPivot          bool
}

var stageKeys = []string{"steps", "key", "order", "limit", "distinct", "describe", "aggregate", "window", "pivot", "then", "partition"}

func (c *compiler) compileJob() *plan.Plan {
	var file *spec.File
	if c.Document != nil {
		file = spec.NewFile(c.Document)
	} else {
		file = spec.Parse(c.Text)
	}
	root := file.Root
	if version := root.Get("version"); version != nil && version.Raw() != "1" {
		version.Failf("this riffle reads job files of version %d, not %q; upgrade it, or correct the version", Version, version.Raw())
	}
	root.Object("job")
	if !c.IsTranslated {
		c.bindParameters(file)
	}
	c.skipsBad, c.expressions.IsSampleComplete = root.Get("skip-bad").Bool(false) || c.SkipBad, true
	c.expressions.RequireMember, c.expressions.AddMemberRemedy = c.requireMember, c.addMemberRemedy
	stages := []*spec.Node{root}
	if list := root.Get("stages"); list != nil {
		root.Refuse("beside stages", stageKeys...)
		stages = list.List()
		for _, stage := range stages {
			stage.Object("stage")
		}
	}

	inputs, joinCount := c.config.Inputs, 0
	for _, stage := range stages {
		joinCount += countJoinInputs(stage.Get("steps")) + countJoinInputs(stage.Get("then"))
	}
	if len(inputs) <= joinCount {
		root.Failf("the job needs %d inputs, as each join with no file takes one, but it was given %d; the last path is the output, so add one, or - for standard output", joinCount+1, len(inputs))
	}
	inputs, c.joinInputs = inputs[:len(inputs)-joinCount], inputs[len(inputs)-joinCount:]

	c.preview.reset()
	r := c.newScan(root, inputs, false)
	for _, stage := range stages {
		c.pendingAggregates = stage.Get("aggregate")
		r.addSteps(stage.Get("steps"))
		c.pendingAggregates = nil
		if r.addGrouping(stage); c.endsAtPivot {
			return &plan.Plan{Root: r.node, Columns: &c.columns, Sink: table.SinkOptions{Format: "text"}}
		}
		r.addSteps(stage.Get("then"))
	}
	r.applyPartitionCount()
	output := root.Get("output").Object("output")
	c.preview.addResultTap(r)
	sink := r.buildSink(output, root)
	return &plan.Plan{Root: r.node, Columns: &c.columns, Sink: sink, OmitEmptyParts: !output.Get("empty-parts").Bool(true), PartPrefix: parsePartPrefix(output.Get("prefix"))}
}

// countJoinInputs counts the joins among steps that name no file.
func countJoinInputs(steps *spec.Node) (count int) {
	for _, step := range steps.List() {
		if join := step.Get("join"); join != nil {
			if count += countJoinInputs(join.Get("steps")); join.Get("file") == nil {
				count++
			}
		}
	}
	return count
}

func (c *compiler) bindParameters(file *spec.File) {
	values := map[string]string{}
	for _, entry := range file.Root.Get("parameters").Entries() {
		name := entry.Key.Raw()
		if reference := "${" + name + "}"; expr.ParameterPattern().FindString(reference) != reference {
			entry.Failf("a parameter's name is made of letters, digits and underscores, unlike %q", name)
		}
		value, isGiven := c.config.Settings[name]
		if !isGiven && entry.IsNull() {
			entry.Failf("the parameter %s has no default; give it with -D %[1]s=VALUE", name)
		} else if !isGiven {
			value = entry.Raw()
		}
		values[name] = value
	}
	names := slices.Sorted(maps.Keys(values))
	for _, name := range slices.Sorted(maps.Keys(c.config.Settings)) {
		if _, ok := values[name]; !ok && !strings.Contains(name, ".") { // dotted names are a cluster's settings
			panic(&spec.Error{Err: suggest.NewUnknownError("parameter in -D", name, names)})
		}
	}
	if len(values) == 0 {
		return
	}
	c.expressions.GetParameter = func(name string) (*expr.Expr, error) {
		if value, ok := values[name]; ok {
			return expr.Literal(value, true), nil
		}
		return nil, suggest.NewUnknownError("parameter", name, names)
	}
	file.Expand = func(text string) (_ string, err error) {
		text = expr.ParameterPattern().ReplaceAllStringFunc(text, func(reference string) string {
			name := reference[2 : len(reference)-1]
			value, ok := values[name]
			if !ok {
				err = suggest.NewUnknownError("parameter", name, names)
			}
			return value
		})
		return text, err
	}
}

// translateError makes err recommend options as this job's user writes them.
func (j *Job) translateError(err error) error {
	if missing, ok := errors.AsType[*table.MissingMemberError](err); ok && !strings.HasSuffix(err.Error(), j.memberRemedies[missing.Name]) {
		err = fmt.Errorf("%w%s", err, j.memberRemedies[missing.Name])
	}
	return rows.TranslateOptionNames(addNoHeaderRemedy(err), j.getOptionNames())
}

func (j *Job) getOptionNames() map[string]string {
	if j.Document != nil { // there is no job file to edit
		return flagNames
	}
	return keyNames
}

var (
	keyNames = map[string]string{
		"MultilineQuotes": "quotes: true", "NoQuotes": "quotes: false", "NoHeader": "header: false", "SkipLines": "skip-lines",
		"Separator": "separator", "Decimal": "decimal", "TimeLayout": "time-layout", "Format": "format under input",
		"Encoding": "encoding", "Comment": "comment", "Escape": "escape", "PadRows": "pad-rows: true", "SkipBad": "skip-bad: true", "Empty": "empty:",
		"Type": "columns: {%s: %s}",
	}
	flagNames = map[string]string{
		"MultilineQuotes": "--no-quotes=false", "NoQuotes": "--no-quotes", "NoHeader": "--no-header", "SkipLines": "--skip-lines",
		"Separator": "--separator", "Decimal": "--decimal", "TimeLayout": "--time-layout", "Format": "--format",
		"Encoding": "--encoding", "Comment": "--comment", "Escape": "--escape", "PadRows": "--pad-rows", "SkipBad": "--skip-bad", "Empty": "--empty",
		"Type": "--type %s:%s",
	}
)

// failf reports an error that belongs to no line of the job.
func failf(format string, args ...any) { panic(&spec.Error{Err: fmt.Errorf(format, args...)}) }
