package jobfile

import (
	"errors"
	"slices"
	"strconv"

	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
	"github.com/riffle-mr/riffle/internal/pattern"
	"github.com/riffle-mr/riffle/internal/suggest"
	"github.com/riffle-mr/riffle/internal/vector"
)

func (r *relation) addExtract(step *spec.Node) {
	input := r.resolveTextField(step.Object("extract"))
	parser := textParser{input: input, types: step.Get("columns"), parse: getParseOptions(input.column.Type)}
	r.addRegexParser(parser, step.Get("pattern"), step.Choice("missing"), step.Get("matched").Entries()...)
}

func compilePattern(node *spec.Node) *pattern.Pattern {
	compiled, err := pattern.Compile(node.Text())
	node.Check(err)
	return compiled
}

var errNoMatch = errors.New("the pattern does not match it")

// addRegexParser adds a field for each named group of a regular expression. Each entry of matched
// adds a field that says whether a group took part in the match.
func (r *relation) addRegexParser(p textParser, node *spec.Node, missing string, matched ...*spec.Node) {
	compiled := compilePattern(node)
	p.names, p.dropsInvalid, p.defaults = slices.Clone(compiled.GetGroupNames()), missing == "drop", map[string]expr.Declaration{}
	groupCount := len(p.names)
	groupNames := slices.DeleteFunc(slices.Sorted(slices.Values(p.names)), func(name string) bool { return name == "" })
	if nameCount := len(groupNames); nameCount == 0 || len(slices.Compact(groupNames)) < nameCount {
		node.Failf("the pattern needs groups, each with a name of its own, as in (?P<year>\\d{4})")
	}
	var testedGroups []int
	for _, entry := range matched {
		name := entry.Key.Text()
		if !slices.Contains(groupNames, entry.Text()) {
			entry.Check(suggest.NewUnknownError("group", entry.Text(), groupNames))
		} else if slices.Contains(p.names, name) {
			entry.Failf("the pattern has a group %s; give the field another name", name)
		}
		testedGroups = append(testedGroups, slices.Index(p.names, entry.Text()))
		p.names, p.defaults[name] = append(p.names, name), expr.Declaration{Kind: vector.Bool}
	}
	r.addParser("extract", p, func(int) parseFunc {
		matcher, substrings := compiled.NewMatcher(), make([]string, len(p.names))
		return func(text string) ([]string, error) {
			match, err := matcher.FindFirst(text)
			if err != nil {
				return nil, err
			} else if match == nil && missing != "empty" {
				return nil, errNoMatch
			}
			clear(substrings)
			for group := range len(match) / 2 {
				if start := match[2*group]; start >= 0 {
					substrings[group] = text[start:match[2*group+1]]
				}
			}
			for i, group := range testedGroups {
				substrings[groupCount+i] = strconv.FormatBool(match != nil && match[2*group] >= 0)
			}
			return substrings, nil
		}
	})
}
