package expr

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/vector"
)

// Declaration is what a job states about an input column.
type Declaration struct {
	// Kind is Null if the job states no type.
	Kind vector.Kind
	// TimeLayout, if set, replaces the input's, and is a Go layout.
	TimeLayout string
	// EmptyWords stand for an empty cell, and Required makes an empty cell invalid.
	EmptyWords []string
	Required   bool
}

// Declare returns an input column as the job declares it. Failures name the column and
// the value, with rows.FieldError.
func Declare(column *Expr, d Declaration) (*Expr, error) {
	return catchAbort(func() *Expr {
		e := declareType(nullifyWords(column, d.EmptyWords), d)
		if d.Required {
			e = requireValues(e)
		}
		return e
	})
}

func declareType(e *Expr, d Declaration) *Expr {
	from, untyped := e.Type.Kind, getUntyped(e.Type)
	untyped.Parse.TimeLayout = cmp.Or(d.TimeLayout, untyped.Parse.TimeLayout)
	switch {
	case d.Kind == vector.Null && d.TimeLayout != "" && isTextual(from):
		t := e.Type
		t.Untyped, untyped.OrdersAsText = &untyped, false
		untyped.Sample.Numbers, untyped.Sample.Times, untyped.Sample.Others = 0, 1, 0
		return (&Expr{Type: t, Op: "withLayout", Args: []*Expr{e}, Source: e.Source, options: d.TimeLayout, bind: bindStateless(shareValues)}).finish()
	case d.Kind == vector.Null:
		return e
	case d.Kind == vector.Text && !from.IsString() && from != vector.Null:
		t := vector.Type{Kind: vector.Text, DistinctNull: true}
		return (&Expr{Type: t, Op: "text", Args: []*Expr{e}, Source: e.Source, bind: bindRows(appendConcatenation)}).finish()
	case d.Kind == vector.Text, from == d.Kind, from.IsNested(), !isTextual(from) && isConvertible(from, d.Kind) && (d.Kind != vector.Int || from < vector.Int):
		return e.convert(d.Kind)
	case !isTextual(from): // by way of text, so that 1.5 is not an int, and 20240131 can be a date
		e, untyped.Parse.Decimal = e.convert(vector.Text), '.'
	}
	return newParse(e, d.Kind, parseOptions{format: untyped.Parse})
}

// nullifyWords makes the values null whose text is one of words.
func nullifyWords(e *Expr, words []string) *Expr {
	kind := e.Type.Kind
	if !isTextual(kind) { // only a number or a date can be the text of a typed value
		words = slices.DeleteFunc(slices.Clone(words), func(word string) bool {
			return !kind.IsNumber() && !kind.IsTime() || parseConstant(word, kind) == nil
		})
	}
	if len(words) == 0 {
		return e
	}
	node := &Expr{Type: dropStorage(e.Type), Op: "nullIf", Args: []*Expr{e}, Source: e.Source, options: fmt.Sprintf("%q", words)}
	node.bind = bindKernel(func() kernel {
		var indexes []int32
		return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
			indexes = vector.ResizeSlice(indexes, b.Len)
			for row := range indexes {
				if indexes[row] = int32(row); slices.Contains(words, strings.TrimSpace(args[0].GetText(row))) {
					indexes[row] = -1
				}
			}
			out.Gather(args[0], indexes)
		}
	})
	return node.finish()
}

var errRequired = errors.New("it is empty, but is required")

func requireValues(e *Expr) *Expr {
	err := rows.FieldError(e.Source, "", errRequired)
	node := &Expr{Type: e.Type, Op: "required", Args: []*Expr{e}, Source: e.Source, isFallible: true}
	node.bind = func(e *Expr, count counter) Evaluator {
		evaluate := e.Args[0].NewEvaluator(count)
		return func(b *vector.Batch) *vector.Vector {
			values := evaluate(b)
			for row := range b.Len {
				if values.IsEmpty(row) {
					b.Fail(row, err)
				}
			}
			return values
		}
	}
	return node.index()
}
