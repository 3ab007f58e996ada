package expr

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/rows/jsonrows"
	"github.com/riffle-mr/riffle/internal/vector"
)

// getJSONChildType returns the type of the member name of a JSON value, or for
// vector.ItemName that of its items, or for vector.AnyMemberName that of any member.
func getJSONChildType(parent vector.Type, name string) vector.Type {
	t := vector.Type{Kind: vector.JSON}
	if index := findField(parent.Fields, name); index >= 0 {
		t = parent.Fields[index].Type
	}
	for i := 0; i < len(parent.Fields) && name == vector.AnyMemberName; i++ {
		t = mergeUntyped(vector.JSON, t, parent.Fields[i].Type)
	}
	untyped, inherited := getUntyped(t), getUntyped(parent)
	untyped.Parse = inherited.Parse
	for _, path := range inherited.Paths {
		untyped.Paths = append(slices.Clip(untyped.Paths), path.NewChild(name))
	}
	t.Untyped = &untyped
	return t
}

func appendJSONValue(out *vector.Vector, value string, kind rows.Kind) {
	if kind == rows.Missing || kind == rows.Null {
		out.AppendNull()
	} else {
		out.AppendTagged(value, jsonrows.GetTag(value, kind))
	}
}

// A jsonMemberFinder reads members of JSON objects for one worker.
type jsonMemberFinder struct {
	nameMatcher
	walker jsonrows.Walker
}

// appendMember adds a member of a row of parent, or null.
func (f *jsonMemberFinder) appendMember(out, parent *vector.Vector, row int, name string) {
	value, kind := "", rows.Missing
	// The reader has checked the structure. An invalid escape ends the walk, and leaves the member missing.
	if parent.Tags[row] == vector.TagObject {
		_ = f.walker.Walk(parent.Strings[row], func(candidate, text string, textKind rows.Kind) {
			if candidate == name {
				value, kind = text, textKind
			}
		})
		if kind == rows.Missing {
			_ = f.walker.Walk(parent.Strings[row], func(candidate, text string, textKind rows.Kind) {
				if f.isSimilar(name, candidate) {
					value, kind = text, textKind
				}
			})
		}
	}
	appendJSONValue(out, value, kind)
}

// newComputedJSONMember gives the member whose name is the value of another expression.
func newComputedJSONMember(parent, name *Expr) *Expr {
	t := getJSONChildType(parent.Type, vector.AnyMemberName)
	t.Untyped = &vector.Untyped{Parse: t.Untyped.Parse, Paths: t.Untyped.Paths} // the sample does not say which members are read
	return newNode("get", t, bindKernel(func() kernel {
		var f jsonMemberFinder
		return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
			for row := range b.Len {
				f.appendMember(out, args[0], row, args[1].Strings[row])
			}
		}
	}), parent, name)
}

var errNotArray = errors.New("it is not a JSON array; to make a list of text, use split")

// newJSONItems returns the items of a JSON array as a List.
func newJSONItems(array *Expr) *Expr {
	t := vector.ListOf(getJSONChildType(array.Type, vector.ItemName))
	e := &Expr{Type: t, Op: "items", Args: []*Expr{array}, Source: array.Source, isFallible: true}
	e.bind = bindKernel(func() kernel {
		var walker jsonrows.Walker
		return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
			in, items := args[0], out.Children[0]
			for row := range b.Len {
				var err error
				if in.Tags[row] == vector.TagArray {
					err = walker.Walk(in.Strings[row], func(_, value string, kind rows.Kind) { appendJSONValue(items, value, kind) })
					out.EndRow()
				} else if out.AppendNull(); !in.IsEmpty(row) {
					err = errNotArray
				}
				if err != nil {
					b.Fail(row, rows.FieldError(array.Source, in.Strings[row], err))
				}
			}
		}
	})
	return e.finish()
}

// newJSONLengthKernel counts the items of an array, the members of an object, and
// otherwise characters.
func newJSONLengthKernel() kernel {
	var walker jsonrows.Walker
	return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
		for row := range b.Len {
			text, length := args[0].Strings[row], 0
			if args[0].Tags[row] < vector.TagArray {
				length = utf8.RuneCountInString(text)
			} else if err := walker.Walk(text, func(string, string, rows.Kind) { length++ }); err != nil {
				b.Fail(row, err)
			}
			out.AppendInt(int64(length))
		}
	}
}

// newTagTest reports whether the tag of x is one of tags.
func newTagTest(x *Expr, tags ...vector.Tag) *Expr {
	var mask int64
	for _, tag := range tags {
		mask |= 1 << tag
	}
	return newTest("hasTag", bindStateless(func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
		for row := range out.Resize(b.Len).Ints {
			out.Ints[row] = mask >> args[0].Tags[row] & 1
		}
	}), x, newIntConstant(vector.Int, mask))
}

// newJSONComparison compares numbers by value, and other values as text. An order between
// a number and a string reads the string as a number, and one of null with null or a number is
// null. Equality of arrays and objects ignores white space, escapes and the order of members.
func newJSONComparison(op string, a, b *Expr) *Expr {
	return newComposite(op, []*Expr{a, b}, func(args []*Expr) *Expr {
		a, b := args[0], args[1]
		result := newComparison(op, a.convert(vector.Text), b.convert(vector.Text))
		junction := "or"
		if comparisonOutcomes[op].isEquality() {
			areNested := newLogical("and", newTagTest(a, vector.TagArray, vector.TagObject), newTagTest(b, vector.TagArray, vector.TagObject))
			result, junction = newConditional(areNested, newComparison(op, newCanonicalJSON(a), newCanonicalJSON(b)), result), "and"
		} else {
			result = newConditional(newLogical("and", newEmptyTest(a, true), newEmptyTest(b, true)), newNull(result.Type), result)
		}
		if slices.ContainsFunc(args, func(e *Expr) bool { return e.Constant != nil && e.Constant.Tags[0] >= vector.TagArray }) {
			return result
		}
		isNumeric := newLogical(junction, newTagTest(a, vector.TagNumber), newTagTest(b, vector.TagNumber))
		return newConditional(isNumeric, newComparison(op, a.coerce(vector.Decimal), b.coerce(vector.Decimal)), result)
	})
}

// newCanonicalJSON returns the text of an array or object with no white space, sorted members
// and uniform escapes.
func newCanonicalJSON(e *Expr) *Expr {
	return newNode("canonical", vector.Of(vector.Text), bindRows(func(c *rowCall) error {
		var value any
		text := c.getText(0)
		decoder := json.NewDecoder(strings.NewReader(text))
		if decoder.UseNumber(); c.args[0].Tags[c.row] >= vector.TagArray && decoder.Decode(&value) == nil {
			encoded, _ := json.Marshal(value) // a decoded value always encodes
			text = string(encoded)
		}
		c.out.AppendString(text)
		return nil
	}), e)
}

// newJSONAddition adds if either value is a number, and otherwise joins text.
func newJSONAddition(a, b *Expr) *Expr {
	return newComposite("+", []*Expr{a, b}, func(args []*Expr) *Expr {
		a, b := args[0], args[1]
		t := mergeUntyped(vector.JSON, a.Type, b.Type)
		isNumeric := newLogical("or", newTagTest(a, vector.TagNumber), newTagTest(b, vector.TagNumber))
		sum := newArithmetic("+", a.coerce(vector.Decimal), b.coerce(vector.Decimal))
		joined := newConditional(newLogical("and", newEmptyTest(a, true), newEmptyTest(b, true)), a, newJSONValue(newConcat(a, b), t))
		return newConditional(isNumeric, newJSONValue(sum, t), joined)
	})
}
