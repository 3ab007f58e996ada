package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/vector"
)

// getJSONTag returns the tag with which a value of a kind other than JSON is written.
func getJSONTag(kind vector.Kind) vector.Tag {
	switch {
	case kind.IsNumber():
		return vector.TagNumber
	case kind == vector.Bool:
		return vector.TagBool
	case kind == vector.List:
		return vector.TagArray
	case kind.IsNested():
		return vector.TagObject
	}
	return vector.TagString
}

// toJSONType returns the type that a value has when it is read back from JSON.
func toJSONType(t vector.Type) vector.Type {
	if t.Kind == vector.JSON {
		return t
	}
	untyped := getUntyped(t)
	untyped.Sample.Tags, untyped.Sample.Fractions = 1<<getJSONTag(t.Kind), toBit(t.Kind == vector.Decimal || t.Kind == vector.Float)
	result := vector.Type{Kind: vector.JSON, Untyped: &untyped}
	for _, field := range t.Fields {
		result.Fields = append(result.Fields, vector.Field{Name: field.Name, Type: toJSONType(field.Type)})
	}
	return result
}

// newJSONValue returns text or a number as a value of the JSON type t.
func newJSONValue(e *Expr, t vector.Type) *Expr {
	if e.Type.Kind == vector.JSON {
		return e
	}
	tag := getJSONTag(e.Type.Kind)
	return (&Expr{Type: t, Op: "json", Args: []*Expr{e}, Source: e.Source, bind: bindRowsWithNulls(func(c *rowCall) error {
		if c.args[0].IsNull(c.row) {
			c.out.AppendNull()
		} else {
			c.buffer = c.args[0].AppendText(c.buffer[:0], c.row)
			c.out.AppendTagged(c.out.Keep(c.buffer), tag)
		}
		return nil
	})}).finish()
}

func newJSONArray(items []*Expr) *Expr {
	var fields []vector.Field
	prefixes := make([]string, len(items))
	for i, item := range items {
		if i == 0 {
			fields = []vector.Field{{Name: vector.ItemName, Type: toJSONType(item.Type)}}
		} else {
			prefixes[i], fields[0].Type = ",", mergeUntyped(vector.JSON, fields[0].Type, toJSONType(item.Type))
		}
	}
	return newJSONContainer("array", vector.TagArray, "[]", fields, prefixes, items)
}

func newJSONObject(names []string, values []*Expr) *Expr {
	fields, prefixes := make([]vector.Field, len(names)), make([]string, len(names))
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			abortf("a JSON object cannot have two members named %q", name)
		}
		quoted, err := textconv.AppendJSONString(nil, name)
		abortOn(err)
		fields[i], prefixes[i] = vector.Field{Name: name, Type: toJSONType(values[i].Type)}, ","[:min(i, 1)]+string(quoted)+":"
	}
	return newJSONContainer("object", vector.TagObject, "{}", fields, prefixes, values)
}

// newJSONContainer writes each value after its prefix, between two brackets.
func newJSONContainer(op string, tag vector.Tag, brackets string, fields []vector.Field, prefixes []string, values []*Expr) *Expr {
	t := vector.Type{Kind: vector.JSON, Fields: fields, Untyped: &vector.Untyped{OrdersAsText: true, Sample: vector.TypeCounts{Others: 1, Tags: 1 << tag}}}
	e := &Expr{Type: t, Op: op, Args: values, Source: "the JSON", options: strings.Join(prefixes, ""), isFallible: true}
	e.bind = bindRowsWithNulls(func(c *rowCall) (err error) {
		text := append(c.buffer, brackets[0])
		for i, arg := range c.args {
			if text, err = arg.AppendJSON(append(text, prefixes[i]...), c.row); err == nil && len(text) > vector.MaxText {
				err = errTextTooLong
			}
			if err != nil {
				return fmt.Errorf("field %s: %w", values[i].Source, err)
			}
		}
		text = append(text, brackets[1])
		c.buffer = text[:0]
		c.out.AppendTagged(c.out.Keep(text), tag)
		return nil
	})
	return e.finish()
}
