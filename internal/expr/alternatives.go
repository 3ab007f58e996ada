package expr

import "github.com/riffle-mr/riffle/internal/vector"

// Choose returns condition ? ifTrue : ifFalse.
func Choose(condition, ifTrue, ifFalse *Expr) (*Expr, error) {
	return catchAbort(func() *Expr { return newConditional(condition, ifTrue, ifFalse) })
}

// UnifyAll converts values, in place, to the type that a conditional over all of them would have,
// and returns that type.
func UnifyAll(values []*Expr) (t vector.Type, err error) {
	_, err = catchAbort(func() *Expr {
		common := values[0]
		for _, value := range values {
			_, _, t = unifyAlternatives(common, value)
			common = OfColumn(&vector.Column{Name: values[0].Source, Type: t})
		}
		for i, value := range values {
			_, values[i], _ = unifyAlternatives(common, value)
		}
		return nil
	})
	return t, err
}
