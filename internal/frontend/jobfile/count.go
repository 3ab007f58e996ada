package jobfile

import (
	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/vector"
)

func (r *relation) addCount(step *spec.Node) {
	step = step.Object("count")
	counter := step.Get("counter")
	if counter.IsNull() || counter.Text() == "" {
		step.Failf("count needs the name of a counter, as in counter: refunds")
	}
	amount := coerceExpr(step, expr.Literal("1", true), vector.Int)
	if by := step.Get("by"); by != nil {
		amount = coerceExpr(by, r.compileExpr(by), vector.Int)
	}
	if where := step.Get("where"); where != nil {
		var err error
		amount, err = amount.OnlyIf(r.compileExpr(where))
		where.Check(err)
	}
	r.addOperator(&plan.Count{Counter: counter.Text(), Amount: r.addColumn(r.columns.GetAnonymousName(), amount, false)})
}
