package pentaho

import (
	"fmt"
	"slices"
	"strings"
)

const mapReduceType = "HadoopTransJobExecutorPlugin"

// An entry is a node of a job. Its targets follow its enabled hops.
type entry struct {
	*element
	name, typeName                 string
	successTargets, failureTargets []*entry
}

func readEntryGraph(root *element) (entries []*entry, err error) {
	elements, hops := root.findAll("entries/entry"), root.findAll("hops/hop")
	if len(elements) > maxSteps || len(hops) > 2*maxSteps {
		return nil, fmt.Errorf("a job is limited to %d entries and %d hops", maxSteps, 2*maxSteps)
	}
	// The copies of an entry share its name, and differ in their numbers.
	type entryID struct {
		name       string
		copyNumber int
	}
	entriesByID := map[entryID]*entry{}
	for _, options := range elements {
		e := &entry{element: options, name: options.getText("name"), typeName: options.getText("type")}
		entries, entriesByID[entryID{strings.ToLower(e.name), e.getInt("nr", 0)}] = append(entries, e), e
	}
	for _, hop := range hops {
		from := entriesByID[entryID{strings.ToLower(hop.getText("from")), hop.getInt("from_nr", 0)}]
		to := entriesByID[entryID{strings.ToLower(hop.getText("to")), hop.getInt("to_nr", 0)}]
		switch {
		case !hop.getFlag("enabled", true):
		case from == nil || to == nil:
			return nil, fmt.Errorf("line %d: the hop from %q to %q names an entry that the job lacks; correct or remove it", hop.line, hop.getText("from"), hop.getText("to"))
		case hop.getFlag("unconditional", false) || hop.getFlag("evaluation", true):
			from.successTargets = append(from.successTargets, to)
		default:
			from.failureTargets = append(from.failureTargets, to)
		}
	}
	return entries, nil
}

// sortEntries returns the entries that run if all succeed. Each follows all that have a hop to it,
// and otherwise the order of the hops.
func (t *translator) sortEntries(all []*entry) (sorted []*entry, err error) {
	startIndex := slices.IndexFunc(all, func(e *entry) bool { return e.typeName == "SPECIAL" && e.getFlag("start", false) })
	if startIndex < 0 {
		return nil, fmt.Errorf("%s has no START entry; add one, or select a MapReduce entry with --entry", t.JobPath)
	} else if all[startIndex].getFlag("repeat", false) {
		t.report.addNote("The job runs once: the schedule of its START entry is ignored.")
	}
	isFinished := map[*entry]bool{}
	var visit func(e *entry)
	visit = func(e *entry) {
		isFinished[e] = false
		for _, target := range slices.Backward(e.successTargets) {
			if isTargetFinished, isVisited := isFinished[target]; !isVisited {
				visit(target)
			} else if !isTargetFinished {
				t.translateEntry(e, func() { refusef("its hop to %q forms a loop; remove it, and repeat riffle from a script", target.name) })
			}
		}
		isFinished[e], sorted = true, append(sorted, e)
	}
	visit(all[startIndex])
	slices.Reverse(sorted)
	for _, e := range sorted {
		for _, target := range e.failureTargets {
			if target.typeName != "ABORT" {
				t.report.addNote(fmt.Sprintf("The failure hop from %q to %q is not followed: Riffle stops at the first failure.", e.name, target.name))
			}
		}
	}
	if !slices.ContainsFunc(sorted, func(e *entry) bool { return e.typeName == mapReduceType }) {
		t.translateEntry(sorted[0], func() { refusef("no enabled hops lead from it to a Pentaho MapReduce entry; add or enable them") })
	}
	return sorted, nil
}
