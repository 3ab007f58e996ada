package jobfile

import (
	"cmp"
	"errors"
	"slices"

	"github.com/riffle-mr/riffle/internal/accumulator"
	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/vector"
)

const (
	maxPivotValues = 1000
	// emptyPivotName names the column of the empty value.
	emptyPivotName = "empty"
)

var errUnlistedPivotValue = errors.New("pivot does not list it; add it to values, name a column for the rest with other, or filter it out")

// addPivot aggregates by the key and the index of the pivot value, lists the results of each key,
// and spreads that list over columns. Its cost for each row is independent of the value count.
func (r *relation) addPivot(stage, partition *spec.Node) {
	stage.Refuse("beside pivot, but can follow it in a further stage", "limit", "distinct")
	pivot, list, keyNames := stage.Get("pivot"), stage.Get("aggregate"), stage.Get("key")
	fieldName, valueList, otherName := pivot, (*spec.Node)(nil), (*spec.Node)(nil)
	if !pivot.IsScalar() {
		fieldName, valueList, otherName = pivot.Object("pivot").Get("field"), pivot.Get("values"), pivot.Get("other")
	}
	if len(list.Entries()) == 0 {
		pivot.Key.Failf("pivot needs an aggregate beside it, such as aggregate: {total: sum(amount)}")
	}
	pivotField := r.resolveName(parseFieldName(fieldName), fieldName)
	text := convertToText(fieldName, pivotField.getExpr())
	values := parsePivotValues(valueList)
	if valueList == nil {
		pivot.Refuse("without values", "other")
		if values = r.getDiscoveredValues(pivot, r.addColumn(pivotField.name, text, false)); r.endsAtPivot {
			return
		}
	}
	var names []string
	for _, value := range values {
		names = append(names, cmp.Or(value, emptyPivotName))
	}
	if otherName != nil {
		names = append(names, parseFieldName(otherName))
	}
	if keyNames.IsNull() {
		keyNames = partition.Get("folders")
	}
	r.beginShuffle()
	order, key := r.compileKey(stage.Get("order"), true), r.compileKey(keyNames, false)
	partitioning, index := r.compilePartitioning(key, partition), r.addColumn("pivot index", newPivotIndex(pivotField.name, text, values, otherName != nil), false)
	cells := &plan.Aggregate{Keys: append(slices.Clone(key.parts), plan.SortKey{Column: index}), Order: order.parts, Partitioning: plan.Partitioning{Name: "hash", Count: 1}}
	r.addAggregate(cells, key, list)
	if order.parts != nil && !slices.ContainsFunc(cells.Calls, func(call plan.Call) bool { return call.Function.DependsOnOrder }) {
		stage.Refuse("on these aggregates, but can follow them in a further stage", "order")
	}

	results := r.fields[len(key.fields):]
	cellList := r.addCellList(&plan.Aggregate{Keys: key.parts, Partitioning: partitioning}, index, results)
	var outputs []pivotOutput
	r.fields = slices.Clone(key.fields)
	for valueIndex, name := range names {
		for resultIndex, result := range results {
			f := &field{name: name}
			if len(results) > 1 {
				f.name += "_" + result.name
			}
			f.column = r.columns.New(f.name, result.column.Type)
			f.column.OrderedKind = result.column.OrderedKind
			r.checkUnique(pivot, f, "rename the key, or change the value in a translate step")
			isCount := slices.ContainsFunc(cells.Calls, func(call plan.Call) bool {
				return call.Result == result.column && slices.Contains([]string{"count", "distinct", "approxDistinct"}, call.Function.Name)
			})
			r.fields, outputs = append(r.fields, f), append(outputs, pivotOutput{f.column, valueIndex, resultIndex, isCount})
		}
	}
	if outputs != nil {
		r.addOperator(newPivotTransform(cellList, len(names), outputs))
	}
	r.partitioning, r.directories, r.emptyWords = &partitioning, partition.Get("folders"), nil
	r.hint = "only the key and a field for each value are left after a pivot"
	r.preview.addTap(r, "pivot", pivot)
}

