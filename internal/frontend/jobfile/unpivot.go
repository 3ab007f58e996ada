package jobfile

import (
	"cmp"
	"slices"

	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/table"
	"github.com/riffle-mr/riffle/internal/vector"
)

// addUnpivot replaces some fields with a row for each, by exploding a list of their names and values.
func (r *relation) addUnpivot(step *spec.Node) {
	fields := r.selectUnpivotFields(step.Object("unpivot"))
	if len(fields) == 0 && !slices.ContainsFunc(r.openSources, func(s *source) bool { return s.Schema.IsOpen }) {
		step.Failf("unpivot has no field to turn into rows")
	}
	names, values := make([]string, len(fields)), make([]*expr.Expr, len(fields))
	for i, f := range fields {
		names[i], values[i] = f.name, f.getExpr()
		r.excludeMember(f.name)
	}
	if len(values) == 0 { // an input with no rows has no fields
		names, values = []string{""}, []*expr.Expr{expr.Literal("", false)}
	}
	valueType, err := expr.UnifyAll(values)
	if err != nil {
		step.Failf("the fields of unpivot need a common type: %w; convert them in a set step, as in string(x)", err)
	}
	r.fields, r.canCopyRecord = slices.DeleteFunc(r.fields, func(f *field) bool { return slices.Contains(fields, f) }), false

	nameColumn := r.columns.New(cmp.Or(step.Get("name").Text(), "name"), vector.Of(vector.Text))
	valueColumn := r.columns.New(cmp.Or(step.Get("value").Text(), "value"), valueType)
	pairType := vector.Type{Kind: vector.Struct, Fields: []vector.Field{{Name: "name", Type: nameColumn.Type}, {Name: "value", Type: valueType}}}
	explode := &plan.Explode{List: r.addColumn("pairs", newPairList(pairType, names, values, step.Choice("empty") == "drop"), false), Item: r.columns.New("pair", pairType)}
	r.addOperator(explode)
	members := []*vector.Column{nameColumn, valueColumn}
	r.addOperator(&plan.Transform{Name: "unpivot", Reads: []*vector.Column{explode.Item}, Writes: members, NewFunc: func([]*vector.Column) func(*vector.Batch) {
		return func(b *vector.Batch) {
			for i, member := range members {
				b.Vectors[member.ID] = b.Get(explode.Item).Children[i]
			}
		}
	}})
	for _, member := range members {
		r.checkUnique(step, &field{name: member.Name}, "give unpivot another name or value, as in name: month")
		r.putField(member.Name, member)
	}
}

// selectUnpivotFields returns the fields that a step lists or, with except, all others.
func (r *relation) selectUnpivotFields(step *spec.Node) (fields []*field) {
	if step.Get("fields") != nil {
		step.Refuse("beside fields", "except")
	} else if step.Get("except") == nil {
		step.Failf("unpivot needs either fields, to turn into rows, or except, to keep as they are")
	}
	for _, name := range cmp.Or(step.Get("fields"), step.Get("except")).Names() {
		f := r.resolveField(name)
		if slices.Contains(fields, f) {
			name.Failf("the field %q is given twice", name.Text())
		}
		fields = append(fields, f)
	}
	if step.Get("fields") != nil {
		return fields
	}
	for _, s := range r.openSources {
		if s.format == "jsonl" {
			r.addOperator(&plan.Filter{Condition: newNoMemberCheck(s.bindField("other members", vector.Of(vector.Text), table.OtherMembersField))})
		}
	}
	for _, s := range r.unprojectedSources {
		s.scan.Request.KeepsUnnamedFields = true
	}
	return slices.DeleteFunc(r.getVisibleFields(), func(f *field) bool { return slices.Contains(fields, f) })
}

// newPairList returns, for each row, the List that pairs each of names with its value.
func newPairList(pairType vector.Type, names []string, values []*expr.Expr, dropsEmpty bool) *expr.Expr {
	const pairSize = 32 // two string headers
	return expr.NewCall("pairs", vector.ListOf(pairType), values, func() kernel {
		return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
			if b.Len > 1 && b.MaxTextSize > 0 && b.Len*len(args)*pairSize > b.MaxTextSize {
				b.Fail(0, expr.ErrBatchTooLarge)
				return
			}
			pairs := out.Children[0]
			for row := range b.Len {
				for i, arg := range args {
					if dropsEmpty && arg.IsEmpty(row) {
						continue
					}
					if pairs.Children[0].AppendString(names[i]); arg.Type.Kind == vector.Text && !arg.IsNull(row) {
						pairs.Children[1].AppendString(arg.Strings[row])
					} else {
						pairs.Children[1].AppendCopy(arg, row)
					}
					pairs.EndRow()
				}
				out.EndRow()
			}
		}
	})
}
