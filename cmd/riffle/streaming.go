package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/internal/frontend/streaming"
)

func streamingCommand() *cobra.Command {
	var options cli.Options
	cmd := &cobra.Command{
		Use:   "streaming -input PATH... -output PATH [-mapper COMMAND] [-reducer COMMAND] [options]",
		Short: "Run a Hadoop Streaming job, without Java",
		Long: `Runs a Hadoop Streaming job. Replace "hadoop jar hadoop-streaming.jar" with
"riffle streaming" and change nothing else. Options may come in any order.

Hadoop's options:
  -input PATH...         files, directories and globs; repeatable, or with commas
  -output PATH           a new directory
  -mapper COMMAND        reads lines, and prints KEY<tab>VALUE lines
  -combiner COMMAND      shrinks a mapper's output; reads and prints as a reducer does
  -reducer COMMAND       reads a partition's lines, sorted by key; or NONE, or aggregate
  -numReduceTasks N      the number of part files; 0 only maps (default 1)
  -partitioner COMMAND   reads keys, and prints a partition number for each; or the class
                         org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner
  -inputformat CLASS     TextInputFormat, KeyValueTextInputFormat, NLineInputFormat,
                         SequenceFileInputFormat or SequenceFileAsTextInputFormat
  -outputformat CLASS    TextOutputFormat, SequenceFileOutputFormat or NullOutputFormat
  -io FRAMING            text, keyonlytext, rawbytes or typedbytes
  -files PATH[#NAME],... put files in each command's working directory; also -file PATH...
  -archives PATH[#NAME],...  likewise, unpacked
  -cmdenv NAME=VALUE     set a variable for the commands
  -lazyOutput            leave out empty part files
  -D KEY=VALUE           set a property; also -jobconf
  -conf FILE             read properties from XML
  -fs URI                where paths without a scheme are: local, or hdfs://HOST:PORT

No shell reads a command. For pipes and variables, write "bash -c '...'".
--check verifies on a sample that the combiner does not change the result.`,
		Example: `  riffle streaming -input logs -output counts -mapper 'cut -f 5' -reducer 'uniq -c'
  riffle streaming -files map.py,reduce.py -input 'logs/*.gz' -output out \
      -mapper map.py -reducer reduce.py -numReduceTasks 8 --memory 2GiB`,
		DisableFlagParsing:    true, // Hadoop's options have one dash
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			flags := cmd.Flags()
			job, rest, err := streaming.Parse(args, func(arg string) int { return countFlagWords(flags, arg) })
			if err == nil {
				if job.Verbose {
					rest = append(rest, "--verbose")
				}
				err = flags.Parse(rest)
			}
			if err != nil {
				return cli.Usagef("%w", err)
			}
			if help, _ := flags.GetBool("help"); help || job.Help {
				return cmd.Help()
			}
			job, err = cli.Ship("streaming job", func() (*streaming.Job, error) {
				return job, job.Resolve(cmd.Context(), cli.Storage(), options.SplitSize)
			})
			if err != nil {
				return err
			}
			options.Inputs, options.Output = job.Inputs, job.Output
			return options.Run(cmd.Context(), job)
		},
	}
	options.AddFlags(cmd.Flags())
	return cmd
}

// countFlagWords returns how many words a flag of the set takes up, or 0 for any other word.
func countFlagWords(flags *pflag.FlagSet, arg string) int {
	name, _, joined := strings.Cut(arg, "=")
	var flag *pflag.Flag
	if long, ok := strings.CutPrefix(name, "--"); ok {
		flag = flags.Lookup(long)
	} else if len(name) == 2 {
		flag = flags.ShorthandLookup(name[1:])
	}
	switch {
	case flag == nil:
		return 0
	case joined || flag.NoOptDefVal != "":
		return 1
	}
	return 2
}