func parsePivotValues(list *spec.Node) (values []string) {
	items := list.Names()
	if len(items) > maxPivotValues {
		list.Failf("a pivot is limited to %d values, got %d", maxPivotValues, len(items))
	}
	for _, item := range items {
		value := ""
		if !item.IsNull() {
			value = item.Text()
		}
		if slices.Contains(values, value) {
			item.Failf("the value %q is given twice", value)
		}
		values = append(values, value)
	}
	return values
}

// newPivotIndex returns the index of text in values. Any other text has the index len(values) if
// hasOther is set, and is otherwise invalid.
func newPivotIndex(fieldName string, text *expr.Expr, values []string, hasOther bool) *expr.Expr {
	indexes := make(map[string]int64, len(values))
	for i, value := range values {
		indexes[value] = int64(i)
	}
	return expr.NewCall("pivotIndex", vector.Of(vector.Int), []*expr.Expr{text}, func() kernel {
		return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
			out.Resize(b.Len)
			for row, value := range args[0].Strings[:b.Len] {
				index, isListed := indexes[value]
				if !isListed {
					if index = int64(len(values)); !hasOther {
						b.Fail(row, rows.FieldError(fieldName, value, errUnlistedPivotValue))
					}
				}
				out.Ints[row] = index
			}
		}
	})
}

// addCellList completes and adds aggregate, and returns its List of cells. A cell is a Struct of
// index and then each of results.
func (r *relation) addCellList(aggregate *plan.Aggregate, index *vector.Column, results []*field) *vector.Column {
	cellType, members := vector.Type{Kind: vector.Struct}, []*expr.Expr{expr.OfColumn(index)}
	for _, result := range results {
		members = append(members, result.getExpr())
	}
	for _, member := range members {
		cellType.Fields = append(cellType.Fields, vector.Field{Name: member.Source, Type: member.Type})
	}
	cell := r.addColumn("cell", expr.NewCall("struct", cellType, members, func() kernel {
		return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
			for i, child := range out.Resize(b.Len).Children {
				for row := range b.Len {
					child.AppendCopy(args[i], row)
				}
			}
		}
	}), false)
	function, _ := accumulator.Bind(&r.expressions, "list", []*expr.Expr{expr.OfColumn(cell)}) // it takes any type
	aggregate.Calls = []plan.Call{{Function: function, Args: []*vector.Column{cell}, Result: r.columns.New("cells", function.Type)}}
	r.addOperator(aggregate)
	return aggregate.Calls[0].Result
}

// A pivotOutput is the column of one aggregate result for one value. Where a key lacks the value
// it is null, or 0 if isCount is set.
type pivotOutput struct {
	column                  *vector.Column
	valueIndex, resultIndex int
	isCount                 bool
}

func newPivotTransform(cellList *vector.Column, valueCount int, outputs []pivotOutput) *plan.Transform {
	transform := &plan.Transform{Name: "pivot", Reads: []*vector.Column{cellList}}
	for _, output := range outputs {
		transform.Writes = append(transform.Writes, output.column)
	}
	transform.NewFunc = func([]*vector.Column) func(*vector.Batch) {
		var cellIndexes []int32 // by value and then by row, with -1 for none
		return func(b *vector.Batch) {
			cellIndexes = vector.ResizeSlice(cellIndexes, valueCount*b.Len)
			for i := range cellIndexes {
				cellIndexes[i] = -1
			}
			list := b.Get(cellList)
			members := list.Children[0].Children
			for row := range b.Len {
				for cell := list.Offsets[row]; cell < list.Offsets[row+1]; cell++ {
					cellIndexes[int(members[0].Ints[cell])*b.Len+row] = cell
				}
			}
			for _, output := range outputs {
				v := b.Reset(output.column)
				if v.Gather(members[1+output.resultIndex], cellIndexes[output.valueIndex*b.Len:][:b.Len]); output.isCount {
					v.Nulls = v.Nulls[:0]
				}
			}
		}
	}
	return transform
}
