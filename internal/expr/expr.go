// Package expr compiles expressions, written in expr-lang's syntax, into typed trees, and
// evaluates them over column batches.
package expr

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/riffle-mr/riffle/internal/vector"
)

// Expr is a typed expression. It is immutable, and is shared by all workers.
type Expr struct {
	Type vector.Type
	// Op names the operator or function: "and", "or", "==", "!=", "<", "<=", ">", ">=",
	// "in", "+", "lower" and so on. It is "" for a column or a constant. The Args of
	// "in" are the value and then each item.
	Op   string
	Args []*Expr
	// Column is set if the expression only reads a column, and Constant, which has one
	// row, if it is the same for every row.
	Column   *vector.Column
	Constant *vector.Vector
	// Source is how messages name the expression.
	Source string

	// options is all that the result depends on beside Op, Type.Kind and Args.
	options string
	key     string
	// descendantCount is the size of the tree below, with shared nodes counted at each use.
	descendantCount int
	// bind returns the evaluator of e, which may be a copy from WithArgs.
	bind       func(e *Expr, count counter) Evaluator
	isLazy     bool
	isFallible bool
	check      Check
	// dates is set if the node parses times with no layout.
	dates *dateOrdering
	// literal is the text of a constant that takes the type that its context needs.
	literal *string
}

// finish completes a new operator node, and folds it if its arguments are constants. A
// failure is then an error in the job.
func (e *Expr) finish() *Expr {
	e.index()
	if slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.Constant == nil }) {
		return e
	}
	b := &vector.Batch{Len: 1}
	value := e.NewEvaluator(func(string, int64) {})(b)
	if len(b.Failures) > 0 {
		abortOn(b.Failures[0].Err)
	}
	return newConstant(value)
}

// index sets the fields that derive from Args.
func (e *Expr) index() *Expr {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q %d", e.Op, e.options, e.Type.Kind)
	e.descendantCount = 0
	for _, arg := range e.Args {
		fmt.Fprintf(hash, " %q", arg.Key())
		e.descendantCount += 1 + arg.descendantCount
	}
	e.key = string(hash.Sum(nil))
	return e
}

var callCount atomic.Int64

// NewCall returns an expression that a front end computes itself, such as a table
// look-up. Two calls are the same expression only if they are the same pointer.
// newKernel is called once for each worker. Its result fills out, which is empty, with
// b.Len rows, and may call b.Fail.
func NewCall(op string, t vector.Type, args []*Expr, newKernel func() func(b *vector.Batch, args []*vector.Vector, out *vector.Vector)) *Expr {
	e := &Expr{Type: t, Op: op, Args: args, Source: "the result of " + op, isFallible: true, bind: bindKernel(newKernel)}
	e.options = strconv.FormatInt(callCount.Add(1), 10)
	return e.index()
}

// OfColumn returns the expression that reads a column.
func OfColumn(column *vector.Column) *Expr {
	return &Expr{Type: column.Type, Column: column, Source: column.Name}
}

// Key is equal for two expressions only if they compute the same values and failures.
func (e *Expr) Key() string {
	switch {
	case e.Column != nil:
		return "#" + strconv.Itoa(e.Column.ID)
	case e.Constant != nil:
		return fmt.Sprintf("%v %t %t %s", e.Type, e.Constant.IsNull(0), len(e.Constant.Tags) == 0 || e.Constant.Tags[0] == vector.TagString, e.Constant.GetText(0))
	}
	return e.key
}

// String returns the expression as --explain shows it.
func (e *Expr) String() string {
	switch {
	case e.Column != nil:
		return e.Column.Name
	case e.Constant != nil && e.Constant.IsNull(0):
		return "nil"
	case e.Constant != nil && e.Type.Kind == vector.Text:
		return strconv.Quote(e.Constant.GetText(0))
	case e.Constant != nil:
		return e.Constant.GetText(0)
	}
	args := make([]string, len(e.Args))
	for i, arg := range e.Args {
		if args[i] = arg.String(); e.isInfix() && arg.isInfix() {
			args[i] = "(" + args[i] + ")"
		}
	}
	switch {
	case e.Op == "in":
		return args[0] + " in [" + strings.Join(args[1:], ", ") + "]"
	case e.Op == "?:":
		return args[0] + " ? " + args[1] + " : " + args[2]
	case e.Op == "member":
		return args[0] + "." + e.options
	case e.isInfix():
		return strings.Join(args, " "+e.Op+" ")
	}
	return e.Op + "(" + strings.Join(args, ", ") + ")"
}

func (e *Expr) isInfix() bool {
	return e.Op == "and" || e.Op == "or" || e.Op == "in" || strings.ContainsAny(e.Op, "=<>+-*/%?")
}

// WithArgs returns e with other arguments that have the same types and values.
func (e *Expr) WithArgs(args []*Expr) *Expr {
	clone := *e
	clone.Args = args
	return clone.index()
}

// WithType returns e under a type of the same shape. It shares the values.
func (e *Expr) WithType(t vector.Type) *Expr {
	return (&Expr{Type: t, Op: "retype", Args: []*Expr{e}, Source: e.Source, options: fmt.Sprint(t.DistinctNull), bind: func(e *Expr, count counter) Evaluator {
		evaluate, out := e.Args[0].NewEvaluator(count), new(vector.Vector)
		return func(b *vector.Batch) *vector.Vector {
			*out = *evaluate(b)
			out.Type = t
			return out
		}
	}}).index()
}

// CountEagerArgs returns how many leading Args are evaluated for every row. The rest,
// such as the branches of a conditional, count only for some rows.
func (e *Expr) CountEagerArgs() int {
	if e.isLazy {
		return 1
	}
	return len(e.Args)
}

// CanFail reports whether e or any of its arguments can make a row invalid, or has a Check.
func (e *Expr) CanFail() bool {
	return e.isFallible || e.check != nil || slices.ContainsFunc(e.Args, (*Expr).CanFail)
}

// Walk calls visit with e and all expressions below it.
func (e *Expr) Walk(visit func(*Expr)) {
	visit(e)
	for _, arg := range e.Args {
		arg.Walk(visit)
	}
}

// An Evaluator computes one expression for one worker. Its result has b.Len rows, and is
// valid until its next call or until b is invalid. It adds invalid rows to b.Failures,
// and makes them null.
type Evaluator func(b *vector.Batch) *vector.Vector

// NewEvaluator binds e to a worker. count adds to a counter of that worker, and is called
// at most a few times for each batch; see Check.
func (e *Expr) NewEvaluator(count func(name string, n int64)) Evaluator {
	switch {
	case e.Column != nil:
		return func(b *vector.Batch) *vector.Vector { return b.Get(e.Column) }
	case e.Constant != nil:
		return newBroadcast(e.Constant)
	}
	return e.bind(e, count)
}

// A Check verifies what an expression assumed of its whole input. counters holds the sums
// of all that evaluators counted in one stage. A Check passes if it finds none of its own.
type Check func(counters map[string]int64) error

// GetCheck returns the check of e itself, not of its arguments, or nil.
func (e *Expr) GetCheck() Check { return e.check }
