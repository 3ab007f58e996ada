package table

import (
	"cmp"
	"math"
	"slices"

	"github.com/riffle-mr/riffle/internal/vector"
)

// canMatchPredicates returns false only if the statistics of the current row group prove
// that no row of it satisfies some predicate.
func (r *parquetReader) canMatchPredicates() bool {
	footer, request := r.file.Footer, &r.input.request
	for _, predicate := range request.Predicates {
		index := slices.IndexFunc(request.Bindings, func(b Binding) bool { return b.Column.ID == predicate.Column.ID })
		if index < 0 {
			continue
		}
		field := r.fields[index].field
		// Bytes may stand for a logical type that has another order.
		if field == nil || field.element == nil || field.Type.Kind == vector.Null || field.Type.Kind == vector.Bytes {
			continue
		}
		values, bounds := footer.GetBounds(r.rowGroupIndex, field.leafIndex), vector.New(predicate.Column.Type)
		if values == nil || r.fields[index].leaf.decode(bounds, values) != nil {
			continue
		}
		nullCount := footer.RowGroups[r.rowGroupIndex].Columns[field.leafIndex].Metadata.Statistics.NullCount
		if !canMatchBounds(predicate, bounds, field.definitionLevel > 0 && (!nullCount.Valid || nullCount.V != 0)) {
			return false
		}
	}
	return true
}

// canMatchBounds reports whether predicate can hold for a value between the two rows of
// bounds, for NaN if they are floats, or for null if canBeNull.
func canMatchBounds(predicate Predicate, bounds *vector.Vector, canBeNull bool) bool {
	if order, ok := compareRows(bounds, 0, bounds, 1); !ok || order > 0 {
		return true
	}
	values := predicate.Values
	// With a float on either side, numbers that differ may compare as equal here.
	isRounded := bounds.Type.Kind == vector.Float || values.Type.Kind == vector.Float
	for row := range values.Len {
		lower, isLowerValid := compareRows(bounds, 0, values, row)
		upper, isUpperValid := compareRows(bounds, 1, values, row)
		if !isLowerValid || !isUpperValid || values.IsEmpty(row) {
			return true
		}
		var canMatch bool
		switch predicate.Op {
		case "==", "in":
			canMatch = lower <= 0 && upper >= 0
		case "!=":
			canMatch = lower != 0 || upper != 0 || canBeNull || isRounded
		case "<", "<=":
			// NaN is less than any number, and null text compares as "".
			canMatch = lower < 0 || lower == 0 && (predicate.Op == "<=" || isRounded) ||
				bounds.Type.Kind == vector.Float || canBeNull && bounds.Type.Kind.IsString()
		case ">", ">=":
			canMatch = upper > 0 || upper == 0 && (predicate.Op == ">=" || isRounded)
		default:
			canMatch = true
		}
		if canMatch {
			return true
		}
	}
	return false
}

// compareRows orders two values that are not null. ok is false if they have no order.
func compareRows(a *vector.Vector, aRow int, b *vector.Vector, bRow int) (order int, ok bool) {
	switch aKind, bKind := a.Type.Kind, b.Type.Kind; {
	case aKind.IsNumber() && bKind.IsNumber() && max(aKind, bKind) == vector.Float:
		x, y := a.GetNearestFloat(aRow), b.GetNearestFloat(bRow)
		return cmp.Compare(x, y), !math.IsNaN(x) && !math.IsNaN(y)
	case aKind.IsNumber() && bKind.IsNumber():
		return vector.ShiftBig(a.GetBig(aRow), b.Scale).Cmp(vector.ShiftBig(b.GetBig(bRow), a.Scale)), true
	case aKind.IsTime() && bKind.IsTime():
		return a.GetTime(aRow).Compare(b.GetTime(bRow)), true
	case aKind != bKind:
		return 0, false
	case aKind.IsString():
		return cmp.Compare(a.Strings[aRow], b.Strings[bRow]), true
	}
	return cmp.Compare(a.Ints[aRow], b.Ints[bRow]), true
}
