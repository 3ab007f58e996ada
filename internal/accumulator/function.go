// Package accumulator holds the one implementation of each aggregate. A Partial updates the
// states of many groups from batches of rows, and encodes them. A Final merges the encoded
// states of one group at a time, and evaluates it. No result depends on how rows are divided
// among states, or on the order in which states are merged.
package accumulator

import (
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/suggest"
	"github.com/riffle-mr/riffle/internal/vector"
)

// Names lists the aggregates.
var Names = []string{"count", "sum", "min", "max", "mean", "stddev", "corr", "median", "percentile", "distinct", "approxDistinct", "first", "last", "top", "list", "join"}

// MaxTop is the largest N of top.
const MaxTop = 100_000

// A Function is an aggregate with its arguments checked and converted.
type Function struct {
	// Name is that of the function, such as "sum".
	Name string
	// Args are the values that it needs of each row. The last ranks the rows of min, max and top.
	Args []*expr.Expr
	Type vector.Type
	// DependsOnOrder says that the result depends on the order of a group's rows.
	DependsOnOrder bool
	// OrderedKind is that of the result's vector.Column.
	OrderedKind vector.Kind

	// quantile, at quantileScale, is a percentile's share of the values, from 0 to 1.
	quantile      *big.Int
	quantileScale int
	// limit is the number of values that top keeps.
	limit     int
	separator string
}

var signatures = map[string]struct {
	minArgs, maxArgs int
	example          string
}{
	"count":      {0, 1, "count() or count(email)"},
	"percentile": {2, 2, "percentile(amount, 95)"},
	"corr":       {2, 2, "corr(price, quantity)"},
	"top":        {2, 3, "top(amount, 3) or top(product, 3, amount)"},
	"join":       {1, 2, `join(name, ", ")`},
}

// Bind returns the aggregate name(args...), or says how it is written.
func Bind(compiler *expr.Compiler, name string, args []*expr.Expr) (*Function, error) {
	if !slices.Contains(Names, name) {
		return nil, suggest.NewUnknownError("aggregate", name, Names)
	}
	signature, ok := signatures[name]
	if !ok {
		signature.minArgs, signature.maxArgs, signature.example = 1, 1, name+"(amount)"
	}
	if len(args) < signature.minArgs || len(args) > signature.maxArgs {
		return nil, fmt.Errorf("%s is written like %s", name, signature.example)
	}
	f := &Function{Name: name, Args: slices.Clone(args[:min(len(args), 1)])}
	var err error
	switch name {
	case "count", "distinct", "approxDistinct":
		f.Type = vector.Of(vector.Int)
	case "min", "max":
		f.Type = args[0].Type
		rank := compiler.Ordered(args[0])
		if f.addRank(rank); rank != args[0] {
			f.OrderedKind = rank.Type.Kind
		}
	case "first", "last":
		if f.Type, f.DependsOnOrder = args[0].Type, true; args[0].Column != nil {
			f.OrderedKind = args[0].Column.OrderedKind
		}
	case "list":
		f.Type, f.DependsOnOrder = vector.ListOf(args[0].Type), true
	case "join":
		err = f.bindJoin(args)
	case "corr":
		err = f.bindCorrelation(args)
	case "top":
		err = f.bindTop(compiler, args)
	default:
		err = f.bindNumeric(args)
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (f *Function) addRank(rank *expr.Expr) {
	if rank != f.Args[0] {
		f.Args = append(f.Args, rank)
	}
}

func (f *Function) bindJoin(args []*expr.Expr) error {
	f.Type, f.DependsOnOrder, f.separator = vector.Of(vector.Text), true, ","
	if len(args) == 2 {
		if args[1].Constant == nil {
			return errors.New("the separator of join must be the same for every row")
		}
		f.separator = args[1].Constant.GetText(0)
	}
	return nil
}

func (f *Function) bindTop(compiler *expr.Compiler, args []*expr.Expr) error {
	n := args[1].Constant
	if n == nil || n.Type.Kind != vector.Int || n.Ints[0] < 1 || n.Ints[0] > MaxTop {
		return fmt.Errorf("top takes a whole number from 1 to %d, as in top(amount, 3)", MaxTop)
	}
	var rank *expr.Expr
	if len(args) == 3 {
		rank = compiler.Ordered(args[2])
	} else if rank = compiler.Ordered(args[0]); rank.Type.Kind.IsNumber() {
		f.Args[0] = rank // untyped numbers are listed as numbers, and other text as it was written
	}
	f.addRank(rank)
	f.Type, f.DependsOnOrder, f.limit = vector.ListOf(f.Args[0].Type), true, int(n.Ints[0])
	return nil
}

// bindCorrelation makes both arguments floats if one is, so that their products have one radix.
func (f *Function) bindCorrelation(args []*expr.Expr) (err error) {
	f.Type, f.Args = vector.Of(vector.Float), slices.Clone(args)
	hasFloat := args[0].Type.Kind == vector.Float || args[1].Type.Kind == vector.Float
	for i, arg := range args {
		if hasFloat {
			f.Args[i], err = arg.As(vector.Float)
		} else if !arg.Type.Kind.IsNumber() {
			f.Args[i], err = arg.AsUnboundedDecimal()
		}
		if err != nil {
			return fmt.Errorf("for corr, %w", err)
		}
	}
	return nil
}

func (f *Function) bindNumeric(args []*expr.Expr) (err error) {
	switch {
	case args[0].Type.Kind.IsNumber():
	case f.Name == "stddev":
		f.Args[0], err = args[0].AsUnboundedDecimal()
	default:
		f.Args[0], err = args[0].As(vector.Decimal)
	}
	if err != nil {
		return fmt.Errorf("for %s, %w", f.Name, err)
	}
	switch kind := f.Args[0].Type.Kind; f.Name {
	case "sum":
		f.Type = vector.Of(kind)
	case "mean", "stddev":
		f.Type = vector.Of(vector.Float)
	default:
		f.Type, f.quantile, f.quantileScale = vector.Of(max(kind, vector.Decimal)), big.NewInt(5), 1
	}
	if f.Name != "percentile" {
		return nil
	}
	if percent, err := args[1].As(vector.Decimal); err == nil && percent.Constant != nil && !percent.Constant.IsNull(0) {
		f.quantile, f.quantileScale = percent.Constant.GetBig(0), percent.Constant.Scale+2
		if f.quantile.Sign() >= 0 && f.quantile.Cmp(vector.ShiftBig(big.NewInt(1), f.quantileScale)) <= 0 {
			return nil
		}
	}
	return errors.New("percentile takes a number from 0 to 100, as in percentile(amount, 95)")
}
