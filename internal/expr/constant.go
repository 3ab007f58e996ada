package expr

import (
	"strconv"
	"strings"

	"github.com/riffle-mr/riffle/internal/lazy"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/vector"
)

var plainNumberPattern = lazy.CompileRegexp(`^-?(0|[1-9]\d*)(\.\d+)?$`)

// Literal returns a constant for text from a command line or a job file. If typed is set,
// plain numbers and truth values have those types. 007 is always text.
func Literal(text string, typed bool) *Expr {
	var kinds []vector.Kind
	switch {
	case !typed:
	case text == "true" || text == "false":
		kinds = []vector.Kind{vector.Bool}
	case plainNumberPattern().MatchString(text) && strings.Contains(text, "."):
		kinds = []vector.Kind{vector.Decimal}
	case plainNumberPattern().MatchString(text):
		kinds = []vector.Kind{vector.Int, vector.Decimal}
	}
	var e *Expr
	for kinds = append(kinds, vector.Text); e == nil; kinds = kinds[1:] {
		e = parseConstant(text, kinds[0])
	}
	e.literal, e.Source = &text, strconv.Quote(text)
	return e
}

// parseConstant returns nil if text is not a value of the kind.
func parseConstant(text string, kind vector.Kind) *Expr {
	value := vector.New(vector.Of(kind))
	if appendParsed(value, text, textconv.ParseOptions{}) != nil {
		return nil
	}
	return newConstant(value)
}

func newConstant(value *vector.Vector) *Expr {
	e := &Expr{Type: value.Type, Constant: value, Source: value.GetText(0)}
	if value.IsNull(0) {
		e.Source = "nil"
	}
	return e
}

func newNull(t vector.Type) *Expr {
	value := vector.New(t)
	value.AppendNull()
	return newConstant(value)
}

// newIntConstant returns a constant of a kind that is held in Ints.
func newIntConstant(kind vector.Kind, n int64) *Expr {
	value := vector.New(vector.Of(kind))
	value.AppendInt(n)
	return newConstant(value)
}

func newFloatConstant(f float64) *Expr {
	value := vector.New(vector.Of(vector.Float))
	value.AppendFloat(f)
	return newConstant(value)
}

// isEmptyLiteral reports whether e is nil or "".
func (e *Expr) isEmptyLiteral() bool {
	return e.Constant != nil && e.Type.Kind == vector.Null || e.literal != nil && *e.literal == ""
}

// getConstantText returns the text of e, which messages call description.
func getConstantText(e *Expr, description string) string {
	if e = e.coerce(vector.Text); e.Constant == nil {
		abortf("%s must be the same for every row", description)
	}
	return e.Constant.Strings[0]
}
