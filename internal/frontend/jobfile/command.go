package jobfile

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
	"github.com/riffle-mr/riffle/internal/lazy"
)

// A CommandKind names a command that builds a job from flags.
type CommandKind string

// The commands.
const (
	Group    CommandKind = "group"
	Split    CommandKind = "split"
	Convert  CommandKind = "convert"
	Join     CommandKind = "join"
	Head     CommandKind = "head"
	Describe CommandKind = "describe"
)

// Command is a job that is given by flags. They apply in the order of its fields.
type Command struct {
	Kind  CommandKind
	Input InputFlags
	// On holds the parts of a join's key, each written as NAME or LEFT=RIGHT.
	On, Take       []string
	JoinType       string
	CountUnmatched bool
	// Set holds fields to compute, each written as NAME=EXPRESSION.
	Set, Where []string
	// By is the key of Group, or the directories of Split.
	By []string
	// Aggregates are written as [NAME=]FUNCTION[:COLUMN[:ARGUMENT]], or as in a job file.
	Aggregates, Having []string
	Distinct           bool
	Order              []string
	// Limit is nil unless given.
	Limit *int
	// Select precedes Distinct, and otherwise follows Order, which can then name any column.
	Select []string

	Partitions           int
	To                   string
	OutputSeparator      string
	Spreadsheet, SkipBad bool
}

// InputFlags are the keys of a job's input.
type InputFlags struct {
	// Types are written as COLUMN:TYPE, and Columns names those of a file with no header.
	Types, Columns []string

	Format, Separator, Decimal, TimeLayout string
	NoHeader                               bool
	// NoQuotes and SkipLines are nil unless given: an explicit zero value turns detection off.
	NoQuotes  *bool
	SkipLines *int
	Empty     []string
	// Comment is nil unless given, too.
	Comment          *string
	Encoding, Escape string
	PadRows          bool
}

// NewJob returns the job that does what the command says.
func (c Command) NewJob() (*Job, error) {
	columns, err := c.Input.parseColumns()
	if err != nil {
		return nil, err
	}
	stages, err := c.buildStages()
	if err != nil {
		return nil, err
	}
	in := c.Input.buildLayout().PutIf(columns.Len() > 0, "columns", columns)
	job := new(spec.Mapping).Put("version", Version).PutIf(c.SkipBad, "skip-bad", true).PutIf(in.Len() > 0, "input", in)
	if job.PutIf(len(stages) > 1, "stages", stages); len(stages) == 1 {
		job.PutAll(stages[0])
	}
	out := new(spec.Mapping).PutIf(c.To != "", "format", c.To).PutIf(c.Spreadsheet, "spreadsheet", true)
	out.PutIf(c.OutputSeparator != "", "separator", c.OutputSeparator)
	out.PutIf(c.Kind == Convert || c.Kind == Join, "infer-types", true)
	out.PutIf(c.Kind == Group && c.Input.Format == "lines" && c.To == "", "header", true) // the result is a table, unlike its input
	return &Job{Document: spec.NewYAMLNode(job.PutIf(out.Len() > 0, "output", out))}, nil
}

func (in InputFlags) buildLayout() *spec.Mapping {
	return new(spec.Mapping).PutIf(in.Format != "", "format", in.Format).
		PutIf(in.NoHeader || in.Columns != nil, "header", false).PutIf(in.NoQuotes != nil, "quotes", in.NoQuotes != nil && !*in.NoQuotes).
		PutIf(in.Separator != "", "separator", in.Separator).PutIf(in.SkipLines != nil, "skip-lines", in.SkipLines).
		PutIf(in.Decimal != "", "decimal", in.Decimal).PutIf(in.TimeLayout != "", "time-layout", in.TimeLayout).
		PutIf(in.Encoding != "", "encoding", in.Encoding).PutIf(in.Comment != nil, "comment", *cmp.Or(in.Comment, new(""))).
		PutIf(in.Escape != "", "escape", in.Escape).PutIf(in.PadRows, "pad-rows", true).
		PutIf(in.Empty != nil, "empty", in.Empty)
}

// buildStages returns one stage, and a second if rows are ordered after they are grouped.
func (c Command) buildStages() ([]*spec.Mapping, error) {
	steps, err := c.buildSteps()
	if err != nil {
		return nil, err
	}
	selection := []*spec.Mapping{new(spec.Mapping).Put("select", c.Select)}
	isOrdered := c.Order != nil || c.Limit != nil
	selectsLast := c.Select != nil && isOrdered && !c.Distinct
	if c.Select != nil && !selectsLast {
		steps = append(steps, selection...)
	}
	stage := new(spec.Mapping).PutIf(steps != nil, "steps", steps).PutIf(c.Distinct, "distinct", true).PutIf(c.Kind == Describe, "describe", true)
	stages := []*spec.Mapping{stage}
	switch c.Kind {
	case Split:
		stage.Put("partition", new(spec.Mapping).Put("folders", c.By))
	case Group:
		aggregates := new(spec.Mapping).PutIf(c.Aggregates == nil, "count", "count()")
		for _, text := range c.Aggregates {
			name, call := parseAggregate(text)
			aggregates.Put(name, call)
		}
		stage.PutIf(c.By != nil, "key", c.By).Put("aggregate", aggregates).PutIf(c.Having != nil, "then", newFilterSteps(c.Having))
	}
	if isOrdered && (c.Kind == Group || c.Distinct) {
		stage = new(spec.Mapping)
		stages = append(stages, stage)
	}
	stage.PutIf(c.Order != nil, "order", c.Order).PutIf(c.Limit != nil, "limit", c.Limit).PutIf(selectsLast, "then", selection).
		PutIf(c.Order != nil && c.Limit == nil && c.Partitions > 1, "partition", new(spec.Mapping).Put("total-order", true).Put("parts", c.Partitions))
	return stages, nil
}

