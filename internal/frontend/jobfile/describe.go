package jobfile

import (
	"github.com/riffle-mr/riffle/internal/accumulator"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
	"github.com/riffle-mr/riffle/internal/infer"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/vector"
)

// addDescribe replaces the rows with one for each field.
func (r *relation) addDescribe(stage *spec.Node) {
	stage.Refuse("beside describe, but can follow it in a further stage", "key", "order", "limit", "distinct", "aggregate", "window", "pivot", "partition")
	r.beginShuffle()
	r.addLateMemberCheck()
	for _, s := range r.unprojectedSources {
		s.scan.Request.KeepsUnnamedFields = true
	}
	described, function := r.getVisibleFields(), accumulator.NewDescribe()
	call := plan.Call{Function: function, Result: r.columns.New("descriptions", function.Type)}
	for _, f := range described {
		call.Args = append(call.Args, f.column)
	}
	if described == nil { // an input with no rows has no fields, and the call needs one
		call.Args = append(call.Args, r.source.bindName("", false))
	}
	partitioning := r.compilePartitioning(sortKey{}, nil)
	r.addOperator(&plan.Aggregate{Calls: []plan.Call{call}, Partitioning: partitioning})

	itemType := vector.Type{Kind: vector.Struct, Fields: append([]vector.Field{{Name: "column", Type: vector.Of(vector.Text)}}, accumulator.DescriptionFields...)}
	list, item := r.columns.New("columns", vector.ListOf(itemType)), r.columns.New("description", itemType)
	nameItems := func(b *vector.Batch) {
		out := b.Reset(list)
		for row := range b.Len {
			appendNamedDescriptions(out, described, b.Get(call.Result), row)
		}
	}
	r.addOperator(&plan.Transform{Name: "name", Reads: []*vector.Column{call.Result}, Writes: []*vector.Column{list}, NewFunc: func([]*vector.Column) func(*vector.Batch) { return nameItems }})
	r.addOperator(&plan.Explode{List: list, Item: item})

	var members []*vector.Column
	r.fields = nil
	for _, member := range itemType.Fields {
		column := r.columns.New(member.Name, member.Type)
		members, r.fields = append(members, column), append(r.fields, &field{name: member.Name, column: column})
	}
	unpack := func(b *vector.Batch) {
		for i, column := range members {
			b.Vectors[column.ID] = b.Get(item).Children[i]
		}
	}
	r.addOperator(&plan.Transform{Name: "unpack", Reads: []*vector.Column{item}, Writes: members, NewFunc: func([]*vector.Column) func(*vector.Batch) { return unpack }})
	r.openSources, r.unprojectedSources, r.canCopyRecord, r.emptyWords, r.hint, r.partitioning = nil, nil, false, nil, "", &partitioning
	r.preview.addTap(r, "describe", stage.Get("describe"))
}

// appendNamedDescriptions adds to out a row of descriptions, with each field's name as the first
// member. That row is null if the input had no rows.
func appendNamedDescriptions(out *vector.Vector, fields []*field, descriptions *vector.Vector, row int) {
	source, start := descriptions.Children[0], int(descriptions.Offsets[row])
	if descriptions.IsNull(row) {
		source, start = vector.New(source.Type), 0
		for _, f := range fields {
			accumulator.AppendDescription(source, new(infer.Summary).Describe(f.column.Type), 0)
		}
	}
	items := out.Children[0]
	for i, f := range fields {
		items.Children[0].AppendString(f.name)
		for index, member := range source.Children {
			items.Children[index+1].AppendCopy(member, start+i)
		}
		items.EndRow()
	}
	out.EndRow()
}
