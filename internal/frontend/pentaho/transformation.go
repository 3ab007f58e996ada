package pentaho

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// maxSteps bounds a transformation, whose graph is searched recursively.
const maxSteps = 1000

// A transformation is the graph of a .ktr file.
type transformation struct {
	path  string
	root  *element
	steps []*step
}

// A step is a node of a transformation. sources and targets follow its enabled hops.
type step struct {
	*element
	name, typeName   string
	sources, targets []*step
}

func newTransformation(path string, root *element) (*transformation, error) {
	if root.name != "transformation" {
		return nil, fmt.Errorf("%s: expected a Pentaho transformation, but the root element is <%s>", path, root.name)
	}
	t := &transformation{path: path, root: root}
	for _, e := range root.findAll("step") {
		t.steps = append(t.steps, &step{element: e, name: e.getText("name"), typeName: e.getText("type")})
	}
	hops := root.findAll("order/hop")
	if len(t.steps) > maxSteps || len(hops) > 2*maxSteps {
		return nil, fmt.Errorf("%s: a transformation is limited to %d steps and %d hops", path, maxSteps, 2*maxSteps)
	}
	for _, hop := range hops {
		from, to := t.findStep(hop.getText("from")), t.findStep(hop.getText("to"))
		if from != nil && to != nil && hop.getFlag("enabled", true) && !slices.Contains(from.targets, to) {
			from.targets, to.sources = append(from.targets, to), append(to.sources, from)
		}
	}
	return t, nil
}

func (t *transformation) findStep(name string) *step {
	if index := slices.IndexFunc(t.steps, func(s *step) bool { return strings.EqualFold(s.name, name) }); index >= 0 {
		return t.steps[index]
	}
	return nil
}

// sortSteps returns the steps that Pentaho runs, each after its sources. Those are the steps with an
// enabled hop, and a transformation's only step. hasCycle is set if some are left out.
func (t *transformation) sortSteps() (sorted []*step, hasCycle bool) {
	pendingCounts := map[*step]int{}
	for _, s := range t.steps {
		if len(s.sources) > 0 {
			pendingCounts[s] = len(s.sources)
		} else if len(s.targets) > 0 || len(t.steps) == 1 {
			sorted = append(sorted, s)
		}
	}
	for i := 0; i < len(sorted); i++ {
		for _, target := range sorted[i].targets {
			if pendingCounts[target]--; pendingCounts[target] == 0 {
				sorted = append(sorted, target)
				delete(pendingCounts, target)
			}
		}
	}
	return sorted, len(pendingCounts) > 0
}

// collectReachable adds s and all steps that follow it by getNext to reached.
func collectReachable(s *step, getNext func(*step) []*step, reached map[*step]bool) map[*step]bool {
	if s != nil && !reached[s] {
		reached[s] = true
		for _, next := range getNext(s) {
			collectReachable(next, getNext, reached)
		}
	}
	return reached
}

// translateStep runs translate, and records the problem if s is refused.
func (b *builder) translateStep(t *transformation, s *step, translate func()) {
	reason, isRefused := catchRefusal(translate)
	if b.hasUnknownFields = b.hasUnknownFields || isRefused; reason != "" {
		b.problems.add(problem{t.path, s.line, fmt.Sprintf("step %q (%s)", s.name, s.typeName), reason})
	}
}

// addTransformation translates the steps from input to output. readInput sets the fields of input.
// Either step is nil if it was not found.
func (b *builder) addTransformation(t *transformation, input, output *step, readInput func()) {
	steps, hasCycle := t.sortSteps()
	if hasCycle {
		b.problems.add(problem{t.path, t.root.find("order").line, "hops", "they form a loop; remove one"})
	}
	isFed := collectReachable(input, func(s *step) []*step { return s.targets }, map[*step]bool{})
	isRead := collectReachable(output, func(s *step) []*step { return s.sources }, map[*step]bool{})
	if input != nil && output != nil && !isFed[output] && !hasCycle {
		b.translateStep(t, output, func() { refusef("no enabled hops lead to it from %q; connect them", input.name) })
	}
	hops, result := map[[2]*step]branch{}, branch{hasUnknownFields: true}
	for _, s := range steps {
		b.branch, b.comment = branch{hasUnknownFields: s != input}, s.name
		targets := slices.DeleteFunc(slices.Clone(s.targets), func(target *step) bool { return !isRead[target] })
		outputs := make([]branch, len(targets))
		b.translateStep(t, s, func() {
			if s == input {
				readInput()
			} else if input == nil && isInputType(s.typeName) {
				return // it may be the step that the job misnames
			} else if translate := getStepTranslator(s); !isFed[s] || !isRead[s] {
				return // no step that is converted has a side effect
			} else {
				b.mergeBranches(s, hops)
				checkStepOptions(t, s)
				translate(b, s.element)
			}
			b.routeRows(t, s, targets, outputs)
		})
		for i, target := range targets {
			if b.hasUnknownFields || !isFed[s] {
				outputs[i] = branch{fields: b.fields, hasUnknownFields: true}
			}
			hops[[2]*step{s, target}] = outputs[i]
		}
		if s == output && isFed[s] {
			result = b.branch
		}
	}
	b.branch, b.comment = result, ""
}

// checkStepOptions refuses the options that any step can have, where they change its rows.
func checkStepOptions(t *transformation, s *step) {
	for _, handler := range t.root.findAll("step_error_handling/error") {
		if strings.EqualFold(handler.getText("source_step"), s.name) && handler.getFlag("is_enabled", false) {
			refusef("error handling is not supported; remove it, and pass --skip-bad to save invalid records")
		}
	}
	if method := cmp.Or(s.getText("partitioning/method"), "none"); !strings.EqualFold(method, "none") {
		refusef("step partitioning is not supported; remove it, since Riffle uses every core")
	}
	if s.getInt("copies", 1) > 1 && slices.Contains([]string{"GroupBy", "MemoryGroupBy", "SortRows", "Unique"}, s.typeName) {
		refusef("each of its copies sees only some rows; set the number of copies to 1")
	}
}
