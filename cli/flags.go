package cli

import (
	"errors"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/hadoopsite"
	"github.com/riffle-mr/riffle/pipeline"
)

// Options is what a command line says about a run.
type Options struct {
	riffle.Config
	// Report is that of the last call of [Options.Run] that started its job, also if it failed.
	Report *riffle.Report
	// JobName names the job in its report. If it is set, the report also shows the values of the
	// program's own arguments, except those that look like secrets.
	JobName string

	display                  display
	placement                placement
	isPipeline, hasOnlySinks bool
	inputs                   []pipeline.Input
}

// AddFlags declares the flags that every job takes.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	getClusterTask()
	flags.SortFlags = false
	flags.BoolVar(&o.Overwrite, "overwrite", false, "replace an earlier job's output, once this one has succeeded")
	flags.IntVar(&o.Partitions, "partitions", 0, "number of part files (default: the job's own)")
	flags.StringVar(&o.Compress, "compress", "", "compress the output with a `codec`: gzip, zstd, bzip2, deflate, snappy or lz4")
	flags.Var((*size)(&o.Memory), "memory", "budget for the whole process, such as 512MiB (default: a quarter of the machine)")
	flags.IntVar(&o.Workers, "workers", 0, "tasks to run at once (default: one for each core)")
	flags.Var((*size)(&o.SplitSize), "split-size", "input of one map task (default: chosen from the input)")
	flags.StringVar(&o.TempDir, "temp-dir", "", "local `directory` for spills")
	o.addCheckpointFlag(flags)
	flags.VarP((*settings)(&o.Settings), "define", "D", "a setting for the job to read; repeatable")
	flags.StringSliceVar(&o.Files, "files", nil, "side files, as `path[#name],...`")
	flags.StringSliceVar(&o.Archives, "archives", nil, "zip, jar or tar side files to unpack, as `path[#name],...`")
	flags.BoolVar(&o.Check, "check", false, "test the combiner, partitioner and encodings on a sample; write nothing")
	o.placement.addFlags(flags)
	o.display.addFlags(flags)
}

// SetPaths takes the arguments "INPUT... OUTPUT". After [Options.AddInputFlags], the inputs are
// those that have no default and were not given by flag, in order.
func (o *Options) SetPaths(args []string) error {
	switch {
	case o.isPipeline:
		return o.setPipelinePaths(args)
	case len(args) == 0:
		return Usagef("give the input and the output")
	case len(args) == 1 && o.Check:
		args = append(args, "")
	case len(args) == 1:
		return Usagef("only one path is given; add an output directory, or - for standard output")
	}
	o.Inputs, o.Output = args[:len(args)-1], args[len(args)-1]
	return nil
}

type size int64

func (s *size) Type() string { return "size" }

func (s *size) String() string {
	if *s == 0 {
		return "0"
	}
	return humanize.IBytes(uint64(*s))
}

func (s *size) Set(text string) error {
	if strings.TrimRight(text, "kKmMgGtT") != text {
		text += "i" // a bare letter is binary, as for the JVM, Docker and sort
	}
	n, err := humanize.ParseBytes(text)
	if err != nil || strings.Contains(text, ",") || n == 0 || n > math.MaxInt64/4 {
		return errors.New("give a size such as 512MiB or 2GB")
	}
	*s = size(n)
	return nil
}

// settings differs from pflag's own map in that a value may hold commas and quotes.
type settings map[string]string

func (s *settings) Type() string   { return "key=value" }
func (s *settings) String() string { return "" }

func (s *settings) Set(text string) error {
	key, value, ok := strings.Cut(text, "=")
	if !ok || key == "" {
		return errors.New("write it as key=value")
	}
	if *s == nil {
		*s = settings{}
	}
	(*s)[key] = value
	hadoopsite.OverrideS3AProperty(key, value) // before any path is opened
	return nil
}
