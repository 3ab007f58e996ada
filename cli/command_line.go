package cli

import (
	"cmp"
	goflag "flag"
	"path/filepath"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/stats"
)

// commandPath is the name of the running command with its subcommands, or "".
var commandPath string

// describeCommand sets the job's name and the command line in a report.
func (o *Options) describeCommand(r *riffle.Report) {
	r.Job, r.Command = cmp.Or(o.JobName, commandPath, r.Program), []string{filepath.Base(commandLine[0])}
	// The report's settings have no secrets, so an argument that equals one of them has none.
	s := r.Settings
	publicArgs := slices.Concat(strings.Fields(commandPath), s.Inputs, []string{s.Output})
	for _, paths := range s.NamedInputs {
		publicArgs = append(publicArgs, paths...)
	}
	builtinFlags, followsBuiltinFlag := newBuiltinFlags(), false
	for _, arg := range commandLine[1:] {
		name, _, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		flag, isLongFlag := builtinFlags.Lookup(name), strings.HasPrefix(arg, "--")
		if len(name) == 1 || strings.HasPrefix(name, "D") {
			flag = builtinFlags.ShorthandLookup(name[:1])
		}
		isBuiltinFlag := flag != nil && strings.HasPrefix(arg, "-")
		switch {
		case slices.Contains(publicArgs, arg):
		case o.JobName != "" || isBuiltinFlag || followsBuiltinFlag:
			arg = stats.HideArgument(arg, o.Settings)
		case isLongFlag && hasValue:
			arg = "--" + name + "=" + stats.Hidden
		case !isLongFlag && !isDeclaredFlag(arg):
			arg = stats.Hidden // the program's own argument, which could be anything
		}
		r.Command, followsBuiltinFlag = append(r.Command, arg), isBuiltinFlag && !hasValue && flag.NoOptDefVal == ""
	}
}

// isDeclaredFlag reports whether arg is a shorthand, or a flag of package flag, without a value.
func isDeclaredFlag(arg string) bool {
	name, isFlag := strings.CutPrefix(arg, "-")
	return isFlag && (len(name) == 1 || goflag.Lookup(name) != nil)
}
