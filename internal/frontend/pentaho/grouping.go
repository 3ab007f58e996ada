package pentaho

import (
	"slices"

	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
)

// A grouping collects the aggregates of one step, and then adds the stages that compute them.
type grouping struct {
	*builder
	key, rowOrder []sortKey
	// rowNumber is the column that numbers a group's rows. It is "" unless they are all kept.
	rowNumber string
	// calls are the entries of an aggregate or, if the rows are kept, of a window. totals then copy
	// the last row's results to the others.
	calls, totals  spec.Mapping
	columnsByCall  map[string]string
	dependsOnOrder bool
}

func (b *builder) newGrouping(columns []string, isConsecutive, keepsRows bool) *grouping {
	g := &grouping{builder: b, columnsByCall: map[string]string{}}
	if g.key, g.rowOrder = b.findGroupKey(columns, isConsecutive); keepsRows {
		g.rowNumber = b.newColumn("row number")
		g.calls.Put(g.rowNumber, "rowNumber()")
	}
	if b.keyColumn == "" {
		b.addNote("A mapper groups the rows of each input file, as it does in Hadoop if no file is split.")
	}
	return g
}

// addRunningCall returns the column of an entry of g.calls.
func (g *grouping) addRunningCall(name, function, arguments string) string {
	call := function + "(" + arguments + ")"
	if g.columnsByCall[call] == "" {
		g.columnsByCall[call] = g.newColumn(name)
		g.calls.Put(g.columnsByCall[call], call)
	}
	g.dependsOnOrder = g.dependsOnOrder || function == "first" || function == "last" || function == "join"
	return g.columnsByCall[call]
}

// addCall returns the column of an aggregate over a whole group.
func (g *grouping) addCall(name, function, arguments string) string {
	column := g.addRunningCall(name, function, arguments)
	if g.rowNumber == "" {
		return column
	} else if function == "distinct" || function == "median" || function == "join" {
		refusef("the aggregate %q is not supported with \"Include all rows\"; turn that off", name)
	}
	total := g.newColumn(name)
	g.totals.Put(total, "first("+column+")")
	return total
}

func (g *grouping) addStages() {
	stage := g.addStage(g.key).PutIf(len(g.rowOrder) > 0 && (g.dependsOnOrder || g.rowNumber != ""), "order", formatSortKeys(g.rowOrder))
	if g.rowNumber == "" {
		stage.Put("aggregate", &g.calls)
		return
	}
	stage.Put("window", &g.calls)
	if g.totals.Len() > 0 {
		g.addStage(g.key).Put("order", []string{g.rowNumber + " desc"}).Put("window", &g.totals)
	}
	g.order, g.isSorted = slices.Concat(g.key, g.rowOrder, []sortKey{{column: g.rowNumber}}), g.totals.Len() == 0
}
