package table

import (
	"slices"

	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/vector"
)

// A SampleError says that a JSON value does not fit the output type that the sample of its
// member chose. After Schema.Widen it does.
type SampleError struct {
	cause   error
	untyped *vector.Untyped
	text    string
	tag     vector.Tag
}

func (e *SampleError) Error() string {
	return e.cause.Error() + "; the first records decide a Parquet column's type, so state the field's type, such as float or text (" + rows.FormatTypeOption("NAME", "float") + ")"
}

// Widen adds the value of e to the sample of its member, and reports whether s has that member.
func (s *Schema) Widen(e *SampleError) bool { return widenFields(s.Fields, e) }

func widenFields(fields []vector.Field, e *SampleError) bool {
	for i := range fields {
		t := &fields[i].Type
		if t.Untyped == nil || e.untyped == nil || t.Untyped.ID != e.untyped.ID {
			if widenFields(t.Fields, e) {
				return true
			}
			continue
		}
		kinds := [...]rows.Kind{
			vector.TagString: rows.String, vector.TagNumber: rows.Number, vector.TagBool: rows.Bool,
			vector.TagArray: rows.Nested, vector.TagObject: rows.Nested,
		}
		sample := new(jsonSample)
		sample.addChild("", e.text, kinds[e.tag], &Options{Parse: e.untyped.Parse}, 1)
		widened, err := unifyTypes("", []fileType{{Type: t}, {Type: &sample.getFields(e.untyped.Parse)[0].Type}})
		if err == nil && hasSameOutputType(*t, widened) { // such as a number with more digits than a float
			widened.Untyped.Sample.Tags |= 1<<vector.TagString | 1<<vector.TagNumber
		}
		*t = widened
		return err == nil
	}
	return false
}

func hasSameOutputType(a, b vector.Type) bool {
	x, y := a.Untyped.Sample, b.Untyped.Sample
	return x.Tags == y.Tags && (x.Fractions > 0) == (y.Fractions > 0) &&
		slices.EqualFunc(a.Fields, b.Fields, func(a, b vector.Field) bool { return hasSameOutputType(a.Type, b.Type) })
}
