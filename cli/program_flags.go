package cli

import (
	"flag"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/pflag"
)

// ParseFlags sets the flags that the program has declared with package flag, and exits if one is
// invalid. Call it in place of [flag.Parse] if the job is built from their values. Unlike
// flag.Parse, it finds them anywhere on the command line, and leaves the rest to [Main].
func ParseFlags() {
	if _, err := parseProgramFlags(); err != nil {
		exitWithUsageError(getProgramName(), getProgramName(), err)
	}
}

// parseProgramFlags sets the program's flags once, and returns the other arguments.
var parseProgramFlags = sync.OnceValues(func() ([]string, error) {
	args, builtins := os.Args[1:], newBuiltinFlags()
	// flag.Parse has set the flags before its first positional argument.
	parsedCount := len(args) - flag.NArg()
	wasParsed := flag.Parsed() && parsedCount >= 0 && slices.Equal(args[parsedCount:], flag.Args())
	remaining := []string{} // cobra replaces nil with os.Args
	for i := 0; i < len(args); i++ {
		if args[i] == "--" {
			remaining = append(remaining, args[i:]...)
			break
		}
		option, value, hasValue := strings.Cut(args[i], "=")
		name := strings.TrimPrefix(strings.TrimPrefix(option, "-"), "-")
		f := lookUpProgramFlag(name)
		if f == nil || name == option {
			remaining = append(remaining, args[i])
			continue
		}
		if err := checkCollision(option, name, builtins); err != nil {
			return nil, err
		}
		if wasParsed && i >= parsedCount {
			return nil, Usagef("%s is after the first path, where flag.Parse does not see it; put it first, or call cli.ParseFlags instead of flag.Parse", option)
		}
		switch boolean, ok := f.Value.(interface{ IsBoolFlag() bool }); {
		case hasValue:
		case ok && boolean.IsBoolFlag():
			value = "true"
		case i+1 == len(args):
			return nil, Usagef("flag needs an argument: %s", option)
		default:
			i++
			value = args[i]
		}
		if wasParsed {
			continue
		}
		if err := flag.Set(name, value); err != nil {
			return nil, Usagef("invalid argument %q for %s: %w", value, option, err)
		}
	}
	if flag.Parsed() {
		return remaining, nil
	}
	return remaining, flag.CommandLine.Parse(nil) // some libraries test flag.Parsed
})

// lookUpProgramFlag is flag.Lookup without the flags of package testing.
func lookUpProgramFlag(name string) *flag.Flag {
	if strings.HasPrefix(name, "test.") {
		return nil
	}
	return flag.Lookup(name)
}

// checkCollision refuses an option that is both a program's flag and a built-in one. A collision
// is an error only when it is used, since a library may have declared the flag.
func checkCollision(option, name string, builtins *pflag.FlagSet) error {
	if builtins.Lookup(name) != nil {
		return Usagef("%s is both a built-in flag and one that the program declares; rename the program's flag", option)
	}
	if len(option) == len("-v") {
		if builtin := builtins.ShorthandLookup(name); builtin != nil {
			return Usagef("%s is ambiguous; use --%s for the built-in flag, or --%s for the program's", option, builtin.Name, name)
		}
	}
	return nil
}

func newBuiltinFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	new(Options).AddFlags(flags)
	flags.BoolP("help", "h", false, "")
	return flags
}

// addProgramFlags lists the program's flags in --help.
func addProgramFlags(flags *pflag.FlagSet) {
	builtins := newBuiltinFlags()
	flag.VisitAll(func(f *flag.Flag) {
		if lookUpProgramFlag(f.Name) != nil && builtins.Lookup(f.Name) == nil {
			converted := pflag.PFlagFromGoFlag(f)
			converted.Shorthand, converted.DefValue = "", f.DefValue
			flags.AddFlag(converted)
		}
	})
}