func (c Command) buildSteps() (steps []*spec.Mapping, err error) {
	if c.Kind == Join {
		key := new(spec.Mapping)
		for _, part := range c.On {
			left, right, _ := strings.Cut(part, "=")
			key.Put(strings.TrimSpace(left), strings.TrimSpace(cmp.Or(right, left)))
		}
		layout := c.Input.buildLayout()
		isFilter := strings.EqualFold(c.JoinType, "semi") || strings.EqualFold(c.JoinType, "anti")
		steps = append(steps, new(spec.Mapping).Put("join", new(spec.Mapping).Put("key", key).PutIf(c.JoinType != "", "type", c.JoinType).
			PutIf(c.CountUnmatched, "count-unmatched", true).PutIf(c.Take != nil, "take", c.Take).PutIf(!isFilter, "suffix", "_right").PutIf(layout.Len() > 0, "input", layout)))
	}
	for _, text := range c.Set {
		m := assignmentPattern().FindStringSubmatch(text)
		if m == nil {
			return nil, fmt.Errorf("--set %s: write it as NAME=EXPRESSION, such as 'name=lower(name)'", text)
		}
		steps = append(steps, new(spec.Mapping).Put("set", new(spec.Mapping).Put(strings.TrimSpace(m[1]), m[2])))
	}
	return append(steps, newFilterSteps(c.Where)...), nil
}

func newFilterSteps(conditions []string) (steps []*spec.Mapping) {
	for _, condition := range conditions {
		steps = append(steps, new(spec.Mapping).Put("filter", condition))
	}
	return steps
}

func (in InputFlags) parseColumns() (*spec.Mapping, error) {
	names, types := slices.Clone(in.Columns), map[string]any{}
	for _, text := range in.Types {
		i := strings.LastIndexAny(text, ":=")
		if i < 0 {
			return nil, fmt.Errorf("--type %s: write it as COLUMN:TYPE, such as year:int", text)
		}
		name := text[:i]
		if types[name] = text[i+1:]; !slices.Contains(names, name) {
			if in.Columns != nil {
				return nil, fmt.Errorf("--type %s: --columns has no %q", text, name)
			}
			names = append(names, name)
		}
	}
	if in.NoHeader && in.Columns == nil && !areAllNumbered(names) {
		return nil, fmt.Errorf("with --no-header the columns are c1, c2 and so on, unless --columns names them")
	}
	columns := new(spec.Mapping)
	for _, name := range names {
		columns.Put(name, types[name])
	}
	return columns, nil
}

var (
	wordPattern       = lazy.CompileRegexp(`[\pL_][\pL\pN_]*(\.[\pL_][\pL\pN_]*)*`)
	assignmentPattern = lazy.CompileRegexp(`^([^=:(]+)=(.*)$`)
	shorthandPattern  = lazy.CompileRegexp(`^\s*\w*\s*(:|$)`)
	identifierPattern = lazy.CompileRegexp(`^[\pL_][\pL\pN_]*$`)
	keywords          = strings.Fields("and or not in matches contains startsWith endsWith let if else nil true false")
)

// parseAggregate returns the name of an aggregate's result, and its expression.
func parseAggregate(text string) (name, call string) {
	if m := assignmentPattern().FindStringSubmatch(text); m != nil {
		name, text = m[1], m[2]
	}
	if !shorthandPattern().MatchString(text) {
		return cmp.Or(name, strings.Join(wordPattern().FindAllString(text, -1), "_")), text
	}
	function, column, hasColumn := strings.Cut(text, ":")
	if !hasColumn {
		return cmp.Or(name, function), function + "()"
	}
	var argument string
	if i := strings.LastIndexByte(column, ':'); i >= 0 && (function == "percentile" || function == "top") {
		name = cmp.Or(name, function+column[i+1:]+"_"+column[:i])
		column, argument = column[:i], ", "+column[i+1:]
	}
	if first, second, isPair := strings.Cut(column, ":"); isPair && strings.EqualFold(function, "corr") {
		name = cmp.Or(name, function+"_"+first+"_"+second)
		column, argument = first, ", "+formatFieldReference(second)
	}
	return cmp.Or(name, function+"_"+column), function + "(" + formatFieldReference(column) + argument + ")"
}

// formatFieldReference returns the expression that reads a column.
func formatFieldReference(column string) string {
	if !identifierPattern().MatchString(column) || slices.Contains(keywords, column) {
		return "field(" + strconv.Quote(column) + ")"
	}
	return column
}

// PrintYAML writes the job file for a job from a command line.
func (j *Job) PrintYAML(w io.Writer) error {
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	return cmp.Or(encoder.Encode(j.Document), encoder.Close())
}
