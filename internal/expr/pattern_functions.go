package expr

import (
	"strings"

	"github.com/riffle-mr/riffle/internal/pattern"
	"github.com/riffle-mr/riffle/internal/vector"
)

func compilePattern(e *Expr) *pattern.Pattern {
	compiled, err := pattern.Compile(getConstantText(e, "a regular expression"))
	abortOn(err)
	return compiled
}

// bindMatcher is bindRows with a Matcher for each worker.
func bindMatcher(compiled *pattern.Pattern, compute func(*rowCall, *pattern.Matcher) error) binder {
	return func(e *Expr, count counter) Evaluator {
		matcher := compiled.NewMatcher()
		return bindRows(func(c *rowCall) error { return compute(c, matcher) })(e, count)
	}
}

// newPatternTest compiles the operator matches.
func newPatternTest(name string, args ...*Expr) *Expr {
	compiled := compilePattern(args[1])
	if linear := compiled.GetLinear(); linear != nil {
		return newTextTest(name, args, linear.MatchString)
	}
	return newFallibleNode(name, vector.Of(vector.Bool), bindMatcher(compiled, func(c *rowCall, matcher *pattern.Matcher) error {
		match, err := matcher.FindFirst(c.getText(0))
		if err == nil {
			c.out.AppendInt(toBit(match != nil))
		}
		return err
	}), args...)
}

// newRegexReplacement replaces every match, or as many as a fourth argument says.
func newRegexReplacement(name string, args []*Expr) *Expr {
	compiled := compilePattern(args[1])
	return newFallibleNode(name, vector.Of(vector.Text), bindMatcher(compiled, func(c *rowCall, matcher *pattern.Matcher) error {
		s, template, text, end, limit := c.getText(0), c.getText(2), c.buffer, 0, -1
		if len(c.args) > 3 {
			limit = int(c.getInt(3))
		}
		matches, err := matcher.FindAll(s, limit)
		if err != nil {
			return err
		}
		for _, match := range matches {
			if len(text)+strings.Count(template, "$")*(match[1]-match[0]) > vector.MaxText {
				return errTextTooLong
			}
			text, end = compiled.ExpandTemplate(append(text, s[end:match[0]]...), template, s, match), match[1]
		}
		return c.appendBuffer(append(text, s[end:]...))
	}), args...)
}

// newRegexSplit is Java's String.split. A positive third argument limits the number of items, and
// a negative one keeps trailing empty items.
func newRegexSplit(name string, args []*Expr) *Expr {
	compiled := compilePattern(args[1])
	separator, isLiteral := compiled.GetLiteral()
	return newFallibleNode(name, vector.ListOf(vector.Of(vector.Text)), bindMatcher(compiled, func(c *rowCall, matcher *pattern.Matcher) error {
		s, limit, items := c.getText(0), int64(0), c.out.Children[0]
		if len(c.args) > 2 {
			limit = c.getInt(2)
		}
		start, count, pendingCount := 0, int64(1), 0
		appendItem := func(end, next int) {
			if pendingCount++; end > start || limit != 0 || s == "" {
				for ; pendingCount > 1; pendingCount-- {
					items.AppendString("")
				}
				items.AppendString(s[start:end])
				pendingCount = 0
			}
			start, count = next, count+1
		}
		if isLiteral {
			for index := strings.Index(s, separator); index >= 0 && count != limit; index = strings.Index(s[start:], separator) {
				appendItem(start+index, start+index+len(separator))
			}
		} else {
			matches, err := matcher.FindAll(s, -1)
			if err != nil {
				return err
			}
			for _, match := range matches {
				if match[1] > 0 && count != limit {
					appendItem(match[0], match[1])
				}
			}
		}
		appendItem(len(s), 0)
		c.out.EndRow()
		return nil
	}), args...)
}
