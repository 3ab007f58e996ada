package jobfile

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/accumulator"
	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
	"github.com/riffle-mr/riffle/internal/lazy"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/table"
	"github.com/riffle-mr/riffle/internal/vector"
)

// A sortKey is a key or an order. Its fields are named as the job writes them.
type sortKey struct {
	parts  []plan.SortKey
	fields []*field
}

var directionPattern = lazy.CompileRegexp(`(?i)^(.+?)\s+(asc|desc)$`)

// compileKey compiles a list of names, each of which may end in "desc". If isOrder is set,
// untyped fields sort as the numbers or times that they hold.
func (r *relation) compileKey(list *spec.Node, isOrder bool) (key sortKey) {
	var resolved []*field
	for _, node := range list.Names() {
		name, isDescending := node.Text(), false
		if m := directionPattern().FindStringSubmatch(name); m != nil {
			if f, _ := matchField(r.fields, name); f == nil {
				name, isDescending = m[1], strings.EqualFold(m[2], "desc")
			}
		}
		f := r.resolveName(name, node)
		if slices.Contains(resolved, f) {
			node.Failf("the field %q is given twice", name)
		}
		column := f.column
		if resolved = append(resolved, f); isOrder {
			column = r.addColumn(name, r.expressions.Ordered(f.getExpr()), false)
		} else if column.OrderedKind == vector.Decimal {
			column = r.addColumn(name, f.getExpr().AsOrderedKind(), false)
		} else if column.OrderedKind == vector.Timestamp && r.node != nil { // a partition's scope has no node
			// The time decides the order, and the field keeps its text.
			key.parts = append(key.parts, plan.SortKey{Column: r.addColumn(name, f.getExpr().AsOrderedKind(), false), Descending: isDescending})
		}
		column = r.makeDistinct(column, slices.ContainsFunc(key.parts, func(part plan.SortKey) bool { return part.Column == column }))
		key.parts = append(key.parts, plan.SortKey{Column: column, Descending: isDescending})
		key.fields = append(key.fields, &field{name: name, column: column})
	}
	return key
}

// makeDistinct returns a copy of column if isRepeated is set, since each part of a key is
// decoded into a column of its own.
func (r *relation) makeDistinct(column *vector.Column, isRepeated bool) *vector.Column {
	if !isRepeated || r.node == nil {
		return column
	}
	duplicate := r.columns.New(column.Name, column.Type)
	r.addOperator(&plan.Compute{Column: duplicate, Expr: (&field{column: column}).getExpr()})
	return duplicate
}

// beginShuffle precedes each operator that regroups rows.
func (r *relation) beginShuffle() {
	if r.directories != nil {
		r.directories.Failf("only the last stage that has a key can write folders")
	}
	if table.IsDelimited(r.source.format) && (r.partitioning != nil || r.joinKeys != nil) {
		r.canCopyRecord = false
	}
	r.partitioning, r.joinKeys = nil, nil
}

// addGrouping adds the Sort or Aggregate that a stage asks for, if any.
func (r *relation) addGrouping(stage *spec.Node) {
	partition := stage.Get("partition").Object("partition")
	if stage.Get("describe").Bool(false) {
		r.addDescribe(stage)
		return
	}
	if stage.Get("window") != nil {
		r.addWindow(stage, partition)
		return
	}
	if stage.Get("pivot") != nil {
		r.addPivot(stage, partition)
		return
	}
	if stage.Get("distinct").Bool(false) {
		r.addDistinct(stage, partition)
		return
	}
	keyNames, orderNames, limit, aggregates := stage.Get("key"), stage.Get("order"), stage.Get("limit"), stage.Get("aggregate")
	if keyNames.IsNull() {
		keyNames = partition.Get("folders")
	}
	if keyNames == nil && orderNames == nil && limit == nil && aggregates == nil {
		if partition != nil {
			partition.Key.Failf("a partition needs a key")
		}
		return
	}
	r.beginShuffle()
	order, rowLimit, key := r.compileKey(orderNames, true), limit.Int(1, math.MaxInt, 0), r.compileKey(keyNames, false)
	if key.parts == nil && limit == nil && aggregates == nil { // a plain sort
		key, order = order, sortKey{}
	}
	partitioning := r.compilePartitioning(key, partition)
	if aggregates == nil {
		r.addOperator(&plan.Sort{Keys: key.parts, Order: order.parts, Limit: rowLimit, Partitioning: partitioning})
		// A table's record is worth copying only if rows are rendered before the shuffle.
		r.canCopyRecord = r.canCopyRecord && (limit == nil || !table.IsDelimited(r.source.format))
	} else {
		stage.Refuse("beside aggregate, but can follow it in a further stage", "limit")
		aggregate := &plan.Aggregate{Keys: key.parts, Order: order.parts, Partitioning: partitioning, WarnsOfSimilarKeys: r.Name == ""}
		r.addAggregate(aggregate, key, aggregates)
		if orderNames != nil && !slices.ContainsFunc(aggregate.Calls, func(call plan.Call) bool { return call.Function.DependsOnOrder }) {
			orderNames.Key.Failf("order has no effect on these aggregates; to sort their results, give the order in a further stage")
		}
	}
	if aggregates != nil || limit != nil || order.parts != nil {
		r.emptyWords = nil
	}
	r.partitioning, r.directories = &partitioning, partition.Get("folders")
	r.preview.addTap(r, "grouping", keyNames)
}

