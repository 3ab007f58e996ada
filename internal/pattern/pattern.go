// Package pattern compiles the regular expressions of job files. Their syntax is that of package
// regexp, plus free-spacing, lookaround, backreferences, possessive quantifiers and atomic groups.
package pattern

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"
)

// A Pattern is a compiled regular expression. It is safe for concurrent use.
type Pattern struct {
	// linear is the pattern or, if backtracking is set, only its groups, for names and templates.
	linear       *regexp.Regexp
	backtracking *regexp2.Regexp
}

// Compile uses the backtracking engine only if package regexp lacks a construct of source.
func Compile(source string) (*Pattern, error) {
	if linear, err := regexp.Compile(source); err == nil {
		return &Pattern{linear: linear}, nil
	}
	source, err := normalizeSource(source)
	if err != nil {
		return nil, err
	}
	linear, err := regexp.Compile(source)
	if err == nil {
		return &Pattern{linear: linear}, nil
	}
	extensionCodes := []syntax.ErrorCode{syntax.ErrInvalidPerlOp, syntax.ErrInvalidNamedCapture, syntax.ErrInvalidEscape, syntax.ErrInvalidRepeatOp, syntax.ErrInvalidRepeatSize}
	if failure, ok := errors.AsType[*syntax.Error](err); !ok || !slices.Contains(extensionCodes, failure.Code) {
		return nil, err
	}
	backtracking, err := regexp2.Compile(source, regexp2.RE2, regexp2.OptionMaintainCaptureOrder(), regexp2.OptionMaxBacktrackingStackSize(maxStackSlots))
	if err != nil {
		return nil, err
	}
	backtracking.MatchTimeout = matchTimeout
	var groups strings.Builder
	for index, name := range backtracking.GetGroupNames()[1:] {
		if name == "" || name == strconv.Itoa(index+1) {
			groups.WriteString("()")
		} else {
			groups.WriteString("(?P<" + name + ">)")
		}
	}
	if linear, err = regexp.Compile(groups.String()); err != nil {
		return nil, err
	}
	return &Pattern{linear, backtracking}, nil
}

// GetLinear returns the pattern on the linear-time engine, which cannot fail, or nil if it needs backtracking.
func (p *Pattern) GetLinear() *regexp.Regexp {
	if p.backtracking != nil {
		return nil
	}
	return p.linear
}

// GetLiteral returns the text of a pattern that matches exactly where strings.Index finds that text.
func (p *Pattern) GetLiteral() (text string, isLiteral bool) {
	tree, _ := syntax.Parse(p.linear.String(), syntax.Perl) // it has compiled
	// U+FFFD also matches a byte that is not UTF-8.
	return string(tree.Rune), tree.Op == syntax.OpLiteral && tree.Flags&syntax.FoldCase == 0 && !slices.Contains(tree.Rune, utf8.RuneError)
}

// GetGroupNames is regexp.Regexp.SubexpNames. Groups are numbered from the left, named or not.
func (p *Pattern) GetGroupNames() []string { return p.linear.SubexpNames() }

// ExpandTemplate is regexp.Regexp.ExpandString.
func (p *Pattern) ExpandTemplate(dst []byte, template, text string, match []int) []byte {
	return p.linear.ExpandString(dst, template, text, match)
}
