package expr

import (
	"errors"
	"fmt"
	"strings"

	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/vector"
)

// A compileError unwinds the compiler, up to the exported function that was called.
type compileError struct{ err error }

func abortOn(err error) {
	if err != nil {
		panic(compileError{err})
	}
}

func abortf(format string, args ...any) { abortOn(fmt.Errorf(format, args...)) }

// catchAbort returns the result of compile, or the error with which it aborted.
func catchAbort(compile func() *Expr) (e *Expr, err error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			failure, ok := recovered.(compileError)
			if !ok {
				panic(recovered)
			}
			err = failure.err
		}
	}()
	return compile(), nil
}

// describeKind returns the name of a kind, with its article.
func describeKind(kind vector.Kind) string {
	switch kind {
	case vector.Text, vector.Bytes, vector.Null:
		return kind.String()
	case vector.JSON:
		return "a JSON value"
	case vector.Int:
		return "an int"
	}
	return "a " + kind.String()
}

// newKindError says that e is not of the expected kind, and how to convert it.
func newKindError(e *Expr, expected vector.Kind) error {
	remedy := ""
	switch {
	case expected.IsNested() || expected == vector.Bool && !e.isUntyped():
	case e.isUntyped():
		remedy = fmt.Sprintf(`; give the column a type (%[3]s), or write %[2]s(%[1]s)`, e.Source, expected, rows.FormatTypeOption(e.Source, expected.String()))
	case e.Constant != nil && expected == vector.Text:
		remedy = "; put quotes around it"
	case expected == vector.Text:
		remedy = fmt.Sprintf("; write string(%s)", e.Source)
	case expected <= vector.Timestamp && isConvertible(e.Type.Kind, expected):
		remedy = fmt.Sprintf("; write %s(%s)", expected, e.Source)
	}
	return fmt.Errorf("%s is %s, where %s is needed%s", e.Source, describeKind(e.Type.Kind), describeKind(expected), remedy)
}

// addUntypedRemedy extends the reason why the untyped text of a column is not of a kind.
func addUntypedRemedy(reason error, column, text string, kind vector.Kind) error {
	if textconv.IsAmbiguousMark(reason) || errors.Is(reason, errAmbiguousDate) || errors.Is(reason, errMixedDateOrder) { // it names its own remedy
		return reason
	}
	remedy := "set Empty WORD for a word that means no value"
	if class := vector.Classify(text, textconv.ParseOptions{}); class == vector.Decimal && kind.IsNumber() {
		if strings.Trim(text, "0123456789+-.,eE ") == "" { // there is no symbol, and reason has the remedy
			return reason
		}
		remedy = fmt.Sprintf(`remove any symbol, as in decimal(trim(%s, "$%%"))`, column)
	} else if class == vector.Timestamp && kind.IsTime() {
		remedy = fmt.Sprintf(`write time(%s, "%%d/%%m/%%Y") with its layout`, column)
	}
	return fmt.Errorf(`%w; the column has no stated type and is read as %s, so %s, or state another type, such as text (%s)`,
		reason, describeKind(kind), remedy, rows.FormatTypeOption(column, "text"))
}

// isPossibleNullMarker reports whether text is a common spelling of a missing value.
func isPossibleNullMarker(text string) bool {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "na", "n/a", "#n/a", "n.a.", "<na>", "nan", "nat", "null", "(null)", "none", "nil", `\n`, "-", "--", "\u2013", "\u2014", ".", "?":
		return true
	}
	return false
}

// addNullMarkerRemedy returns the reason why text, a possible null marker, is not of a kind.
func addNullMarkerRemedy(reason error, text string, kind vector.Kind) error {
	if kind.IsTime() { // reason recommends a layout
		reason = errors.New("it is not " + describeKind(kind))
	}
	if text = strings.TrimSpace(text); strings.ContainsAny(text, `#<(\-?`) || strings.EqualFold(text, "null") { // special to a shell or YAML
		text = "'" + text + "'"
	}
	return rows.OmitSkipHint(fmt.Errorf("%w; if it means no value, set Empty %s", reason, text))
}
