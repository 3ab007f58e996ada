package jobfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/sideinput"
	"github.com/riffle-mr/riffle/internal/table"
	"github.com/riffle-mr/riffle/internal/vector"
)

func (r *relation) addJoin(step *spec.Node) {
	if r.source.scan.IsStrict {
		step.Failf("the steps of a lookup cannot join")
	}
	path := step.Get("file").Text()
	if step.Get("file") == nil {
		path, r.joinInputs = r.joinInputs[0], r.joinInputs[1:]
	}
	r.beginShuffle()
	right := r.newScan(step, []string{path}, false)
	right.addSteps(step.Get("steps"))
	join := &plan.Join{Type: plan.JoinType(cmp.Or(step.Choice("type"), "inner")), RightName: path}
	if join.Type.IsFilter() {
		step.Refuse("in a "+string(join.Type)+" join, which adds no fields", "take", "suffix")
	}
	leftFields, rightFields := r.addJoinOperator(join, right, step)
	keepsRight := join.Type == plan.Right || join.Type == plan.Full
	r.canCopyRecord, r.emptyWords = r.canCopyRecord && !keepsRight && !table.IsDelimited(r.source.format), nil
	if keepsRight {
		join.Matched = r.columns.New("has left row", vector.Of(vector.Bool))
	}
	for i, key := range join.LeftKeys {
		if keepsRight { // a row with no left side takes the right side's key
			f, fallback := leftFields[i], join.RightKeys[i]
			if f.column.Type.HasSameShape(rightFields[i].column.Type) {
				fallback = rightFields[i].column
			} else if !f.column.Type.Kind.IsString() {
				f.column = key
			}
			f.column = r.addColumn(f.name, newKeyFill(join.Matched, f.column, fallback), true)
			key = r.addColumn(key.Name, newKeyFill(join.Matched, key, join.RightKeys[i]), true)
		}
		r.joinKeys = append(r.joinKeys, plan.SortKey{Column: key})
	}
}

// newKeyFill returns left where hasLeft is true, and otherwise right. Unless the two have the same
// shape, left is Text or JSON.
func newKeyFill(hasLeft, left, right *vector.Column) *expr.Expr {
	t, hasSameShape := left.Type, left.Type.HasSameShape(right.Type)
	if table.MakeNullable(t).Stored != table.MakeNullable(right.Type).Stored {
		t.Stored, t.Bits = "", 0
	}
	tag := vector.TagString
	switch right.Type.Kind {
	case vector.Int, vector.Decimal:
		tag = vector.TagNumber
	case vector.Bool:
		tag = vector.TagBool
	}
	return expr.NewCall("joinKey", t, []*expr.Expr{expr.OfColumn(hasLeft), expr.OfColumn(left), expr.OfColumn(right)}, func() kernel {
		return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
			for row := range b.Len {
				switch {
				case args[0].Ints[row] != 0:
					appendShared(out, args[1], row)
				case hasSameShape || args[2].IsNull(row):
					appendShared(out, args[2], row)
				case t.Kind == vector.JSON:
					out.AppendTagged(args[2].GetText(row), tag)
				default:
					out.AppendString(args[2].GetText(row))
				}
			}
		}
	})
}

func (r *relation) addLookup(step *spec.Node) {
	if r.source.scan.IsStrict {
		step.Failf("the steps of a lookup cannot look up; use two lookup steps in turn")
	}
	path := step.Get("file").Text()
	for _, sideFile := range r.config.Files {
		if sidePath, name, err := sideinput.Parse(sideFile); err == nil && name == path {
			path = sidePath
		}
	}
	if path == "-" || strings.ContainsAny(path, "*?") {
		step.Get("file").Failf("a lookup reads one file or directory; for other input, use a join step")
	}
	right := r.newScan(step, []string{path}, true)
	right.addSteps(step.Get("steps"))
	join := &plan.Join{Type: plan.Lookup, RightName: path}
	r.addJoinOperator(join, right, step)
	if missing := step.Choice("missing"); missing == "drop" || missing == "bad" {
		join.Matched = r.columns.New("is found", vector.Of(vector.Bool))
		condition := expr.OfColumn(join.Matched)
		if missing == "bad" {
			condition = newMatchCheck(join)
		}
		r.addOperator(&plan.Filter{Condition: condition})
	}
}

// newMatchCheck returns join.Matched, and fails the rows for which that is false.
func newMatchCheck(join *plan.Join) *expr.Expr {
	args := []*expr.Expr{expr.OfColumn(join.Matched)}
	for _, key := range join.LeftKeys {
		args = append(args, expr.OfColumn(key))
	}
	return expr.NewCall("requireMatch", vector.Of(vector.Bool), args, func() kernel {
		return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
			copy(out.Resize(b.Len).Ints, args[0].Ints)
			for row, isFound := range out.Ints {
				if isFound != 0 {
					continue
				}
				var parts []string
				for _, key := range args[1:] {
					parts = append(parts, key.GetText(row))
				}
				b.Fail(row, fmt.Errorf("%s has no row for %q", join.RightName, strings.Join(parts, ", ")))
			}
		}
	})
}

