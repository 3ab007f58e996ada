package jobfile

import (
	"errors"
	"fmt"
	"math"

	"github.com/riffle-mr/riffle/internal/accumulator"
	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/vector"
)

// A windowBuilder binds the calls of one Window. input takes the operators that precede it, and
// result those that follow it.
type windowBuilder struct {
	window        *plan.Window
	input, result *relation
}

// addWindow adds the Window of a stage, and a field for each of its entries.
func (r *relation) addWindow(stage, partition *spec.Node) {
	stage.Refuse("beside window, but can follow it in a further stage", "aggregate", "distinct", "pivot")
	list, keyNames := stage.Get("window"), stage.Get("key")
	if len(list.Entries()) == 0 {
		list.Failf("window needs a field, such as total: sum(amount)")
	}
	if keyNames.IsNull() {
		keyNames = partition.Get("folders")
	}
	r.beginShuffle()
	order, key := r.compileKey(stage.Get("order"), true), r.compileKey(keyNames, false)
	window := &plan.Window{
		Sort:      plan.Sort{Keys: key.parts, Order: order.parts, Limit: stage.Get("limit").Int(1, math.MaxInt, 0), Partitioning: r.compilePartitioning(key, partition)},
		RowNumber: r.columns.New(r.columns.GetAnonymousName(), vector.Of(vector.Int)),
	}
	windowNode := &plan.Node{Operator: window}
	b := &windowBuilder{window: window, input: r, result: &relation{compiler: r.compiler, node: windowNode}}
	extractor := &expr.CallExtractor{Noun: "window function", Names: accumulator.WindowNames, HasFrames: true, ArgumentScope: r.findColumn, Bind: b.bindCall}
	for _, entry := range list.Entries() {
		if entry.IsNull() {
			entry.Failf("%s needs an expression, as in total: sum(amount)", entry.Key.Raw())
		}
		name := parseFieldName(entry.Key)
		e, err := r.expressions.CompileWithCalls(entry.Raw(), name, b.findColumn, extractor)
		entry.Check(err)
		f := &field{name: name, column: b.result.addColumn(name, e, false)}
		b.result.checkUnique(entry, f, "name one differently")
		b.result.fields = append(b.result.fields, f)
	}
	windowNode.Input, r.node = r.node, b.result.node
	for _, f := range b.result.fields {
		r.putField(f.name, f.column)
	}
	r.partitioning, r.directories, r.emptyWords, r.canCopyRecord = &window.Partitioning, partition.Get("folders"), nil, false
	r.preview.addTap(r, "window", list)
}

// findColumn resolves a name outside a call: a field of the input, or else an earlier entry.
func (b *windowBuilder) findColumn(name string) (*vector.Column, error) {
	if input, _ := matchField(b.input.fields, name); input == nil {
		if entry, _ := matchField(b.result.fields, name); entry != nil {
			return entry.column, nil
		}
	}
	return b.input.findColumn(name)
}

// bindCall is expr.CallExtractor.Bind.
func (b *windowBuilder) bindCall(name string, args []*expr.Expr, resultName string) (*vector.Column, error) {
	function, err := accumulator.BindWindow(&b.input.expressions, name, args)
	switch {
	case err != nil:
		return nil, err
	case name == "rowNumber":
		return b.window.RowNumber, nil
	case name == "rank" || name == "denseRank":
		if b.window.Order == nil {
			return nil, errRankWithoutOrder
		}
		for _, part := range b.window.Order {
			function.Args = append(function.Args, expr.OfColumn(part.Column))
		}
	}
	result := b.addCall(function, resultName)
	if len(args) < 3 {
		return result, nil
	}
	// The default replaces a row that does not exist, and not a null, so a constant marks those that do.
	marker := *function
	marker.Args, marker.Type, marker.OrderedKind = []*expr.Expr{expr.Literal("true", true)}, vector.Of(vector.Bool), vector.Null
	if marker.Args[0], err = marker.Args[0].As(vector.Bool); err != nil {
		return nil, err
	}
	e, err := expr.Choose(expr.OfColumn(b.addCall(&marker, b.input.columns.GetAnonymousName())), expr.OfColumn(result), args[2])
	if err != nil {
		return nil, fmt.Errorf("the default of %s: %w", name, err)
	}
	return b.result.addColumn(resultName, e, false), nil
}

var errRankWithoutOrder = errors.New("rank and denseRank need an order beside window, such as order: amount desc")

func (b *windowBuilder) addCall(function *accumulator.WindowFunction, resultName string) *vector.Column {
	columns := &b.input.columns
	call := plan.WindowCall{Function: function, Result: columns.New(resultName, function.Type)}
	call.Result.OrderedKind = function.OrderedKind
	for _, arg := range function.Args {
		call.Args = append(call.Args, b.input.addColumn(columns.GetAnonymousName(), arg, false))
	}
	b.window.Calls = append(b.window.Calls, call)
	return call.Result
}
