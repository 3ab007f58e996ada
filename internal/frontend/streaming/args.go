// Package streaming is the front end of "riffle streaming", which takes the command
// line of Hadoop Streaming.
//
// [Parse] reads the arguments, [Job.Resolve] adds what only the submitting machine
// knows, and [Job.Run] runs a task.Program that pipes pairs through the user's commands.
package streaming

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/sideinput"
)

// Job is a Streaming command line. Its exported fields travel to a cluster's tasks.
type Job struct {
	Inputs []string
	Output string
	// Each of these is a command or a Java class.
	Mapper, Combiner, Reducer, Partitioner string
	InputFormat, OutputFormat              string
	LazyOutput                             bool
	Files, Archives                        []string
	Env                                    []string
	// Properties are those that the user gave, and Site those of Hadoop's
	// configuration files. Both go by their current names.
	Properties, Site map[string]string
	// ID, SplitSize and Maps are set by Resolve.
	ID        string
	SplitSize int64
	Maps      int
	// Notes tell the user what has no effect, and Tuning lists the properties
	// that have one only on a cluster.
	Notes, Tuning []string
	// Help and Verbose are -help and -verbose, for the caller to act on.
	Help, Verbose bool

	confs []string
	// jobconf and overrides hold the properties that beat -D, weakest first.
	jobconf, overrides map[string]string
	shipped            []string // by -file
}

// An option takes no word, one, or all up to the next option.
type option struct {
	words int
	set   func(j *Job, word string) error
}

const variadic = -1

func newOption(words int, do func(j *Job, word string)) option {
	return option{words, func(j *Job, word string) error {
		do(j, word)
		return nil
	}}
}

// newSingleOption keeps the first value, as Hadoop does.
func newSingleOption(name string, field func(*Job) *string) option {
	return option{1, func(j *Job, word string) error {
		switch first := field(j); {
		case strings.TrimSpace(word) == "":
			return errors.New("it is empty")
		case *first == "":
			*first = word
		case *first != word:
			j.addNotef("-%s %q is ignored: as on Hadoop, the first -%[1]s counts", name, word)
		}
		return nil
	}}
}

func newOverrideOption(keys ...string) option {
	return newOption(1, func(j *Job, word string) {
		for _, key := range keys {
			j.overrides[key] = word
		}
	})
}

func newIgnoredOption(name string, words int) option {
	return newOption(words, func(j *Job, _ string) { j.addNotef("-%s has no effect", name) })
}

func defineProperty(into map[string]string, word string) error {
	key, value, ok := strings.Cut(word, "=")
	if key = strings.TrimSpace(key); !ok || key == "" {
		return errors.New("write it as key=value, with no spaces around the =")
	}
	into[getCurrentName(key)] = value
	return nil
}

func addFiles(j *Job, list string)    { j.Files = append(j.Files, splitList(list)...) }
func addArchives(j *Job, list string) { j.Archives = append(j.Archives, splitList(list)...) }
func addConf(j *Job, path string)     { j.confs = append(j.confs, path) }
func requestHelp(j *Job, _ string)    { j.Help = true }

func splitList(list string) (items []string) {
	for _, item := range input.SplitList(list) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

var options = map[string]option{
	"input":          newOption(variadic, func(j *Job, list string) { j.Inputs = append(j.Inputs, splitList(list)...) }),
	"output":         newSingleOption("output", func(j *Job) *string { return &j.Output }),
	"mapper":         newSingleOption("mapper", func(j *Job) *string { return &j.Mapper }),
	"combiner":       newSingleOption("combiner", func(j *Job) *string { return &j.Combiner }),
	"reducer":        newSingleOption("reducer", func(j *Job) *string { return &j.Reducer }),
	"partitioner":    newSingleOption("partitioner", func(j *Job) *string { return &j.Partitioner }),
	"inputformat":    newSingleOption("inputformat", func(j *Job) *string { return &j.InputFormat }),
	"outputformat":   newSingleOption("outputformat", func(j *Job) *string { return &j.OutputFormat }),
	"numReduceTasks": newOverrideOption(reducesKey),
	"io":             newOverrideOption("stream.map.input", "stream.map.output", "stream.reduce.input", "stream.reduce.output"),
	"lazyOutput":     newOption(0, func(j *Job, _ string) { j.LazyOutput = true }),

	"files": newOption(1, addFiles), "cacheFile": newOption(variadic, addFiles),
	"archives": newOption(1, addArchives), "cacheArchive": newOption(variadic, addArchives),
	"file": newOption(variadic, func(j *Job, path string) { j.Files, j.shipped = append(j.Files, path), append(j.shipped, path) }),
	"cmdenv": {1, func(j *Job, word string) error {
		if j.Env = append(j.Env, word); strings.Index(word, "=") < 1 {
			return errors.New("write it as NAME=value")
		}
		return nil
	}},

	"D":       {1, func(j *Job, word string) error { return defineProperty(j.Properties, word) }},
	"jobconf": {variadic, func(j *Job, word string) error { return defineProperty(j.jobconf, word) }},
	"conf":    newOption(1, addConf), "additionalconfspec": newOption(1, addConf),
	"fs": newOverrideOption(defaultFSKey), "dfs": newOverrideOption(defaultFSKey),

	"help": newOption(0, requestHelp), "info": newOption(0, requestHelp),
	"verbose": newOption(0, func(j *Job, _ string) { j.Verbose = true }),
	"inputreader": {1, func(*Job, string) error {
		return errors.New("record readers are Java classes; to end records at other text than a line break, set -D " + delimiterKey + "=TEXT")
	}},
	"jt": newIgnoredOption("jt", 1), "libjars": newIgnoredOption("libjars", 1), "tokenCacheFile": newIgnoredOption("tokenCacheFile", 1),
	"mapdebug": newIgnoredOption("mapdebug", 1), "reducedebug": newIgnoredOption("reducedebug", 1),
	"debug": newIgnoredOption("debug", 0), "background": newIgnoredOption("background", 0),
}

func (j *Job) addNotef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(j.Notes, note) {
		j.Notes = append(j.Notes, note)
	}
}

