package jobfile

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/riffle-mr/riffle/internal/accumulator"
	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/rows/csvrows"
	"github.com/riffle-mr/riffle/internal/table"
)

// selectRemedy returns the remedy for the interface that the job came from.
func (j *Job) selectRemedy(forFlags, forJobFile string) string {
	if j.Name == "" {
		return forFlags
	}
	return forJobFile
}

// explainAggregateUse replaces err, from the expression of a step, if the expression calls an
// aggregate or names the result of one that is computed later in the stage.
func (c *compiler) explainAggregateUse(err error) error {
	unknown, ok := errors.AsType[*expr.UnknownNameError](err)
	switch {
	case !ok:
	case unknown.IsFunction && slices.ContainsFunc(accumulator.Names, func(name string) bool { return strings.EqualFold(name, unknown.Name) }):
		return fmt.Errorf("%s is an aggregate, which this expression cannot call; name its result and use that name, as in %s", unknown.Name, c.selectRemedy(
			"riffle group --agg 'total=sum(x)' --having 'total > 3'", "aggregate: {total: sum(x)} and then: [filter: total > 3]"))
	case !unknown.IsFunction && c.findHavingRemedy(unknown.Name) != "":
		return errors.New(c.findHavingRemedy(unknown.Name))
	}
	return err
}

// findHavingRemedy returns "" unless name is the result of one of c.pendingAggregates.
func (c *compiler) findHavingRemedy(name string) string {
	if !slices.ContainsFunc(c.pendingAggregates.Entries(), func(entry *spec.Node) bool { return rows.Fold(entry.Key.Text()) == rows.Fold(name) }) {
		return ""
	}
	return fmt.Sprintf("%q is the result of an aggregate, and %s", name, c.selectRemedy(
		"--where and --set apply before grouping; filter the groups with --having", "steps apply before grouping; move this step under then"))
}

// addMemberRemedy keeps the first remedy for name in Job.memberRemedies, while the job is being resolved.
func (c *compiler) addMemberRemedy(name, remedy string) {
	if c.inspect != nil && c.memberRemedies[name] == "" {
		c.memberRemedies[name] = remedy
	}
}

// resolveKeyField is resolveField for one side of a join's key. inputName names that side in the error.
func (r *relation) resolveKeyField(name *spec.Node, inputName, leftName, rightName string) (f *field) {
	if err := spec.Catch(func() { f = r.resolveField(name) }); err != nil {
		name.Failf("the key is not in %s: %w; if the inputs name it differently, write %s", inputName, err.Err, fmt.Sprintf(
			r.selectRemedy("--on %s=%s", "key: {%s: %s}"), leftName, rightName))
	}
	return f
}

// mayLackHeader reports whether name may be unknown because the first row of s was assumed to be a header.
func (s *source) mayLackHeader(name string) bool {
	return table.IsDelimited(s.format) && s.format != "text" && s.Options.Header == nil && s.Options.SkipLines == nil &&
		(numberedColumnPattern().MatchString(name) || slices.ContainsFunc(s.Schema.Headers, func(header []string) bool { return slices.ContainsFunc(header, isNumber) }))
}

func isNumber(text string) bool {
	_, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return err == nil
}

// addNoHeaderRemedy extends an error about the header's position that does not mention a missing header.
func addNoHeaderRemedy(err error) error {
	if errors.Is(err, csvrows.ErrAmbiguousHeader) && !strings.Contains(err.Error(), "if there is no header") {
		return fmt.Errorf("%w; if there is no header, set NoHeader", err)
	}
	return err
}