// addDistinct groups by every field.
func (r *relation) addDistinct(stage, partition *spec.Node) {
	stage.Refuse("beside distinct, but can follow it in a further stage", "key", "order", "limit", "aggregate")
	r.beginShuffle()
	for _, s := range r.openSources {
		if s.format == "jsonl" {
			r.addOperator(&plan.Filter{Condition: newNoMemberCheck(s.bindField("other members", vector.Of(vector.Text), table.OtherMembersField))})
		}
	}
	for _, s := range r.unprojectedSources {
		s.scan.Request.KeepsUnnamedFields = true
	}
	var key sortKey
	for _, f := range r.getVisibleFields() {
		column := r.makeDistinct(f.column, slices.ContainsFunc(key.parts, func(part plan.SortKey) bool { return part.Column == f.column }))
		key.parts, key.fields = append(key.parts, plan.SortKey{Column: column}), append(key.fields, &field{name: f.name, column: column})
	}
	partitioning := r.compilePartitioning(key, partition)
	if key.parts != nil { // an input with no rows has no fields
		r.addAggregate(&plan.Aggregate{Keys: key.parts, Partitioning: partitioning}, key, nil)
	}
	r.partitioning, r.directories, r.emptyWords, r.hint = &partitioning, partition.Get("folders"), nil, ""
	r.preview.addTap(r, "distinct", stage.Get("distinct"))
}

// newNoMemberCheck fails the records that have JSON members for which the job has no field.
func newNoMemberCheck(otherMembers *vector.Column) *expr.Expr {
	return expr.NewCall("requireKnownMembers", vector.Of(vector.Bool), []*expr.Expr{expr.OfColumn(otherMembers)}, func() kernel {
		return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
			truths := out.Resize(b.Len).Ints
			for row, members := range args[0].Strings[:b.Len] {
				if truths[row] = 1; members != "" {
					b.Fail(row, fmt.Errorf("the start of the input lacks the members %.80s; select the fields to use", members[1:]))
				}
			}
		}
	})
}

// addAggregate completes and adds an Aggregate, whose fields are the key's and then those of list.
func (r *relation) addAggregate(aggregate *plan.Aggregate, key sortKey, list *spec.Node) {
	// result has the operators that follow the Aggregate, while r takes those of the arguments.
	aggregateNode := &plan.Node{Operator: aggregate}
	result := &relation{compiler: r.compiler, node: aggregateNode, fields: slices.Clone(key.fields)}
	result.hint = "outside an aggregate such as sum(x), only the key and earlier results can be named"
	extractor := &expr.CallExtractor{Noun: "aggregate", Names: accumulator.Names, ArgumentScope: r.findColumn}
	extractor.Bind = func(functionName string, args []*expr.Expr, resultName string) (*vector.Column, error) {
		call, err := r.bindAggregateCall(functionName, args, resultName)
		aggregate.Calls = append(aggregate.Calls, call)
		return call.Result, err
	}
	for _, entry := range list.Entries() {
		node, name := entry, entry.Key.Text()
		if entry.IsNull() {
			node = entry.Key
		}
		e, err := r.expressions.CompileWithCalls(node.Raw(), name, result.findColumn, extractor)
		node.Check(err)
		f := &field{name: name, column: result.addColumn(name, e, false)}
		result.checkUnique(entry, f, "name the aggregate differently")
		result.fields = append(result.fields, f)
	}
	if len(result.fields) == 0 {
		list.Failf("give a key or an aggregate, such as total: sum(amount)")
	}
	aggregateNode.Input, r.node = r.node, result.node
	r.fields, r.openSources, r.unprojectedSources, r.canCopyRecord = result.fields, nil, nil, false
	r.hint = "only the key and the aggregates are left after grouping"
}

// bindAggregateCall checks the arguments of an aggregate, and adds the columns that hold them.
func (r *relation) bindAggregateCall(functionName string, args []*expr.Expr, resultName string) (plan.Call, error) {
	function, err := accumulator.Bind(&r.expressions, functionName, args)
	if err != nil {
		return plan.Call{}, err
	}
	call := plan.Call{Function: function, Result: r.columns.New(resultName, function.Type)}
	call.Result.OrderedKind = function.OrderedKind
	for _, arg := range function.Args {
		call.Args = append(call.Args, r.addColumn(r.columns.GetAnonymousName(), arg, false))
	}
	return call, nil
}