func isOption(word string) bool { return len(word) > 1 && word[0] == '-' }

// Parse reads Hadoop's options, in any order, and returns the other arguments.
// For an option that is the caller's, countCallerWords returns how many words it takes up,
// and otherwise 0.
func Parse(args []string, countCallerWords func(arg string) int) (_ *Job, rest []string, _ error) {
	j := &Job{Properties: map[string]string{}, jobconf: map[string]string{}, overrides: map[string]string{}}
	for len(args) > 0 {
		arg, name := args[0], strings.TrimLeft(args[0], "-")
		o, known := options[name]
		if !isOption(arg) {
			return nil, nil, newStrayArgumentError(arg)
		}
		if n := min(countCallerWords(arg), len(args)); n > 0 && (!known || arg[1] == '-') && !strings.HasPrefix(arg, "-D") {
			rest, args = append(rest, args[:n]...), args[n:]
			continue
		}
		args = args[1:]
		words := []string{""}
		switch {
		case !known && strings.HasPrefix(arg, "-D"):
			o, words = options["D"], []string{arg[2:]}
		case !known:
			return nil, nil, newUnknownOptionError(arg)
		case o.words != 0 && (len(args) == 0 || isOption(args[0])):
			return nil, nil, fmt.Errorf("%s needs a value", arg)
		case o.words != 0:
			n := 1
			for o.words == variadic && n < len(args) && !isOption(args[n]) {
				n++
			}
			words, args = args[:n], args[n:]
		}
		for _, word := range words {
			if err := o.set(j, word); err != nil {
				return nil, nil, fmt.Errorf("%s %q: %w", arg, word, err)
			}
		}
	}
	maps.Copy(j.Properties, j.jobconf)
	maps.Copy(j.Properties, j.overrides)
	j.useShippedNames()
	return j, rest, nil
}

func newStrayArgumentError(word string) error {
	switch {
	case word == "dumptb" || word == "loadtb":
		return fmt.Errorf("%s is not supported; run a job with -io typedbytes and a SequenceFile format, or read a file with 'riffle fs'", word)
	case word == "jar" || strings.HasSuffix(word, ".jar"):
		return errors.New("'riffle streaming' replaces all of 'hadoop jar hadoop-streaming.jar'; leave the jar out")
	}
	return fmt.Errorf("%q belongs to no option; put quotes around a command that has spaces", word)
}

func newUnknownOptionError(arg string) error {
	name, _, joined := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	for known := range options {
		if strings.EqualFold(known, name) {
			if joined {
				return fmt.Errorf("unknown option %s; put a space after -%s, not =", arg, known)
			}
			return fmt.Errorf("unknown option %s; did you mean -%s?", arg, known)
		}
	}
	return fmt.Errorf("unknown option %s", arg)
}

// useShippedNames makes a command that starts with a path given to -file run the
// shipped copy.
func (j *Job) useShippedNames() {
	for _, command := range []*string{&j.Mapper, &j.Combiner, &j.Reducer, &j.Partitioner} {
		program, _, _ := strings.Cut(*command, " ")
		if _, name, err := sideinput.Parse(program); err == nil && slices.Contains(j.shipped, program) {
			*command = name + (*command)[len(program):]
		}
	}
}
