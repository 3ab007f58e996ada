package jobfile

import (
	"errors"
	"slices"

	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

// isComparedAsText reports whether values of a kind are matched with a job's constants by their text.
func isComparedAsText(kind vector.Kind) bool {
	return kind != vector.Bool && !kind.IsNumber() && !kind.IsTime()
}

// getMatchKey returns bytes that compare as a row does, and that may be in *scratch.
func getMatchKey(v *vector.Vector, row int, scratch *[]byte) string {
	switch kind := v.Type.Kind; {
	case kind == vector.Text || kind == vector.JSON:
		return v.Strings[row]
	case isComparedAsText(kind):
		*scratch = v.AppendText((*scratch)[:0], row)
	default:
		*scratch = v.AppendKey((*scratch)[:0], row)
	}
	return view.String(*scratch)
}

// parseMatchKey is getMatchKey for a constant of the job that is compared with values of a kind.
func parseMatchKey(node *spec.Node, kind vector.Kind) string {
	if isComparedAsText(kind) {
		kind = vector.Text
	}
	return getMatchKey(parseValue(node, kind), 0, new([]byte))
}

// parseValue returns a constant of the job as one row of a kind.
func parseValue(node *spec.Node, kind vector.Kind) *vector.Vector {
	v := vector.New(vector.Of(kind))
	switch {
	case node.IsNull():
		v.AppendNull()
	case kind == vector.JSON:
		v.AppendTagged(node.Text(), vector.TagString)
	default:
		v.AppendCopy(coerceExpr(node, expr.Literal(node.Text(), false), kind).Constant, 0)
	}
	return v
}

// getCommonKind returns the kind that holds values of all kinds, which is Text if no other does.
func getCommonKind(kinds []vector.Kind) vector.Kind {
	switch kinds = slices.Compact(slices.Sorted(slices.Values(kinds))); {
	case len(kinds) == 1 && !isComparedAsText(kinds[0]):
		return kinds[0]
	case slices.Equal(kinds, []vector.Kind{vector.Int, vector.Decimal}):
		return vector.Decimal
	}
	return vector.Text
}

var errNotInTable = errors.New("the table of translate lacks it")

func (r *relation) addTranslate(step *spec.Node) {
	step.Object("translate")
	input := r.resolveField(step.Get("field"))
	key, entries, defaultNode, missing := input.getExpr(), step.Get("table").Entries(), step.Get("default"), step.Choice("missing")
	var kinds []vector.Kind
	if defaultNode != nil {
		step.Refuse("beside default", "missing")
		missing = "default"
	} else if missing == "" || missing == "keep" {
		missing, kinds = "keep", append(kinds, key.Type.Kind)
	}
	for _, value := range append(entries, defaultNode) {
		if !value.IsNull() {
			kinds = append(kinds, parseLiteral(value).Type.Kind)
		}
	}
	resultType, args := vector.Of(getCommonKind(kinds)), []*expr.Expr{key}
	switch {
	case missing != "keep":
	case key.Type.Kind == vector.JSON: // values that the table lacks keep their JSON types
		resultType, args = key.Type, append(args, key)
	case resultType.Kind == vector.Text:
		resultType.DistinctNull, args = key.Type.DistinctNull, append(args, convertToText(step, key))
	default:
		args = append(args, coerceExpr(step, key, resultType.Kind))
	}
	values, defaultValue := map[string]*vector.Vector{}, parseValue(defaultNode, resultType.Kind)
	for _, entry := range entries {
		values[parseMatchKey(entry.Key, key.Type.Kind)] = parseValue(entry, resultType.Kind)
	}
	if missing == "drop" {
		r.addOperator(&plan.Filter{Condition: mapToInt("inTable", vector.Bool, key, func(key string) int {
			if values[key] == nil {
				return 0
			}
			return 1
		})})
	}
	inputName := input.name
	r.assignField(parseTargetName(step), expr.NewCall("translate", resultType, args, func() kernel {
		var scratch []byte
		return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
			for row := range b.Len {
				switch value := values[getMatchKey(args[0], row, &scratch)]; {
				case value != nil:
					appendShared(out, value, 0)
				case len(args) > 1:
					appendShared(out, args[1], row)
				default:
					if appendShared(out, defaultValue, 0); missing == "bad" {
						b.Fail(row, rows.FieldError(inputName, args[0].GetText(row), errNotInTable))
					}
				}
			}
		}
	}))
}

// appendShared is out.AppendCopy, but shares text with src.
func appendShared(out, src *vector.Vector, row int) {
	if out.Type.Kind == vector.Text && !src.IsNull(row) {
		out.AppendString(src.Strings[row])
	} else {
		out.AppendCopy(src, row)
	}
}

// mapToInt returns the Int or Bool that compute gives for the match key of e.
func mapToInt(op string, kind vector.Kind, e *expr.Expr, compute func(key string) int) *expr.Expr {
	return expr.NewCall(op, vector.Of(kind), []*expr.Expr{e}, func() kernel {
		var scratch []byte
		return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
			for row := range out.Resize(b.Len).Ints {
				out.Ints[row] = int64(compute(getMatchKey(args[0], row, &scratch)))
			}
		}
	})
}