// addJoinOperator completes and adds join, and adds the fields that step takes from right. It
// returns the fields of the key on each side.
func (r *relation) addJoinOperator(join *plan.Join, right *relation, step *spec.Node) (leftFields, rightFields []*field) {
	for _, entry := range step.Get("key").Entries() {
		rightName := entry
		if entry.IsNull() {
			rightName = entry.Key
		}
		leftField := r.resolveKeyField(entry.Key, "the left input", "LEFT_NAME", rightName.Text())
		rightField := right.resolveKeyField(rightName, "the right input, "+join.RightName, entry.Key.Text(), "RIGHT_NAME")
		leftKey, rightKey := unifyKeys(entry, leftField, rightField)
		join.LeftKeys = r.appendKeyColumn(join.LeftKeys, leftField.name, leftKey)
		join.RightKeys = right.appendKeyColumn(join.RightKeys, rightField.name, rightKey)
		leftFields, rightFields = append(leftFields, leftField), append(rightFields, rightField)
	}
	if leftFields == nil {
		step.Failf("the key needs a field")
	}
	taken := right.selectFields(step.Get("take"))
	if step.Get("take") == nil && !join.Type.IsFilter() {
		taken = slices.DeleteFunc(right.getVisibleFields(), func(f *field) bool { return slices.Contains(rightFields, f) })
		for _, f := range rightFields {
			right.excludeMember(f.name)
		}
		r.openSources = append(r.openSources, right.openSources...)
		r.unprojectedSources = append(r.unprojectedSources, right.unprojectedSources...)
		r.canCopyRecord = r.canCopyRecord && right.openSources == nil
	}
	join.Right = right.node
	r.configureUnmatchedCounters(join, step.Get("count-unmatched"))
	r.addOperator(join)
	for i, f := range taken {
		if suffix := step.Get("suffix").Text(); suffix != "" && f.name != "" && slices.ContainsFunc(r.fields, func(other *field) bool { return rows.Fold(other.name) == rows.Fold(f.name) }) {
			taken[i] = &field{name: f.name + suffix, column: f.column}
		}
	}
	r.fields = append(r.fields, taken...)
	for _, f := range taken {
		if f.name != "" {
			r.checkUnique(step, f, "set a suffix, rename one of them first, or list the fields to add under take")
		}
	}
	return leftFields, rightFields
}

// configureUnmatchedCounters sets the CountMode of join, and counter names that no other join has.
func (c *compiler) configureUnmatchedCounters(join *plan.Join, isCounted *spec.Node) {
	if isCounted.Bool(false) {
		join.CountMode = plan.CountAlways
	} else if !isCounted.Bool(true) {
		join.CountMode = plan.CountNever
	}
	name := join.RightName
	if c.joinedPaths = append(c.joinedPaths, name); slices.Index(c.joinedPaths, name) < len(c.joinedPaths)-1 {
		name = fmt.Sprintf("%s (join %d)", name, len(c.joinedPaths))
	}
	join.LeftCounter, join.RightCounter = "rows with no match in "+name, "rows of "+name+" with no match"
}

func (r *relation) appendKeyColumn(keys []*vector.Column, name string, e *expr.Expr) []*vector.Column {
	if t := e.Type; t.Kind == vector.Text && t.DistinctNull { // null and empty keys match nothing, and sort as one
		t.DistinctNull = false
		e = e.WithType(t)
	}
	column := r.addColumn(name, e, false)
	return append(keys, r.makeDistinct(column, slices.Contains(keys, column)))
}

// unifyKeys returns one part of a join's key on each side, with the same kind. An untyped
// value takes the kind of the other side, and two of them are compared as text.
func unifyKeys(node *spec.Node, leftField, rightField *field) (left, right *expr.Expr) {
	left, right = leftField.getExpr(), rightField.getExpr()
	leftKind, rightKind := left.Type.Kind, right.Type.Kind
	isFlexible := func(e *expr.Expr) bool { return e.Type.Untyped != nil || e.Type.Kind == vector.Null }
	switch {
	case leftKind == rightKind && leftKind != vector.JSON && left.Type.HasSameShape(right.Type):
		return left, right
	case isComparedAsText(leftKind) && isComparedAsText(rightKind):
		return convertToText(node, left), convertToText(node, right)
	case isFlexible(left) || leftKind == vector.Int && rightKind == vector.Decimal:
		return coerceExpr(node, left, rightKind), right
	case isFlexible(right) || rightKind == vector.Int && leftKind == vector.Decimal:
		return left, coerceExpr(node, right, leftKind)
	}
	node.Failf("%s has the type %s, but the other input's %s has %s; give them the same one", leftField.name, left.Type, rightField.name, right.Type)
	return nil, nil
}
