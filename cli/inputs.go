package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/pipeline"
)

// AddInputFlags declares the repeatable flag --NAME for each input of a pipeline, and makes
// [Options.SetPaths] expect those inputs. For any other job it does nothing. It fails if an
// input has the name of a built-in flag, or of one in flags.
func (o *Options) AddInputFlags(flags *pflag.FlagSet, job riffle.Runner) error {
	p, isPipeline := job.(interface {
		Inputs() []pipeline.Input
		WritesFiles() bool
	})
	if !isPipeline {
		return nil
	}
	o.isPipeline, o.hasOnlySinks, o.inputs = true, !p.WritesFiles(), p.Inputs()
	builtins := newBuiltinFlags()
	for _, input := range o.inputs {
		if builtins.Lookup(input.Name) != nil || flags.Lookup(input.Name) != nil {
			return Usagef("the input %q collides with the flag --%[1]s; give it another name in pipeline.Read", input.Name)
		}
		usage := "a `path` of the input " + input.Name + "; repeatable"
		if input.DefaultPaths != nil {
			usage += " (default: " + strings.Join(input.DefaultPaths, ", ") + ")"
		}
		flags.Func(input.Name, usage, func(path string) error {
			if o.NamedInputs == nil {
				o.NamedInputs = map[string][]string{}
			}
			o.NamedInputs[input.Name] = append(o.NamedInputs[input.Name], path)
			return nil
		})
	}
	return nil
}

// getPositionalNames returns the placeholders of the inputs that have neither a flag nor a default.
// An input with a default is never positional, or a forgotten OUTPUT would leave a valid command.
func (o *Options) getPositionalNames() (names []string, isVariadic bool) {
	usesDefault := false
	for _, input := range o.inputs {
		switch _, isNamed := o.NamedInputs[input.Name]; {
		case isNamed:
		case input.DefaultPaths != nil:
			usesDefault = true
		default:
			names = append(names, strings.ToUpper(input.Name))
		}
	}
	return names, len(names) == 1 && !usesDefault
}

// formatArguments returns the positional arguments as a usage line has them.
func (o *Options) formatArguments() string {
	names, isVariadic := o.getPositionalNames()
	if !o.isPipeline {
		names, isVariadic = []string{"INPUT"}, true
	}
	if isVariadic {
		names[0] += "..."
	}
	if o.needsOutput() {
		names = append(names, "OUTPUT")
	}
	return strings.Join(names, " ")
}

// needsOutput is true on a cluster even for sinks, whose tasks meet the client in that directory.
func (o *Options) needsOutput() bool { return !o.hasOnlySinks || o.OnCluster() }

// formatUsage returns the usage line after the program's name.
func (o *Options) formatUsage() string {
	usage := "[flags] "
	for _, input := range o.inputs {
		if input.DefaultPaths != nil {
			usage += "[--" + input.Name + " PATH] "
		}
	}
	return usage + o.formatArguments()
}

// formatDescription returns the text above the usage line.
func (o *Options) formatDescription(job riffle.Runner) string {
	if !o.isPipeline {
		return "Runs a MapReduce job.\n\n" + PathsHelp
	}
	text := `Runs a pipeline.

Each input is a file, directory or glob, or - for standard input. Give it by its flag, or else
in the order of the usage line. Paths may start with hdfs:// or s3://.

`
	if o.hasOnlySinks {
		return text + "The pipeline writes no files, so every path is an input. Only on a cluster is the last\none a new directory, for work files."
	}
	text += "OUTPUT is a new directory, or - for standard output."
	if p, ok := job.(interface{ OutputNames() []string }); ok {
		if names := strings.Join(p.OutputNames(), ", "); names != "" {
			text += fmt.Sprintf("\n\nSubdirectories of OUTPUT: %s.", names)
		}
	}
	return text
}

func (o *Options) setPipelinePaths(args []string) error {
	names, isVariadic := o.getPositionalNames()
	if o.Check && len(args) == len(names) || !o.needsOutput() {
		args = append(args, "")
	}
	var remedy string
	pathCount := len(args)
	if len(args) > 0 && args[len(args)-1] == "" {
		pathCount--
	}
	switch inputCount := len(args) - 1; {
	case inputCount < len(names) && !o.needsOutput():
		remedy = "give a path for each input"
	case inputCount < len(names):
		remedy = "the last is the output directory, or - for standard output"
	case inputCount > 0 && len(names) == 0 && len(o.NamedInputs) == len(o.inputs):
		remedy = "every input is already given by its flag"
	case inputCount > len(names) && !isVariadic:
		remedy = "to replace an input's default or give it several paths, use its flag for each path"
	default:
		o.Inputs, o.Output = args[:inputCount], args[inputCount]
		return nil
	}
	return Usagef("expected %s, got %s; %s", o.formatArguments(), stats.Count(int64(pathCount), "path"), remedy)
}
