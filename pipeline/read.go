package pipeline

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/typed"
)

// Input describes one call of [Read].
type Input struct {
	Name         string
	DefaultPaths []string
}

// Inputs returns the pipeline's inputs, in the order in which they take paths.
func (p *Pipeline) Inputs() []Input { return slices.Clone(p.inputs) }

// Read returns the records of an input. Its paths are those of its name in Config.NamedInputs,
// which cli sets from the flag --NAME, or else the next of Config.Inputs, or else defaultPaths.
// If only one input needs paths, it takes all of Config.Inputs. On a command line, only its
// flag replaces an input's defaultPaths.
func Read[T any](p *Pipeline, name string, in format.Input[T], defaultPaths ...string) Collection[T] {
	if isValid, _ := regexp.MatchString(`^\pL[\pL\d_-]*$`, name); !isValid {
		p.setError(fmt.Errorf("Read: the name %q cannot be a flag; use letters, digits, _ and -, and start with a letter", name))
	} else if slices.ContainsFunc(p.inputs, func(other Input) bool { return other.Name == name }) {
		p.setError(fmt.Errorf("Read: two inputs are named %q", name))
	}
	p.inputs = append(p.inputs, Input{name, slices.Clone(defaultPaths)})
	n := &node[T]{step: step{pipeline: p, name: name, hasFile: true, inputName: name}}
	n.lower = func(b *builder, _ bool) []stream[T] {
		var source task.Source
		var err error
		in, bound := in, b.inputs[name]
		source.Paths = bound.paths
		if source.Layout, err = in.Layout(); err == nil && bound.slice != nil {
			if source, in, err = typed.NewSliceInput[T](bound.slice); err == nil {
				source.Layout, err = in.Layout()
			}
		}
		if source.Name = name; err != nil {
			b.setError(fmt.Errorf("the input %q: %w", name, err))
		}
		s := newSourceStream(source, in)
		s.names = []string{n.name}
		return []stream[T]{s}
	}
	return n
}

type boundInput struct {
	paths []string
	slice any
}

// bindInputs gives each input its paths or its slice.
func bindInputs(inputs []Input, config *riffle.Config) (map[string]boundInput, error) {
	bound := map[string]boundInput{}
	var all, unnamed, required []string
	for _, in := range inputs {
		paths, isNamed := config.NamedInputs[in.Name]
		if all = append(all, in.Name); isNamed && len(paths) == 0 {
			return nil, task.ConfigErrorf("the input %q is given no path", in.Name)
		} else if !isNamed {
			if paths, unnamed = in.DefaultPaths, append(unnamed, in.Name); paths == nil {
				required = append(required, in.Name)
			}
		}
		bound[in.Name] = boundInput{paths: paths}
	}
	for _, name := range slices.Sorted(maps.Keys(config.NamedInputs)) {
		if !slices.Contains(all, name) {
			return nil, task.ConfigErrorf("the pipeline has no input %q; its inputs are %s", name, strings.Join(all, ", "))
		}
	}
	// Defaults give way only if that is the one reading of the paths.
	takers, count := required, len(config.Inputs)+len(config.Slices)
	if count > 0 && (len(required) == 0 || count == len(unnamed) && (len(required) > 1 || config.Slices != nil)) {
		takers = unnamed
	}
	switch {
	case len(takers) == 1 && len(config.Inputs) > 0:
		bound[takers[0]] = boundInput{paths: config.Inputs}
	case len(takers) == 0 && count > 0:
		return nil, task.ConfigErrorf("every input of the pipeline is given by name, but so are %d further paths", count)
	case count != len(takers):
		return nil, task.ConfigErrorf("expected a path or a slice for each input (%s), got %d", strings.Join(takers, ", "), count)
	case config.Slices != nil:
		for i, name := range takers {
			bound[name] = boundInput{slice: config.Slices[i]}
		}
	default:
		for i, name := range takers {
			bound[name] = boundInput{paths: config.Inputs[i : i+1]}
		}
	}
	return bound, nil
}
