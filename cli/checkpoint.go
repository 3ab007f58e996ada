package cli

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/spf13/pflag"

	"github.com/riffle-mr/riffle"
)

// checkpointedRunCount distinguishes the jobs that one process runs.
var checkpointedRunCount atomic.Int64

// addCheckpointFlag declares --checkpoint-dir, and makes the command line identify the job.
func (o *Options) addCheckpointFlag(flags *pflag.FlagSet) {
	flags.StringVar(&o.CheckpointDir, "checkpoint-dir", "", "save finished stages in a `directory`, so that a rerun skips them")
	if o.CheckpointKey == nil {
		o.CheckpointKey = func() string { return o.buildCheckpointKey(flags) }
	}
}

// buildCheckpointKey describes what the program may have built its job from: its own arguments,
// and the values of Ship. The engine accounts for Riffle's flags and for the input paths.
func (o *Options) buildCheckpointKey(flags *pflag.FlagSet) string {
	// The program may have parsed and removed some arguments.
	removed, args := commandLine[1:], os.Args[1:]
	if count := len(removed) - len(args); count >= 0 && slices.Equal(removed[count:], args) {
		removed = removed[:count]
	}
	args = o.removeEngineFlags(flags, args)
	// An output that the program computed may be all that distinguishes two of its jobs.
	computedOutput := o.Output
	for _, path := range slices.Backward(append(slices.Clone(o.Inputs), o.Output)) {
		for i, arg := range slices.Backward(args) {
			if arg == path {
				if args = slices.Delete(args, i, i+1); path == o.Output {
					computedOutput = ""
				}
				break
			}
		}
	}
	key := fmt.Sprintf("%d %q %q %q", checkpointedRunCount.Add(1), removed, args, computedOutput)
	for _, name := range slices.Sorted(maps.Keys(shipped)) {
		if _, isJob := shipped[name].(riffle.Runner); isJob { // a job file extends the key itself
			continue
		}
		value, err := json.Marshal(shipped[name])
		if err != nil {
			value = fmt.Appendf(nil, "%#v", shipped[name])
		}
		key += fmt.Sprintf(" %q %s", name, value)
	}
	return key
}

// removeEngineFlags returns args without the flags of AddFlags and of named inputs.
func (o *Options) removeEngineFlags(flags *pflag.FlagSet, args []string) (remaining []string) {
	engineFlags := newBuiltinFlags()
	for len(args) > 0 && args[0] != "--" {
		var flag *pflag.Flag
		name, _, hasValue := strings.Cut(strings.TrimLeft(args[0], "-"), "=")
		if strings.HasPrefix(args[0], "--") {
			flag = flags.Lookup(name)
		} else if strings.HasPrefix(args[0], "-") && name != "" {
			// In a longer word, a shorthand might be the start of a flag of the program.
			if flag = flags.Lookup(name); flag == nil && (len(name) == 1 || name[0] == 'D' && hasValue) {
				flag = flags.ShorthandLookup(name[:1])
			}
		}
		argCount := 1
		if flag != nil && !hasValue && flag.NoOptDefVal == "" {
			argCount = min(2, len(args))
		}
		if flag == nil || engineFlags.Lookup(flag.Name) == nil && o.NamedInputs[flag.Name] == nil {
			remaining = append(remaining, args[:argCount]...)
		}
		args = args[argCount:]
	}
	return append(remaining, args...)
}
